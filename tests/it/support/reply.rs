//! The replies that a test scripts for the mock provider.

use serde_json::Value;

use super::json::list;

/// One HTTP response of the mock provider.
#[derive(Clone, Debug)]
pub enum Reply {
    /// A model's stream, encoded in the dialect of the request.
    Stream(Vec<Piece>, Ending),
    /// A status, headers and a body, sent as they are.
    Raw(u16, &'static [(&'static str, &'static str)], String),
    /// A content type and a body.
    Bytes(&'static str, Vec<u8>),
    /// A body that repeats this text for ever.
    Endless(String),
}

/// One piece of content in a model's stream.
#[derive(Clone, Debug)]
pub enum Piece {
    Text(String),
    /// The thought "Let me think.", with the signature `signed-by-<dialect>.`.
    Thought,
    /// A tool's name, and the text of its arguments.
    Call(String, String),
    /// An event of the dialect, sent as it is. For Bedrock it is an object with one member, whose
    /// name is the event's type.
    Event(Value),
}

/// What a model's stream does after its pieces.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    /// It finishes normally.
    Stop,
    /// It reports that it reached the output limit.
    Length,
    /// It reports that a content filter stopped it.
    Filter,
    /// It closes with no final event.
    Disconnect,
    /// It stays open and sends nothing more.
    Hang,
    /// It waits for a permit of the mock's `gate`, and then finishes normally.
    Gated,
}

impl Reply {
    /// Builds a stream from a JSON array of the dialect's own events.
    pub fn events(events: &Value, ending: Ending) -> Self {
        let pieces = list(events).iter().cloned().map(Piece::Event).collect();
        Self::Stream(pieces, ending)
    }

    /// Builds a stream of one piece of text.
    pub fn text(text: &str, ending: Ending) -> Self {
        Self::Stream(vec![Piece::Text(text.into())], ending)
    }

    /// Builds a body of just these server-sent events. The mock does not check the request.
    pub fn sse(events: &[Value]) -> Self {
        let frames = events.iter().map(|event| format!("data: {event}\n\n"));
        Self::Raw(200, &[], frames.collect())
    }

    /// Builds a response with no headers.
    pub fn status(status: u16, body: impl ToString) -> Self {
        Self::Raw(status, &[], body.to_string())
    }
}

/// Builds a reply that says `text` and finishes.
pub fn say(text: &str) -> Reply {
    Reply::text(text, Ending::Stop)
}

/// Builds a reply that has a signed thought, says `text` and finishes.
pub fn say_after_thinking(text: &str) -> Reply {
    Reply::Stream(vec![Piece::Thought, Piece::Text(text.into())], Ending::Stop)
}

/// Builds a reply that says `text` and then reaches the output limit.
pub fn say_truncated(text: &str) -> Reply {
    Reply::text(text, Ending::Length)
}

/// Builds a reply that says `text` with one delta for each character.
pub fn say_by_character(text: &str) -> Reply {
    let pieces = text.chars().map(|character| Piece::Text(character.into()));
    Reply::Stream(pieces.collect(), Ending::Stop)
}

/// Builds a reply that thinks and then calls one tool.
pub fn call(name: &str, arguments: &str) -> Reply {
    let call = Piece::Call(name.into(), arguments.into());
    Reply::Stream(vec![Piece::Thought, call], Ending::Stop)
}
