//! Estimates the tokens in a history: text by `o200k_base`, and a fixed stub for each file.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{LazyLock, Mutex, PoisonError};

use crate::file::{mime_essence, modality};
use crate::proto::{self as pb, Modality, part::Kind, tool_result::Value};

const IMAGE_OR_DOCUMENT: u64 = 258;
const AUDIO: u64 = 32;
const VIDEO: u64 = 263;

pub const TEXT_BYTES_PER_TOKEN: usize = 4;
/// A page of 75 KB at 1,500 tokens.
const DOCUMENT_BYTES_PER_TOKEN: u64 = 50;
/// 128 kbit/s, at the stub's tokens for each second.
const AUDIO_BYTES_PER_TOKEN: u64 = 500;
/// 2 Mbit/s, likewise.
const VIDEO_BYTES_PER_TOKEN: u64 = 1_000;

/// The tokenizer is slower than linear on a long unbroken run, and panics on a very long one.
const WINDOW_BYTES: usize = 8 * 1024;
/// In each of the cache's two generations.
const CACHED_TEXTS: usize = 50_000;

/// The estimate. It blocks: the first text loads the vocabulary, and new text takes some 50 ms a megabyte.
pub fn count(messages: &[pb::Message]) -> u64 {
    sum(messages, cached, |kind, _| stub(kind))
}

/// At least [`count`], as no token is shorter than a byte. It reads no text.
pub fn upper_bound(messages: &[pb::Message]) -> u64 {
    sum(messages, |text| text.len() as u64, |kind, _| stub(kind))
}

/// The length of a text that would cost about as much. Money is at stake, so a long file counts for more than its stub.
pub fn weight(messages: &[pb::Message]) -> u64 {
    let of_binary = |kind: Modality, bytes: u64| {
        let by_size = match kind {
            Modality::Document => bytes / DOCUMENT_BYTES_PER_TOKEN,
            Modality::Audio => bytes / AUDIO_BYTES_PER_TOKEN,
            Modality::Video => bytes / VIDEO_BYTES_PER_TOKEN,
            // Providers scale an image down.
            _ => 0,
        };
        stub(kind).max(by_size) * TEXT_BYTES_PER_TOKEN as u64
    };
    sum(messages, |text| text.len() as u64, of_binary)
}

fn sum(
    messages: &[pb::Message],
    of_text: fn(&str) -> u64,
    of_binary: fn(Modality, u64) -> u64,
) -> u64 {
    let of_file = |file: &pb::Media| match modality(&mime_essence(&file.mime_type)) {
        Modality::Text if !file.data.is_empty() => of_text(&String::from_utf8_lossy(&file.data)),
        kind => of_binary(kind, file.data.len() as u64),
    };
    let of_part = |kind: &Kind| match kind {
        Kind::Text(text) => of_text(text),
        Kind::Media(media) => of_file(media),
        Kind::ToolCall(call) => of_text(&call.arguments_json),
        Kind::ToolResult(result) => {
            let text = result
                .value
                .as_ref()
                .map_or(0, |(Value::Text(text) | Value::ResultJson(text))| {
                    of_text(text)
                });
            text + result.media.iter().map(of_file).sum::<u64>()
        }
        // Most providers leave the reasoning of earlier turns out of the context.
        Kind::Thought(_) => 0,
    };
    let parts = messages
        .iter()
        .flat_map(|message| &message.parts)
        .flat_map(|part| &part.kind);
    messages
        .iter()
        .map(|message| of_text(&message.content))
        .chain(parts.map(of_part))
        .sum()
}

fn stub(kind: Modality) -> u64 {
    match kind {
        Modality::Audio => AUDIO,
        Modality::Video => VIDEO,
        _ => IMAGE_OR_DOCUMENT,
    }
}

/// Hosts send the same history again with each turn. The cache holds keyed hashes, and no text.
fn cached(text: &str) -> u64 {
    static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);
    if text.is_empty() {
        return 0;
    }
    let cache = || CACHE.lock().unwrap_or_else(PoisonError::into_inner);
    let key = HASHER.hash_one(text);
    let known = cache().get(key);
    let tokens = known.unwrap_or_else(|| tokenize(text, WINDOW_BYTES));
    cache().insert(key, tokens);
    tokens
}

/// Forgets what was not used for a whole generation.
#[derive(Default)]
struct Cache {
    recent: HashMap<u64, u64>,
    older: HashMap<u64, u64>,
}

impl Cache {
    fn get(&self, key: u64) -> Option<u64> {
        self.recent
            .get(&key)
            .or_else(|| self.older.get(&key))
            .copied()
    }

    fn insert(&mut self, key: u64, tokens: u64) {
        if self.recent.len() >= CACHED_TEXTS {
            self.older = std::mem::take(&mut self.recent);
        }
        self.recent.insert(key, tokens);
    }
}

fn tokenize(mut text: &str, window: usize) -> u64 {
    let mut tokens = 0;
    while !text.is_empty() {
        let (head, rest) = text.split_at(cut(text, window));
        tokens += tiktoken_rs::o200k_base_singleton().count_ordinary(head) as u64;
        text = rest;
    }
    tokens
}

/// The last place within `window` that no token spans, so that the count is that of the whole text.
/// Where there is none, the cut may add a token or two.
fn cut(text: &str, window: usize) -> usize {
    if text.len() <= window {
        return text.len();
    }
    let head = &text[..text.floor_char_boundary(window)];
    let mut pairs = head.chars().rev().skip(1).zip(head.char_indices().rev());
    pairs
        .find(|&(before, (_, after))| splits(before, after))
        .map_or(head.len(), |(_, (index, _))| index)
}

/// Whether the encoding's pattern always ends a piece between these two, whatever surrounds them.
fn splits(before: char, after: char) -> bool {
    match (before, after) {
        (_, ' ') => !before.is_whitespace(),
        ('\n', _) => !after.is_whitespace() && after != '/',
        _ => before.is_ascii_alphanumeric() && after.is_ascii_punctuation() && after != '\'',
    }
}

#[cfg(test)]
mod tests;
