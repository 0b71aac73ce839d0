//! Reads the result with which an MCP server ends a request that it cannot finish yet.

use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::question;
use crate::limits::MAX_QUESTIONS;
use crate::proto as pb;

/// What a server wants before it goes on with a call. It has a question, a state or both.
#[derive(Debug)]
pub struct InputRequired {
    /// They are in the server's order.
    pub questions: Vec<KeyedQuestion>,
    pub request_state: Option<String>,
}

#[derive(Debug)]
pub struct KeyedQuestion {
    /// The name under which the server wants the answer.
    pub key: String,
    /// It has only its message and its mode.
    pub question: pb::Elicitation,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TypedResult {
    result_type: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct InputRequiredResult {
    input_requests: Option<InputRequests>,
    request_state: Option<String>,
}

/// The members of `inputRequests`, in the order in which they were written.
#[derive(Default)]
struct InputRequests(Vec<(String, InputRequest)>);

#[derive(Deserialize)]
struct InputRequest {
    method: String,
    params: Option<Box<RawValue>>,
}

/// Returns `None` if the result is a complete one. An error is a message for the model.
pub(super) fn read(result: &RawValue) -> Result<Option<InputRequired>, String> {
    let Ok(TypedResult { result_type }) = serde_json::from_str(result.get()) else {
        return Err(
            "The tool's server gave a malformed result; it may or may not have run.".into(),
        );
    };
    match result_type.as_deref() {
        None | Some("complete") => Ok(None),
        Some("input_required") => match read_requests(result) {
            Ok(input_required) => Ok(Some(input_required)),
            Err(fault) => Err(question::unfinished_message(&fault)),
        },
        Some(unknown) => Err(format!(
            "The tool's server gave a result of the unknown type {unknown:?}; it may or may not \
             have run."
        )),
    }
}

/// An error says what the server did, and follows the words "its server".
fn read_requests(result: &RawValue) -> Result<InputRequired, String> {
    question::check_size(result)?;
    let Ok(result) = serde_json::from_str::<InputRequiredResult>(result.get()) else {
        return Err("asked for input in a malformed way".to_owned());
    };

    let InputRequests(requests) = result.input_requests.unwrap_or_default();
    if requests.is_empty() && result.request_state.is_none() {
        return Err("asked for input, and did not say what".to_owned());
    }
    if requests.len() > MAX_QUESTIONS {
        return Err(format!(
            "asked more than the limit of {MAX_QUESTIONS} questions at once"
        ));
    }

    let mut questions = Vec::new();
    for (key, request) in requests {
        let question = match request.method.as_str() {
            "elicitation/create" => question::read(&request.params.unwrap_or_default())?,
            method => {
                return Err(format!(
                    "asked for {method:?}, which Turnpike does not offer"
                ));
            }
        };
        questions.push(KeyedQuestion { key, question });
    }
    Ok(InputRequired {
        questions,
        request_state: result.request_state,
    })
}

impl<'de> Deserialize<'de> for InputRequests {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for InputRequests {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object of requests")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some(member) = members.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
