//! Builds a turn's trace record as the turn goes.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use tokio::time::Instant;

use super::history::{file_id, files_mut};
use super::resolve::Plan;
use super::{Caller, Kernel};
use crate::profile::Injections;
use crate::proto::trace::{Guard, GuardVerdict, ProviderCall, ToolRun, TraceRecord, Verdict};
use crate::proto::turn_event::Event;
use crate::proto::{self as pb, NoticeKind};

/// Past this many, notices are counted together, so that they always fit the `done` event.
const LISTED_NOTICES: usize = 1_000;

pub struct Journal {
    record: Mutex<TraceRecord>,
    started: Instant,
    keeps_content: bool,
}

impl Journal {
    pub fn open(kernel: &Kernel, plan: &Plan, caller: &Caller) -> Self {
        let (request, guards) = (&plan.request, &plan.profile.guards);
        // The input guards have read history by the time that anything is traced.
        let has_run = [
            (
                Guard::Sanitize,
                guards.input.injections != Injections::Ignore,
            ),
            (Guard::Redact, guards.input.guards_secrets),
            (Guard::Canary, false),
            (Guard::Egress, false),
            (Guard::Validation, false),
        ];
        let verdicts = has_run.map(|(guard, has_run)| GuardVerdict {
            guard: guard.into(),
            verdict: if has_run {
                Verdict::Passed
            } else {
                Verdict::Skipped
            }
            .into(),
        });
        let record = TraceRecord {
            turn_id: plan.turn_id.clone(),
            conversation_id: request.conversation_id.clone(),
            request_id: request.request_id.clone(),
            key_name: caller.key_name.clone(),
            subject: request.subject.clone(),
            traceparent: caller.traceparent.clone().unwrap_or_default(),
            metadata: request.metadata.clone(),
            profile: plan.profile.id().to_owned(),
            profile_revision: plan.profile.revision.clone(),
            start_time: Some(SystemTime::from(kernel.clock().now()).into()),
            guards: verdicts.into(),
            ..Default::default()
        };
        Self {
            record: Mutex::new(record),
            started: Instant::now(),
            keeps_content: kernel.tracer().wants_content(),
        }
    }

    /// From the start of the turn to `moment`.
    pub fn offset(&self, moment: Instant) -> Option<prost_types::Duration> {
        (moment - self.started).try_into().ok()
    }

    /// Takes a message that still has its files' bytes, as a host's own id for a file says nothing of them.
    pub fn message(&self, message: &pb::Message) {
        if self.keeps_content {
            let mut message = message.clone();
            for file in files_mut(&mut message) {
                file.id = file_id(&std::mem::take(&mut file.data));
            }
            self.record().content.push(message);
        }
    }

    pub fn observe(&self, event: &Event) {
        match event {
            Event::Notice(notice) => {
                self.record().notices.push(notice.clone());
                match notice.kind() {
                    NoticeKind::Sanitized => self.verdict(Guard::Sanitize, Verdict::Changed),
                    NoticeKind::InjectionSuspected => {
                        self.verdict(Guard::Sanitize, Verdict::Flagged)
                    }
                    NoticeKind::Redacted | NoticeKind::Pseudonymized => {
                        self.verdict(Guard::Redact, Verdict::Changed)
                    }
                    NoticeKind::Masked => self.verdict(Guard::Egress, Verdict::Changed),
                    _ => {}
                }
            }
            Event::Done(done) => {
                let mut record = self.record();
                record.model.clone_from(&done.model);
                record.stop.clone_from(&done.stop);
                record.error.clone_from(&done.error);
                record.cost.clone_from(&done.cost);
                record.usage = done.usage;
            }
            _ => {}
        }
    }

    /// Notes what a guard did, unless it has done more before.
    pub fn verdict(&self, guard: Guard, verdict: Verdict) {
        for entry in self
            .record()
            .guards
            .iter_mut()
            .filter(|entry| entry.guard() == guard)
        {
            entry.set_verdict(std::cmp::max_by_key(verdict, entry.verdict(), weight));
        }
    }

    /// The notices so far, for a caller that reads only the end of a turn.
    pub fn notices(&self) -> Vec<pb::Notice> {
        let mut listed: Vec<pb::Notice> = Vec::new();
        for notice in &self.record().notices {
            let is_same = |other: &&mut pb::Notice| {
                other.kind == notice.kind && other.detail == notice.detail
            };
            if listed.len() >= LISTED_NOTICES
                && let Some(earlier) = listed.iter_mut().find(is_same)
            {
                earlier.count = earlier.count.saturating_add(notice.count);
            } else {
                listed.push(notice.clone());
            }
        }
        listed
    }

    pub fn provider_call(&self, call: ProviderCall) {
        self.record().provider_calls.push(call);
    }

    pub fn tool_run(&self, run: ToolRun) {
        self.record().tool_calls.push(run);
    }

    pub fn close(self) -> TraceRecord {
        let duration = self.offset(Instant::now());
        TraceRecord {
            duration,
            ..self
                .record
                .into_inner()
                .unwrap_or_else(PoisonError::into_inner)
        }
    }

    fn record(&self) -> MutexGuard<'_, TraceRecord> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// How much a guard did. The enum's numbers are not in this order.
fn weight(verdict: &Verdict) -> u8 {
    match verdict {
        Verdict::Unspecified | Verdict::Skipped => 0,
        Verdict::Passed => 1,
        Verdict::Flagged => 2,
        Verdict::Changed => 3,
        Verdict::Blocked => 4,
    }
}
