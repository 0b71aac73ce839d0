//! Tests of which schemas compile, and of what validating with them costs.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::Schema;
use crate::compute::{CompileBudget, OverBudget, within};
use crate::limits::MAX_CHECK_STEPS;

fn compile(schema: &Value) -> Arc<Schema> {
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
        assert_refused(&schema, "no schema within it");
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
fn a_root_that_only_leads_back_to_itself_is_refused() {
    let schema = json!({"$ref": "#/$defs/a", "$defs": {"a": {"$ref": "#"}}});

    assert_refused(&schema, "leads back");
}

#[test]
fn an_invalid_pattern_is_named_wherever_it_is() {
    for schema in [
        json!({"pattern": "(a"}),
        json!({"patternProperties": {"(a": {}}}),
        json!({"propertyNames": {"pattern": "(a"}}),
    ] {
        assert_refused(
            &schema,
            r#"the pattern "(a" has a group that is not closed"#,
        );
    }
}

#[test]
fn patterns_on_names_have_the_meaning_that_they_have_in_javascript() {
    for closing in ["additionalProperties", "unevaluatedProperties"] {
        let by_pattern = json!({
            r"^(?!_)[\w-.é]*$": {"type": "integer"},
            "^(?=[^_])": {"minimum": 1},
            "^_id$": {"type": "string"},
        });
        let schema = compile(&json!({"items": {"patternProperties": by_pattern, closing: false}}));
        let violations = |object: Value| schema.violations(&json!([object]));

        assert_eq!(violations(json!({"a.é": 1, "": 0, "_id": "x"})), [""; 0]);
        assert_eq!(violations(json!({"a": 0})).len(), 1);
        assert_eq!(violations(json!({"_a": 1})).len(), 1);
        assert_eq!(
            violations(json!({"a-b": "x"}))[0],
            r#"/0/a-b: value is not of type "integer""#
        );
    }
}

#[test]
fn thousands_of_names_can_be_checked_against_a_lookahead() {
    let schema = json!({"patternProperties": {"^(?!_)": {}}, "additionalProperties": false});
    let mut members = Map::new();
    for index in 0..4000 {
        members.insert(format!("{index}-a-name-of-some-length"), json!(1));
    }

    let schema = compile(&schema);
    let violations = within(MAX_CHECK_STEPS, || schema.violations(&members.into()));

    assert_eq!(violations, Ok(Vec::new()));
}

#[test]
fn a_catastrophic_pattern_is_stopped_wherever_it_is() {
    let pattern = "^(?=a)(a+)+$";
    let text = "a".repeat(100) + "!";
    let object = json!({&text: text});

    for schema in [
        json!({"additionalProperties": {"not": {"pattern": pattern}}}),
        json!({"patternProperties": {pattern: false}}),
        json!({"propertyNames": {"pattern": pattern}}),
    ] {
        assert_eq!(
            count_violations_in_budget(&schema, &object),
            Err(OverBudget)
        );
    }
}

#[test]
fn many_small_patterns_or_one_large_one_fit_the_budget() {
    compile(&json!({"properties": with_patterns(100, "[a-z]+")}));
    compile(&json!({"pattern": "^.{1,500}$"}));
}

#[test]
fn patterns_share_one_budget_however_they_are_written() {
    let too_many = json!({"patternProperties": with_patterns(1000, "[a-z]+")});
    let too_large = json!({"properties": with_patterns(200, "(a{1000}){1000}")});

    assert_refused(&too_many, "once compiled");
    assert_refused(&too_large, "once compiled");
}

#[test]
fn a_schema_is_compiled_once() {
    let schema = json!({"title": "a".repeat(5000), "pattern": "a+b"});

    assert!(Arc::ptr_eq(&compile(&schema), &compile(&schema)));
}

#[test]
fn a_pattern_has_the_meaning_that_it_has_in_javascript() {
    let schema = compile(&json!({"items": {"type": "string", "pattern": r"^\d+$"}}));

    assert_eq!(
        schema.violations(&json!(["12", "١٢"])),
        [r#"/1: value does not match "^\d+$""#]
    );
}

#[test]
fn a_pattern_may_count_far_and_need_not_be_valid_where_it_is_only_data() {
    let schema = compile(&json!({"pattern": "^.{2,100000}$", "example": {"pattern": "("}}));

    assert!(schema.violations(&json!("ab")).is_empty());
    assert!(!schema.violations(&json!("a")).is_empty());
}

#[test]
fn a_constant_is_compared_by_value() {
    let schema = compile(&json!({"items": {"const": 1}}));

    assert_eq!(schema.violations(&json!([1.0, 2])), ["/1: 1 was expected"]);
}

#[test]
fn unique_items_are_compared_by_value() {
    let schema = compile(&json!({"uniqueItems": true}));
    let is_unique = |items: Value| schema.violations(&items).is_empty();

    assert!(is_unique(json!([[], [[]], {}, 0, "0", null, false])));
    assert!(is_unique(json!([u64::MAX, u64::MAX - 1])));
    assert!(!is_unique(json!([0, 1, -0.0])));
    assert!(!is_unique(json!([{"a": 1, "b": 2}, {"b": 2.0, "a": 1}])));
}

/// How many schemas like this one fit one budget, up to 512.
fn count_fitting(schema: &Value) -> usize {
    let json = schema.to_string();
    let mut budget = CompileBudget::default();
    for count in 0..512 {
        if Schema::compile_within(&json, &mut budget).is_err() {
            return count;
        }
    }
    512
}

#[test]
fn as_many_tools_as_a_turn_may_have_fit_one_budget() {
    let mut properties = Map::new();
    for index in 0..25 {
        let property = json!({
            "type": "string",
            "description": "What the field is for, as an API's reference would say it. ".repeat(2),
            "enum": ["open", "closed", "merged"],
        });
        properties.insert(format!("a_field_number_{index}"), property);
    }
    let schema = json!({"type": "object", "properties": properties});

    assert_eq!(count_fitting(&schema), 512);
}

#[test]
fn large_enums_are_counted_by_their_values() {
    assert!(count_fitting(&json!({"enum": vec![0; 100_000]})) < 3);
}

#[test]
fn what_the_validator_would_copy_many_times_is_counted_as_often() {
    let large = json!({"enum": vec![0; 50_000]});
    let negated = (0..50).fold(large, |inner, _| json!({"not": inner}));
    let long_path = json!({"properties": {"a".repeat(100_000): {"allOf": vec![json!({}); 1000]}}});

    assert_refused(&negated, "once compiled");
    assert_refused(&long_path, "once compiled");
}

/// A list whose items each have two to the power of `levels` ways to be a string.
fn list_of_branching_strings(levels: usize) -> Value {
    let mut definitions = Map::new();
    definitions.insert("0".into(), json!({"type": "string"}));
    for level in 1..=levels {
        let lower = json!({"$ref": format!("#/$defs/{}", level - 1)});
        definitions.insert(level.to_string(), json!({"anyOf": [lower, lower]}));
    }
    json!({"items": {"$ref": format!("#/$defs/{levels}")}, "$defs": definitions})
}

#[test]
fn too_many_errors_to_list_leave_the_first() {
    let schema = compile(&json!({"items": {"type": "string"}}));

    assert_eq!(schema.violations(&json!(vec![1; 100])).len(), 20);
    assert_eq!(
        schema.violations(&json!(vec![1; 100_000])),
        [r#"/0: value is not of type "string""#]
    );
}

#[test]
fn branches_times_items_are_not_all_listed() {
    let schema = compile(&list_of_branching_strings(10));
    let mut items = vec![json!(1); 300];
    items[0] = json!("fine");

    let violations = schema.violations(&json!(items));

    assert_eq!(violations.len(), 1);
    assert!(violations[0].starts_with("/1: "), "{violations:?}");
}

#[test]
fn a_union_with_too_many_errors_still_names_a_place() {
    let list = json!({"properties": {"a/b": {"items": {"type": "string"}}}});
    let schema = compile(&json!({"anyOf": [list, {"type": "null"}]}));

    assert_eq!(
        schema.violations(&json!({"a/b": vec![1; 30_000]})),
        ["/a~1b/0: value does not follow the schema"]
    );
}

fn count_violations_in_budget(schema: &Value, instance: &Value) -> Result<usize, OverBudget> {
    let schema = compile(schema);
    within(500_000, || schema.violations(instance).len())
}

#[test]
fn every_kind_of_long_validation_is_stopped_though_it_would_pass() {
    let times = |schema: Value| json!({"allOf": vec![schema; 1000]});
    let numbers: Vec<usize> = (0..10_000).collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = String::new();
    for _ in 0..20_000 {
        text.push(if random.bool() { 'a' } else { 'b' });
    }
    let mut idle_branches = vec![json!(false); 5000];
    idle_branches.push(json!(true));

    for (schema, instance) in [
        (
            json!({"items": times(json!({"minimum": 0}))}),
            json!(numbers),
        ),
        (json!({"items": {"anyOf": idle_branches}}), json!(numbers)),
        (times(json!({"uniqueItems": true})), json!(numbers)),
        (json!({"not": {"pattern": "a[ab]{1000}c"}}), json!(text)),
        (
            json!({"patternProperties": {"a[ab]{1000}c": false}}),
            json!({text.clone(): 1}),
        ),
    ] {
        let outcome = count_violations_in_budget(&schema, &instance);
        assert_eq!(outcome, Err(OverBudget), "{:.80}", schema.to_string());
    }
}

#[test]
fn a_usual_validation_takes_a_few_steps_for_each_byte() {
    let item = json!({"required": ["id"], "properties": {
        "id": {"type": "integer"},
        "kind": {"anyOf": [{"const": "book"}, {"const": "film"}]},
    }});
    let schema = json!({"items": item, "uniqueItems": true});
    let items: Vec<Value> = (0..4000)
        .map(|id| json!({"id": id, "kind": "film"}))
        .collect();

    assert_eq!(count_violations_in_budget(&schema, &json!(items)), Ok(0));
}
