//! Reads the values that a source was parsed into. One that is missing or of another type reads as
//! empty, since a source's rows vary in shape.
//!
//! A number is held as the text that it was written as, so that no price passes through a float.

use rust_decimal::Decimal;
use serde_json::Value;

/// This is far below any real price's last digit.
const RATE_DECIMAL_PLACES: u32 = 9;

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

pub fn texts(array: &Value) -> Vec<String> {
    items(array).iter().map(text).collect()
}

pub fn items(array: &Value) -> &[Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}

pub fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// Reads a number that is not negative.
pub fn decimal(value: &Value) -> Option<Decimal> {
    let text = value.as_str()?;
    let number = text.parse().or_else(|_| Decimal::from_scientific(text));
    number.ok().filter(|number| *number >= Decimal::ZERO)
}

/// Reads a count of tokens. The sources write zero for one that is unknown.
pub fn token_count(value: &Value) -> Option<i32> {
    let count = decimal(value)?.try_into().ok();
    count.filter(|count| *count > 0)
}

/// Writes a rate, rounded to drop the noise of a source that used floats. An unknown one is empty.
pub fn format_rate(usd_per_million: Option<Decimal>) -> String {
    match usd_per_million {
        Some(rate) => rate.round_dp(RATE_DECIMAL_PLACES).normalize().to_string(),
        None => String::new(),
    }
}
