//! Reads the JSON-RPC messages that a server sends.
//!
//! Results and parameters stay as text, so that their numbers keep their digits, and so that what
//! is wrong inside one does not spoil the message around it.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::error::{McpError, RpcError};
use crate::limits::{MAX_MCP_MESSAGE_BYTES, MAX_MCP_MESSAGE_VALUES, has_more_json_values};

/// A message's id stands within this many bytes of its start or its end.
pub const ID_SEARCH_BYTES: usize = 128;

/// The `result` of a request, or why there is none.
pub type Outcome = Result<Box<RawValue>, McpError>;

#[derive(Debug)]
pub enum Incoming {
    /// It has no `id` if the server could not tell which request it was answering.
    Response { id: Option<u64>, outcome: Outcome },
    Notification {
        method: String,
        params: Option<Box<RawValue>>,
    },
    /// Only servers from before 2026-07-28 make requests.
    Request {
        id: Box<RawValue>,
        method: String,
        params: Option<Box<RawValue>>,
    },
}

#[derive(Deserialize)]
struct Envelope {
    id: Option<Box<RawValue>>,
    method: Option<String>,
    params: Option<Box<RawValue>>,
    result: Option<Box<RawValue>>,
    error: Option<Box<RawValue>>,
}

/// Reads one message, or a batch of them. A response that cannot be read becomes an error for its
/// request. Anything else that is no message, such as a line that a program logged, is left out.
pub fn parse(bytes: &[u8]) -> Vec<Incoming> {
    let text = String::from_utf8_lossy(bytes);
    let text = text.trim_start_matches('\u{feff}').trim();
    if has_more_json_values(text.as_bytes(), MAX_MCP_MESSAGE_VALUES) {
        let fault = format!("is past the limit of {MAX_MCP_MESSAGE_VALUES} JSON values");
        return unusable_response(text, McpError::Unusable(fault));
    }

    let text = without_lone_surrogates(text);
    let envelopes = if text.starts_with('[') {
        serde_json::from_str(&text)
    } else {
        serde_json::from_str(&text).map(|envelope: Envelope| vec![envelope])
    };
    match envelopes {
        Ok(envelopes) => envelopes.into_iter().filter_map(Envelope::read).collect(),
        Err(_) => unusable_response(&text, McpError::Unusable("is not JSON".to_owned())),
    }
}

/// Stands for a message that was too long to keep, of which only the two ends are known.
pub fn oversized(start: &[u8], end: &[u8]) -> Vec<Incoming> {
    let ends = [start, end].concat();
    unusable_response(&String::from_utf8_lossy(&ends), too_large())
}

pub fn too_large() -> McpError {
    McpError::Unusable(format!(
        "is past the limit of {MAX_MCP_MESSAGE_BYTES} bytes"
    ))
}

/// Reads one of Turnpike's own ids or progress tokens. Some servers send a number back as a string.
pub fn read_id(id: &RawValue) -> Option<u64> {
    id.get().trim_matches('"').parse().ok()
}

impl Envelope {
    fn read(self) -> Option<Incoming> {
        if let Some(method) = self.method {
            let params = self.params;
            return Some(match self.id {
                Some(id) => Incoming::Request { id, method, params },
                None => Incoming::Notification { method, params },
            });
        }

        let outcome = match (self.error, self.result) {
            (Some(error), _) => Err(McpError::Rpc(read_error(&error))),
            (None, Some(result)) => Ok(result),
            (None, None) if self.id.is_some() => Err(McpError::Unusable("has no result".into())),
            (None, None) => return None,
        };
        let id = self.id.as_deref().and_then(read_id);
        Some(Incoming::Response { id, outcome })
    }
}

/// Gateways write an `error` in shapes of their own, such as a bare string.
fn read_error(error: &RawValue) -> RpcError {
    serde_json::from_str(error.get()).unwrap_or_else(|_| RpcError {
        message: error.get().to_owned(),
        ..RpcError::default()
    })
}

/// Fails the request that a message answers, without parsing the message. Writers put `id` before
/// or after the `result`, so it is at one of the two ends.
fn unusable_response(text: &str, error: McpError) -> Vec<Incoming> {
    static RESPONSE: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
        Regex::new(
            r#"(?sx)
            ^\{ ("jsonrpc":"2\.0",)? (
                "id":(?<first>[0-9]+), ("jsonrpc":"2\.0",)? "(result|error)" |
                "(result|error)" .* ,"id":(?<last>[0-9]+) (,"jsonrpc":"2\.0")? \}$
            )"#,
        )
    });

    let start = &text[..text.floor_char_boundary(ID_SEARCH_BYTES)];
    let end = &text[text.floor_char_boundary(text.len().saturating_sub(ID_SEARCH_BYTES))..];
    let ends: String = [start, end].concat().split_whitespace().collect();

    let found = RESPONSE.as_ref().ok().and_then(|it| it.captures(&ends));
    let digits = found.and_then(|found| found.name("first").or(found.name("last")));
    let Some(id) = digits.and_then(|digits| digits.as_str().parse().ok()) else {
        return Vec::new();
    };
    vec![Incoming::Response {
        id: Some(id),
        outcome: Err(error),
    }]
}

/// JavaScript writes half of an emoji as an escape that no Rust string can hold. Each becomes the
/// replacement character.
fn without_lone_surrogates(json: &str) -> Cow<'_, str> {
    // Pairs and escaped backslashes are matched too, so that no part of one is taken for a half.
    static ESCAPE: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
        Regex::new(
            r"(?x)
            \\\\ |
            \\u[dD][89abAB][[:xdigit:]]{2} \\u[dD][c-fC-F][[:xdigit:]]{2} |
            (?<half>\\u[dD][89a-fA-F][[:xdigit:]]{2})",
        )
    });

    let has_surrogates = json.contains(r"\ud") || json.contains(r"\uD");
    match ESCAPE.as_ref() {
        Ok(escape) if has_surrogates => {
            escape.replace_all(json, |found: &Captures<'_>| match found.name("half") {
                Some(_) => char::REPLACEMENT_CHARACTER.to_string(),
                None => found[0].to_owned(),
            })
        }
        _ => Cow::Borrowed(json),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn only_response(message: &[u8]) -> (Option<u64>, Result<String, String>) {
        let mut messages = parse(message);
        let Some(Incoming::Response { id, outcome }) = messages.pop() else {
            panic!("no response in {}", String::from_utf8_lossy(message));
        };
        assert!(messages.is_empty());
        let outcome = outcome.map(|result| result.get().to_owned());
        (id, outcome.map_err(|error| error.to_string()))
    }

    #[test]
    fn a_result_keeps_its_digits() {
        let (_, result) = only_response(br#"{"id":1,"result":[12345678901234567890123,1.10]}"#);
        assert_eq!(result.unwrap(), "[12345678901234567890123,1.10]");
    }

    #[test]
    fn only_halves_of_a_surrogate_pair_are_replaced() {
        let message = br#"{"id":1,"result":"\ud83c \ud83c\udf89 \\ud83c \uDF89\ud83c"}"#;

        let (_, result) = only_response(message);

        let text: String = serde_json::from_str(&result.unwrap()).unwrap();
        assert_eq!(text, "\u{fffd} 🎉 \\ud83c \u{fffd}\u{fffd}");
    }

    #[test]
    fn a_byte_order_mark_and_bytes_that_are_not_utf8_do_not_lose_a_message() {
        let (id, result) = only_response(b"\xef\xbb\xbf{\"id\":\"7\",\"result\":\"K\xf6ln\"}\r");

        assert_eq!(id, Some(7));
        assert_eq!(result.unwrap(), "\"K\u{fffd}ln\"");
    }

    #[test]
    fn a_response_that_is_not_json_fails_its_request_wherever_its_id_is() {
        let padding = "x".repeat(1000);
        let result = format!(r#"{{"id": 3, "text": "{padding}", "mean": NaN, "id": 4}}"#);
        let messages = [
            format!(r#"{{"jsonrpc": "2.0", "id": 7, "result": {result}}}"#),
            format!(r#"{{"id":7,"jsonrpc":"2.0","result":{result}}}"#),
            format!(r#"{{"result":{result},"jsonrpc":"2.0","id":7}}"#),
            format!(r#"{{"jsonrpc":"2.0","result":{result},"id":7}}"#),
        ];
        for message in messages {
            let response = only_response(message.as_bytes());
            assert_eq!(response, (Some(7), Err("its reply is not JSON".to_owned())));
        }
    }

    #[test]
    fn what_answers_no_request_is_left_out() {
        let zeros = "0,".repeat(MAX_MCP_MESSAGE_VALUES);
        let dense_request = format!(r#"{{"id":7,"method":"ping","params":[{zeros}0]}}"#);
        for line in ["", "Listening on stdio", r#"{"level":30}"#, &dense_request] {
            assert!(parse(line.as_bytes()).is_empty(), "{line:.40}");
        }
    }

    #[test]
    fn a_batch_gives_each_of_its_messages() {
        let messages = parse(br#"[{"method":"notifications/message"},{"id":1,"result":{}}]"#);

        assert!(matches!(
            messages[..],
            [Incoming::Notification { .. }, Incoming::Response { .. }]
        ));
    }
}
