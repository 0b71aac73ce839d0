//! Tests of fetching a pinned source, from an archive that is there already.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::assert_fails_with;
use crate::files::sha256_hex;
use crate::pin::Pin;

const DATA: &[u8] = b"{}";

/// Puts an archive of [`DATA`] in `folder`, and returns its pin.
fn pinned_archive(folder: &Path) -> Pin {
    fs::write(folder.join("data"), DATA).unwrap();
    let status = Command::new("tar")
        .args(["-czf", "a.tgz", "data"])
        .current_dir(folder)
        .status()
        .unwrap();
    assert!(status.success());

    Pin {
        registry: "npm".into(),
        archive: "a.tgz".into(),
        archive_sha256: sha256_hex(&fs::read(folder.join("a.tgz")).unwrap()),
        file: "data".into(),
        file_sha256: sha256_hex(DATA),
        ..Pin::default()
    }
}

#[test]
fn a_pin_gives_its_data_file() {
    let folder = tempfile::tempdir().unwrap();
    let pin = pinned_archive(folder.path());
    assert_eq!(pin.fetch(folder.path()).unwrap(), DATA);
}

#[test]
fn an_archive_with_another_hash_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let mut pin = pinned_archive(folder.path());
    pin.archive_sha256 = sha256_hex(b"");
    assert_fails_with(pin.fetch(folder.path()), "pin has moved");
}

#[test]
fn a_data_file_with_another_hash_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let mut pin = pinned_archive(folder.path());
    pin.file_sha256 = sha256_hex(b"");
    assert_fails_with(pin.fetch(folder.path()), "pin has moved");
}
