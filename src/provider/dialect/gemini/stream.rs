//! Decodes a generateContent stream. It has no end marker, and content can follow `finishReason`.

use serde_json::{Value, json};

use super::arguments::add_partial;
use crate::failure::Failure;
use crate::proto::{self as pb, SourceKind, StopKind};
use crate::provider::dialect::common::{
    Citations, Lenient, call, cut_off, decode_base64, evidence, failed, object, parse, state,
    stopped, stream_error, text, thought, usage,
};
use crate::provider::dialect::{Decoder, Frame};
use crate::provider::{Ending, ModelEvent};

const FILTERS: [&str; 11] = [
    "SAFETY",
    "RECITATION",
    "LANGUAGE",
    "BLOCKLIST",
    "PROHIBITED_CONTENT",
    "SPII",
    "IMAGE_SAFETY",
    "IMAGE_PROHIBITED_CONTENT",
    "IMAGE_RECITATION",
    "ESCALATION",
    "MODEL_ARMOR",
];
/// The parts that record work of the provider's own, and what we call each.
const PROVIDER_RUN: [(&str, &str); 4] = [
    ("executableCode", "executable_code"),
    ("codeExecutionResult", "code_execution_result"),
    ("toolCall", "tool_call"),
    ("toolResponse", "tool_response"),
];

#[derive(Default)]
pub struct Stream {
    ending: Option<Ending>,
    open_call: Option<Call>,
    citations: Citations,
}

struct Call {
    name: String,
    arguments: Value,
    state: Value,
}

impl Decoder for Stream {
    fn frame(&mut self, frame: Frame<'_>, events: &mut Vec<ModelEvent>) -> Result<(), Failure> {
        let Some(chunk) = parse::<Value>(frame)? else {
            return Ok(());
        };
        if !chunk["error"].is_null() {
            return Err(stream_error("", &chunk));
        }
        let candidate = &chunk["candidates"][0];
        candidate["content"]["parts"]
            .items()
            .iter()
            .try_for_each(|part| self.part(part, events))?;
        self.ground(candidate, events);
        events.extend(read_usage(&chunk["usageMetadata"]));
        if let Some(native) = chunk["promptFeedback"]["blockReason"].as_str() {
            self.ending = Some(stopped(StopKind::Filtered, native));
        } else if let Some(native) = candidate["finishReason"].as_str() {
            self.ending = Some(match (native, candidate["continuationToken"].as_str()) {
                ("STOP", _) => stopped(StopKind::Completed, native),
                ("MAX_TOKENS", _) | ("CONTINUATION", None) => stopped(StopKind::Length, native),
                ("CONTINUATION", Some(token)) => Ending::Unfinished {
                    native: native.to_owned(),
                    token: Some(token.to_owned()),
                },
                _ if FILTERS.contains(&native) => stopped(StopKind::Filtered, native),
                _ => failed(native),
            });
        }
        Ok(())
    }

    fn holds_output(&self) -> bool {
        self.open_call.is_some()
    }

    fn finish(&mut self, events: &mut Vec<ModelEvent>) -> Ending {
        events.extend(self.citations.take());
        match self.ending.take() {
            Some(Ending::Stopped {
                kind: StopKind::Completed,
                ..
            }) if self.open_call.is_some() => cut_off(),
            ending => ending.unwrap_or_else(cut_off),
        }
    }
}

impl Stream {
    fn part(&mut self, part: &Value, events: &mut Vec<ModelEvent>) -> Result<(), Failure> {
        let signature = part
            .get("thoughtSignature")
            .map(|signature| state(&json!({"thoughtSignature": signature})));
        let whole = || [ModelEvent::Boundary, state(part)];
        if let Some(fragment) = part.get("functionCall") {
            self.call(fragment, &part["thoughtSignature"], events)?;
        } else if let Some((_, kind)) = PROVIDER_RUN
            .iter()
            .find(|(member, _)| part.get(member).is_some())
        {
            events.push(evidence(kind, part));
            events.extend(whole());
        } else if part["thought"] == true || part["text"] == "" {
            // An image among the thoughts is a draft, and is not shown.
            events.extend(thought(part["text"].text()));
            events.extend(signature.iter().flat_map(|_| whole()));
        } else if let Some(file) = part.get("inlineData") {
            let (mime_type, data) = (
                file["mimeType"].text().to_owned(),
                decode_base64(file["data"].text())?,
            );
            if mime_type.starts_with("audio/") {
                events.push(ModelEvent::Audio { mime_type, data });
            } else {
                events.extend([
                    ModelEvent::File { mime_type, data },
                    signature.unwrap_or(ModelEvent::Boundary),
                ]);
            }
        } else if let Some(words) = text(part["text"].text()) {
            events.extend([words].into_iter().chain(signature));
        } else if let Some(signature) = part.get("thoughtSignature") {
            events.extend([
                ModelEvent::Boundary,
                state(&json!({"text": "", "thoughtSignature": signature})),
            ]);
        }
        Ok(())
    }

    fn call(
        &mut self,
        fragment: &Value,
        signature: &Value,
        events: &mut Vec<ModelEvent>,
    ) -> Result<(), Failure> {
        if let Some(name) = fragment["name"].as_str() {
            self.close_call(events);
            let arguments = fragment.get("args").cloned().unwrap_or_else(|| json!({}));
            let state =
                object! { "id": fragment["id"].clone(), "thoughtSignature": signature.clone() };
            self.open_call = Some(Call {
                name: name.to_owned(),
                arguments,
                state,
            });
        }
        if let Some(open) = &mut self.open_call {
            fragment["partialArgs"]
                .items()
                .iter()
                .try_for_each(|partial| add_partial(&mut open.arguments, partial))?;
        }
        let goes_on = |piece: &Value| piece["willContinue"] == true;
        if !goes_on(fragment) && !fragment["partialArgs"].items().last().is_some_and(goes_on) {
            self.close_call(events);
        }
        Ok(())
    }

    fn close_call(&mut self, events: &mut Vec<ModelEvent>) {
        if let Some(done) = self.open_call.take() {
            events.extend([
                call(
                    done.state["id"].text(),
                    &done.name,
                    done.arguments.to_string(),
                ),
                state(&done.state),
            ]);
        }
    }

    fn ground(&mut self, candidate: &Value, events: &mut Vec<ModelEvent>) {
        let metadata = &candidate["groundingMetadata"];
        let mut cite = |chunk: &Value, span| {
            let kinds = [
                ("web", SourceKind::Web),
                ("maps", SourceKind::Place),
                ("retrievedContext", SourceKind::Document),
            ];
            if let Some((source, kind)) = kinds
                .into_iter()
                .find_map(|(member, kind)| Some((chunk.get(member)?, kind)))
            {
                self.citations
                    .add(source["uri"].text(), source["title"].text(), kind, span);
            }
        };
        let span = |segment: &Value| {
            Some((
                segment["startIndex"].count() as usize,
                segment["endIndex"].count() as usize,
            ))
        };
        metadata["groundingChunks"]
            .items()
            .iter()
            .for_each(|chunk| cite(chunk, None));
        for support in metadata["groundingSupports"].items() {
            for index in support["groundingChunkIndices"].items() {
                cite(
                    &metadata["groundingChunks"][index.count() as usize],
                    span(&support["segment"]),
                );
            }
        }
        let recited = &candidate["citationMetadata"];
        for source in recited["citationSources"]
            .items()
            .iter()
            .chain(recited["citations"].items())
        {
            self.citations.add(
                source["uri"].text(),
                source["title"].text(),
                SourceKind::Web,
                span(source),
            );
        }
        if metadata
            .get("webSearchQueries")
            .or(metadata.get("searchEntryPoint"))
            .is_some()
        {
            let (queries, entry_point) = (
                metadata["webSearchQueries"].clone(),
                metadata["searchEntryPoint"].clone(),
            );
            self.citations.describe(
                &object! { "webSearchQueries": queries, "searchEntryPoint": entry_point },
            );
        }
        events.extend(
            candidate
                .get("urlContextMetadata")
                .map(|pages| evidence("url_context", pages)),
        );
    }
}

fn read_usage(counts: &Value) -> Option<ModelEvent> {
    let reasoning_tokens = counts["thoughtsTokenCount"].count();
    Some(usage(pb::Usage {
        input_tokens: counts
            .get("promptTokenCount")?
            .count()
            .saturating_add(counts["toolUsePromptTokenCount"].count()),
        output_tokens: counts["candidatesTokenCount"]
            .count()
            .saturating_add(reasoning_tokens),
        reasoning_tokens,
        cache_read_tokens: counts["cachedContentTokenCount"].count(),
        ..Default::default()
    }))
}
