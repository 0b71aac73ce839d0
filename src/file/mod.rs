//! What a file really holds. Its bytes decide, since browsers, servers and people often label a file wrongly.

mod signature;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::fmt;

use encoding_rs::{Encoding, UTF_8};
use mime_guess::Mime;

use crate::proto::Modality;
use crate::provider::{mime_essence, modality};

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

    let decoded = decode(label, bytes);
    // Many signatures are two or three letters, which a text can start with by chance. A PDF can be all text.
    let is_plain_text = decoded
        .as_deref()
        .is_ok_and(|text| !has_binary_codes(text) && !text.starts_with("%PDF-"));
    if !is_plain_text && let Some(mime_type) = signature::mime_type(bytes, &labelled_type) {
        return Ok(binary(mime_type));
    }

    let named_type = mime_guess::from_path(name).first_raw().unwrap_or_default();
    let text_type = [labelled_type.as_str(), named_type]
        .into_iter()
        .find(|mime_type| is_text(mime_type));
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
    let label: Mime = label.trim().parse().ok()?;
    let charset = label.get_param("charset")?;
    Encoding::for_label(charset.as_str().as_bytes()).filter(|encoding| *encoding != UTF_8)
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

/// The control codes that the WHATWG's MIME Sniffing standard calls binary data bytes.
fn has_binary_codes(text: &str) -> bool {
    text.bytes()
        .any(|byte| matches!(byte, 0x00..=0x08 | 0x0B | 0x0E..=0x1A | 0x1C..=0x1F))
}

impl Identity<'_> {
    /// Refuses text with NUL characters: that is how UTF-16 with no byte-order mark reads as UTF-8.
    pub fn without_nul(self) -> Result<Self, Undecodable> {
        match &self.text {
            Some(text) if text.contains('\0') => Err(Undecodable(UTF_8)),
            _ => Ok(self),
        }
    }
}

impl fmt::Display for Undecodable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "is not valid {} text", self.0.name())
    }
}
