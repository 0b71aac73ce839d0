//! What a profile lets a request bring: media types, their limits, and slots.
//!
//! A profile names types by range: `image/png`, `image/*` or `*/*`. Ranges are compared as the text
//! that [`mime_essence`] gives, and not as `mime::Mime`s, because it also folds aliases such as
//! `image/jpg`, and takes a file's label however badly that is formed.

use crate::failure::Faults;
use crate::file::mime_essence;
use crate::proto as pb;

/// Whether a range such as `image/*` covers the type whose essence is given.
pub fn type_matches(range: &str, essence: &str) -> bool {
    let range = mime_essence(range);
    if range == "*/*" {
        return true;
    }
    match range.strip_suffix('*') {
        Some(prefix) => essence.starts_with(prefix),
        None => range == essence,
    }
}

/// Returns the size limit for a file of this type, in bytes: that of the narrowest range that
/// covers it, or else `max_bytes`.
pub fn file_limit(inputs: &pb::Inputs, essence: &str) -> i32 {
    let narrowest = inputs
        .limits_by_mime
        .iter()
        .filter(|(range, _)| type_matches(range, essence))
        .min_by_key(|(range, _)| range.matches('*').count());
    match narrowest {
        Some((_, limit)) => *limit,
        None => inputs.max_bytes,
    }
}

/// Checks a profile's `inputs`, and returns them.
pub(super) fn check(source: &pb::Profile, path: &str, faults: &mut Faults) -> pb::Inputs {
    let inputs = source.inputs.clone().unwrap_or_default();
    let path = format!("{path}.inputs");

    let mut takes_files = false;
    for (field, types) in [
        ("attachments", &inputs.attachments),
        ("voice", &inputs.voice),
    ] {
        let Some(types) = types else { continue };
        for (index, range) in types.accept.iter().enumerate() {
            takes_files = true;
            let checked = check_media_range(range);
            faults.check(format_args!("{path}.{field}.accept[{index}]"), checked);
        }
    }
    if takes_files {
        require_file_limits(&inputs, &path, faults);
    }
    for (range, limit) in &inputs.limits_by_mime {
        let checked = check_type_limit(range, *limit);
        faults.check(format_args!("{path}.limits_by_mime.{range}"), checked);
    }

    for (name, slot) in &inputs.slots {
        if slot.values.is_empty() {
            faults.add(format!("{path}.slots.{name}"), "name at least one value");
        }
    }
    if inputs.text == Some(false) && !takes_files {
        let message = "with no text, attachments or voice, the profile takes no input at all";
        faults.add(format!("{path}.text"), message);
    }
    inputs
}

fn require_file_limits(inputs: &pb::Inputs, path: &str, faults: &mut Faults) {
    let limits = [
        ("max_files", inputs.max_files),
        ("max_bytes", inputs.max_bytes),
        ("max_turn_bytes", inputs.max_turn_bytes),
    ];
    for (field, limit) in limits {
        if limit <= 0 {
            let message = "must be above zero in a profile that takes attachments or voice";
            faults.add(format!("{path}.{field}"), message);
        }
    }
}

fn check_type_limit(range: &str, limit: i32) -> Result<(), &'static str> {
    check_media_range(range)?;
    if limit <= 0 {
        return Err("must be above zero");
    }
    Ok(())
}

fn check_media_range(range: &str) -> Result<(), &'static str> {
    let is_name = |part: &str| !part.is_empty() && !part.contains(['*', '/', ' ', ',']);
    match mime_essence(range).split_once('/') {
        Some(("*", "*")) => Ok(()),
        Some((top_level, "*")) if is_name(top_level) => Ok(()),
        Some((top_level, subtype)) if is_name(top_level) && is_name(subtype) => Ok(()),
        _ => Err("must be a media type such as `image/png`, `image/*` or `*/*`"),
    }
}
