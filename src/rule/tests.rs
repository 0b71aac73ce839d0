//! Tests of how rules evaluate, and of which are refused.

use serde_json::json;

use super::*;

fn evaluate(source: &str, args: Value) -> Result<bool, String> {
    let rule = Rule::compile(source, &["args"]).unwrap();
    rule.test(&[("args", &args)])
}

fn refusal(source: &str) -> String {
    Rule::compile(source, &["args"]).unwrap_err()
}

#[track_caller]
fn assert_refused(source: &str, cause: &str) {
    let error = refusal(source);
    assert!(error.contains(cause), "{error}");
}

#[test]
fn numbers_compare_whatever_their_json_form() {
    let fraction = evaluate("args.amount > 100", json!({"amount": 100.5}));
    let whole = evaluate("args.amount + 1 > 100.0", json!({"amount": 99}));

    assert_eq!(fraction, Ok(true));
    assert_eq!(whole, Ok(false));
}

#[test]
fn a_loop_may_match_a_literal_pattern() {
    let source = "args.all(item, item.matches('^a'))";

    assert_eq!(evaluate(source, json!(["ab", "ac"])), Ok(true));
}

#[test]
fn loops_that_only_test_may_be_chained() {
    let source = "args.filter(n, n > 1).exists_one(n, n < 3)";

    assert_eq!(evaluate(source, json!([1, 2, 3])), Ok(true));
}

#[test]
fn a_missing_field_is_an_error() {
    assert!(evaluate("args.amount > 100", json!({})).is_err());
}

#[test]
fn a_value_that_is_not_a_boolean_is_an_error() {
    assert!(evaluate("args.amount", json!({"amount": 1})).is_err());
}

#[test]
fn an_unknown_variable_is_refused_with_a_suggestion() {
    assert_refused("arg.amount > 1", "did you mean \"args\"");
}

#[test]
fn a_loop_inside_another_is_refused() {
    assert_refused(
        "args.all(a, args.all(b, a == b))",
        "one loop inside another",
    );
}

#[test]
fn a_loop_that_maps_values_is_refused() {
    assert_refused("['x'].map(a, a + a).map(a, a + a) == []", "maps values");
    assert_refused("args.map(a, true, args) == []", "maps values");
    refusal("args.optMap(a, a + a).hasValue()");
}

#[test]
fn a_pattern_must_be_a_valid_literal() {
    assert_refused("args.a.matches(args.b)", "literal pattern");
    assert_refused("args.a.matches('(')", "invalid");
}

#[test]
fn a_syntax_error_is_refused() {
    assert_refused("args >", "not valid CEL");
}

#[test]
fn a_deep_or_long_expression_is_refused_without_overflowing_the_stack() {
    let deep = format!("{}1{}", "(".repeat(2000), ")".repeat(2000));
    let long = format!("args{}", "+1".repeat(2000));

    assert_refused(&deep, "not valid CEL");
    refusal(&long);
}
