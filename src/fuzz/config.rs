//! What must hold of the YAML reader, for any text.

use crate::config::yaml::parse;
use crate::proto::CatalogOverlay;
use crate::proto::config::Config;

/// A config or an overlay is read, or refused with a message.
pub fn config(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    if let Err(failure) = parse::<Config>(&text) {
        assert!(!failure.message.is_empty());
    }
    if let Err(failure) = parse::<CatalogOverlay>(&text) {
        assert!(!failure.message.is_empty());
    }
}
