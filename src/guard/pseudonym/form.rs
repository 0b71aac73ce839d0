//! The two ways to read a text that may hold secrets or pseudonyms.

/// Whether a text is read as it stands or as JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextFormat {
    Text,
    /// The text is valid JSON. Its strings are read decoded, and it stays valid.
    Json,
}
