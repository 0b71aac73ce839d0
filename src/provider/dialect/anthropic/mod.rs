//! Anthropic Messages, at Anthropic, on Vertex and on compatible servers.

mod request;
mod stream;
mod thinking;

pub(super) use thinking::Claude;

use serde_json::Value;

use super::common::{cursor, escaped};
use super::{Decoder, Dialect, ListRequest, WireRequest};
use crate::failure::Failure;
use crate::proto::{Quirks, ThinkingLevel};
use crate::provider::{Home, Prompt, Target};

const VERSION: &str = "2026-10-21";
/// The last version that takes a temperature.
const SAMPLING_VERSION: &str = "2023-06-01";
const VERTEX_SAMPLING_VERSION: &str = "vertex-2023-10-16";

pub struct Anthropic;

impl Dialect for Anthropic {
    fn encode(&self, prompt: &Prompt<'_>) -> Result<WireRequest, Failure> {
        request::encode(prompt)
    }

    fn decoder(&self, _: &Prompt<'_>) -> Box<dyn Decoder> {
        Box::<stream::Stream>::default()
    }

    fn key_header(&self, home: &Home) -> &'static str {
        if matches!(home, Home::Vertex { .. }) {
            "authorization"
        } else {
            "x-api-key"
        }
    }

    fn list_models(&self, endpoint: &Target, cursor: Option<&str>) -> Option<ListRequest> {
        let after = cursor
            .map(|id| format!("&after_id={}", escaped(id)))
            .unwrap_or_default();
        let headers = vec![("anthropic-version", version(endpoint, false))];
        (endpoint.home == Home::Direct).then(|| ListRequest {
            path: format!("/v1/models?limit=1000{after}"),
            headers,
        })
    }

    fn next_page(&self, page: &Value) -> Option<String> {
        cursor(&page["last_id"]).filter(|_| page["has_more"] == true)
    }

    fn thinking_level(&self, level: ThinkingLevel, quirks: &Quirks) -> ThinkingLevel {
        Claude::level(level, quirks)
    }
}

fn version(target: &Target, has_temperature: bool) -> String {
    let default = match (has_temperature, &target.home) {
        (false, _) => VERSION,
        (true, Home::Vertex { .. }) => VERTEX_SAMPLING_VERSION,
        (true, _) => SAMPLING_VERSION,
    };
    target
        .quirks
        .api_version
        .as_deref()
        .unwrap_or(default)
        .to_owned()
}
