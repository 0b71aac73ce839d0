//! Gemini generateContent, at Google AI and on Vertex.

mod arguments;
mod request;
mod stream;

use serde_json::Value;

use super::common::{cursor, escaped};
use super::{Decoder, Dialect, ListRequest, WireRequest};
use crate::failure::Failure;
use crate::proto::{Quirks, ThinkingLevel};
use crate::provider::{Home, Prompt, Target};

pub struct Gemini;

impl Dialect for Gemini {
    fn encode(&self, prompt: &Prompt<'_>) -> Result<WireRequest, Failure> {
        request::encode(prompt)
    }

    fn decoder(&self, _: &Prompt<'_>) -> Box<dyn Decoder> {
        Box::<stream::Stream>::default()
    }

    fn key_header(&self, _: &Home) -> &'static str {
        "x-goog-api-key"
    }

    fn list_models(&self, endpoint: &Target, cursor: Option<&str>) -> Option<ListRequest> {
        let models = if endpoint.home == Home::Direct {
            "models?pageSize=1000"
        } else {
            "publishers/google/models?pageSize=100"
        };
        let page = cursor
            .map(|token| format!("&pageToken={}", escaped(token)))
            .unwrap_or_default();
        Some(ListRequest {
            path: format!("/{}/{models}{page}", version(endpoint)),
            headers: Vec::new(),
        })
    }

    fn next_page(&self, page: &Value) -> Option<String> {
        cursor(&page["nextPageToken"])
    }

    fn thinking_level(&self, level: ThinkingLevel, _: &Quirks) -> ThinkingLevel {
        level.min(ThinkingLevel::Xhigh)
    }
}

/// What both of Google's dialects put before a resource's name.
pub(super) fn path_prefix(target: &Target) -> String {
    let parent = target
        .home
        .vertex_parent()
        .map(|parent| format!("/{parent}"));
    format!("/{}{}", version(target), parent.unwrap_or_default())
}

fn version(target: &Target) -> impl std::fmt::Display {
    let default = if target.home == Home::Direct {
        "v1"
    } else {
        "v1beta1"
    };
    escaped(target.quirks.api_version.as_deref().unwrap_or(default))
}
