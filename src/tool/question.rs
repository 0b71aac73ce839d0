//! An MCP server's question for the user, and the response that the user's answer becomes.
//!
//! A fault of a question says what the server did, and follows the words "its server".

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use url::Url;

use super::arguments::or_empty_object;
use crate::limits::{MAX_FORM_BYTES, MAX_QUESTION_BYTES};
use crate::proto::elicitation::Mode;
use crate::proto::{self as pb, ElicitationAction};
use crate::schema::{Schema, parse_json};

/// The response to a question that nobody answered.
pub const CANCEL: &str = r#"{"action":"cancel"}"#;
const DECLINE: &str = r#"{"action":"decline"}"#;
const ACCEPT_URL: &str = r#"{"action":"accept"}"#;

/// An object whose values stay as they were written, so that numbers keep their digits.
type Fields<'a> = BTreeMap<String, &'a RawValue>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ElicitParams<'a> {
    mode: Option<String>,
    message: Option<String>,
    #[serde(borrow)]
    requested_schema: Option<&'a RawValue>,
    url: Option<String>,
}

#[derive(Deserialize)]
struct FormSchema<'a> {
    #[serde(borrow)]
    properties: Option<Fields<'a>>,
}

#[derive(Deserialize)]
struct FieldSchema<'a> {
    #[serde(borrow)]
    default: Option<&'a RawValue>,
}

#[derive(Serialize)]
struct AcceptedForm<'a> {
    action: &'static str,
    content: Fields<'a>,
}

/// Reads the `params` of an `elicitation/create`. The question has only its message and its mode.
pub fn read(params: &RawValue) -> Result<pb::Elicitation, String> {
    check_size(params)?;
    let Ok(params) = serde_json::from_str::<ElicitParams<'_>>(params.get()) else {
        return Err("asked a malformed question".to_owned());
    };

    let mode = match params.mode.as_deref() {
        None | Some("form") => read_form(params.requested_schema)?,
        Some("url") => read_url(&params.url.unwrap_or_default())?,
        Some(_) => return Err("asked a question that is neither a form nor a URL".to_owned()),
    };
    Ok(pb::Elicitation {
        message: params.message.unwrap_or_default(),
        mode: Some(mode),
        ..Default::default()
    })
}

/// Checks that an answer to the question could be validated. This can take long.
pub fn check_schema(question: &pb::Elicitation) -> Result<(), String> {
    if let Some(Mode::SchemaJson(schema)) = &question.mode
        && let Err(fault) = Schema::compile(schema)
    {
        return Err(format!("asked with a form whose schema {fault}"));
    }
    Ok(())
}

/// Returns the JSON that the server is sent for `answer`. An error is a predicate about the answer,
/// and quotes none of its values. This spends steps.
pub fn response(
    question: &pb::Elicitation,
    answer: &pb::ElicitationAnswer,
) -> Result<String, String> {
    match answer.action() {
        ElicitationAction::Unspecified => Err("needs an action: accept, decline or cancel".into()),
        ElicitationAction::Decline => Ok(DECLINE.to_owned()),
        ElicitationAction::Cancel => Ok(CANCEL.to_owned()),
        ElicitationAction::Accept => match &question.mode {
            Some(Mode::SchemaJson(schema)) => accept_form(schema, &answer.content_json),
            Some(Mode::Url(_)) | None => Ok(ACCEPT_URL.to_owned()),
        },
    }
}

/// What the model is told of a call that ends on a question's fault.
pub fn unfinished_message(fault: &str) -> String {
    format!("The tool did not finish: its server {fault}.")
}

pub(super) fn check_size(request: &RawValue) -> Result<(), String> {
    if request.get().len() > MAX_QUESTION_BYTES {
        return Err(format!(
            "asked for input with more than the limit of {MAX_QUESTION_BYTES} bytes"
        ));
    }
    Ok(())
}

fn read_form(schema: Option<&RawValue>) -> Result<Mode, String> {
    match schema {
        Some(schema) if schema.get().starts_with('{') => {
            Ok(Mode::SchemaJson(schema.get().to_owned()))
        }
        _ => Err("asked with a form that has no schema".to_owned()),
    }
}

/// The URL is written anew, so that every reader finds the same host in it. One with a user's name
/// is refused, because that can pass for its host.
fn read_url(text: &str) -> Result<Mode, String> {
    if let Ok(url) = Url::parse(text)
        && matches!(url.scheme(), "http" | "https")
        && url.username().is_empty()
        && url.password().is_none()
    {
        return Ok(Mode::Url(url.into()));
    }
    Err("asked the user to visit an address that is not a plain http or https URL".to_owned())
}

fn accept_form(schema: &str, content_json: &str) -> Result<String, String> {
    if content_json.len() > MAX_FORM_BYTES {
        return Err(format!(
            "has more content than the limit of {MAX_FORM_BYTES} bytes"
        ));
    }
    let Ok(given) = serde_json::from_str::<Fields<'_>>(or_empty_object(content_json)) else {
        return Err("has content that is not a JSON object".to_owned());
    };

    let mut content = defaults(schema);
    content.extend(given);
    let form = AcceptedForm {
        action: "accept",
        content,
    };
    let response = serde_json::to_string(&form).map_err(|error| error.to_string())?;

    let parsed = parse_json(&response).map_err(|error| format!("cannot be read: {error}"))?;
    let violations = Schema::compile(schema)?.violations(&parsed["content"]);
    if !violations.is_empty() {
        return Err(format!("does not fit the form: {}", violations.join("; ")));
    }
    // A message to a program is one line, and JSON has a line break only as white space.
    Ok(response.replace(['\n', '\r'], " "))
}

/// A default of `null` is left out, since MCP allows no such value in an answer.
fn defaults(schema: &str) -> Fields<'_> {
    let form = serde_json::from_str::<FormSchema<'_>>(schema).ok();
    let properties = form.and_then(|form| form.properties);

    let mut defaults = Fields::new();
    for (name, property) in properties.unwrap_or_default() {
        if let Ok(field) = serde_json::from_str::<FieldSchema<'_>>(property.get())
            && let Some(default) = field.default
        {
            defaults.insert(name, default);
        }
    }
    defaults
}
