//! Tests of how rules evaluate, and of which are refused.

use serde_json::json;

use super::*;
use crate::compute::{OverBudget, within};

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

fn evaluate_exactly(source: &str, json: &str) -> Result<bool, String> {
    let rule = Rule::compile(source, &["args"]).unwrap();
    rule.test_exactly("args", json)
}

#[test]
fn an_exact_test_fails_on_a_number_that_it_would_round() {
    let cases = [
        ("args > 20", "20.000000000000000000001"),
        ("args != 20", "20.000000000000000000001"),
        ("args > 0", "1e-400"),
        ("args < 9007199254740993", "9007199254740992.0"),
        ("int(args) > 20", "20.99999999999999999999"),
        ("has(args.n) && args.n < 0", r#"{"n": 1e400}"#),
        ("!(args[0] in [20])", "[20.000000000000000000001]"),
        ("args.exists(n, n > 20)", "[1, 20.000000000000000000001]"),
        ("args != [[20]]", "[[20.000000000000000000001]]"),
        (
            "args[0] != args[1]",
            "[12345678901234567890123, 12345678901234567890124]",
        ),
    ];
    for (source, json) in cases {
        assert!(evaluate_exactly(source, json).is_err(), "{source}");
    }
}

#[test]
fn an_exact_test_compares_what_it_can_hold() {
    let cases = [
        ("args > 20", "20.000000000000004"),
        ("args == 1.1", "1.10"),
        ("args == 9007199254740993", "9007199254740993"),
        ("args > 1e18", "1000000000000000001"),
        ("args < -1e18", "-1000000000000000001"),
        ("args.n < 20", r#"{"id": 1e400, "n": 5}"#),
        ("args.all(item, item.n < 20)", r#"[{"id": 1e400, "n": 5}]"#),
    ];
    for (source, json) in cases {
        assert_eq!(evaluate_exactly(source, json), Ok(true), "{source}");
    }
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

/// Evaluates the rule within a million steps.
fn evaluate_in_budget(source: &str, args: Value) -> Result<Result<bool, String>, OverBudget> {
    within(1_000_000, || evaluate(source, args))
}

#[test]
fn counting_steps_changes_no_result() {
    let args = json!({"list": [1, 2, 3], "map": {"key": "é"}, "text": "abc", "none": null});

    for source in [
        "size(args.list) == 3 && args.text.size() == 3",
        "args.list[1] == 2 && args['map'].key == 'é' && args.none == null",
        "has(args.map.key) && !has(args.map.other)",
        "2 in args.list && 'key' in args.map && !('x' in ['y'])",
        "args.list + [4] == [1, 2, 3, 4] && {'a': args.text}.a == 'abc'",
        "(args.text == '' ? 1 : -2) < 0 && type(args.text) == string",
        "matches(args.text, 'b') && !args.text.matches('^b')",
        "args.missing || true",
        "[0, 1].exists(n, 1 / n == 1) && ![0, 2].all(n, 2 / n == 2)",
        "args.map.all(key, key.startsWith('k'))",
        "args.list.filter(n, n > 1) == [2, 3]",
    ] {
        assert_eq!(evaluate(source, args.clone()), Ok(true), "{source}");
    }
}

#[test]
fn only_a_string_can_match() {
    assert!(evaluate("args.matches('1')", json!(1)).is_err());
}

#[test]
fn a_rule_is_compiled_once_for_its_variables() {
    let first = Rule::compile("args.cached", &["args"]).unwrap();
    let second = Rule::compile("args.cached", &["args"]).unwrap();

    assert!(Arc::ptr_eq(&first, &second));
    assert!(Rule::compile("args.cached", &["text"]).is_err());
}

#[test]
fn a_loop_whose_work_is_linear_fits_a_small_budget() {
    let numbers: Vec<usize> = (0..2000).collect();
    let source = "args.filter(n, args[n] < size(args)).size() == 2000";

    assert_eq!(evaluate_in_budget(source, json!(numbers)), Ok(Ok(true)));
}

#[test]
fn every_kind_of_long_work_is_stopped() {
    let args = json!({"list": vec![1; 2000], "text": "a".repeat(100_000)});
    let many_tests = ["n == 1"; 100].join(" && ");
    let many_copies = ["args.text"; 100].join(", ");

    for source in [
        "args.list.all(n, !(2 in args.list))",
        "args.list.all(n, args.list == args.list)",
        "args.list.all(n, size(args.text) > 0)",
        "args.list.all(n, !args.text.contains('b'))",
        "args.list.all(n, !args.text.matches('b'))",
        "args.list.all(n, size(args.list + args.list) > 0)",
        &format!("args.list.all(n, {many_tests})"),
        &format!("size([{many_copies}]) > 0"),
    ] {
        // An error in place of a stop would be absorbed by this `||`.
        let outcome = evaluate_in_budget(&format!("{source} || true"), args.clone());
        assert_eq!(outcome, Err(OverBudget), "{source}");
    }
}

#[test]
fn patterns_count_against_the_budget_for_compiling() {
    let mut budget = CompileBudget::default();
    budget.take(MAX_COMPILED_BYTES - 100_000).unwrap();

    let error = Rule::compile_within("args.matches('a{10000}')", &["args"], &mut budget);

    assert!(error.unwrap_err().contains("once compiled"));
}
