//! Media types, as people and providers spell them.

use crate::proto::Modality;

/// The type without its case or parameters, under its usual name.
pub fn mime_essence(mime_type: &str) -> String {
    let essence = mime_type
        .split(';')
        .next()
        .unwrap_or_default()
        .trim()
        .to_ascii_lowercase();
    match essence.as_str() {
        "image/jpg" => "image/jpeg".to_owned(),
        "audio/mp3" => "audio/mpeg".to_owned(),
        "audio/x-wav" | "audio/wave" => "audio/wav".to_owned(),
        _ => essence,
    }
}

/// A file of `Text` is sent as text, which every model takes.
pub fn modality(essence: &str) -> Modality {
    match essence.split_once('/').unwrap_or_default() {
        ("text", _)
        | ("application", "json" | "xml" | "yaml" | "x-yaml" | "toml" | "x-ndjson")
        | ("application", "javascript" | "sql" | "x-sh" | "rtf") => Modality::Text,
        (_, subtype) if subtype.ends_with("+xml") || subtype.ends_with("+json") => Modality::Text,
        ("image", _) => Modality::Image,
        ("audio", _) => Modality::Audio,
        ("video", _) => Modality::Video,
        _ => Modality::Document,
    }
}
