//! OpenAI's endpoint for image models, which takes one prompt and no conversation.

use serde_json::Value;

use super::messages::RULES;
use crate::failure::Failure;
use crate::proto::{self as pb, Role, StopKind, ThinkingLevel};
use crate::provider::dialect::common::{
    Conversation, Lenient, Piece, cut_off, decode_base64, malformed, object, parse, post, stopped,
    unless_empty, unsupported, usage,
};
use crate::provider::dialect::{Decoder, Frame, Framing, WireRequest};
use crate::provider::{Ending, Format, ModelEvent, Prompt};

#[derive(Default)]
pub struct Images {
    has_image: bool,
}

pub fn encode(prompt: &Prompt<'_>) -> Result<WireRequest, Failure> {
    let Format::Image {
        aspect_ratio: "",
        size,
        mime_type,
    } = prompt.format
    else {
        return Err(unsupported(
            "`aspect_ratio`; give a `size` such as 1536x1024",
        ));
    };
    if !prompt.tools.is_empty() || !prompt.builtins.is_empty() {
        return Err(unsupported("tools beside image output"));
    }
    if prompt.temperature.is_some() || prompt.thinking.level > ThinkingLevel::None {
        return Err(unsupported(
            "a `temperature` or thinking beside image output",
        ));
    }
    let conversation = Conversation::arrange(prompt, RULES);
    let mut texts = vec![conversation.system];
    for turn in conversation.turns {
        for (piece, _) in turn.pieces {
            match piece {
                Piece::Text(text) if turn.role == Role::User => texts.push(text),
                _ => {
                    return Err(unsupported(
                        "input images or earlier answers beside image output",
                    ));
                }
            }
        }
    }
    let body = object! {
        "model": prompt.target.wire_id.as_str(),
        "prompt": texts.join("\n\n").trim_start(),
        "size": unless_empty(size),
        "output_format": mime_type.strip_prefix("image/"),
    };
    Ok(WireRequest {
        framing: Framing::Whole,
        ..post(prompt, "/images/generations", body)?
    })
}

impl Decoder for Images {
    fn frame(&mut self, frame: Frame<'_>, events: &mut Vec<ModelEvent>) -> Result<(), Failure> {
        let reply: Value = parse(frame)?.unwrap_or_default();
        let mime_type = format!("image/{}", reply["output_format"].as_str().unwrap_or("png"));
        for data in reply["data"]
            .items()
            .iter()
            .filter_map(|image| image["b64_json"].as_str())
        {
            events.push(ModelEvent::File {
                mime_type: mime_type.clone(),
                data: decode_base64(data)?,
            });
            self.has_image = true;
        }
        let (input_tokens, output_tokens) = (
            reply["usage"]["input_tokens"].count(),
            reply["usage"]["output_tokens"].count(),
        );
        events.push(usage(pb::Usage {
            input_tokens,
            output_tokens,
            ..Default::default()
        }));
        if !self.has_image && reply["data"].is_array() {
            // It has been paid for, and another try would end the same way.
            return Err(malformed(
                "the reply has no image in `b64_json`, and a `url` is never fetched",
            )
            .with_retryable(false));
        }
        Ok(())
    }

    fn holds_output(&self) -> bool {
        false
    }

    fn finish(&mut self, _: &mut Vec<ModelEvent>) -> Ending {
        if self.has_image {
            stopped(StopKind::Completed, "")
        } else {
            cut_off()
        }
    }
}
