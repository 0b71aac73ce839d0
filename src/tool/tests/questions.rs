//! Servers' questions, and the responses that answers become.

use serde_json::value::to_raw_value;
use serde_json::{Value, json};

use crate::limits::MAX_FORM_BYTES;
use crate::proto::elicitation::Mode;
use crate::proto::{self as pb, ElicitationAction};
use crate::tool::question;

fn read(params: Value) -> Result<pb::Elicitation, String> {
    question::read(&to_raw_value(&params).unwrap())
}

fn form() -> pb::Elicitation {
    let properties = json!({
        "account": {"type": "integer"},
        "express": {"type": "boolean", "default": true},
        "note": {"type": "string", "default": null},
        "size": {"type": "string", "enum": ["S", "M"], "default": "M"},
    });
    let schema = json!({"type": "object", "properties": properties, "required": ["account"]});
    read(json!({"message": "Which?", "requestedSchema": schema})).unwrap()
}

fn respond(
    question: &pb::Elicitation,
    action: ElicitationAction,
    content_json: &str,
) -> Result<String, String> {
    let answer = pb::ElicitationAnswer {
        action: action.into(),
        content_json: content_json.into(),
        ..Default::default()
    };
    question::response(question, &answer)
}

#[test]
fn an_accepted_form_gets_its_defaults_and_keeps_its_digits() {
    let content = r#"{"account": 123456789012345678901234567890, "express": false}"#;

    let response = respond(&form(), ElicitationAction::Accept, content).unwrap();

    let content = r#"{"account":123456789012345678901234567890,"express":false,"size":"M"}"#;
    assert_eq!(
        response,
        format!(r#"{{"action":"accept","content":{content}}}"#)
    );
}

#[test]
fn an_answer_that_does_not_fit_is_refused_without_being_quoted() {
    let too_long = json!({"account": 1, "note": "private".repeat(MAX_FORM_BYTES)}).to_string();
    let contents = [
        "",
        "private",
        r#"["private"]"#,
        r#"{"account": "private"}"#,
        &too_long,
    ];
    for content in contents {
        let fault = respond(&form(), ElicitationAction::Accept, content).unwrap_err();
        assert!(!fault.contains("private"), "{fault}");
    }
}

#[test]
fn only_an_accepted_form_sends_content() {
    let link = read(json!({"mode": "url", "url": "https://shop.example/pay"})).unwrap();
    let content = r#"{"account": 1}"#;

    let declined = respond(&form(), ElicitationAction::Decline, content);
    let cancelled = respond(&form(), ElicitationAction::Cancel, content);
    let visited = respond(&link, ElicitationAction::Accept, content);

    assert_eq!(declined.unwrap(), r#"{"action":"decline"}"#);
    assert_eq!(cancelled.unwrap(), r#"{"action":"cancel"}"#);
    assert_eq!(visited.unwrap(), r#"{"action":"accept"}"#);
    assert!(respond(&link, ElicitationAction::Unspecified, "").is_err());
}

#[test]
fn a_url_must_be_plain_http_or_https() {
    let urls = [
        "javascript:void(0)",
        "file:///notes.txt",
        "/pay",
        "https://bank.example@shop.example/",
        "",
    ];
    for url in urls {
        assert!(read(json!({"mode": "url", "url": url})).is_err(), "{url}");
    }
}

#[test]
fn a_urls_host_is_shown_in_ascii() {
    let question = read(json!({"mode": "url", "url": "https://bücher.example/a"})).unwrap();
    let expected = Mode::Url("https://xn--bcher-kva.example/a".into());
    assert_eq!(question.mode, Some(expected));
}
