//! A loaded model, and the loop that writes a reply with it. Everything here blocks.

use std::path::{Path, PathBuf};

use candle_nn::sampling::gumbel_softmax;
use tokenizers::{Result, Tokenizer};
use tokio::sync::mpsc::UnboundedSender;

use super::llama::Llama;
use super::request::Request;
use crate::failure::Failure;
use crate::proto::{self as pb, ErrorReason, StopKind};
use crate::provider::{Ending, ModelEvent};

/// A long prompt is read in pieces, so that a cancel is noticed and attention's memory stays small.
const READ_AT_ONCE: usize = 64;

pub(super) struct Engine {
    pub folder: PathBuf,
    llama: Llama,
    tokenizer: Tokenizer,
    message_start: u32,
    message_end: u32,
}

impl Engine {
    pub fn load(folder: &Path) -> Result<Self> {
        let read = |name: &str| {
            std::fs::read(folder.join(name)).map_err(|error| format!("{name}: {error}"))
        };
        let shape = serde_json::from_slice(&read("config.json")?)
            .map_err(|error| format!("config.json: {error}"))?;
        let mut tokenizer = Tokenizer::from_bytes(read("tokenizer.json")?)?;
        // A marker in a user's text stays text.
        tokenizer.set_encode_special_tokens(true);
        let marker = |name| {
            tokenizer
                .token_to_id(name)
                .ok_or("only models with the ChatML format are supported")
        };
        let (message_start, message_end) = (marker("<|im_start|>")?, marker("<|im_end|>")?);
        let llama = Llama::load(shape, &read("model.safetensors")?)?;
        Ok(Self {
            folder: folder.to_owned(),
            llama,
            tokenizer,
            message_start,
            message_end,
        })
    }

    /// Sends the reply as it is written, and stops once nobody listens.
    pub fn reply(&self, request: &Request, events: &UnboundedSender<ModelEvent>) -> Result<Ending> {
        let stopped = |kind, native: &str| {
            Ok(Ending::Stopped {
                kind,
                native: native.to_owned(),
            })
        };
        let (prompt, window) = (
            self.tokenize(request)?,
            self.llama.shape.max_position_embeddings,
        );
        if prompt.len() >= window {
            let detail = format!(
                "the prompt has {} tokens, and the model holds {window}",
                prompt.len()
            );
            return Ok(Ending::Failed(Failure::provider(
                ErrorReason::ContextOverflow,
                detail,
            )));
        }
        let mut memory = self.llama.blank_memory();
        let (earlier, last) = prompt.split_at((prompt.len() - 1) / READ_AT_ONCE * READ_AT_ONCE);
        for piece in earlier
            .chunks(READ_AT_ONCE)
            .take_while(|_| !events.is_closed())
        {
            self.llama.read(piece, &mut memory)?;
        }

        let (mut unread, mut decoder) = (last.to_vec(), self.tokenizer.decode_stream(true));
        for written in 1..=request.max_tokens.min(window - prompt.len()) {
            if events.is_closed() {
                return stopped(StopKind::Cancelled, "cancelled");
            }
            let scores = self.llama.read(&unread, &mut memory)?;
            let token = gumbel_softmax(&scores, request.temperature, 0)?.to_scalar()?;
            let _ = events.send(usage(prompt.len(), written)?);
            if token == self.message_end {
                return stopped(StopKind::Completed, "stop");
            }
            if let Some(text) = decoder.step(token)? {
                let _ = events.send(ModelEvent::Text(text));
            }
            unread = vec![token];
        }
        stopped(StopKind::Length, "length")
    }

    /// The conversation in ChatML, up to the start of the reply.
    fn tokenize(&self, request: &Request) -> Result<Vec<u32>> {
        let text = |text: &str| {
            self.tokenizer
                .encode_fast(text, false)
                .map(|encoded| encoded.get_ids().to_vec())
        };
        let mut tokens = Vec::new();
        for (role, content) in &request.messages {
            tokens.push(self.message_start);
            tokens.extend(text(&format!("{role}\n{content}"))?);
            tokens.push(self.message_end);
            tokens.extend(text("\n")?);
        }
        tokens.push(self.message_start);
        tokens.extend(text("assistant\n")?);
        Ok(tokens)
    }
}

fn usage(read: usize, written: usize) -> Result<ModelEvent> {
    let (input_tokens, output_tokens) = (read.try_into()?, written.try_into()?);
    let total_tokens = input_tokens + output_tokens;
    Ok(ModelEvent::Usage(pb::Usage {
        input_tokens,
        output_tokens,
        total_tokens,
        ..Default::default()
    }))
}
