//! Tells a model what is wrong with a value, in as much detail as a bounded memory allows.

use std::ptr;

use jsonschema::paths::Location;
use jsonschema::{ValidationError, Validator};
use serde_json::Value;

use super::metered::{Costs, Formats, Meter, Metered};

/// More violations would not help a model, and would cost tokens.
const MAX_VIOLATIONS: usize = 20;
const MAX_VIOLATION_BYTES: usize = 1024;

pub fn find(
    validator: &Validator<Metered>,
    costs: Costs,
    formats: Formats,
    instance: &Value,
) -> Vec<String> {
    let meter = Meter::new(costs, formats);
    let view = meter.view(instance);
    if validator.is_valid(view) {
        return Vec::new();
    }

    // Formats can be all that tells the branches of a `oneOf` apart.
    let with_formats = Meter::new(costs, Formats::Checked);
    if formats == Formats::Ignored && validator.is_valid(with_formats.view(instance)) {
        return Vec::new();
    }

    // The validator builds every error, of every branch, before it returns the first.
    let list_all = || {
        let errors = validator.iter_errors(view).take(MAX_VIOLATIONS);
        errors.map(|error| describe(&error)).collect::<Vec<_>>()
    };
    let first_fault = match meter.limit_errors(list_all) {
        Ok(violations) if !violations.is_empty() => return violations,
        Ok(_) => None,
        Err(too_many) => too_many.first_fault,
    };

    // This stops at the first keyword that fails, but still lists the branches of a union.
    if let Ok(Err(error)) = meter.limit_errors(|| validator.validate(view)) {
        return vec![describe(&error)];
    }

    let path = first_fault.and_then(|fault| path_to(fault, instance));
    let path = path.unwrap_or_default();
    vec![at_path(&path, "value does not follow the schema")]
}

fn describe(error: &ValidationError<'_>) -> String {
    at_path(error.instance_path(), &error.masked().to_string())
}

fn at_path(path: &Location, message: &str) -> String {
    let violation = match path.as_str() {
        "" => message.to_owned(),
        path => format!("{path}: {message}"),
    };
    violation[..violation.floor_char_boundary(MAX_VIOLATION_BYTES)].to_owned()
}

fn path_to(target: *const Value, root: &Value) -> Option<Location> {
    let segments = segments_up_from(target, root)?;
    let mut path = Location::new();
    for segment in segments.iter().rev() {
        path = path.join(segment.as_str());
    }
    Some(path)
}

/// The names and indices that lead from `value` to `target`, the last of them first.
fn segments_up_from(target: *const Value, value: &Value) -> Option<Vec<String>> {
    if ptr::eq(target, value) {
        return Some(Vec::new());
    }

    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        if let Some(mut segments) = segments_up_from(target, item) {
            segments.push(index.to_string());
            return Some(segments);
        }
    }
    for (name, member) in value.as_object().into_iter().flatten() {
        if let Some(mut segments) = segments_up_from(target, member) {
            segments.push(name.clone());
            return Some(segments);
        }
    }
    None
}
