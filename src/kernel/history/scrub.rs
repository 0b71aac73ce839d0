//! Applies the input guards to the untrusted parts of messages: users' text, text files and tool results.

use std::borrow::Cow;

use crate::guard::{Findings, InputGuard};
use crate::kernel::emitter::Emitter;
use crate::proto::{self as pb, Modality, NoticeKind, Role, part::Kind, tool_result::Value};
use crate::provider::modality;
use crate::tool::Tools;

pub struct Scrubber<'a> {
    guard: &'a InputGuard,
    configured: &'a Tools,
    pub findings: Findings,
}

impl<'a> Scrubber<'a> {
    pub fn new(guard: &'a InputGuard, configured: &'a Tools) -> Self {
        Self {
            guard,
            configured,
            findings: Findings::default(),
        }
    }

    /// Only the operator can say that a tool is trusted.
    pub fn trusts(&self, tool: &str) -> bool {
        self.configured
            .get(tool)
            .is_some_and(|tool| tool.trusted_result)
    }

    pub fn message(&mut self, message: &mut pb::Message, trusted_calls: &[String]) {
        if self.guard.is_off() || !matches!(message.role(), Role::User | Role::Tool) {
            return;
        }
        for kind in message.parts.iter_mut().flat_map(|part| &mut part.kind) {
            match kind {
                Kind::Text(text) => self.text(text),
                Kind::Media(file) => self.file(file),
                Kind::ToolResult(result) if !trusted_calls.contains(&result.call_id) => {
                    self.result(result)
                }
                _ => {}
            }
        }
    }

    pub fn result(&mut self, result: &mut pb::ToolResult) {
        match &mut result.value {
            Some(Value::Text(text)) => self.text(text),
            Some(Value::ResultJson(json)) => {
                if let Cow::Owned(clean) = self.guard.scrub_json(json, &mut self.findings) {
                    *json = clean;
                }
            }
            None => {}
        }
        result.media.iter_mut().for_each(|file| self.file(file));
    }

    pub fn report(self, emitter: &Emitter) {
        emitter.notice(NoticeKind::Sanitized, self.findings.injections, "");
        for (kind, count) in self.findings.redactions {
            emitter.notice(NoticeKind::Redacted, count, kind.word());
        }
    }

    fn text(&mut self, text: &mut String) {
        if let Cow::Owned(clean) = self.guard.scrub(text, &mut self.findings) {
            *text = clean;
        }
    }

    fn file(&mut self, file: &mut pb::Media) {
        self.text(&mut file.name);
        if modality(&file.mime_type) == Modality::Text
            && let Cow::Owned(clean) = self
                .guard
                .scrub(&String::from_utf8_lossy(&file.data), &mut self.findings)
        {
            file.data = clean.into();
        }
    }
}
