//! Tests of what each provider is sent for an answer's schema.

use serde_json::json;

use super::*;
use crate::schema::Schema;

/// Makes the schema of an object that requires all of these properties.
fn object(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().unwrap().keys().cloned().collect();
    json!({ "type": "object", "properties": properties, "required": required })
}

fn object_with_optional_note(note: Value) -> Value {
    json!({ "type": "object", "properties": { "note": note } })
}

fn normalized(schema: &Value) -> Value {
    let compiled = Schema::compile(&schema.to_string()).unwrap();
    compiled.value().clone()
}

/// Returns what OpenAI is sent, if that is in strict mode.
fn strict(schema: &Value) -> Option<Value> {
    let adapted = openai(schema, SchemaSubset::Full);
    adapted.strict.then_some(adapted.schema)
}

fn adapted_for_each_provider(schema: &Value) -> [Value; 3] {
    [strict(schema), anthropic(schema), gemini(schema)].map(Option::unwrap)
}

fn tree() -> Value {
    object(json!({ "children": { "type": "array", "items": { "$ref": "#" } } }))
}

fn nested_objects(levels: usize) -> Value {
    let mut schema = json!({ "type": "string" });
    for _ in 0..levels {
        schema = object(json!({ "a": schema }));
    }
    schema
}

#[test]
fn a_property_named_like_a_keyword_survives_in_its_place() {
    let text = json!({ "type": "string" });
    let properties = json!({ "z": text, "$schema": text, "oneOf": text, "if": text, "a": text });
    let mut schema = object(properties.clone());
    schema["$schema"] = "https://json-schema.org/draft/2020-12/schema".into();
    let schema = normalized(&schema);

    let mut all_adapted = adapted_for_each_provider(&schema).to_vec();
    all_adapted.push(object_schema(&schema, SchemaSubset::Portable));
    for adapted in all_adapted {
        assert_eq!(adapted.get("$schema"), None);
        assert_eq!(adapted["properties"].to_string(), properties.to_string());
    }
}

#[test]
fn strict_mode_closes_every_object() {
    let item = object(json!({ "n": { "const": 1 } }));
    let schema = object(json!({ "list": { "type": "array", "items": item } }));

    let adapted = strict(&schema).unwrap();
    let closed_item = json!({
        "type": "object",
        "properties": { "n": { "enum": [1], "type": "number" } },
        "required": ["n"],
        "additionalProperties": false,
    });
    assert_eq!(adapted["additionalProperties"], false);
    assert_eq!(adapted["properties"]["list"]["items"], closed_item);
}

#[test]
fn an_optional_property_that_takes_null_is_required_in_strict_mode() {
    let nullable = [
        json!({ "type": ["string", "null"] }),
        json!({ "anyOf": [{ "type": "string" }, { "type": "null" }] }),
    ];
    for note in nullable {
        let adapted = strict(&object_with_optional_note(note)).unwrap();
        assert_eq!(adapted["required"], json!(["note"]));
    }
}

#[test]
fn an_optional_property_that_refuses_null_stays_optional() {
    let not_nullable = [
        json!({ "type": "string" }),
        json!({ "type": ["string", "null"], "enum": ["a"] }),
    ];
    for note in not_nullable {
        let schema = object_with_optional_note(note);
        let for_openai = openai(&schema, SchemaSubset::Full);
        assert!(!for_openai.strict);
        assert_eq!(for_openai.schema, schema);
        assert_eq!(anthropic(&schema).unwrap()["required"], json!([]));
    }
}

#[test]
fn a_schema_that_closing_would_break_is_not_enforced() {
    let member = json!({ "type": "null" });
    let inexpressible = [
        json!({ "type": "object" }),
        json!({ "type": "object", "additionalProperties": { "type": "number" } }),
        json!({ "type": "object", "properties": { "a": member }, "required": ["a", "b"] }),
        json!({
            "type": "object",
            "patternProperties": { "^x": {} },
            "additionalProperties": false,
        }),
        json!({ "allOf": [object(json!({ "a": member })), object(json!({ "b": member }))] }),
        json!({
            "type": "array",
            "prefixItems": [{ "type": "string" }],
            "items": { "type": "number" },
        }),
        json!({}),
    ];
    for property in inexpressible {
        let schema = object(json!({ "value": property }));
        assert_eq!(strict(&schema), None, "{schema}");
        assert_eq!(anthropic(&schema), None, "{schema}");
    }
}

#[test]
fn openai_takes_no_schema_whose_root_is_not_an_object() {
    assert!(!describes_object(&json!({ "type": "array" })));
}

#[test]
fn an_unsent_constraint_moves_to_the_description() {
    let schema = json!({
        "type": "integer",
        "description": "Age.",
        "minimum": 0,
        "multipleOf": 2,
        "x-order": 1,
    });
    let for_gemini = json!({
        "type": "integer",
        "description": "Age.\nAlso: {\"multipleOf\":2}",
        "minimum": 0,
    });
    assert_eq!(gemini(&schema).unwrap(), for_gemini);
    assert_eq!(
        anthropic(&schema).unwrap()["description"],
        "Age.\nAlso: {\"minimum\":0,\"multipleOf\":2}"
    );
}

#[test]
fn references_stand_alone_and_lead_to_defs() {
    let branches = json!([{ "type": "string" }, { "type": "integer" }]);
    let id = json!({ "$ref": "#/definitions/id", "description": "Whose." });
    let mut schema = object(json!({ "id": id }));
    schema["definitions"] = json!({ "id": { "oneOf": branches } });

    for adapted in adapted_for_each_provider(&normalized(&schema)) {
        assert_eq!(
            adapted["properties"]["id"],
            json!({ "description": "Whose.", "anyOf": [{ "$ref": "#/$defs/id" }] })
        );
        assert_eq!(adapted["$defs"], json!({ "id": { "anyOf": branches } }));
    }
}

#[test]
fn only_openai_takes_recursion_through_a_required_property() {
    assert!(strict(&tree()).is_some());
    assert_eq!(anthropic(&tree()), None);
    assert_eq!(gemini(&tree()), None);
}

#[test]
fn gemini_takes_recursion_through_an_optional_property_and_anthropic_does_not() {
    let mut tree = tree();
    tree["required"] = json!([]);
    assert!(gemini(&tree).is_some());
    assert_eq!(anthropic(&tree), None);
}

#[test]
fn a_schema_past_the_providers_size_is_not_strict() {
    assert!(strict(&nested_objects(10)).is_some());
    assert_eq!(strict(&nested_objects(11)), None);
}

#[test]
fn a_server_that_copies_openai_is_not_asked_to_enforce_what_llama_cpp_refuses() {
    let schema = object(json!({ "code": { "type": "string", "pattern": "[A-Z]" } }));

    let adapted = openai(&schema, SchemaSubset::Portable);

    let code = json!({ "type": "string", "description": r#"Also: {"pattern":"[A-Z]"}"# });
    assert!(adapted.strict);
    assert_eq!(adapted.schema["properties"]["code"], code);
    assert!(!openai(&tree(), SchemaSubset::Portable).strict);
}

#[test]
fn a_pattern_that_a_provider_cannot_compile_is_described_and_the_rest_is_enforced() {
    let schema = object(json!({ "to": { "type": "string", "pattern": "^(?!a).+$" } }));

    for adapted in adapted_for_each_provider(&schema) {
        assert_eq!(
            adapted["properties"]["to"],
            json!({ "type": "string", "description": r#"Also: {"pattern":"^(?!a).+$"}"# })
        );
    }
}
