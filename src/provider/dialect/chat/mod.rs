//! OpenAI Chat Completions, and the many servers that copy it.

mod calls;
mod chunk;
mod images;
mod messages;
mod request;
mod stream;

use serde_json::Value;

use super::{Decoder, Dialect, ListRequest, WireRequest};
use crate::failure::Failure;
use crate::provider::{Format, Home, Prompt, Target};

pub struct Chat;

impl Dialect for Chat {
    fn encode(&self, prompt: &Prompt<'_>) -> Result<WireRequest, Failure> {
        if uses_images_endpoint(prompt) {
            images::encode(prompt)
        } else {
            request::encode(prompt)
        }
    }

    fn decoder(&self, prompt: &Prompt<'_>) -> Box<dyn Decoder> {
        if uses_images_endpoint(prompt) {
            return Box::<images::Images>::default();
        }
        Box::new(stream::Stream::new(matches!(
            prompt.format,
            Format::Speech { mp3: true, .. }
        )))
    }

    fn key_header(&self, home: &Home) -> &'static str {
        if *home == Home::Azure {
            "api-key"
        } else {
            "authorization"
        }
    }

    fn list_models(&self, _: &Target, cursor: Option<&str>) -> Option<ListRequest> {
        let query = cursor.map(|query| format!("?{query}")).unwrap_or_default();
        Some(ListRequest {
            path: format!("/models{query}"),
            headers: Vec::new(),
        })
    }

    /// Only the query of OpenRouter's link is followed, as the key goes to one place.
    fn next_page(&self, page: &Value) -> Option<String> {
        Some(
            page["links"]["next"]
                .as_str()?
                .split_once('?')?
                .1
                .to_owned(),
        )
    }
}

fn uses_images_endpoint(prompt: &Prompt<'_>) -> bool {
    matches!(prompt.format, Format::Image { .. }) && !prompt.target.quirks.openrouter_extensions()
}
