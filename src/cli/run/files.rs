//! Files that go to the model, and files that it makes.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::cli::{Outcome, remote};
use crate::proto as pb;

/// The file, labelled with the type that its name implies. The server then goes by its bytes.
pub fn attach(path: &Path) -> Outcome<pb::Media> {
    let data = remote::read(path)?;
    let mime_type = mime_guess::from_path(path)
        .first_raw()
        .unwrap_or("application/octet-stream");
    Ok(pb::Media {
        id: uuid::Uuid::new_v4().to_string(),
        name: path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned(),
        mime_type: mime_type.to_owned(),
        data: data.into(),
    })
}

/// Saves as `turnpike-N.EXT`, with the first N that is free. Nothing of the name comes from the server.
pub fn save(media: &pb::Media, folder: &Path) -> Outcome<PathBuf> {
    let failed = |error: io::Error| format!("cannot save a file in {}: {error}", folder.display());
    fs::create_dir_all(folder).map_err(failed)?;
    let mut number = 1;
    loop {
        let path = folder.join(format!("turnpike-{number}.{}", extension(&media.mime_type)));
        match fs::File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            file => {
                return Ok(file
                    .and_then(|mut file| file.write_all(&media.data))
                    .map(|()| path)
                    .map_err(failed)?);
            }
        }
    }
}

fn extension(mime_type: &str) -> &'static str {
    let essence = crate::file::mime_essence(mime_type);
    let known = mime_guess::get_mime_extensions_str(&essence).unwrap_or_default();
    // The list is alphabetical, so its first is often an odd one: `jfif` for a JPEG.
    let usual = known
        .iter()
        .find(|&&extension| essence.ends_with(extension) || matches!(extension, "mp3" | "txt"));
    usual.or(known.first()).unwrap_or(&"bin")
}
