//! Files that go to the model, and files that it makes.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use uuid::Uuid;

use crate::cli::{CommandResult, input};
use crate::file::mime_essence;
use crate::proto as pb;

/// Reads a file, and labels it with the type that its name implies. The server goes by its bytes.
pub fn attach(path: &Path) -> CommandResult<pb::Media> {
    let data = input::read(path)?;
    let name = path.file_name().unwrap_or_default();
    let mime_type = mime_guess::from_path(path).first_raw();
    Ok(pb::Media {
        id: Uuid::new_v4().to_string(),
        name: name.to_string_lossy().into_owned(),
        mime_type: mime_type.unwrap_or("application/octet-stream").to_owned(),
        data: data.into(),
    })
}

/// Saves a file as `turnpike-N.EXT`, with the first N that is free. Nothing of the name comes from
/// the server.
pub fn save(media: &pb::Media, folder: &Path) -> CommandResult<PathBuf> {
    write_new_file(media, folder)
        .map_err(|error| format!("cannot save a file in {}: {error}", folder.display()).into())
}

fn write_new_file(media: &pb::Media, folder: &Path) -> io::Result<PathBuf> {
    fs::create_dir_all(folder)?;
    let extension = extension(&media.mime_type);
    let mut number = 1;
    loop {
        let path = folder.join(format!("turnpike-{number}.{extension}"));
        match File::create_new(&path) {
            Ok(mut file) => {
                file.write_all(&media.data)?;
                return Ok(path);
            }
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            Err(error) => return Err(error),
        }
    }
}

fn extension(mime_type: &str) -> &'static str {
    let essence = mime_essence(mime_type);
    let known = mime_guess::get_mime_extensions_str(&essence).unwrap_or_default();
    // The list is alphabetical, so its first is often an odd one: `jfif` for a JPEG.
    let usual = known
        .iter()
        .find(|&&extension| essence.ends_with(extension) || matches!(extension, "mp3" | "txt"));
    usual.or(known.first()).unwrap_or(&"bin")
}
