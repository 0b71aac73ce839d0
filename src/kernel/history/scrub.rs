//! Reads the untrusted parts of messages, which are users' text, text files and tool results. It reports the
//! injections in them, and removes what the profile asks to have removed.

use std::borrow::Cow;

use super::texts::{self, Text};
use crate::guard::{Findings, InputGuard};
use crate::kernel::emitter::Emitter;
use crate::profile::{Injections, InputGuards};
use crate::proto::{self as pb, NoticeKind, Role, part::Kind};
use crate::tool::Tools;

pub struct Scrubber<'a> {
    guards: &'a InputGuards,
    configured: &'a Tools,
    pub findings: Findings,
    /// Whether the next texts are new to Turnpike. An injection that stays in history is reported only once.
    pub is_new: bool,
}

impl<'a> Scrubber<'a> {
    pub fn new(guards: &'a InputGuards, configured: &'a Tools) -> Self {
        Self {
            guards,
            configured,
            findings: Findings::default(),
            is_new: true,
        }
    }

    /// Only the operator can say that a tool is trusted.
    pub fn trusts(&self, tool: &str) -> bool {
        self.configured
            .get(tool)
            .is_some_and(|tool| tool.trusted_result)
    }

    pub fn message(&mut self, message: &mut pb::Message, trusted_calls: &[String]) {
        let is_idle = self.guards.remover.is_off() && !self.reports();
        if is_idle || !matches!(message.role(), Role::User | Role::Tool) {
            return;
        }
        for kind in message.parts.iter_mut().flat_map(|part| &mut part.kind) {
            let is_trusted =
                matches!(kind, Kind::ToolResult(result) if trusted_calls.contains(&result.call_id));
            if !is_trusted {
                self.scrub(texts::of_kind(kind));
            }
        }
    }

    pub fn result(&mut self, result: &mut pb::ToolResult) {
        self.scrub(texts::of_result(result));
    }

    pub fn report(self, emitter: &Emitter) {
        let injection = match self.guards.injections {
            Injections::Remove => NoticeKind::Sanitized,
            Injections::Report | Injections::Ignore => NoticeKind::InjectionSuspected,
        };
        emitter.notice(injection, self.findings.injections, "");
        for (kind, count) in self.findings.redactions {
            emitter.notice(NoticeKind::Redacted, count, kind.word());
        }
    }

    fn reports(&self) -> bool {
        self.is_new && self.guards.injections == Injections::Report
    }

    fn scrub(&mut self, texts: Vec<Text<'_>>) {
        for mut text in texts {
            if self.reports() {
                // Only its findings are kept.
                scrubbed(&InputGuard::new(true, &[]), &text, &mut self.findings);
            }
            if let Some(clean) = scrubbed(&self.guards.remover, &text, &mut self.findings) {
                text.set(clean);
            }
        }
    }
}

/// `None` if the guard removes nothing.
fn scrubbed(guard: &InputGuard, text: &Text<'_>, findings: &mut Findings) -> Option<String> {
    if guard.is_off() {
        return None;
    }
    let clean = match text {
        Text::Json(json) => guard.scrub_json(json, findings),
        Text::Plain(_) | Text::File(_) => guard.scrub(text.get(), findings),
    };
    match clean {
        Cow::Owned(clean) => Some(clean),
        Cow::Borrowed(_) => None,
    }
}
