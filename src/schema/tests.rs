use serde_json::json;

use super::*;

fn refusal(schema: Value) -> String {
    Schema::compile(&schema.to_string()).unwrap_err()
}

#[test]
fn references_stay_within_the_schema() {
    for reference in [
        "file:///etc/hostname",
        "https://schemas.invalid/a.json",
        "#/$defs/missing",
    ] {
        assert!(
            refusal(json!({"properties": {"a": {"$ref": reference}}}))
                .contains("not a JSON pointer within")
        );
    }
    assert!(Schema::compile(r#"{"properties": {"$ref": {"const": {"$ref": "x"}}}}"#).is_ok());
}

#[test]
fn a_schema_may_recurse_only_into_parts_of_the_value() {
    assert!(refusal(json!({"anyOf": [{"$ref": "#"}]})).contains("leads back"));
    let tree = Schema::compile(r##"{"type": "array", "items": {"$ref": "#"}}"##).unwrap();
    assert_eq!(
        tree.violations(&json!([[], [[1]]])),
        [r#"/1/0/0: value is not of type "array""#]
    );
}

#[test]
fn references_that_multiply_are_refused() {
    let next = |level: usize| json!({"$ref": format!("#/$defs/{}", level + 1)});
    let mut defs: serde_json::Map<_, _> = (0..30)
        .map(|level| {
            (
                level.to_string(),
                json!({"allOf": [next(level), next(level)]}),
            )
        })
        .collect();
    defs.insert("30".into(), json!({}));
    assert!(refusal(json!({"$ref": "#/$defs/0", "$defs": defs})).contains("10000 nodes"));
}

#[test]
fn a_recursive_choice_over_a_deep_value_ends() {
    let branch = json!({"type": "array", "items": {"$ref": "#"}});
    let schema = Schema::compile(&json!({"anyOf": [branch, branch]}).to_string()).unwrap();
    let deep = (0..60).fold(json!(1), |inner, _| json!([inner]));
    assert!(!schema.violations(&deep).is_empty());
}

#[test]
fn patterns_that_need_backtracking_are_refused() {
    assert!(refusal(json!({"pattern": r"^(a+)+\1$"})).contains("not a valid JSON Schema"));
}

#[test]
fn patterns_share_one_room_however_they_are_written() {
    let many = |count: usize, pattern: &str| -> serde_json::Map<_, _> {
        (0..count)
            .map(|index| {
                (
                    format!("{pattern}{index}"),
                    json!({"pattern": format!("{index}{pattern}")}),
                )
            })
            .collect()
    };
    assert!(Schema::compile(&json!({"properties": many(100, "[a-z]+")}).to_string()).is_ok());
    assert!(Schema::compile(r#"{"pattern": "^.{1,500}$"}"#).is_ok());
    for schema in [
        json!({"patternProperties": many(300, "[a-z]+")}),
        json!({"properties": many(200, "a{20000}")}),
    ] {
        assert!(refusal(schema).contains("once compiled"));
    }
    let escaped = || Schema::compile_cached(r#"{"\u0070attern": "a+b"}"#).unwrap();
    assert!(
        !Arc::ptr_eq(&escaped(), &escaped()),
        "the cache keeps no pattern"
    );
}

#[test]
fn a_reference_means_the_same_to_the_bounds_and_to_the_validator() {
    let rebased =
        |id: &str| json!({"$ref": "#/$defs/a/not", "$defs": {"a": {id: "urn:a", "not": {}}}});
    let mut old = rebased("id");
    old["$schema"] = "http://json-schema.org/draft-04/schema#".into();
    assert!(
        [rebased("$id"), old]
            .into_iter()
            .all(|schema| refusal(schema).contains("remove the `$id`"))
    );
    assert!(refusal(json!({"dependencies": {"const": {"$ref": "#"}}})).contains("leads back"));
    assert!(
        Schema::compile(r#"{"properties": {"a": {"$id": "urn:a"}}}"#).is_ok(),
        "with no `$ref` it is harmless"
    );
}

#[test]
fn paths_select_every_element() {
    let order = json!({"items": [{"price": 1}, {}, {"price": 3}]});
    assert_eq!(
        select(&order, "items.*.price"),
        [
            ("items.0.price".into(), &json!(1)),
            ("items.2.price".into(), &json!(3))
        ]
    );
    assert_eq!(select(&order, "items.2.price").len(), 1);
    assert!(select(&order, "customer.email").is_empty());
}

#[test]
fn partials_are_valid_and_their_total_size_is_linear() {
    let answer = format!(
        "```json\n{}\n```",
        json!({"id": 9_007_199_254_740_993_i64, "lines": vec!["é\"x"; 2000]})
    );
    let mut partials = Partials::default();
    let shown: Vec<_> = answer
        .char_indices()
        .filter_map(|(end, _)| partials.next(&answer[..end]))
        .collect();
    assert!(shown.iter().all(|json| parse_json(json).is_ok()));
    assert!(
        shown
            .last()
            .unwrap()
            .starts_with(r#"{"id":9007199254740993,"lines":["#)
    );
    assert!(shown.iter().map(String::len).sum::<usize>() < 12 * answer.len());
}
