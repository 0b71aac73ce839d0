//! Schemas as Go's and OpenAPI's generators write them, and patterns that cost too much.

use super::serving::{Sample, assert_all_serve};
use super::{harness_for, host_tool, model_in, pending_arguments};
use crate::support::schema_rules::answer_schema;
use crate::support::*;

/// As `invopop/jsonschema` writes a generic struct.
fn go_page() -> Sample {
    let order = json!({
        "properties": {
            "zip": {"type": "string", "pattern": r"^\d{5}\z"},
            "at": {"type": "string", "format": "date-time"},
        },
        "additionalProperties": false,
        "type": "object",
        "required": ["zip", "at"],
    });
    let page = json!({
        "$anchor": "Page[example.com/shop.Order]",
        "properties": {"items": {"items": {"$ref": "#/$defs/Order"}, "type": "array"}},
        "additionalProperties": false,
        "type": "object",
        "required": ["items"],
    });
    Sample {
        name: "invopop".into(),
        schema: json!({
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "$id": "https://example.com/shop/page",
            "$ref": "#/$defs/Page[example.com/shop.Order]",
            "$defs": {"Order": order, "Page[example.com/shop.Order]": page},
        }),
        valid: json!({"items": [{"zip": "12345", "at": "2026-01-05T18:45:00Z"}]}),
        invalid: json!({"items": [{"zip": "12345z", "at": "2026-01-05T18:45:00Z"}]}),
    }
}

#[tokio::test]
async fn schemas_as_go_writes_them_serve() {
    let pointer = Sample {
        name: "google/jsonschema-go".into(),
        schema: json!({
            "type": ["null", "object"],
            "properties": {
                "tags": {"type": ["null", "array"], "items": {"type": "string"}},
                "any": true,
            },
            "required": ["tags"],
            "additionalProperties": false,
        }),
        valid: json!({"tags": null, "any": [1]}),
        invalid: json!({"tags": [1]}),
    };
    let unset_fields = Sample {
        name: "a struct with no omitempty".into(),
        schema: json!({
            "type": "object",
            "properties": {"id": {"type": "integer", "enum": null, "items": null, "format": ""}},
            "required": null,
        }),
        valid: json!({"id": 1}),
        invalid: json!({"id": "1"}),
    };

    assert_all_serve(&[go_page(), pointer, unset_fields]).await;
}

#[tokio::test]
async fn schemas_as_openapi_has_them_serve() {
    let order = json!({"$ref": "#/components/schemas/Order"});
    let properties = json!({
        "total": {"exclusiveMinimum": true, "minimum": 0, "nullable": true, "type": "number"},
        "state": {"type": "string", "enum": ["open"], "nullable": true, "example": "open"},
        "parent": {"allOf": [order], "nullable": true},
    });
    let components = Sample {
        name: "OpenAPI 3.0".into(),
        schema: json!({
            "type": "object",
            "properties": {"order": order},
            "components": {"schemas": {"Order": {"type": "object", "properties": properties}}},
        }),
        valid: json!({"order": {"total": null, "state": null, "parent": {"parent": null}}}),
        invalid: json!({"order": {"parent": {"total": 0}}}),
    };
    let parameters = Sample {
        name: "Swagger 2.0".into(),
        schema: json!({
            "type": "object",
            "properties": {
                "id": {"type": "integer", "format": "int64", "required": true, "in": "path"},
                "upload": {"type": "file", "required": false, "x-nullable": true},
            },
        }),
        valid: json!({"id": 1, "upload": null}),
        invalid: json!({"upload": "text"}),
    };

    assert_all_serve(&[components, parameters]).await;
}

#[tokio::test]
async fn a_root_that_only_refers_is_enforced_in_every_dialect() {
    let harness = harness_for(&DIALECTS.map(model_in), json!({}), json!({"tools": null})).await;
    for dialect in DIALECTS {
        let schema = go_page().schema.to_string();
        let settings = json!({"model": model_in(dialect), "output_schema_json": schema});

        let body = harness.preview_body(merged(ask("Go."), settings)).await;

        let sent = answer_schema(&body).unwrap();
        assert_eq!(sent["required"], json!(["items"]), "{dialect}");
    }
}

#[tokio::test]
async fn a_format_is_the_tools_to_judge_and_is_checked_in_an_answer() {
    let harness = harness_for(&["lab/m".into()], json!({}), json!({})).await;
    let schema = json!({
        "$schema": "http://json-schema.org/draft-04/schema#",
        "properties": {"id": {"type": "string", "format": "uuid"}},
    });
    let value = r#"{"id":"7"}"#;

    harness.provider.script([call("find", value)]);
    let settings = json!({"dynamic_tools": [host_tool("find", &schema)]});
    let paused = harness.turn(&merged(ask("Go."), settings)).await;
    assert_eq!(pending_arguments(&paused), [value]);

    harness.provider.respond_with(|_| say(value));
    let settings = json!({"output_schema_json": schema.to_string()});
    let failed = harness.turn(&merged(ask("Go."), settings)).await;
    assert_eq!(failed.error_reason(), "INVALID_OUTPUT");
}

#[tokio::test]
async fn a_catastrophic_pattern_refuses_the_call_at_its_bound_and_the_turn_goes_on() {
    let harness = harness_for(&["lab/m".into()], json!({}), json!({})).await;
    let schema = json!({"properties": {"text": {"pattern": "^(?:(?=a)a|a)*$"}}});
    let arguments = json!({"text": "a".repeat(500_000) + "!"}).to_string();
    let replies = [call("find", &arguments), say("No.")];
    harness.provider.script(replies);
    let settings = json!({"dynamic_tools": [host_tool("find", &schema)]});

    let events = harness.turn(&merged(ask("Go."), settings)).await;

    let result = events.tool_results()[0].to_string();
    assert_contains(result, "takes more than the limit of 50000000 steps");
    assert_eq!(events.stop_kind(), "COMPLETED");
}
