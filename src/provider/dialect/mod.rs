//! The wire protocols. A dialect turns a prompt into bytes and frames into events, and does no I/O.

mod anthropic;
mod bedrock;
mod chat;
mod common;
mod gemini;
mod interactions;
mod responses;
mod schema;

use serde_json::Value;

pub use common::classify;

use super::{Ending, Home, ModelEvent, Prompt, Target};
use crate::failure::Failure;
use crate::proto as pb;

pub fn of(dialect: pb::Dialect) -> &'static dyn Dialect {
    match dialect {
        pb::Dialect::OpenaiChat | pb::Dialect::Unspecified => &chat::Chat,
        pb::Dialect::OpenaiResponses => &responses::Responses,
        pb::Dialect::Anthropic => &anthropic::Anthropic,
        pb::Dialect::Gemini => &gemini::Gemini,
        pb::Dialect::GeminiInteractions => &interactions::Interactions,
        pb::Dialect::Bedrock => &bedrock::Bedrock,
    }
}

pub trait Dialect: Sync {
    /// Refuses, by name and as `Unsupported`, any part or setting that it cannot send.
    fn encode(&self, prompt: &Prompt<'_>) -> Result<WireRequest, Failure>;

    fn decoder(&self, prompt: &Prompt<'_>) -> Box<dyn Decoder>;

    /// The header that carries an API key. `authorization` carries it as a bearer token.
    fn key_header(&self, home: &Home) -> &'static str;

    /// The request for a page of the provider's live model list, or `None` if it serves none.
    fn list_models(&self, endpoint: &Target, cursor: Option<&str>) -> Option<ListRequest>;

    /// The cursor of the page that follows this one.
    fn next_page(&self, page: &Value) -> Option<String>;

    /// The level that it sends for this one.
    fn thinking_level(&self, level: pb::ThinkingLevel, _: &pb::Quirks) -> pb::ThinkingLevel {
        level
    }
}

/// Decodes one reply.
pub trait Decoder: Send + Sync {
    /// Appends the frame's events, never [`ModelEvent::End`]. An error ends the reply as [`Ending::Failed`].
    fn frame(&mut self, frame: Frame<'_>, events: &mut Vec<ModelEvent>) -> Result<(), Failure>;

    /// The model has begun something, such as a call, that gives no event until it is whole.
    fn holds_output(&self) -> bool;

    /// At the end of the body: appends what was held back, and says how the reply ended.
    fn finish(&mut self, events: &mut Vec<ModelEvent>) -> Ending;
}

/// A POST of JSON.
#[derive(Debug)]
pub struct WireRequest {
    /// What follows the provider's root, percent-encoded, with any query.
    pub path: String,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
    pub framing: Framing,
}

/// How a reply's body divides into frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    /// Server-sent events. JSON that stands outside any event arrives as a last, unnamed frame.
    Sse,
    /// Amazon's binary event stream.
    EventStream,
    /// The body is one frame, named by its content type.
    Whole,
}

#[derive(Clone, Copy, Debug)]
pub struct Frame<'a> {
    /// The SSE event's name, or the event stream's event or exception type. May be empty.
    pub name: &'a str,
    pub data: &'a [u8],
}

/// A GET of the model list.
#[derive(Debug)]
pub struct ListRequest {
    pub path: String,
    pub headers: Vec<(&'static str, String)>,
}
