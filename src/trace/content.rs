//! The parts of a record that can hold a user's words.

use std::borrow::Cow;

use ring::digest::{SHA256, digest};

use crate::guard::{DEFAULT_KINDS, Findings, InputGuard};
use crate::proto::trace::TraceRecord;
use crate::proto::{self as pb, part::Kind, tool_result::Value};

pub(super) fn is_present(record: &TraceRecord) -> bool {
    let of_calls = record.provider_calls.iter().flat_map(|call| &call.error);
    !record.content.is_empty()
        || of_calls
            .chain(&record.error)
            .any(|error| !error.detail.is_empty())
}

pub(super) fn remove(record: &mut TraceRecord) {
    record.content.clear();
    errors(record).for_each(|error| error.detail.clear());
}

/// Redacts whatever the profile's own guards are, as a trace outlives the turn and has other readers.
pub(super) fn redact(mut record: TraceRecord) -> TraceRecord {
    let redactor = Redactor(InputGuard::new(false, &DEFAULT_KINDS));
    errors(&mut record).for_each(|error| redactor.text(&mut error.detail));
    for message in &mut record.content {
        redactor.text(&mut message.content);
        message
            .parts
            .iter_mut()
            .for_each(|part| redactor.part(part));
        message.parts.retain(|part| part.kind.is_some());
    }
    record
}

fn errors(record: &mut TraceRecord) -> impl Iterator<Item = &mut pb::Error> {
    record
        .provider_calls
        .iter_mut()
        .flat_map(|call| &mut call.error)
        .chain(&mut record.error)
}

struct Redactor(InputGuard);

impl Redactor {
    fn part(&self, part: &mut pb::Part) {
        part.provider_state.clear();
        match &mut part.kind {
            Some(Kind::Text(text) | Kind::Thought(text)) => self.text(text),
            Some(Kind::Media(media)) => self.file(media),
            Some(Kind::ToolCall(call)) => self.json(&mut call.arguments_json),
            Some(Kind::ToolResult(result)) => {
                result.media.iter_mut().for_each(|media| self.file(media));
                match &mut result.value {
                    Some(Value::Text(text)) => self.text(text),
                    Some(Value::ResultJson(json)) => self.json(json),
                    None => {}
                }
            }
            None => {}
        }
    }

    fn file(&self, media: &mut pb::Media) {
        self.text(&mut media.name);
        if !media.data.is_empty() {
            media.id = hex::encode(digest(&SHA256, &std::mem::take(&mut media.data)));
        }
    }

    fn text(&self, text: &mut String) {
        if let Cow::Owned(redacted) = self.0.scrub(text, &mut Findings::default()) {
            *text = redacted;
        }
    }

    fn json(&self, json: &mut String) {
        if let Cow::Owned(redacted) = self.0.scrub_json(json, &mut Findings::default()) {
            *json = redacted;
        }
    }
}
