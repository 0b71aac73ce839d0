//! Checks a file, and puts it in the form that the transcript keeps: its real type, an id, and text as UTF-8.

use super::file_id;
use crate::file::mime_essence;
use crate::file::{
    Identity, Undecodable, declared_encoding, identify, is_text, is_valid_mime_type,
};
use crate::limits::ID_BYTES;
use crate::proto as pb;

/// Where a file comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// New input. The host will put its own bytes back into history, so the type keeps their charset.
    Attachment,
    /// A tool's result. The host is sent the bytes as they are after this check.
    ToolResult,
    /// History. It was accepted once, so it is not refused for looking like another encoding.
    History,
}

pub fn check_file(file: &mut pb::Media, source: Source) -> Result<(), String> {
    if file.data.is_empty() && source != Source::History {
        return Err("is empty".to_owned());
    }
    check_fields(file)?;
    if file.id.is_empty() {
        file.id = file_id(&file.data);
    }

    let data = file.data.clone();
    let mut identity = identify(&file.mime_type, &file.name, &data);
    if source != Source::History {
        identity = identity.and_then(Identity::without_nul);
    }
    // A file in history that only its name calls text was once taken as binary, and must still open.
    if source == Source::History && identity.is_err() && !is_text(&file.mime_type) {
        file.mime_type = mime_essence(&file.mime_type);
        return Ok(());
    }
    let Identity { mime_type, text } = identity.map_err(|fault| refusal(&file.name, &fault))?;

    let charset = declared_encoding(&file.mime_type);
    file.mime_type = mime_type;
    let Some(text) = text else {
        return Ok(());
    };
    if let Some(charset) = charset.filter(|_| source != Source::ToolResult) {
        file.mime_type = format!("{}; charset={}", file.mime_type, charset.name());
    }
    // A file that is only a byte-order mark keeps it, since a file with no bytes is not allowed.
    if text.is_empty() {
        file.data = "\u{feff}".into();
    } else if text.as_bytes() != data {
        file.data = text.into_owned().into();
    }
    Ok(())
}

fn check_fields(file: &pb::Media) -> Result<(), &'static str> {
    let essence = mime_essence(&file.mime_type);
    if !is_valid_mime_type(&essence) {
        return Err("needs a `mime_type` such as image/png");
    }
    if [&essence, &file.name, &file.id]
        .iter()
        .any(|text| text.len() > ID_BYTES)
    {
        return Err("has a `mime_type`, `name` or `id` of over 256 bytes");
    }
    if file.data.is_empty() {
        return Err(
            "has no `data`; in history, put back the bytes that the message's event left out",
        );
    }
    Ok(())
}

fn refusal(name: &str, fault: &Undecodable) -> String {
    let advice = "save it as UTF-8, or name its charset, as in `text/csv; charset=windows-1252`";
    if name.is_empty() {
        format!("{fault}; {advice}")
    } else {
        format!("{name:?} {fault}; {advice}")
    }
}
