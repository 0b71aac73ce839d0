//! Finds a binary file's type from its first bytes.

use infer::MatcherType;

use super::media_type::mime_essence;

/// Each family is of subtypes that share a signature, or that are names of one format. Within a
/// family, a label says more than the bytes do.
const FAMILIES: [&[&str]; 10] = [
    &["webm", "x-matroska"],
    &["mp4", "m4a", "x-m4a", "x-m4v", "quicktime", "mov", "3gpp"],
    &["ogg", "opus"],
    &["flac", "x-flac"],
    &["aiff", "x-aiff"],
    &["heic", "heif"],
    &["avi", "x-msvideo"],
    &["mpeg", "mpg", "mpga", "aac"],
    &["flv", "x-flv"],
    &["wmv", "x-ms-wmv", "x-ms-wma"],
];

/// Raw samples have no header, so their first bytes can look like anything.
pub fn is_raw_audio(label: &str, bytes: &[u8]) -> bool {
    let raw_types = ["audio/pcm", "audio/l16", "audio/mulaw", "audio/alaw"];
    raw_types.contains(&label) && !bytes.starts_with(b"RIFF")
}

/// The type that the signature shows, or `None` if the bytes have no known one. `label` is the
/// essence of the type that the file came with.
pub fn mime_type(bytes: &[u8], label: &str) -> Option<String> {
    let found = infer::get(bytes)?;
    if found.matcher_type() == MatcherType::Text {
        return None;
    }
    let found = mime_essence(found.mime_type());
    if is_narrower(label, &found) {
        return Some(label.to_owned());
    }

    let is_audio = label.starts_with("audio/");
    let usual_name = match found.as_str() {
        // These containers look the same with sound alone.
        "video/mp4" if is_audio => "audio/mp4",
        "video/webm" if is_audio => "audio/webm",
        "audio/m4a" => "audio/mp4",
        "audio/opus" => "audio/ogg",
        "audio/x-flac" => "audio/flac",
        "audio/x-aiff" => "audio/aiff",
        other => other,
    };
    Some(usual_name.to_owned())
}

/// Whether `label` agrees with the type that was `found`, and may say more.
fn is_narrower(label: &str, found: &str) -> bool {
    // Office documents are archives.
    if matches!(found, "application/zip" | "application/x-ole-storage") {
        return label.starts_with("application/vnd.") || label == "application/msword";
    }

    let (_, labelled) = label.split_once('/').unwrap_or_default();
    let (_, found) = found.split_once('/').unwrap_or_default();
    FAMILIES
        .iter()
        .any(|family| family.contains(&labelled) && family.contains(&found))
}
