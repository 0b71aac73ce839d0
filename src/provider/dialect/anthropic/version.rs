//! Chooses the version of Anthropic's API. One that the target's quirks name always wins.

use crate::provider::{Hosting, Prompt, Target};

pub const HEADER: &str = "anthropic-version";

const CURRENT: &str = "2026-10-21";
/// The last version that takes a temperature.
const WITH_TEMPERATURE: &str = "2023-06-01";
const WITH_TEMPERATURE_ON_VERTEX: &str = "vertex-2023-10-16";

pub fn for_target(target: &Target) -> &str {
    target.quirks.api_version.as_deref().unwrap_or(CURRENT)
}

pub fn for_prompt<'a>(prompt: &Prompt<'a>) -> &'a str {
    let target = prompt.target;
    if prompt.temperature.is_none() || target.quirks.api_version.is_some() {
        return for_target(target);
    }
    match target.hosting {
        Hosting::Vertex { .. } => WITH_TEMPERATURE_ON_VERTEX,
        _ => WITH_TEMPERATURE,
    }
}
