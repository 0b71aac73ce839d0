//! What a scalar means in a field of each type. Errors are sentences for the file's author.

use std::str::FromStr;
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::{Span, SpanRelativeTo, Timestamp, civil, tz};
use prost::Message;
use prost_reflect::{DynamicMessage, EnumDescriptor, Kind, MessageDescriptor, Value};
use rust_decimal::Decimal;

use super::names;

const DURATION: &str = "google.protobuf.Duration";
const TIMESTAMP: &str = "google.protobuf.Timestamp";

pub(super) fn is_written_as_scalar(message: &MessageDescriptor) -> bool {
    matches!(message.full_name(), DURATION | TIMESTAMP)
}

/// Reads `text` as a value of type `kind`. A message must be one that is written as a scalar.
pub(super) fn read(kind: &Kind, text: &str) -> Result<Value, String> {
    let value = match kind {
        Kind::String => Some(Value::String(text.to_owned())),
        Kind::Enum(enumeration) => return enum_value(enumeration, text),
        Kind::Bool => boolean(text).map(Value::Bool),
        Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => number(text).map(Value::I32),
        Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 => number(text).map(Value::I64),
        Kind::Uint32 | Kind::Fixed32 => number(text).map(Value::U32),
        Kind::Uint64 | Kind::Fixed64 => number(text).map(Value::U64),
        Kind::Float => number::<f32>(text)
            .filter(|value| value.is_finite())
            .map(Value::F32),
        Kind::Double => number::<f64>(text)
            .filter(|value| value.is_finite())
            .map(Value::F64),
        Kind::Bytes => bytes(text),
        Kind::Message(descriptor) if descriptor.full_name() == DURATION => {
            duration(text).and_then(|duration| to_dynamic(descriptor, &duration))
        }
        Kind::Message(descriptor) => timestamp(text).and_then(|time| to_dynamic(descriptor, &time)),
    };
    value.ok_or_else(|| format!("expected {}, not `{text}`", expected(kind)))
}

/// Reads an amount of money. Money is decimal text, which has no exponent, but `1e-3` is a number
/// that people write.
pub(super) fn money(text: &str) -> Value {
    match Decimal::from_scientific(text) {
        Ok(decimal) => Value::String(decimal.to_string()),
        Err(_) => Value::String(text.to_owned()),
    }
}

/// Describes a value of this type, to follow the word "expected".
pub(super) fn expected(kind: &Kind) -> &'static str {
    match kind {
        Kind::String => "text",
        Kind::Enum(_) => "a name",
        Kind::Bool => "true or false",
        Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => "a whole number up to 2147483647",
        Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 => "a whole number",
        Kind::Uint32 | Kind::Fixed32 => "a whole number from 0 to 4294967295",
        Kind::Uint64 | Kind::Fixed64 => "a whole number, 0 or more",
        Kind::Float | Kind::Double => "a number",
        Kind::Bytes => "base64",
        Kind::Message(message) => match message.full_name() {
            DURATION => "a duration with its unit, such as 250ms, 15s or 2m",
            TIMESTAMP => "a time, such as 2026-01-31 or 2026-01-31T12:00:00Z",
            _ => "a map of keys and values",
        },
    }
}

fn enum_value(enumeration: &EnumDescriptor, text: &str) -> Result<Value, String> {
    let choices = names::choices(enumeration);
    let given = names::normalize(text);
    for choice in &choices {
        let is_short_name = given == names::normalize(&choice.short_name);
        if is_short_name || given == names::normalize(choice.value.name()) {
            return Ok(Value::EnumNumber(choice.value.number()));
        }
    }

    let valid: Vec<String> = choices
        .into_iter()
        .map(|choice| choice.short_name)
        .collect();
    Err(format!(
        "unknown value `{text}`; {}",
        names::suggest(text, &valid)
    ))
}

fn boolean(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

fn number<T: FromStr>(text: &str) -> Option<T> {
    text.replace('_', "").parse().ok()
}

fn bytes(text: &str) -> Option<Value> {
    let bytes = BASE64_STANDARD.decode(text).ok()?;
    Some(Value::Bytes(bytes.into()))
}

/// Only zero may be written without a unit, and no duration is negative.
fn duration(text: &str) -> Option<prost_types::Duration> {
    let span = if text == "0" {
        Span::new()
    } else {
        text.parse().ok()?
    };
    let signed = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    let unsigned = Duration::try_from(signed).ok()?;
    unsigned.try_into().ok()
}

/// A date or a time that has no offset is in UTC.
fn timestamp(text: &str) -> Option<prost_types::Timestamp> {
    let time = match text.parse::<Timestamp>() {
        Ok(time) => time,
        Err(_) => {
            let local: civil::DateTime = text.parse().ok()?;
            tz::Offset::UTC.to_timestamp(local).ok()?
        }
    };
    Some(SystemTime::from(time).into())
}

fn to_dynamic(descriptor: &MessageDescriptor, message: &impl Message) -> Option<Value> {
    let mut dynamic = DynamicMessage::new(descriptor.clone());
    dynamic.transcode_from(message).ok()?;
    Some(Value::Message(dynamic))
}
