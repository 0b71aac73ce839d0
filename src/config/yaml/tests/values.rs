//! How keys and values may be spelled.

use std::time::Duration;

use super::{assert_refused, read};
use crate::config::yaml::parse;
use crate::proto::{self as pb, ErrorReason};

fn parameters_json(yaml: &str) -> String {
    parse::<pb::ToolDeclaration>(yaml).unwrap().parameters_json
}

#[test]
fn a_key_may_be_in_snake_case_or_camel_case() {
    for key in ["provider_status", "providerStatus"] {
        assert_eq!(read(&format!("{key}: 429")).provider_status, 429);
    }
}

#[test]
fn an_enum_value_takes_every_usual_spelling() {
    for reason in [
        "rate-limit",
        "Rate_Limit",
        "rateLimit",
        "ERROR_REASON_RATE_LIMIT",
    ] {
        let error = read(&format!("reason: {reason}"));
        assert_eq!(error.reason(), ErrorReason::RateLimit, "{reason}");
    }
}

#[test]
fn a_duration_is_written_with_units() {
    let duration = |text: &str| {
        let given = read(&format!("retry_after: {text}")).retry_after.unwrap();
        Duration::try_from(given).unwrap()
    };

    assert_eq!(duration("250ms"), Duration::from_millis(250));
    assert_eq!(duration("1.5s"), Duration::from_millis(1500));
    assert_eq!(duration("2m"), Duration::from_mins(2));
    assert_eq!(duration("1h 1s"), Duration::from_secs(3601));
    assert_eq!(duration("1d"), Duration::from_hours(24));
}

#[test]
fn a_duration_that_is_vague_or_negative_is_refused() {
    for text in ["15", "-1s", "1mo", "soon"] {
        assert_refused::<pb::Error>(&format!("retry_after: {text}"), "such as 250ms");
    }
}

#[test]
fn a_text_field_keeps_what_was_written() {
    for text in [
        "off",
        "007",
        "0.10",
        "1e3",
        "true",
        "0.1234567890123456789012345",
        "a\u{a0}b",
    ] {
        assert_eq!(read(&format!("message: {text}")).message, text);
    }
}

#[test]
fn nested_json_keeps_order_and_digits() {
    let yaml = "parameters: {z: 123456789012345678901234567890, on: off, \
                a: [1.10, -.5, '1', 007, +4412, ~, True]}";

    assert_eq!(
        parameters_json(yaml),
        concat!(
            r#"{"z":123456789012345678901234567890,"on":"off","#,
            r#""a":[1.10,-0.5,"1","007","+4412",null,true]}"#,
        )
    );
}

#[test]
fn json_may_be_given_as_text() {
    assert_eq!(
        parameters_json(r#"parametersJson: '{"a": 1}'"#),
        r#"{"a": 1}"#
    );
}
