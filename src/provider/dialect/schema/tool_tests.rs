//! Tests of what each model is sent for a tool's schema.

use serde_json::{Map, Value, json};

use super::{ToolSchema, ToolSchemaRules};
use crate::limits::MAX_ARGUMENT_BYTES;
use crate::proto::SchemaSubset::{self, BareRoot, Full, Portable};
use crate::schema::{Schema, size_in_memory};

fn adapt(schema: &Value, subset: SchemaSubset) -> ToolSchema {
    let accepted = Schema::compile(&schema.to_string()).unwrap();
    let rules = ToolSchemaRules {
        subset,
        is_for_gemini: false,
        needs_plain_names: true,
    };
    ToolSchema::new(accepted.value(), rules)
}

fn object(properties: Value) -> Value {
    json!({ "type": "object", "properties": properties })
}

/// Returns what becomes of `property` as the only property of a tool.
fn adapt_property(property: Value, subset: SchemaSubset) -> Value {
    let mut adapted = adapt(&object(json!({ "p": property })), subset).parameters;
    adapted["properties"]["p"].take()
}

fn only_property_name(schema: &Value) -> &str {
    let properties = schema["properties"].as_object().unwrap();
    properties.keys().next().unwrap()
}

#[test]
fn a_plain_schema_keeps_its_bytes() {
    let tags = json!({ "items": { "enum": ["a"], "type": "string" }, "type": "array" });
    let schema = json!({
        "properties": { "z": tags, "a": { "type": "string", "pattern": "^[^a-z]{2}$" } },
        "required": ["z"],
        "additionalProperties": false,
        "type": "object",
    });
    for subset in [Full, Portable] {
        let adapted = adapt(&schema, subset);
        assert_eq!(adapted.parameters.to_string(), schema.to_string());
        assert!(adapted.aliases.is_empty());
    }
}

#[test]
fn empty_parameters_become_an_object_with_no_properties() {
    assert_eq!(adapt(&json!({}), Portable).parameters, object(json!({})));
}

#[test]
fn a_union_at_the_root_becomes_one_object() {
    let by_id = object(json!({ "by": { "const": "id" }, "id": {} }));
    let by_name = object(json!({ "by": { "const": "name" } }));
    let schema = json!({
        "oneOf": [by_id, { "$ref": "#/$defs/name" }],
        "$defs": { "name": by_name },
    });

    let adapted = adapt(&schema, Full).parameters;

    assert_eq!(
        adapted["properties"],
        json!({ "by": { "anyOf": [{ "const": "id" }, { "const": "name" }] }, "id": {} })
    );
    assert_eq!(adapted.get("oneOf"), None);
    assert!(adapted["description"].as_str().unwrap().contains("oneOf"));
}

#[test]
fn an_array_gets_items_that_take_any_value() {
    let array = json!({ "type": "array" });
    assert_eq!(adapt_property(array.clone(), Full)["items"], json!({}));
    assert_eq!(
        adapt_property(array, Portable)["items"],
        json!({ "description": "Any JSON value." })
    );
}

#[test]
fn an_older_draft_is_written_as_the_current_one() {
    let pair =
        json!({ "type": "array", "items": [{ "type": "string" }], "additionalItems": false });
    let count = json!({ "minimum": 0, "exclusiveMinimum": true });
    let mut schema = object(json!({ "pair": pair, "count": count }));
    schema["$schema"] = "http://json-schema.org/draft-04/schema#".into();

    let expected = object(json!({
        "pair": { "type": "array", "prefixItems": [{ "type": "string" }], "items": { "not": {} } },
        "count": { "exclusiveMinimum": 0 },
    }));
    assert_eq!(adapt(&schema, Full).parameters, expected);
}

#[test]
fn a_constraint_that_some_server_refuses_is_described_in_the_portable_subset() {
    let constraints = [
        json!({ "pattern": "[a-z]" }),
        json!({ "pattern": r"^\d+$" }),
        json!({ "pattern": "^a$|^b$" }),
        json!({ "pattern": "^a{1,5000}$" }),
        json!({ "maxLength": 2000 }),
        json!({ "enum": ["a", null] }),
        json!({ "maxContains": 2 }),
    ];
    for constraint in constraints {
        let described = json!({ "description": format!("Also: {constraint}") });
        assert_eq!(adapt_property(constraint.clone(), Portable), described);
        assert_eq!(adapt_property(constraint.clone(), Full), constraint);
    }
}

#[test]
fn a_pattern_that_openai_cannot_compile_is_described_in_every_subset() {
    let constraints = [
        json!({ "pattern": "^(?!a).+$" }),
        json!({ "pattern": r"^\p{L}+$" }),
        json!({ "pattern": "^[[:alpha:]]$" }),
        json!({ "patternProperties": { "^(?!_)": {} }, "additionalProperties": false }),
    ];
    for constraint in constraints {
        let described = json!({ "description": format!("Also: {constraint}") });
        for subset in [Full, Portable] {
            assert_eq!(adapt_property(constraint.clone(), subset), described);
        }
    }
}

#[test]
fn definitions_are_inlined_unless_the_model_reads_them() {
    let to = json!({ "$ref": "#/$defs/Place", "description": "Where to." });
    let mut schema = object(json!({ "to": to }));
    schema["$defs"] = json!({ "Place": { "type": "string", "description": "A city." } });

    let inlined =
        json!({ "description": "Where to.\nA city.", "type": "string", "title": "Place" });
    assert_eq!(
        adapt(&schema, Portable).parameters,
        object(json!({ "to": inlined }))
    );
    assert_eq!(adapt(&schema, Full).parameters, schema);
}

#[test]
fn recursion_is_inlined_once_and_then_named() {
    let node = object(json!({ "next": { "$ref": "#/$defs/Node" } }));
    let mut schema = object(json!({ "first": { "$ref": "#/$defs/Node" } }));
    schema["$defs"] = json!({ "Node": node });

    let adapted = &adapt(&schema, Portable).parameters["properties"]["first"];

    let next = json!({ "type": "object", "description": "Has the same form as Node." });
    assert_eq!(adapted["title"], "Node");
    assert_eq!(adapted["properties"]["next"], next);
}

#[test]
fn inlining_shows_every_definition_and_grows_a_schema_only_so_far() {
    let leaf = json!({ "type": "string", "description": "word ".repeat(2000) });
    let mut definitions = Map::from_iter([("d0".to_owned(), leaf)]);
    for level in 1..=10 {
        let lower = json!({ "$ref": format!("#/$defs/d{}", level - 1) });
        let pair = object(json!({ "a": lower, "b": lower }));
        definitions.insert(format!("d{level}"), pair);
    }
    let schema = json!({ "$ref": "#/$defs/d10", "$defs": definitions });

    let adapted = adapt(&schema, Portable).parameters.to_string();

    assert!(adapted.contains("word word"));
    assert!(adapted.len() < 16 * schema.to_string().len());
}

#[test]
fn unused_definitions_cannot_make_a_schema_grow() {
    // Compiling a schema does not follow the references of a definition that nothing uses.
    let large = object(json!({ "type": { "description": "word ".repeat(2000) } }));
    let references = vec![json!({ "$ref": "#/$defs/large/properties" }); 1000];
    let schema = json!({ "$defs": { "large": large, "unused": { "anyOf": references } } });

    let adapted = adapt(&schema, Full).parameters;

    assert!(size_in_memory(&adapted) < 8 * size_in_memory(&schema));
}

#[test]
fn a_union_beside_properties_is_described_by_what_it_requires() {
    let text = json!({ "type": "string" });
    let mut either = object(json!({ "id": text, "name": text }));
    let mut expected = either.clone();
    either["anyOf"] = json!([{ "required": ["id"] }, { "required": ["name"] }]);
    expected["description"] =
        r#"Also: {"anyOf":[{"required":["id"]},{"required":["name"]}]}"#.into();

    assert_eq!(adapt(&either, Portable).parameters, expected);
    assert_eq!(adapt_property(either, Portable), expected);
}

#[test]
fn a_bare_root_has_three_keywords() {
    let mut schema = object(json!({ "a": { "type": "string", "title": "A" } }));
    schema["required"] = json!(["a"]);
    let expected = schema.clone();
    schema["title"] = "Arguments".into();
    schema["additionalProperties"] = false.into();

    assert_eq!(adapt(&schema, BareRoot).parameters, expected);
}

#[test]
fn only_keys_that_are_aliases_change_and_every_digit_stays() {
    let adapted = adapt(&object(json!({ "$skip": {} })), Full);
    let alias = only_property_name(&adapted.parameters);
    let real = r#"{"$skip" : 123456789012345678901, "skip": [{"$skip": "$skip"}], "a\"": 1.10}"#;

    let aliased = adapted.aliases.apply(real);

    assert_eq!(aliased, real.replacen("$skip", alias, 2));
    assert_eq!(adapted.aliases.restore(&aliased), real);
    assert_eq!(adapted.aliases.restore(real), real);
}

#[test]
fn an_alias_is_never_the_name_of_another_property() {
    let alone = adapt(&object(json!({ "$skip": {} })), Full).parameters;
    let usual_alias = only_property_name(&alone);

    let adapted = adapt(&object(json!({ "$skip": {}, usual_alias: {} })), Full);

    assert_ne!(only_property_name(&adapted.parameters), usual_alias);
    let arguments = json!({ usual_alias: 1 }).to_string();
    assert_eq!(adapted.aliases.restore(&arguments), arguments);
}

#[test]
fn restoring_a_long_name_stops_once_the_arguments_are_too_large() {
    let long_name = "a".repeat(100_000);
    let adapted = adapt(&object(json!({ long_name: {} })), Full);
    let alias = only_property_name(&adapted.parameters);
    let arguments = json!({ "list": vec![json!({ alias: 1 }); 1000] }).to_string();

    let restored = adapted.aliases.restore(&arguments);

    assert!((MAX_ARGUMENT_BYTES + 1..2 * MAX_ARGUMENT_BYTES).contains(&restored.len()));
}
