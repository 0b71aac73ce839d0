//! Runs the input guards over what a model must not trust: users' text, text files and tool
//! results. It reports the injections in them, and removes what the profile asks to have removed.
//!
//! Every such text passes through here on its way into history, so a new input guard goes in
//! `scrub_texts`, and its setting in `has_work`.

use std::borrow::Cow;

use super::context::TurnContext;
use super::history::calls;
use super::history::texts::{self, Text};
use crate::guard::{Findings, InputGuard};
use crate::profile::{Injections, InputGuards};
use crate::proto::part::Kind;
use crate::proto::{self as pb, NoticeKind, Role};

/// Scrubs texts and counts what it finds, so that a batch of texts makes one set of notices.
pub struct Scrubber<'a> {
    context: &'a TurnContext,
    guards: &'a InputGuards,
    findings: Findings,
    /// Whether an injection that stays in its text is counted. It is off for texts that have been
    /// reported before, and for those that no model reads.
    is_reporting: bool,
}

impl<'a> Scrubber<'a> {
    pub fn new(context: &'a TurnContext) -> Self {
        Self {
            context,
            guards: &context.spec.profile.guards.input,
            findings: Findings::default(),
            is_reporting: true,
        }
    }

    /// A scrubber that only removes what the profile asks for by name.
    pub fn without_reports(context: &'a TurnContext) -> Self {
        Self {
            is_reporting: false,
            ..Self::new(context)
        }
    }

    /// Scrubs a request's history, and returns the index of the last message with an injection.
    pub fn scrub_history(&mut self, messages: &mut [pb::Message]) -> Option<usize> {
        let is_reply = |message: &pb::Message| message.role() == Role::Assistant;
        let last_reply = messages.iter().rposition(is_reply);

        let mut trusted_calls = Vec::new();
        let mut last_injection = None;
        for (index, message) in messages.iter_mut().enumerate() {
            // What comes before the last reply was reported by an earlier turn.
            self.is_reporting = last_reply.is_none_or(|last_reply| index > last_reply);
            if is_reply(message) {
                trusted_calls = calls(message)
                    .filter(|call| self.trusts(&call.name))
                    .map(|call| call.id.clone())
                    .collect();
            }

            let injections_before = self.findings.injections;
            self.scrub_parts(message, &trusted_calls);
            if self.findings.injections > injections_before {
                last_injection = Some(index);
            }
        }
        last_injection
    }

    pub fn scrub_message(&mut self, message: &mut pb::Message) {
        self.scrub_parts(message, &[]);
    }

    pub fn scrub_result(&mut self, tool_name: &str, result: &mut pb::ToolResult) {
        if !self.trusts(tool_name) {
            self.scrub_texts(texts::in_result(result));
        }
    }

    /// Scrubs what a tool says beside its result.
    pub fn scrub_tool_text(&mut self, tool_name: &str, text: &mut String) {
        if !self.trusts(tool_name) {
            self.scrub_texts(vec![Text::Plain(text)]);
        }
    }

    pub fn found_injection(&self) -> bool {
        self.findings.injections > 0
    }

    /// Sends the notices for all that was found.
    pub fn report(self) {
        let events = &self.context.events;
        let injection_notice = match self.guards.injections {
            Injections::Remove => NoticeKind::Sanitized,
            Injections::Report | Injections::Ignore => NoticeKind::InjectionSuspected,
        };
        events.notice(injection_notice, self.findings.injections, "");
        for (kind, count) in self.findings.redactions {
            events.notice(NoticeKind::Redacted, count, kind.word());
        }
    }

    /// Only the operator can say that a tool is trusted.
    fn trusts(&self, tool_name: &str) -> bool {
        let tool = self.context.configured_tools.get(tool_name);
        tool.is_some_and(|tool| tool.trusted_result)
    }

    fn reports_injections(&self) -> bool {
        self.is_reporting && self.guards.injections == Injections::Report
    }

    /// Whether any guard is on. If none is, a long history is not even walked.
    fn has_work(&self) -> bool {
        !self.guards.remover.is_off() || self.reports_injections()
    }

    fn scrub_parts(&mut self, message: &mut pb::Message, trusted_calls: &[String]) {
        let is_untrusted = matches!(message.role(), Role::User | Role::Tool);
        if !self.has_work() || !is_untrusted {
            return;
        }
        for kind in message.parts.iter_mut().flat_map(|part| &mut part.kind) {
            if let Kind::ToolResult(result) = kind
                && trusted_calls.contains(&result.call_id)
            {
                continue;
            }
            self.scrub_texts(texts::in_part(kind));
        }
    }

    fn scrub_texts(&mut self, texts: Vec<Text<'_>>) {
        for mut text in texts {
            if self.reports_injections() {
                // This guard's findings are kept, and the text that it returns is not.
                let injection_finder = InputGuard::new(true, &[]);
                run_guard(&injection_finder, &text, &mut self.findings);
            }
            if let Some(clean) = run_guard(&self.guards.remover, &text, &mut self.findings) {
                text.set(clean);
            }
        }
    }
}

/// Returns the text without what the guard removes, or `None` if it removes nothing.
fn run_guard(guard: &InputGuard, text: &Text<'_>, findings: &mut Findings) -> Option<String> {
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
