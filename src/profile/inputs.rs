//! What a profile lets a request bring: media types, their limits, and slots.

use crate::failure::Faults;
use crate::file::mime_essence;
use crate::proto as pb;

/// Whether a rule such as `image/*` covers the type whose essence is given.
pub fn type_matches(rule: &str, essence: &str) -> bool {
    match mime_essence(rule).as_str() {
        "*/*" => true,
        rule => {
            rule == essence
                || rule
                    .strip_suffix('*')
                    .is_some_and(|family| essence.starts_with(family))
        }
    }
}

/// The most bytes that a file of this type may have: the narrowest rule's, else `max_bytes`.
pub fn file_limit(inputs: &pb::Inputs, essence: &str) -> i32 {
    let matching = inputs
        .limits_by_mime
        .iter()
        .filter(|(rule, _)| type_matches(rule, essence));
    matching
        .min_by_key(|(rule, _)| rule.matches('*').count())
        .map_or(inputs.max_bytes, |(_, limit)| *limit)
}

pub(super) fn check(source: &pb::Profile, at: &str, faults: &mut Faults) -> pb::Inputs {
    let inputs = source.inputs.clone().unwrap_or_default();
    let at = format!("{at}.inputs");
    let mut takes_files = false;
    for (field, types) in [
        ("attachments", &inputs.attachments),
        ("voice", &inputs.voice),
    ] {
        for (index, rule) in types.iter().flat_map(|types| &types.accept).enumerate() {
            takes_files = true;
            faults.check(
                format_args!("{at}.{field}.accept[{index}]"),
                check_rule(rule),
            );
        }
    }
    let limits = [
        ("max_files", inputs.max_files),
        ("max_bytes", inputs.max_bytes),
        ("max_turn_bytes", inputs.max_turn_bytes),
    ];
    for (field, limit) in limits {
        if takes_files && limit <= 0 {
            faults.add(
                format!("{at}.{field}"),
                "must be above zero in a profile that takes attachments or voice",
            );
        }
    }
    for (rule, limit) in &inputs.limits_by_mime {
        let checked = check_rule(rule).and(if *limit > 0 {
            Ok(())
        } else {
            Err("must be above zero")
        });
        faults.check(format_args!("{at}.limits_by_mime.{rule}"), checked);
    }
    for (slot, _) in inputs
        .slots
        .iter()
        .filter(|(_, slot)| slot.values.is_empty())
    {
        faults.add(format!("{at}.slots.{slot}"), "name at least one value");
    }
    if inputs.text == Some(false) && !takes_files {
        faults.add(
            format!("{at}.text"),
            "with no text, attachments or voice, the profile takes no input at all",
        );
    }
    inputs
}

fn check_rule(rule: &str) -> Result<(), &'static str> {
    let named = |part: &str| !part.is_empty() && !part.contains(['*', '/', ' ', ',']);
    match mime_essence(rule).split_once('/') {
        Some(("*", "*")) => Ok(()),
        Some((family, subtype)) if named(family) && (subtype == "*" || named(subtype)) => Ok(()),
        _ => Err("must be a media type such as `image/png`, `image/*` or `*/*`"),
    }
}
