//! What every part of a turn can read.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use super::dependencies::Dependencies;
use super::events::{Emitter, Host, HostQuestion, TraceBuilder, Turn, Unanswered};
use super::growth::Growth;
use super::interrupt::{Cause, Interrupt};
use super::request::TurnSpec;
use super::seams::Ids;
use super::secrets::Secrets;
use crate::compute::{Cached, OverBudget};
use crate::failure::Failure;
use crate::keyring::Keyring;
use crate::limits::Limits;
use crate::proto::{ErrorReason, Hook};
use crate::provider::ModelTransport;
use crate::store::Store;
use crate::tool::{ToolTransport, Tools};
use crate::trace::TurnTraceContext;

/// How much of a host's or a validator's words is passed on.
pub const MAX_REASON_CHARS: usize = 1024;

/// The surroundings of one turn: what was asked, where its events go, and what can stop it.
///
/// Parts take it by shared reference. What changes from step to step belongs in a part.
pub struct TurnContext {
    pub spec: TurnSpec,
    pub events: Emitter,
    pub host: Arc<Host>,
    pub interrupt: Interrupt,
    pub secrets: Secrets,
    /// All of the operator's tools as they stood when the turn began, allowed or not.
    pub configured_tools: Arc<Tools>,
    exports_spans: bool,
    growth: Arc<Growth>,
    dependencies: Arc<Dependencies>,
}

/// What a [`TurnContext`] is made from.
pub struct ContextOptions {
    pub spec: TurnSpec,
    pub host: Arc<Host>,
    pub configured_tools: Arc<Tools>,
    pub dependencies: Arc<Dependencies>,
    /// Whether the trace record keeps the turn's messages.
    pub traces_content: bool,
    /// Whether the trace record goes to a collector as spans.
    pub exports_spans: bool,
}

impl TurnContext {
    /// Starts the turn's deadline and its trace, and returns the stream of its events too.
    pub fn open(options: ContextOptions) -> (Self, Turn) {
        let ContextOptions {
            spec,
            host,
            configured_tools,
            dependencies,
            traces_content,
            exports_spans,
        } = options;

        let mut deadline = Instant::now() + dependencies.limits.turn_timeout;
        if let Some(callers_deadline) = spec.caller.deadline {
            deadline = deadline.min(callers_deadline);
        }

        let interrupt = Interrupt::at(deadline);
        let trace = TraceBuilder::new(&spec, dependencies.seams.clock.now(), traces_content);
        let (events, stream) = Emitter::open(&spec.turn_id, trace, &interrupt);
        let secrets = Secrets::new(&spec, &dependencies.keyring, Arc::clone(&configured_tools));
        let growth = Arc::new(Growth::new(spec.caller.admission_permit.clone()));

        let context = Self {
            spec,
            events,
            host,
            interrupt,
            secrets,
            configured_tools,
            exports_spans,
            growth,
            dependencies,
        };
        (context, stream)
    }

    pub fn limits(&self) -> &Limits {
        &self.dependencies.limits
    }

    pub fn keyring(&self) -> &Keyring {
        &self.dependencies.keyring
    }

    pub fn store(&self) -> &Store {
        &self.dependencies.store
    }

    pub fn now(&self) -> Timestamp {
        self.dependencies.seams.clock.now()
    }

    pub fn ids(&self) -> &dyn Ids {
        self.dependencies.seams.ids.as_ref()
    }

    pub fn model_transport(&self) -> &dyn ModelTransport {
        self.dependencies.seams.model_transport.as_ref()
    }

    pub fn tool_transport(&self) -> &dyn ToolTransport {
        self.dependencies.seams.tool_transport.as_ref()
    }

    pub fn trace_context(&self) -> TurnTraceContext<'_> {
        let caller = &self.spec.caller;
        TurnTraceContext {
            turn_id: &self.spec.turn_id,
            traceparent: caller.traceparent.as_deref(),
            tracestate: caller.tracestate.as_deref(),
            exports_spans: self.exports_spans,
        }
    }

    /// Counts a reply or a result that goes into history, and interrupts the turn if that has grown
    /// too much. What is counted is still kept, and so are the results of calls that are running.
    pub fn count_history(&self, bytes: usize) {
        if let Err(cause) = self.growth.add_history(bytes) {
            self.interrupt.raise(cause);
        }
    }

    /// Counts a piece of a reply. If there is no room for it, the turn is interrupted.
    pub fn count_draft(&self, bytes: usize) -> Result<(), Cause> {
        let counted = self.growth.add_draft(bytes);
        if let Err(cause) = counted {
            self.interrupt.raise(cause);
        }
        counted
    }

    /// Returns what counts a provider's frames. If one has no room, the turn is interrupted.
    pub fn frame_counter(&self) -> impl Fn(usize) + Send + Sync + use<> {
        let growth = Arc::clone(&self.growth);
        let interrupt = self.interrupt.clone();
        move |bytes| {
            if let Err(cause) = growth.hold_frame(bytes) {
                interrupt.raise(cause);
            }
        }
    }

    /// Counts the answer's schema, and `tool_bytes` for all the tools that the host has declared.
    pub fn count_compiled(&self, tool_bytes: usize) -> Result<(), Failure> {
        let schema = self.spec.answer.schema.as_ref();
        let schema_bytes = schema.map_or(0, |schema| schema.footprint().bytes());
        self.growth.set_compiled(schema_bytes + tool_bytes)
    }

    /// Runs a check that spends steps, off the async threads if it is long. Dropping the future
    /// stops it.
    pub async fn compute<T: Send + 'static>(
        &self,
        work: impl Fn() -> T + Send + 'static,
    ) -> Result<T, OverBudget> {
        let workers = &self.dependencies.workers;
        workers.run(&self.spec.owner.key_name, work).await
    }

    /// Runs work that is likely to be long off the async threads. Dropping the future stops it.
    pub async fn offload<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, OverBudget> {
        let workers = &self.dependencies.workers;
        workers.offload(&self.spec.owner.key_name, work).await
    }

    /// How long a person may take to answer, which is never past the turn's deadline.
    pub fn approval_timeout(&self) -> Duration {
        let time_left = self.interrupt.time_left();
        self.limits().approval_timeout.min(time_left)
    }

    /// Puts a question to the host, and waits up to `timeout` for its answer.
    pub async fn ask_host<Q: HostQuestion>(
        &self,
        question: Q,
        timeout: Duration,
    ) -> Result<Q::Answer, Unanswered> {
        self.host
            .ask(&self.events, question, self.now(), timeout)
            .await
    }

    /// Asks a question for which the turn cannot pause, so that no answer is a failure.
    pub async fn require_host_answer<Q: HostQuestion>(
        &self,
        question: Q,
    ) -> Result<Q::Answer, Failure> {
        let answer = self.ask_host(question, self.limits().hook_timeout).await;
        answer.map_err(|unanswered| self.hook_failure(Q::HOOK, unanswered))
    }

    /// Makes a host's words fit to pass on. They can quote the answer, so its secrets are masked,
    /// and that comes first because a secret that is cut in two would not be found.
    pub fn safe_reason(&self, reason: &str) -> String {
        let masked = self.secrets.mask(reason);
        masked.chars().take(MAX_REASON_CHARS).collect()
    }

    fn hook_failure(&self, hook: Hook, unanswered: Unanswered) -> Failure {
        let cause = match unanswered {
            Unanswered::Later => "the host did not answer".to_owned(),
            Unanswered::TimedOut => "the host did not answer in time".to_owned(),
            Unanswered::Failed(reason) => self.safe_reason(&reason),
        };
        let detail = format!("{}: {cause}", hook.as_str_name());
        Failure::new(ErrorReason::HookFailed, "The answer could not be checked.")
            .with_detail(detail)
    }
}
