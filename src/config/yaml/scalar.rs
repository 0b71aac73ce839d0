//! What a scalar means in a field of each type. Errors are sentences for the file's author.

use std::str::FromStr;
use std::time::Duration;

use base64::Engine;
use jiff::{Span, SpanRelativeTo, Timestamp, civil, tz};
use prost_reflect::{DynamicMessage, EnumDescriptor, Kind, MessageDescriptor, Value};

use super::names;

const DURATION: &str = "google.protobuf.Duration";
const TIMESTAMP: &str = "google.protobuf.Timestamp";

/// Whether a value of this type is written as a scalar.
pub(super) fn fits(kind: &Kind) -> bool {
    kind.as_message()
        .is_none_or(|message| matches!(message.full_name(), DURATION | TIMESTAMP))
}

pub(super) fn read(kind: &Kind, text: &str) -> Result<Value, String> {
    let value = match kind {
        Kind::String => Some(Value::String(text.to_owned())),
        Kind::Enum(enumeration) => return choice(enumeration, text),
        Kind::Bool => boolean(text).map(Value::Bool),
        Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => number(text).map(Value::I32),
        Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 => number(text).map(Value::I64),
        Kind::Uint32 | Kind::Fixed32 => number(text).map(Value::U32),
        Kind::Uint64 | Kind::Fixed64 => number(text).map(Value::U64),
        Kind::Float => number(text)
            .filter(|value: &f32| value.is_finite())
            .map(Value::F32),
        Kind::Double => number(text)
            .filter(|value: &f64| value.is_finite())
            .map(Value::F64),
        Kind::Bytes => base64::prelude::BASE64_STANDARD
            .decode(text)
            .ok()
            .map(|bytes| Value::Bytes(bytes.into())),
        Kind::Message(message) if message.full_name() == DURATION => {
            duration(text).and_then(|d| wrap(message, &d))
        }
        Kind::Message(message) => timestamp(text).and_then(|time| wrap(message, &time)),
    };
    value.ok_or_else(|| format!("expected {}, not `{text}`", expected(kind)))
}

/// Money is decimal text, which has no exponent; but `1e-3` is a number that people write.
pub(super) fn money(text: &str) -> Value {
    let decimal = rust_decimal::Decimal::from_scientific(text);
    Value::String(decimal.map_or_else(|_| text.to_owned(), |decimal| decimal.to_string()))
}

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

fn choice(enumeration: &EnumDescriptor, text: &str) -> Result<Value, String> {
    let (choices, given) = (names::choices(enumeration), names::fold(text));
    let chosen = choices
        .iter()
        .find(|(short, value)| given == names::fold(short) || given == names::fold(value.name()));
    chosen
        .map(|(_, value)| Value::EnumNumber(value.number()))
        .ok_or_else(|| {
            let valid: Vec<String> = choices.iter().map(|(short, _)| short.clone()).collect();
            format!("unknown value `{text}`; {}", names::suggest(text, &valid))
        })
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

fn duration(text: &str) -> Option<prost_types::Duration> {
    let span = if text == "0" {
        Span::new()
    } else {
        text.parse().ok()?
    };
    let signed = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    Duration::try_from(signed).ok()?.try_into().ok()
}

fn timestamp(text: &str) -> Option<prost_types::Timestamp> {
    let in_utc = || {
        tz::Offset::UTC
            .to_timestamp(text.parse::<civil::DateTime>().ok()?)
            .ok()
    };
    let time = text.parse::<Timestamp>().ok().or_else(in_utc)?;
    Some(std::time::SystemTime::from(time).into())
}

fn wrap(descriptor: &MessageDescriptor, message: &impl prost::Message) -> Option<Value> {
    let mut dynamic = DynamicMessage::new(descriptor.clone());
    dynamic.transcode_from(message).ok()?;
    Some(Value::Message(dynamic))
}
