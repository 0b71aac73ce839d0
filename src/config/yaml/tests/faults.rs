//! Which values are refused, and how a fault is shown.

use std::path::Path;

use super::{assert_refused, refusal};
use crate::config::yaml::parse_located;
use crate::failure::Failure;
use crate::proto::{self as pb, ErrorReason};

#[test]
fn every_fault_is_reported_with_its_place() {
    let yaml = concat!(
        "role: asistant\n",
        "id: a\n",
        "id: b\n",
        "parts:\n",
        "  - txt: hi\n",
        "  - {text: a, thought: b}\n",
        "content: [a]\n",
        "incomplete: 2",
    );

    assert_eq!(
        refusal::<pb::Message>(yaml).lines().collect::<Vec<_>>(),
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
fn a_later_fault_is_placed_at_the_nearest_field_that_was_written() {
    let yaml = "parts:\n  - text: a\n  - toolCall:\n      arguments: {}\n";
    let (_, places) = parse_located::<pb::Message>(yaml, Some(Path::new("a.yaml"))).unwrap();
    let locate = |path| places.locate(&Failure::at(ErrorReason::InvalidConfig, path, "wrong"));

    assert_eq!(
        locate("parts[1].tool_call.arguments_json"),
        "a.yaml:4:7: parts[1].tool_call.arguments_json: wrong"
    );
    assert_eq!(
        locate("parts[1].tool_call.id"),
        "a.yaml:3:5: parts[1].tool_call.id: wrong"
    );
    assert_eq!(locate("id"), "a.yaml: id: wrong");
}

#[test]
fn a_no_break_space_is_named_where_it_spoils_a_line() {
    assert_refused::<pb::Error>("reason:\u{a0}quota\nmessage: a", "no-break space");
}

#[test]
fn two_spellings_of_one_key_are_refused() {
    assert_refused::<pb::Error>("provider_code: a\nproviderCode: b", "cannot both be set");
}

#[test]
fn an_enums_unspecified_value_is_refused() {
    assert_refused::<pb::Error>("reason: unspecified", "unknown value");
}

#[test]
fn a_number_out_of_range_is_refused() {
    assert_refused::<pb::Error>("provider_status: 99999999999", "up to 2147483647");
}

#[test]
fn an_empty_list_is_refused_where_it_would_be_read_as_more() {
    for yaml in ["profiles: []", "profiles:\n  # - support"] {
        assert_refused::<pb::config::ApiKey>(yaml, "to mean every profile");
    }
    assert_refused::<pb::Guardrails>("redact_kinds: []", "cannot be empty");
    for yaml in ["thinking_levels: []", "input_modalities: []"] {
        assert_refused::<pb::ModelSpec>(yaml, "cannot be empty");
    }
}
