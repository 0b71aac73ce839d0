//! Amazon Bedrock ConverseStream.

mod request;
mod stream;

use serde_json::Value;

use super::anthropic::Claude;
use super::common::{cursor, escaped};
use super::{Decoder, Dialect, ListRequest, WireRequest};
use crate::failure::Failure;
use crate::proto::{Quirks, ThinkingLevel};
use crate::provider::{Home, Prompt, Target};

pub struct Bedrock;

impl Dialect for Bedrock {
    fn encode(&self, prompt: &Prompt<'_>) -> Result<WireRequest, Failure> {
        request::encode(prompt)
    }

    fn decoder(&self, _: &Prompt<'_>) -> Box<dyn Decoder> {
        Box::<stream::Stream>::default()
    }

    fn key_header(&self, _: &Home) -> &'static str {
        "authorization"
    }

    fn list_models(&self, _: &Target, cursor: Option<&str>) -> Option<ListRequest> {
        let path = match cursor {
            None => "/foundation-models".to_owned(),
            Some("") => "/inference-profiles?maxResults=1000".to_owned(),
            Some(token) => format!(
                "/inference-profiles?maxResults=1000&nextToken={}",
                escaped(token)
            ),
        };
        Some(ListRequest {
            path,
            headers: Vec::new(),
        })
    }

    /// The inference profiles follow the models, from an empty cursor.
    fn next_page(&self, page: &Value) -> Option<String> {
        page.get("modelSummaries")
            .map(|_| String::new())
            .or_else(|| cursor(&page["nextToken"]))
    }

    fn thinking_level(&self, level: ThinkingLevel, quirks: &Quirks) -> ThinkingLevel {
        match level {
            _ if quirks.claude_thinking() => Claude::level(level, quirks),
            // Its efforts start at low, and the model's own default may be off.
            ThinkingLevel::None => ThinkingLevel::Unspecified,
            _ => level.max(ThinkingLevel::Low),
        }
    }
}
