//! Checks the enum values of a profile that came over gRPC.
//!
//! A value that this release does not know would read as unset, and a guard that lists it would be
//! off. The check walks the message by reflection, so that it covers every new field.

use std::collections::BTreeMap;

use prost_reflect::{DynamicMessage, Kind, ReflectMessage, Value};

use crate::failure::Faults;
use crate::json;
use crate::proto as pb;

pub(super) fn check(source: &pb::Profile, path: &str, faults: &mut Faults) {
    let Some(descriptor) = faults.check(path, json::descriptor::<pb::Profile>()) else {
        return;
    };
    let mut profile = DynamicMessage::new(descriptor);
    faults.check(path, profile.transcode_from(source));
    check_message(&profile, path, faults);
}

fn check_message(message: &DynamicMessage, path: &str, faults: &mut Faults) {
    for field in message.descriptor().fields() {
        if message.has_field(&field) {
            let path = format!("{path}.{}", field.name());
            check_value(&message.get_field(&field), &field.kind(), &path, faults);
        }
    }
}

fn check_value(value: &Value, kind: &Kind, path: &str, faults: &mut Faults) {
    match (value, kind) {
        (Value::EnumNumber(number), Kind::Enum(descriptor)) => {
            // A single field that is zero is unset and never gets here, so a zero was written out.
            let is_known = *number != 0 && descriptor.get_value(*number).is_some();
            if !is_known {
                let name = descriptor.name();
                faults.add(
                    path,
                    format!("{number} is not a {name} that this release knows"),
                );
            }
        }
        (Value::Message(message), _) => check_message(message, path, faults),
        (Value::List(items), _) => {
            for (index, item) in items.iter().enumerate() {
                check_value(item, kind, &format!("{path}[{index}]"), faults);
            }
        }
        (Value::Map(entries), Kind::Message(entry)) => {
            let item_kind = entry.map_entry_value_field().kind();
            // Sorting gives the faults the same order every time.
            let sorted: BTreeMap<_, _> = entries.iter().collect();
            for (key, item) in sorted {
                let path = format!("{path}.{}", key.as_str().unwrap_or_default());
                check_value(item, &item_kind, &path, faults);
            }
        }
        _ => {}
    }
}
