//! Tests of sealing, deriving and loading secrets.

use std::fs;
use std::path::Path;
use std::thread;

use super::KeyPurpose::{Canary, ProviderState, ResumeToken};
use super::*;
use crate::config::yaml;

const OLD: &str = "an old secret of at least 32 bytes";
const NEW: &str = "a newer secret of at least 32 bytes";
const PARTS: &[&[u8]] = &[b"ab", b"c"];
/// The same bytes as [`PARTS`], divided differently.
const OTHER_PARTS: &[&[u8]] = &[b"a", b"bc"];

fn load(config: &str, variables: &[(&str, &str)]) -> Result<Keyring, Failure> {
    let environment = variables.iter().copied().collect();
    Keyring::load(&yaml::parse(config)?, &environment)
}

fn with_secret(secret: &str) -> Keyring {
    load("", &[("TURNPIKE_SECRET", secret)]).unwrap()
}

fn with_state_folder(folder: &Path) -> Keyring {
    load("", &[("TURNPIKE_STATE_DIR", folder.to_str().unwrap())]).unwrap()
}

fn rotated() -> Keyring {
    let config = "{secret_env: A, previous_secret_envs: [B]}";
    load(config, &[("A", NEW), ("B", OLD)]).unwrap()
}

fn seal(keyring: &Keyring) -> Vec<u8> {
    keyring.seal(ResumeToken, PARTS, b"plain")
}

#[test]
fn a_sealed_value_opens() {
    let keyring = with_secret(OLD);

    let opened = keyring.open(ResumeToken, PARTS, &seal(&keyring));

    assert_eq!(opened.unwrap(), b"plain");
}

#[test]
fn a_value_is_sealed_differently_each_time() {
    let keyring = with_secret(OLD);

    assert_ne!(seal(&keyring), seal(&keyring));
}

#[test]
fn a_value_opens_only_with_its_purpose_binding_and_secret() {
    let keyring = with_secret(OLD);
    let sealed = seal(&keyring);

    assert_eq!(keyring.open(ProviderState, PARTS, &sealed), None);
    assert_eq!(keyring.open(ResumeToken, OTHER_PARTS, &sealed), None);
    assert_eq!(with_secret(NEW).open(ResumeToken, PARTS, &sealed), None);
}

#[test]
fn a_changed_or_truncated_value_does_not_open() {
    let keyring = with_secret(OLD);
    let sealed = seal(&keyring);

    for index in 0..sealed.len() {
        let mut changed = sealed.clone();
        changed[index] ^= 1;
        assert_eq!(keyring.open(ResumeToken, PARTS, &changed), None);
        assert_eq!(keyring.open(ResumeToken, PARTS, &sealed[..index]), None);
    }
}

#[test]
fn a_previous_secret_opens() {
    let sealed = with_secret(OLD).seal(ResumeToken, &[], b"");

    assert!(rotated().open(ResumeToken, &[], &sealed).is_some());
}

#[test]
fn a_previous_secret_does_not_seal() {
    let sealed = rotated().seal(ResumeToken, &[], b"");

    assert_eq!(with_secret(OLD).open(ResumeToken, &[], &sealed), None);
}

#[test]
fn derived_values_depend_on_the_secret_the_purpose_and_the_parts() {
    let derived = with_secret(OLD).derive(Canary, PARTS);

    assert_eq!(with_secret(OLD).derive(Canary, PARTS), derived);
    assert_ne!(with_secret(NEW).derive(Canary, PARTS), derived);
    assert_ne!(with_secret(OLD).derive(ResumeToken, PARTS), derived);
    assert_ne!(with_secret(OLD).derive(Canary, OTHER_PARTS), derived);
}

#[test]
fn missing_and_short_secrets_are_named() {
    let config = "{secret_env: A, previous_secret_envs: [B]}";

    let failure = load(config, &[("B", "short")]).unwrap_err();

    for fault in [
        "secret_env: set A",
        "previous_secret_envs[0]: the secret in B is shorter",
    ] {
        assert!(failure.message.contains(fault), "{failure}");
    }
}

#[test]
fn starts_that_race_agree_on_one_private_secret_file() {
    let folder = tempfile::tempdir().unwrap();
    let start = || with_state_folder(folder.path()).derive(Canary, &[]);

    let derived = thread::scope(|scope| {
        let starts = [(); 8].map(|()| scope.spawn(start));
        starts.map(|start| start.join().unwrap())
    });

    let path = folder.path().join("secret");
    let saved = fs::read_to_string(&path).unwrap();
    assert_eq!(derived, [with_secret(&saved).derive(Canary, &[]); 8]);
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        assert_eq!(path.metadata().unwrap().mode() & 0o777, 0o600);
    }
}
