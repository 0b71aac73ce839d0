//! Checks the arguments of a call. The messages are for the model.

use crate::limits::MAX_ARGUMENT_BYTES;
use crate::schema::{self, Schema};

/// The arguments must be one object that fits `parameters` and repeats no key.
pub(super) fn check(json: &str, parameters: &Schema) -> Result<(), String> {
    if json.len() > MAX_ARGUMENT_BYTES {
        return Err(format!(
            "The arguments are larger than the limit of {MAX_ARGUMENT_BYTES} bytes."
        ));
    }

    let json = or_empty_object(json);
    let arguments = schema::parse_json(json)
        .map_err(|error| format!("The arguments are not valid JSON: {error}"))?;
    if !arguments.is_object() {
        return Err("The arguments must be a JSON object.".into());
    }
    if schema::repeats_a_key(json, &arguments) {
        return Err("The arguments repeat a key.".into());
    }

    let violations = parameters.argument_violations(&arguments);
    if !violations.is_empty() {
        return Err(format!(
            "The arguments do not fit the tool's schema: {}",
            violations.join("; ")
        ));
    }
    Ok(())
}

/// Models send nothing at all to a tool that takes nothing.
pub(super) fn or_empty_object(json: &str) -> &str {
    if json.trim().is_empty() { "{}" } else { json }
}
