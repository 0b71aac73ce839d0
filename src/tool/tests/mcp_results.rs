//! What the results of MCP calls are read as.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::limits::{Limits, MAX_QUESTION_BYTES, MAX_QUESTIONS, MAX_TEXT_FOR_USER_BYTES};
use crate::outbound::masking::mask_values;
use crate::proto::tool_result::Value::{ResultJson, Text};
use crate::tool::result::MAX_MEDIA_BYTES;
use crate::tool::transport::ToolReply;
use crate::tool::{CallOutcome, ToolOutput};

fn read(result: impl ToString) -> Result<CallOutcome, String> {
    let reply = ToolReply::Mcp(RawValue::from_string(result.to_string()).unwrap());
    reply.read(&Limits::default(), |error| {
        mask_values(error, ["hunter2"].into_iter())
    })
}

fn output(result: impl ToString) -> ToolOutput {
    match read(result).unwrap() {
        CallOutcome::Finished(output) => output,
        other => panic!("{other:?}"),
    }
}

fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn image_block(bytes: usize) -> Value {
    let mut data = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR".to_vec();
    data.resize(bytes, 0);
    json!({"type": "image", "mimeType": "image/png", "data": BASE64_STANDARD.encode(data)})
}

fn for_user(mut block: Value) -> Value {
    block["annotations"] = json!({"audience": ["user"]});
    block
}

#[test]
fn a_bad_block_costs_only_itself() {
    let bad_blocks = [
        json!({"type": "hologram"}),
        json!({"type": "text"}),
        json!({"type": "text", "text": null}),
        json!({"type": "image", "data": "!"}),
        json!({"type": "resource", "resource": {"uri": "a:b"}}),
        json!({"text": "no type"}),
        json!(null),
        json!(7),
    ];
    for bad in bad_blocks {
        let result = output(json!({"content": [text_block("A"), bad, text_block("B")]})).result;

        let Some(Text(text)) = result.value else {
            panic!("{bad}");
        };
        assert!(text.starts_with("A\n[Left out: "), "{text}");
        assert!(text.ends_with(".]\nB"), "{text}");
        assert!(!result.is_error);
    }
}

#[test]
fn missing_and_null_fields_are_an_empty_success() {
    let nulls = json!({
        "resultType": null,
        "content": null,
        "structuredContent": null,
        "isError": null,
    });
    for result in [json!({}), nulls] {
        let result = output(result).result;
        assert_eq!(result.value, Some(Text(String::new())));
        assert!(!result.is_error);
    }
}

#[test]
fn structured_content_of_any_type_keeps_its_digits() {
    let values = [
        r#"{"id":123456789012345678901234567890,"price":0.10000000000000000001}"#,
        "[1.50,1E2]",
        "18446744073709551617",
        r#""a \" b""#,
        "false",
    ];
    for json in values {
        let repeated = text_block(json);
        let result = format!(r#"{{"content": [{repeated}], "structuredContent": {json}}}"#);
        assert_eq!(output(result).result.value, Some(ResultJson(json.into())));
    }
}

#[test]
fn a_text_that_has_the_digits_which_structured_content_lost_is_kept() {
    let exact = r#"{"id":123456789012345678901234567890}"#;
    let repeated = text_block(exact);
    let rounded = r#"{"id":1.2345678901234568e29}"#;

    let result = format!(r#"{{"content": [{repeated}], "structuredContent": {rounded}}}"#);

    assert_eq!(output(result).result.value, Some(ResultJson(exact.into())));
}

#[test]
fn an_error_whose_mask_breaks_its_json_is_kept_as_text() {
    let result = r#"{"isError": true, "structuredContent": {"error": "bad key:\nhunter2"}}"#;
    let masked = r#"{"error":"bad key:\[secret]"}"#;
    assert_eq!(output(result).result.value, Some(Text(masked.into())));
}

#[test]
fn structured_content_that_is_kept_from_the_model_reaches_the_user() {
    let block = r#"{"type": "text", "text": "done", "annotations": {"audience": ["user"]}}"#;
    let json = r#"{"status":"done","order":77}"#;

    let output = output(format!(
        r#"{{"content": [{block}], "structuredContent": {json}}}"#
    ));

    assert_eq!(output.for_user.unwrap().text, format!("done\n{json}"));
}

#[test]
fn structured_content_loses_its_white_space_and_needless_escapes() {
    let result = r#"{"isError": true, "structuredContent": { "a b" : [ "\u0068unter2 \u00e9" ] }}"#;
    let expected = ResultJson(r#"{"a b":["[secret] é"]}"#.into());
    assert_eq!(output(result).result.value, Some(expected));
}

#[test]
fn structured_content_may_have_a_number_that_no_double_holds() {
    let result = output(r#"{"structuredContent": [1e999]}"#).result;
    assert_eq!(result.value, Some(ResultJson("[1e999]".into())));
}

#[test]
fn structured_content_that_is_too_deep_is_text() {
    let deep = "[".repeat(100) + &"]".repeat(100);
    let result = output(format!(r#"{{"structuredContent": {deep}}}"#)).result;
    assert_eq!(result.value, Some(Text(deep)));
}

#[test]
fn a_result_that_is_not_complete_or_a_question_is_an_error() {
    let form = json!({"message": "?", "requestedSchema": {"type": "object"}});
    let question = json!({"method": "elicitation/create", "params": form});
    let mut many = json!({});
    for index in 0..=MAX_QUESTIONS {
        many[index.to_string()] = question.clone();
    }
    let asking =
        |requests: Value| json!({"resultType": "input_required", "inputRequests": requests});
    let long_state = "s".repeat(MAX_QUESTION_BYTES);

    let cases = [
        (json!({"resultType": "task"}), "unknown type \"task\""),
        (json!({"resultType": "hunter2"}), "[secret]"),
        (json!({"resultType": 7}), "malformed"),
        (json!(null), "malformed"),
        (asking(json!({})), "did not say what"),
        (asking(json!([])), "malformed"),
        (asking(many), "limit of 16 questions"),
        (
            asking(json!({"a": question, "b": {"method": "roots/list"}})),
            "roots/list",
        ),
        (
            asking(json!({"a": {"method": "sampling/createMessage"}})),
            "does not offer",
        ),
        (
            json!({"resultType": "input_required", "requestState": long_state}),
            "262144 bytes",
        ),
    ];
    for (result, expected) in cases {
        let error = read(result).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_block_is_for_the_model_unless_its_audience_leaves_it_out() {
    let for_model = [
        json!(null),
        json!(["assistant"]),
        json!(["user", "assistant"]),
    ];
    let not_for_model = [json!(["user"]), json!([]), json!("user"), json!(7)];
    for audience in for_model.iter().chain(&not_for_model) {
        let block = json!({"type": "text", "text": "B", "annotations": {"audience": audience}});

        let output = output(json!({"content": [text_block("A"), block]}));

        if for_model.contains(audience) {
            assert_eq!(output.result.value, Some(Text("A\nB".into())));
            assert_eq!(output.for_user, None);
        } else {
            assert_eq!(output.result.value, Some(Text("A".into())));
            assert_eq!(output.for_user.unwrap().text, "B");
        }
    }
}

#[test]
fn structured_content_that_repeats_the_users_block_is_kept_from_the_model() {
    let block = for_user(text_block(r#"{"pin": 8421}"#));
    for structured in [json!({"pin": 8421}), json!({"result": [block]})] {
        let output = output(json!({"content": [block], "structuredContent": structured}));

        let Some(Text(text)) = output.result.value else {
            panic!("{structured}");
        };
        assert!(text.contains("for the user alone"), "{text}");
        assert!(!text.contains("8421"), "{text}");
    }
}

#[test]
fn other_structured_content_goes_to_the_model_beside_the_users_block() {
    let block = for_user(text_block("Three rows."));
    let output = output(json!({"content": [block], "structuredContent": {"rows": 3}}));
    assert_eq!(
        output.result.value,
        Some(ResultJson(r#"{"rows":3}"#.into()))
    );
}

#[test]
fn an_error_for_the_user_is_masked() {
    let output = output(json!({"content": [for_user(text_block("hunter2"))], "isError": true}));
    assert_eq!(output.for_user.unwrap().text, "[secret]");
}

#[test]
fn content_for_the_user_is_cut_without_harm_to_the_result() {
    let half = image_block(MAX_MEDIA_BYTES / 2);
    let long_text = text_block(&"é".repeat(MAX_TEXT_FOR_USER_BYTES));
    let blocks = [
        half.clone(),
        for_user(half.clone()),
        for_user(half),
        for_user(long_text),
    ];
    let mut output = output(json!({"content": blocks}));

    output.truncate(&Limits::default());

    assert!(!output.result.is_error);
    assert_eq!(output.result.media.len(), 1);
    let content = output.for_user.unwrap();
    assert_eq!(content.media.len(), 1);
    assert!(content.text.len() <= MAX_TEXT_FOR_USER_BYTES);
    assert!(content.text.ends_with("bytes.]"));
}
