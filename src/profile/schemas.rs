//! Registered schemas, and `outputs.structured`, by which a profile picks among them.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::checks::check_slot;
use crate::failure::Faults;
use crate::failure::suggest::unknown_name_message;
use crate::proto as pb;
use crate::schema::Schema;

/// A schema that profiles refer to by id, as it was written and compiled.
#[derive(Debug)]
pub struct NamedSchema {
    pub source: pb::Schema,
    pub schema: Arc<Schema>,
}

/// Schemas by id.
pub type Schemas = BTreeMap<String, Arc<NamedSchema>>;

/// A field of `outputs.structured` that names a schema.
struct Reference<'a> {
    field: String,
    schema_id: &'a String,
}

/// Checks `structured`, and returns those of the `known` schemas that it names.
pub(super) fn resolve(
    structured: &pb::StructuredOutput,
    path: &str,
    inputs: &pb::Inputs,
    known: &Schemas,
    faults: &mut Faults,
) -> Schemas {
    check_selection(structured, path, inputs, faults);

    let mut used = Schemas::new();
    for Reference { field, schema_id } in references(structured) {
        if let Some(schema) = known.get(schema_id) {
            used.insert(schema_id.clone(), Arc::clone(schema));
        } else {
            let message =
                unknown_name_message(schema_id, "a valid, registered schema", known.keys());
            faults.add(format!("{path}.{field}"), message);
        }
    }
    used
}

/// Checks that there is one way to pick a turn's schema: it is fixed, a slot picks it, or the
/// request brings it.
fn check_selection(
    structured: &pb::StructuredOutput,
    path: &str,
    inputs: &pb::Inputs,
    faults: &mut Faults,
) {
    let by_path = format!("{path}.by");
    check_slot(&structured.by, inputs, &by_path, faults);

    let is_fixed = !structured.schema.is_empty();
    let is_by_slot = !structured.by.is_empty();
    let has_slot_settings = !structured.map.is_empty() || !structured.fallback.is_empty();
    if is_fixed && is_by_slot {
        faults.add(by_path, "cannot be set beside `schema`");
    } else if !is_fixed && !is_by_slot && !structured.allow_request_schema {
        faults.add(path, "set `schema`, `by` or `allow_request_schema`");
    } else if has_slot_settings && !is_by_slot {
        faults.add(path, "`map` and `fallback` need `by`");
    }

    let Some(slot) = inputs.slots.get(&structured.by) else {
        return;
    };
    for value in structured.map.keys() {
        if !slot.values.contains(value) {
            let message = unknown_name_message(value, "a value of the slot", &slot.values);
            faults.add(format!("{path}.map.{value}"), message);
        }
    }
}

fn references(structured: &pb::StructuredOutput) -> Vec<Reference<'_>> {
    let mut references = Vec::new();
    for (field, schema_id) in [
        ("schema", &structured.schema),
        ("fallback", &structured.fallback),
    ] {
        if !schema_id.is_empty() {
            let field = field.to_owned();
            references.push(Reference { field, schema_id });
        }
    }
    for (value, schema_id) in &structured.map {
        let field = format!("map.{value}");
        references.push(Reference { field, schema_id });
    }
    references
}
