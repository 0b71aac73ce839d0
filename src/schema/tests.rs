//! Tests of which schemas compile, and of the cache.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::Schema;

fn compile(schema: &Value) -> Schema {
    Schema::compile(&schema.to_string()).unwrap()
}

#[track_caller]
fn assert_refused(schema: &Value, cause: &str) {
    let error = Schema::compile(&schema.to_string()).unwrap_err();
    assert!(error.contains(cause), "{error}");
}

/// `count` subschemas, in which every name and every pattern is a different regular expression.
fn with_patterns(count: usize, pattern: &str) -> Map<String, Value> {
    let mut schemas = Map::new();
    for index in 0..count {
        let schema = json!({"pattern": format!("{index}{pattern}")});
        schemas.insert(format!("{pattern}{index}"), schema);
    }
    schemas
}

#[test]
fn a_reference_must_stay_within_the_schema() {
    for reference in [
        "file:///etc/hostname",
        "https://schemas.invalid/a.json",
        "#/$defs/missing",
    ] {
        let schema = json!({"properties": {"a": {"$ref": reference}}});
        assert_refused(&schema, "not a JSON pointer within");
    }
}

#[test]
fn a_property_or_a_constant_may_be_named_ref() {
    compile(&json!({"properties": {"$ref": {"const": {"$ref": "x"}}}}));
}

#[test]
fn a_schema_may_not_recurse_in_place() {
    assert_refused(&json!({"anyOf": [{"$ref": "#"}]}), "leads back");
}

#[test]
fn a_dependency_that_is_named_like_a_keyword_is_still_a_schema() {
    let schema = json!({"dependencies": {"const": {"$ref": "#"}}});

    assert_refused(&schema, "leads back");
}

#[test]
fn a_schema_may_recurse_into_parts_of_the_value() {
    let tree = compile(&json!({"type": "array", "items": {"$ref": "#"}}));

    assert_eq!(
        tree.violations(&json!([[], [[1]]])),
        [r#"/1/0/0: value is not of type "array""#]
    );
}

#[test]
fn references_that_multiply_are_refused() {
    let mut definitions = Map::new();
    for level in 0..30 {
        let next = json!({"$ref": format!("#/$defs/{}", level + 1)});
        definitions.insert(level.to_string(), json!({"allOf": [next, next]}));
    }
    definitions.insert("30".into(), json!({}));

    let schema = json!({"$ref": "#/$defs/0", "$defs": definitions});

    assert_refused(&schema, "10000 nodes");
}

#[test]
fn a_recursive_choice_over_a_deep_value_ends() {
    let branch = json!({"type": "array", "items": {"$ref": "#"}});
    let schema = compile(&json!({"anyOf": [branch, branch]}));
    let deep = (0..60).fold(json!(1), |inner, _| json!([inner]));

    assert!(!schema.violations(&deep).is_empty());
}

#[test]
fn an_inner_id_is_refused_beside_a_reference() {
    let current = json!({"$ref": "#/$defs/a/not", "$defs": {"a": {"$id": "urn:a", "not": {}}}});
    let draft_4 = json!({
        "$schema": "http://json-schema.org/draft-04/schema#",
        "$ref": "#/$defs/a/not",
        "$defs": {"a": {"id": "urn:a", "not": {}}},
    });

    assert_refused(&current, "remove the `$id`");
    assert_refused(&draft_4, "remove the `$id`");
}

#[test]
fn an_inner_id_is_harmless_without_a_reference() {
    compile(&json!({"properties": {"a": {"$id": "urn:a"}}}));
}

#[test]
fn patterns_that_need_backtracking_are_refused() {
    assert_refused(&json!({"pattern": r"^(a+)+\1$"}), "not a valid JSON Schema");
}

#[test]
fn many_small_patterns_or_one_large_one_fit_the_budget() {
    compile(&json!({"properties": with_patterns(100, "[a-z]+")}));
    compile(&json!({"pattern": "^.{1,500}$"}));
}

#[test]
fn patterns_share_one_budget_however_they_are_written() {
    let too_many = json!({"patternProperties": with_patterns(300, "[a-z]+")});
    let too_large = json!({"properties": with_patterns(200, "a{20000}")});

    assert_refused(&too_many, "once compiled");
    assert_refused(&too_large, "once compiled");
}

/// Whether compiling the text twice gives the same schema.
fn is_cached(json: &str) -> bool {
    let first = Schema::compile_cached(json).unwrap();
    let second = Schema::compile_cached(json).unwrap();
    Arc::ptr_eq(&first, &second)
}

#[test]
fn a_small_schema_is_cached() {
    assert!(is_cached(r#"{"title": "small"}"#));
}

#[test]
fn a_long_schema_is_not_cached() {
    assert!(!is_cached(&json!({"title": "a".repeat(5000)}).to_string()));
}

#[test]
fn a_schema_with_a_pattern_is_not_cached_however_the_keyword_is_spelled() {
    assert!(!is_cached(r#"{"\u0070attern": "a+b"}"#));
}
