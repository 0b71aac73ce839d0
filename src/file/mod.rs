//! What a file really holds. Its bytes decide, since browsers, servers and people often label a file wrongly.

mod media_type;
mod signature;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::fmt;

use encoding_rs::{Encoding, UTF_8};

pub use media_type::{is_valid_mime_type, mime_essence, mime_parameter, modality};

use crate::proto::Modality;

/// Text has no more than one control code in this many bytes.
const BYTES_PER_CONTROL_CODE: usize = 20;

/// A file's real type, and its text if it is text.
#[derive(Debug, PartialEq, Eq)]
pub struct Identity<'a> {
    /// In lower case, with no parameters.
    pub mime_type: String,
    pub text: Option<Cow<'a, str>>,
}

/// A file that is said to be text, but is not text in its encoding.
#[derive(Debug, PartialEq, Eq)]
pub struct Undecodable(&'static Encoding);

/// `label` is the media type that the file came with, and `name` is its file name. Either may be empty.
pub fn identify<'a>(label: &str, name: &str, bytes: &'a [u8]) -> Result<Identity<'a>, Undecodable> {
    let labelled_type = mime_essence(label);
    let binary = |mime_type: String| Identity {
        mime_type,
        text: None,
    };
    if signature::is_raw_audio(&labelled_type, bytes) {
        return Ok(binary(labelled_type));
    }

    let named_type = mime_guess::from_path(name).first_raw().unwrap_or_default();
    let text_type = [labelled_type.as_str(), named_type]
        .into_iter()
        .find(|mime_type| is_text(mime_type));
    let decoded = decode(label, bytes);
    let is_plain_text = match &decoded {
        Ok(text) => reads_as_text(text.as_bytes()),
        Err(_) => text_type.is_some() && reads_as_text(bytes),
    };
    // Many signatures are two or three letters, which a text can start with by chance.
    if !is_plain_text && let Some(mime_type) = signature::mime_type(bytes, &labelled_type) {
        return Ok(binary(mime_type));
    }
    if text_type.is_none() && !is_plain_text {
        return Ok(binary(labelled_type));
    }
    Ok(Identity {
        mime_type: text_type.unwrap_or("text/plain").to_owned(),
        text: Some(decoded?),
    })
}

/// Decodes by the byte-order mark, else by the charset in `label`, else as UTF-8.
pub fn decode<'a>(label: &str, bytes: &'a [u8]) -> Result<Cow<'a, str>, Undecodable> {
    let declared = declared_encoding(label).unwrap_or(UTF_8);
    let (encoding, mark_length) = Encoding::for_bom(bytes).unwrap_or((declared, 0));
    encoding
        .decode_without_bom_handling_and_without_replacement(&bytes[mark_length..])
        .ok_or(Undecodable(encoding))
}

/// The charset in `label`, unless that is UTF-8 or unknown.
pub fn declared_encoding(label: &str) -> Option<&'static Encoding> {
    let charset = mime_parameter(label, "charset")?;
    Encoding::for_label(charset.as_bytes()).filter(|encoding| *encoding != UTF_8)
}

/// Whether a file of this type reaches a model as text. The type may have parameters.
pub fn is_text(mime_type: &str) -> bool {
    modality(&mime_essence(mime_type)) == Modality::Text
}

/// Whether this is a type of picture, sound, video or PDF, which models take as a file.
pub fn is_media(essence: &str) -> bool {
    let kinds = ["image/", "audio/", "video/", "application/pdf"];
    kinds.iter().any(|kind| essence.starts_with(kind)) && !is_text(essence)
}

/// A log has the odd control code, and a binary file has many. A PDF can be without any.
fn reads_as_text(bytes: &[u8]) -> bool {
    // Old Windows programs end a file with Ctrl-Z.
    let bytes = bytes.strip_suffix(b"\x1a").unwrap_or(bytes);
    // What the WHATWG's MIME Sniffing standard calls binary data bytes.
    let is_binary = |byte: &&u8| matches!(byte, 0x00..=0x08 | 0x0B | 0x0E..=0x1A | 0x1C..=0x1F);
    !bytes.trim_ascii_start().starts_with(b"%PDF-")
        && !bytes.contains(&0)
        && bytes.iter().filter(is_binary).count() <= bytes.len() / BYTES_PER_CONTROL_CODE
}

impl Identity<'_> {
    /// Refuses what [`check_no_nul`] does.
    pub fn without_nul(self) -> Result<Self, Undecodable> {
        check_no_nul(self.text.as_deref().unwrap_or_default())?;
        Ok(self)
    }
}

/// Refuses text with NUL characters: that is how UTF-16 with no byte-order mark reads as UTF-8.
pub fn check_no_nul(text: &str) -> Result<(), Undecodable> {
    if text.contains('\0') {
        return Err(Undecodable(UTF_8));
    }
    Ok(())
}

impl fmt::Display for Undecodable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "is not valid {} text", self.0.name())
    }
}
