//! Checks the enum values of a profile that came over gRPC. One that is not known would read as unset, and a guard
//! that lists it would be off.

use prost_reflect::{DynamicMessage, Kind, ReflectMessage, Value};

use crate::failure::Faults;
use crate::json;
use crate::proto as pb;

pub(super) fn check(source: &pb::Profile, at: &str, faults: &mut Faults) {
    let Some(mut profile) = faults.check(
        at,
        json::descriptor::<pb::Profile>().map(DynamicMessage::new),
    ) else {
        return;
    };
    faults.check(at, profile.transcode_from(source));
    check_fields(&profile, at, faults);
}

fn check_fields(message: &DynamicMessage, at: &str, faults: &mut Faults) {
    for field in message
        .descriptor()
        .fields()
        .filter(|field| message.has_field(field))
    {
        check_value(
            &message.get_field(&field),
            &field.kind(),
            &format!("{at}.{}", field.name()),
            faults,
        );
    }
}

fn check_value(value: &Value, kind: &Kind, at: &str, faults: &mut Faults) {
    match (value, kind) {
        // A single field that is zero is unset, and so is not seen here.
        (Value::EnumNumber(number), Kind::Enum(values))
            if *number == 0 || values.get_value(*number).is_none() =>
        {
            faults.add(
                at,
                format!(
                    "{number} is not a {} that this release knows",
                    values.name()
                ),
            );
        }
        (Value::Message(message), _) => check_fields(message, at, faults),
        (Value::List(items), _) => {
            for (index, item) in items.iter().enumerate() {
                check_value(item, kind, &format!("{at}[{index}]"), faults);
            }
        }
        (Value::Map(entries), Kind::Message(entry)) => {
            let sorted: std::collections::BTreeMap<_, _> = entries.iter().collect();
            for (key, item) in sorted {
                let at = format!("{at}.{}", key.as_str().unwrap_or_default());
                check_value(item, &entry.map_entry_value_field().kind(), &at, faults);
            }
        }
        _ => {}
    }
}
