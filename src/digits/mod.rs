//! Keeps the digits of JSON's numbers.
//!
//! A `serde_json::Value` holds a number as a 64-bit integer or a double. So it rounds a long one,
//! writes `1.10` as `1.1`, and refuses `1e400`. JSON that is passed on therefore stays text, or
//! goes through a [`NumberTable`]. serde_json's `arbitrary_precision` is no cure, since it respells
//! exponents, and makes a fraction look like an object to every `flatten` and `deserialize_any`.

mod scan;
mod table;

use std::borrow::Cow;

use serde::de::DeserializeOwned;
use serde_json::Value;

use scan::replace_numbers;
pub use scan::{number_end, numbers, string_end};
pub use table::NumberTable;

/// Parses JSON that is to be read and not written again. Each number becomes the nearest double,
/// which for one beyond their range is the largest.
pub fn parse_rounded<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    // Nearly all JSON is within the range, and is not scanned for what is not.
    let error = match serde_json::from_slice(json) {
        Ok(parsed) => return Ok(parsed),
        Err(error) => error,
    };
    match str::from_utf8(json).map(clamp_out_of_range) {
        Ok(Cow::Owned(clamped)) => serde_json::from_str(&clamped),
        _ => Err(error),
    }
}

/// Puts each number that is beyond a double's range in quotes, for a reader that would refuse it.
pub fn quote_out_of_range(json: &str) -> Cow<'_, str> {
    replace_numbers(json, |number| {
        is_out_of_range(number).then(|| format!("\"{number}\""))
    })
}

/// Whether a tree has a number that may differ from the text that it was parsed from.
pub fn has_double(tree: &Value) -> bool {
    match tree {
        Value::Number(number) => number.is_f64(),
        Value::Array(items) => items.iter().any(has_double),
        Value::Object(members) => members.values().any(has_double),
        _ => false,
    }
}

/// Whether a number has the same value once it is read as a double and written again. That is true
/// of `0.1` and `1.10`, and not of `9007199254740993`.
pub fn fits_double(number: &str) -> bool {
    let is_short = number.len() <= f64::DIGITS as usize && !number.contains(['e', 'E']);
    if is_short {
        return true;
    }

    // The nearest double cannot have the same digits at another power of ten.
    match number.parse::<f64>() {
        Ok(double) if double.is_finite() => {
            significant_digits(number) == significant_digits(&format!("{double:e}"))
        }
        _ => false,
    }
}

fn significant_digits(number: &str) -> String {
    let mantissa = number.split(['e', 'E']).next().unwrap_or_default();
    let digits = mantissa.replace(['-', '.'], "");
    digits.trim_matches('0').to_owned()
}

fn is_out_of_range(number: &str) -> bool {
    number.parse().is_ok_and(f64::is_infinite)
}

fn clamp_out_of_range(json: &str) -> Cow<'_, str> {
    replace_numbers(json, |number| {
        let sign = if number.starts_with('-') { "-" } else { "" };
        is_out_of_range(number).then(|| format!("{sign}{:e}", f64::MAX))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_number_beyond_the_range_is_read_as_the_largest() {
        let parsed: Value = parse_rounded(br#"[1e400, -1E+400, "1e400", 2]"#).unwrap();

        assert_eq!(parsed, json!([f64::MAX, f64::MIN, "1e400", 2]));
    }

    #[test]
    fn what_is_not_json_is_still_refused() {
        for text in ["[1e400", "[01e400]", "[1.e400]", "[1e400.5]", "[-]"] {
            assert!(parse_rounded::<Value>(text.as_bytes()).is_err(), "{text}");
        }
    }

    #[test]
    fn only_a_number_beyond_the_range_is_quoted() {
        let quoted = quote_out_of_range(r#"{"a\"1e400": [-1e400, 1e308, 1e-400]}"#);

        assert_eq!(quoted, r#"{"a\"1e400": ["-1e400", 1e308, 1e-400]}"#);
    }

    #[test]
    fn a_number_fits_a_double_if_only_its_spelling_would_change() {
        let numbers = [
            "-0",
            "0.1",
            "1.10",
            "1E2",
            "0e999",
            "20.000000000000000000000",
            "0.30000000000000004",
            "9007199254740992",
            "100000000000000000000000",
        ];
        for number in numbers {
            assert!(fits_double(number), "{number}");
        }
    }

    #[test]
    fn a_number_that_would_be_rounded_does_not_fit() {
        let numbers = [
            "9007199254740993",
            "20.000000000000000000001",
            "0.1000000000000000055511151231257827",
            "1e400",
            "1e-400",
        ];
        for number in numbers {
            assert!(!fits_double(number), "{number}");
        }
    }
}
