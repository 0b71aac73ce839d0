use std::time::Duration;

use super::*;
use crate::config::Environment;
use crate::config::Settings;
use crate::proto as pb;

fn faults<M: Message + Name + Default + std::fmt::Debug>(text: &str) -> String {
    parse::<M>(text).unwrap_err().message.clone()
}

#[test]
fn keys_and_enum_values_take_every_usual_spelling() {
    for reason in [
        "rate-limit",
        "Rate_Limit",
        "rateLimit",
        "ERROR_REASON_RATE_LIMIT",
    ] {
        for key in ["provider_status", "providerStatus"] {
            let error: pb::Error = parse(&format!("reason: {reason}\n{key}: 429")).unwrap();
            assert_eq!(
                (error.reason(), error.provider_status),
                (ErrorReason::RateLimit, 429)
            );
        }
    }
}

#[test]
fn a_no_break_space_is_named_where_it_spoils_a_line_and_kept_in_text() {
    assert!(faults::<pb::Error>("reason:\u{a0}quota\nmessage: a").contains("no-break space"));
    assert_eq!(
        parse::<pb::Error>("message: a\u{a0}b").unwrap().message,
        "a\u{a0}b"
    );
}

#[test]
fn durations_are_written_with_units() {
    for (text, millis) in [
        ("250ms", 250),
        ("1.5s", 1500),
        ("2m", 120_000),
        ("1h 1s", 3_601_000),
        ("1d", 86_400_000),
    ] {
        let error: pb::Error = parse(&format!("retry_after: {text}")).unwrap();
        assert_eq!(
            error.retry_after,
            Duration::from_millis(millis).try_into().ok(),
            "{text}"
        );
    }
    for text in ["15", "-1s", "1mo", "soon"] {
        assert!(
            faults::<pb::Error>(&format!("retry_after: {text}")).contains("such as 250ms"),
            "{text}"
        );
    }
}

#[test]
fn text_fields_keep_what_was_written() {
    for text in [
        "off",
        "007",
        "0.10",
        "1e3",
        "true",
        "0.1234567890123456789012345",
    ] {
        assert_eq!(
            parse::<pb::Error>(&format!("message: {text}"))
                .unwrap()
                .message,
            text
        );
    }
}

#[test]
fn nested_json_keeps_order_and_digits() {
    let yaml = "parameters: {z: 123456789012345678901234567890, on: off, a: [1.10, -.5, '1', 007, +4412, ~, True]}";
    assert_eq!(
        parse::<pb::ToolDeclaration>(yaml).unwrap().parameters_json,
        r#"{"z":123456789012345678901234567890,"on":"off","a":[1.10,-0.5,"1","007","+4412",null,true]}"#
    );
    let as_text: pb::ToolDeclaration = parse(r#"parametersJson: '{"a": 1}'"#).unwrap();
    assert_eq!(as_text.parameters_json, r#"{"a": 1}"#);
}

#[test]
fn files_load_as_editors_and_programs_save_them() {
    for text in [
        "\u{feff}# note\r\nmessage: |-\r\n  a\r\n  😀\r\n",
        "{\n\t\"message\":\"a\\n\\ud83d\\ude00\"\n}\n",
        "---\nmessage: \"a\\n😀\"\n...\n",
        "x-base: &base {message: \"a\\n😀\"}\n<<: *base\n---\n",
    ] {
        assert_eq!(parse::<pb::Error>(text).unwrap().message, "a\n😀", "{text}");
    }
    assert_eq!(
        parse::<pb::Error>("# nothing yet\n").unwrap(),
        pb::Error::default()
    );
}

#[test]
fn own_keys_win_over_merged_ones_and_earlier_merges_over_later() {
    let yaml = "x-a: &a {message: a, detail: a}\nx-b: &b {detail: b, provider_code: b}\n<<: [*a, *b]\nmessage: own";
    let error: pb::Error = parse(yaml).unwrap();
    assert_eq!(
        [error.message, error.detail, error.provider_code],
        ["own", "a", "b"]
    );
}

#[test]
fn every_fault_is_reported_with_its_place() {
    let yaml = "role: asistant\nid: a\nid: b\nparts:\n  - txt: hi\n  - {text: a, thought: b}\ncontent: [a]\nincomplete: 2";
    assert_eq!(
        faults::<pb::Message>(yaml).lines().collect::<Vec<_>>(),
        [
            "1:7: role: unknown value `asistant`; did you mean `assistant`?",
            "3:1: the key `id` is given twice",
            "5:5: parts[0]: unknown key `txt`; did you mean `text`?",
            "6:15: parts[1]: `text` and `thought` cannot both be set",
            "7:10: content: expected text, but found a list",
            "8:13: incomplete: expected true or false, not `2`",
        ]
    );
}

#[test]
fn what_would_be_lost_is_refused() {
    for (yaml, cause) in [
        ("provider_code: a\nproviderCode: b", "cannot both be set"),
        ("message: a\n---\nmessage: b", "second document"),
        ("message: !env NAME", "`!env` is not supported"),
        ("reason: unspecified", "unknown value"),
        ("provider_status: 99999999999", "up to 2147483647"),
        ("x-a: &a [*a]", "its own anchor"),
    ] {
        assert!(
            faults::<pb::Error>(yaml).contains(cause),
            "{yaml}: {}",
            faults::<pb::Error>(yaml)
        );
    }
}

#[test]
fn expansion_and_depth_are_bounded() {
    let doubling = (1..40)
        .map(|n| format!("x-{n}: &a{n} [*a{0}, *a{0}]\n", n - 1))
        .collect::<String>();
    assert!(
        faults::<pb::Error>(&format!("x-0: &a0 a\n{doubling}"))
            .contains("aliases repeat more than")
    );
    let deep = format!("parameters: {}{}", "[".repeat(100), "]".repeat(100));
    assert!(faults::<pb::ToolDeclaration>(&deep).contains("levels deep"));
}

#[test]
fn a_later_fault_is_placed_at_the_nearest_field_that_was_written() {
    let yaml = "parts:\n  - text: a\n  - toolCall:\n      arguments: {}\n";
    let (_, places) = parse_located::<pb::Message>(yaml, Some(Path::new("a.yaml"))).unwrap();
    for (path, place) in [
        ("parts[1].tool_call.arguments_json", "a.yaml:4:7:"),
        ("parts[1].tool_call.id", "a.yaml:3:5:"),
        ("id", "a.yaml:"),
    ] {
        let failure = Failure::at(ErrorReason::InvalidConfig, path, "wrong");
        assert_eq!(places.locate(&failure), format!("{place} {path}: wrong"));
    }
}

#[test]
fn only_a_known_version_loads() {
    assert!(Settings::from_yaml("version: 1", Environment::default()).is_ok());
    let failure = Settings::from_yaml("version: 2", Environment::default()).unwrap_err();
    assert_eq!(
        failure.message,
        "1:1: version: this Turnpike reads version 1 of the format, not 2"
    );
}

#[test]
fn an_empty_list_is_refused_where_it_would_be_read_as_more() {
    for text in ["profiles: []", "profiles:\n  # - support"] {
        assert!(
            faults::<pb::config::ApiKey>(text).contains("to mean every profile"),
            "{text}"
        );
    }
    assert!(faults::<pb::Guardrails>("redact_kinds: []").contains("cannot be empty"));
    for text in ["thinking_levels: []", "input_modalities: []"] {
        assert!(
            faults::<pb::ModelSpec>(text).contains("cannot be empty"),
            "{text}"
        );
    }
}
