//! Decides a file's type from its bytes, its label and its name.

use std::borrow::Cow;

use super::media_type::{is_text, mime_essence};
use super::signature;
use super::text::{Undecodable, check_no_nul, decode, looks_like_text};

/// A file's real type, and its text if it is text.
#[derive(Debug, PartialEq, Eq)]
pub struct Identity<'a> {
    /// It is in lower case, with no parameters.
    pub mime_type: String,
    /// It borrows the file's bytes if they are UTF-8.
    pub text: Option<Cow<'a, str>>,
}

impl Identity<'_> {
    fn binary(mime_type: String) -> Self {
        Self {
            mime_type,
            text: None,
        }
    }

    /// Refuses text that has NUL characters, as [`check_no_nul`] does.
    pub fn without_nul(self) -> Result<Self, Undecodable> {
        if let Some(text) = &self.text {
            check_no_nul(text)?;
        }
        Ok(self)
    }
}

/// `label` is the media type that the file came with, and `name` is its file name. Either may be
/// empty. It fails for a file that is said to be text, has no signature and does not decode.
pub fn identify<'a>(label: &str, name: &str, bytes: &'a [u8]) -> Result<Identity<'a>, Undecodable> {
    let labelled_type = mime_essence(label);
    if signature::is_raw_audio(&labelled_type, bytes) {
        return Ok(Identity::binary(labelled_type));
    }

    let named_type = mime_guess::from_path(name).first_raw().unwrap_or_default();
    let claimed_text_type = [labelled_type.as_str(), named_type]
        .into_iter()
        .find(|mime_type| is_text(mime_type));
    let decoded = decode(label, bytes);
    let is_plain_text = match &decoded {
        Ok(text) => looks_like_text(text.as_bytes()),
        Err(_) => claimed_text_type.is_some() && looks_like_text(bytes),
    };

    // Text is ruled out first, because many signatures are two or three letters, which a text can
    // start with by chance.
    if !is_plain_text {
        if let Some(mime_type) = signature::mime_type(bytes, &labelled_type) {
            return Ok(Identity::binary(mime_type));
        }
        if claimed_text_type.is_none() {
            return Ok(Identity::binary(labelled_type));
        }
    }
    Ok(Identity {
        mime_type: claimed_text_type.unwrap_or("text/plain").to_owned(),
        text: Some(decoded?),
    })
}
