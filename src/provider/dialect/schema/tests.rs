use serde_json::json;

use super::*;

fn object(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().unwrap().keys().cloned().collect();
    json!({ "type": "object", "properties": properties, "required": required })
}

fn strict(schema: &Value) -> Option<Value> {
    openai(schema)
        .filter(|adapted| adapted.strict)
        .map(|adapted| adapted.schema.into_owned())
}

#[test]
fn a_property_named_like_a_keyword_survives_in_its_place() {
    let text = json!({ "type": "string" });
    let mut schema =
        object(json!({ "z": text, "$schema": text, "oneOf": text, "if": text, "a": text }));
    schema["$schema"] = "https://json-schema.org/draft/2020-12/schema".into();
    for adapted in [
        strict(&schema),
        anthropic(&schema),
        gemini(&schema),
        Some(parameters(&schema).into_owned()),
    ] {
        let adapted = adapted.unwrap();
        assert_eq!(adapted.get("$schema"), None);
        assert_eq!(
            adapted["properties"].to_string(),
            schema["properties"].to_string()
        );
    }
}

#[test]
fn strict_mode_closes_every_object() {
    let adapted = strict(&object(
        json!({ "list": { "type": "array", "items": object(json!({ "n": { "const": 1 } })) } }),
    ));
    let item = json!({
        "type": "object",
        "properties": { "n": { "enum": [1], "type": "number" } },
        "required": ["n"],
        "additionalProperties": false,
    });
    let adapted = adapted.unwrap();
    assert_eq!(
        (
            &adapted["additionalProperties"],
            &adapted["properties"]["list"]["items"]
        ),
        (&json!(false), &item)
    );
}

#[test]
fn an_optional_property_is_strict_only_if_it_takes_null() {
    let with = |property| json!({ "type": "object", "properties": { "note": property } });
    for nullable in [
        json!({ "type": ["string", "null"] }),
        json!({ "anyOf": [{ "type": "string" }, { "type": "null" }] }),
    ] {
        assert_eq!(
            strict(&with(nullable)).unwrap()["required"],
            json!(["note"])
        );
    }
    for plain in [
        json!({ "type": "string" }),
        json!({ "type": ["string", "null"], "enum": ["a"] }),
    ] {
        let schema = with(plain);
        let adapted = openai(&schema).unwrap();
        assert_eq!((adapted.strict, &*adapted.schema), (false, &schema));
        assert_eq!(anthropic(&schema).unwrap()["required"], json!([]));
    }
}

#[test]
fn a_schema_that_closing_would_break_is_not_enforced() {
    let inexpressible = [
        json!({ "type": "object" }),
        json!({ "type": "object", "additionalProperties": { "type": "number" } }),
        json!({ "type": "object", "properties": { "a": { "type": "null" } }, "required": ["a", "b"] }),
        json!({ "type": "object", "patternProperties": { "^x": {} }, "additionalProperties": false }),
        json!({ "allOf": [object(json!({ "a": { "type": "null" } })), object(json!({ "b": { "type": "null" } }))] }),
        json!({ "type": "array", "prefixItems": [{ "type": "string" }], "items": { "type": "number" } }),
        json!({ "$ref": "#/properties/other" }),
        json!({}),
    ];
    for property in inexpressible {
        let schema = object(json!({ "it": property }));
        assert_eq!(
            (strict(&schema), anthropic(&schema)),
            (None, None),
            "{schema}"
        );
    }
}

#[test]
fn openai_takes_no_schema_whose_root_is_not_an_object() {
    assert!(openai(&json!({ "type": "array", "items": { "type": "string" } })).is_none());
}

#[test]
fn an_unsent_constraint_moves_to_the_description() {
    let schema = json!({ "type": "integer", "description": "Age.", "minimum": 0, "multipleOf": 2, "x-order": 1 });
    let expected =
        json!({ "type": "integer", "description": "Age.\nAlso: {\"multipleOf\":2}", "minimum": 0 });
    assert_eq!(gemini(&schema).unwrap(), expected);
    assert_eq!(
        anthropic(&schema).unwrap()["description"],
        "Age.\nAlso: {\"minimum\":0,\"multipleOf\":2}"
    );
}

#[test]
fn references_stand_alone_and_lead_to_defs() {
    let mut schema =
        object(json!({ "id": { "$ref": "#/definitions/id", "description": "Whose." } }));
    schema["definitions"] =
        json!({ "id": { "oneOf": [{ "type": "string" }, { "type": "integer" }] } });
    for adapted in [strict(&schema), anthropic(&schema), gemini(&schema)].map(Option::unwrap) {
        assert_eq!(
            adapted["properties"]["id"],
            json!({ "description": "Whose.", "anyOf": [{ "$ref": "#/$defs/id" }] })
        );
        assert_eq!(
            adapted["$defs"],
            json!({ "id": { "anyOf": [{ "type": "string" }, { "type": "integer" }] } })
        );
    }
}

#[test]
fn recursion_is_sent_only_where_it_is_taken() {
    let mut tree = object(json!({ "children": { "type": "array", "items": { "$ref": "#" } } }));
    assert!(strict(&tree).is_some() && anthropic(&tree).is_none() && gemini(&tree).is_none());
    tree["required"] = json!([]);
    assert!(anthropic(&tree).is_none() && gemini(&tree).is_some());
}

#[test]
fn a_schema_past_the_providers_size_is_not_strict() {
    let nested = |levels| {
        (0..levels).fold(json!({ "type": "string" }), |inner, _| {
            object(json!({ "a": inner }))
        })
    };
    assert!(strict(&nested(10)).is_some() && strict(&nested(11)).is_none());
}

#[test]
fn plain_parameters_are_sent_as_they_are() {
    assert!(matches!(
        parameters(&object(json!({ "a": { "minLength": 1 } }))),
        Cow::Borrowed(_)
    ));
    assert_eq!(
        *parameters(&json!({})),
        json!({ "type": "object", "properties": {} })
    );
}

#[test]
fn a_union_at_the_root_of_parameters_becomes_one_object() {
    let schema = json!({
        "oneOf": [object(json!({ "by": { "const": "id" }, "id": {} })), { "$ref": "#/$defs/name" }],
        "$defs": { "name": object(json!({ "by": { "const": "name" } })) },
    });
    let adapted = parameters(&schema);
    assert_eq!(
        adapted["properties"],
        json!({ "by": { "anyOf": [{ "const": "id" }, { "const": "name" }] }, "id": {} })
    );
    assert!(
        adapted.get("oneOf").is_none()
            && adapted["description"].as_str().unwrap().contains("oneOf")
    );
}
