//! Tests of what each kind of loose schema is read as.

use serde_json::{Value, json};

use crate::schema::Schema;

fn normalized(schema: &Value) -> Value {
    let compiled = Schema::compile(&schema.to_string()).unwrap();
    compiled.value().clone()
}

/// Each case is a schema and its normal form.
#[track_caller]
fn assert_normal_forms(cases: Value) {
    for case in cases.as_array().unwrap() {
        assert_eq!(normalized(&case[0]), case[1], "{}", case[0]);
        assert_eq!(normalized(&case[1]), case[1]);
    }
}

#[test]
fn a_plain_schema_keeps_its_bytes() {
    let schema = json!({
        "$defs": {"Z": {"const": null, "default": null}, "A": {"enum": [{"$ref": "x"}]}},
        "properties": {
            "nullable": {"$ref": "#/$defs/A"},
            "$id": {"$ref": "#/$defs/Z", "x-order": 1},
            "definitions": {"items": {"$ref": "#"}, "example": {"$ref": "x", "type": null}},
        },
        "required": [],
    });

    assert_eq!(normalized(&schema).to_string(), schema.to_string());
}

#[test]
fn an_empty_list_is_an_empty_schema_where_that_says_something() {
    assert_normal_forms(json!([
        [{"not": [], "contains": []}, {"not": {}, "contains": {}}],
        [{"dependentRequired": [], "type": ["any", "null"]}, {}],
    ]));
}

#[test]
fn what_is_unset_is_left_out() {
    assert_normal_forms(json!([
        [{"required": null, "properties": null, "enum": null, "items": null, "title": null}, {}],
        [{"type": "", "$ref": "", "multipleOf": 0, "anyOf": [], "properties": []}, {}],
        [{"properties": {"a": null, "b": []}}, {"properties": {"a": {}, "b": {}}}],
        [{"description": 5, "examples": {"one": 1}, "deprecated": "soon"}, {}],
        [{"$schema": "https://schemas.invalid/mine", "$id": "not a URI"}, {}],
    ]));
}

#[test]
fn older_forms_are_read_whatever_draft_is_named() {
    assert_normal_forms(json!([
        [{"minimum": 0, "exclusiveMinimum": true}, {"exclusiveMinimum": 0}],
        [{"maximum": 9, "exclusiveMaximum": false}, {"maximum": 9}],
        [{"exclusiveMaximum": true}, {}],
        [
            {"$schema": "http://json-schema.org/draft-04/schema#", "exclusiveMinimum": 1},
            {"exclusiveMinimum": 1},
        ],
        [
            {"items": [{"type": "string"}], "additionalItems": false},
            {"prefixItems": [{"type": "string"}], "items": false},
        ],
        [{"items": {}, "additionalItems": false}, {"items": {}}],
        [
            {"properties": {"a": {"required": true}, "b": {"required": false}}, "required": ["a"]},
            {"properties": {"a": {}, "b": {}}, "required": ["a"]},
        ],
        [{"properties": {"a": {"required": true}}}, {"properties": {"a": {}}, "required": ["a"]}],
        [{"type": ["STRING", "str", "int", null]}, {"type": ["string", "integer", "null"]}],
        [{"type": "any", "maxLength": "5"}, {"maxLength": 5}],
    ]));
}

#[test]
fn nullable_allows_null_whatever_else_is_said() {
    assert_normal_forms(json!([
        [{"type": "string", "nullable": true}, {"type": ["string", "null"]}],
        [{"type": "string", "x-nullable": true}, {"type": ["string", "null"]}],
        [{"type": "string", "nullable": false}, {"type": "string"}],
        [
            {"title": "A", "type": "string", "enum": ["a"], "nullable": true},
            {"title": "A", "anyOf": [{"type": "string", "enum": ["a"]}, {"type": "null"}]},
        ],
    ]));
}

#[test]
fn every_way_to_name_a_schema_becomes_a_definition() {
    let expected = json!({"items": {"$ref": "#/$defs/A"}, "$defs": {"A": {"type": "string"}}});
    let text_with = |keyword: &str, name: &str| json!({"b": {"type": "string", keyword: name}});
    let text = json!({"A": {"type": "string"}});

    for schema in [
        json!({"items": {"$ref": "#/definitions/A"}, "definitions": text}),
        json!({"items": {"$ref": "#/components/schemas/A"}, "components": {"schemas": text}}),
        json!({"items": {"$ref": "#/items/$defs/A", "$defs": text}}),
        json!({"items": {"$id": "urn:inner", "$ref": "#/$defs/A", "$defs": text}}),
        json!({"items": {"$id": "Inner", "$ref": "#/$defs/A"}, "$defs": text}),
        json!({"items": {"$ref": "#A"}, "$defs": text_with("$anchor", "A")}),
        json!({"items": {"$ref": "#A"}, "$defs": text_with("$id", "#A")}),
        json!({"items": {"$ref": "A"}, "$defs": text_with("$id", "A")}),
        json!({
            "$id": "https://schemas.invalid/v1/list",
            "items": {"$ref": "https://schemas.invalid/v1/A"},
            "$defs": text_with("$id", "A"),
        }),
    ] {
        assert_eq!(normalized(&schema), expected, "{schema}");
    }
}

#[test]
fn a_target_among_the_properties_moves_to_the_definitions() {
    let node = json!({"$id": "T0", "items": {"$ref": "T0"}});
    let other_node = json!({"$id": "T0", "contains": {"$ref": "T0"}});

    let schema = normalized(&json!({"properties": {"a": node, "b": other_node}}));

    for (name, keyword) in [("a", "items"), ("b", "contains")] {
        let property = &schema["properties"][name];
        let pointer = &property["$ref"].as_str().unwrap()[1..];
        assert_eq!(schema.pointer(pointer), Some(&json!({keyword: property})));
    }
}

#[test]
fn a_root_that_only_refers_becomes_its_target() {
    assert_normal_forms(json!([
        [
            {
                "$ref": "#/$defs/Page[net/url.URL]",
                "description": "A page.",
                "$defs": {"Page[net/url.URL]": {"items": {"$ref": "#/$defs/Page[net/url.URL]"}}},
            },
            {"items": {"$ref": "#"}, "description": "A page."},
        ],
        [
            {"$ref": "#/$defs/A b", "minItems": 1, "$defs": {"A b": {}}},
            {"$ref": "#/$defs/A_b", "minItems": 1, "$defs": {"A_b": {}}},
        ],
    ]));
}

#[test]
fn rules_beside_a_reference_are_ignored_only_in_the_drafts_that_say_so() {
    let mut schema = json!({"items": {"$ref": "#", "title": "A", "minItems": 1}});
    assert_eq!(normalized(&schema), schema);

    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    let expected = json!({"items": {"$ref": "#", "title": "A"}});
    assert_eq!(normalized(&schema), expected);
}

#[test]
fn a_fault_in_an_unused_definition_costs_nothing() {
    let unused = json!({"$ref": "https://schemas.invalid/a", "pattern": "(", "type": 5});

    assert_eq!(normalized(&json!({"$defs": {"unused": unused}})), json!({}));
}

#[test]
fn what_has_no_clear_meaning_is_refused() {
    for schema in [
        json!({"type": "strng"}),
        json!({"minimum": "low"}),
        json!({"required": "a"}),
        json!({"properties": {"a": "string"}}),
        json!(null),
    ] {
        let error = Schema::compile(&schema.to_string()).unwrap_err();
        assert!(error.contains("not a valid JSON Schema"), "{error}");
    }
}

#[test]
fn a_long_base_is_counted_each_time_that_it_is_copied() {
    let schema = json!({"$id": "a/".repeat(50_000), "allOf": vec![json!({"$id": "b"}); 5000]});

    let error = Schema::compile(&schema.to_string()).unwrap_err();

    assert!(error.contains("once compiled"), "{error}");
}
