//! Prometheus metrics.

use std::sync::atomic::AtomicU64;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};
use tokio::runtime::Handle;

use super::elapsed;
use super::labels::{Label, Names};
use crate::proto::trace::{ProviderCall, ToolRun, ToolSource, TraceRecord};

pub type Level = Gauge<u64, AtomicU64>;
type Counters<const LABELS: usize> = Family<[Label; LABELS], Counter>;
type Timings = Family<[Label; 1], Histogram, fn() -> Histogram>;

pub struct Metrics {
    pub admitted_turns: Level,
    pub admitted_bytes: Level,
    pub store_failures: Counter,
    registry: Registry,
    tasks: Level,
    turns: Counters<2>,
    turn_seconds: Timings,
    provider_calls: Counters<2>,
    provider_errors: Counters<3>,
    first_token_seconds: Timings,
    tokens: Counters<2>,
    cost: Family<[Label; 2], Counter<f64, AtomicU64>>,
    unpriced_calls: Counters<1>,
    tool_calls: Counters<2>,
    tool_seconds: Timings,
    guards: Counters<2>,
    notices: Counters<1>,
    open_streams: Gauge,
    dropped_traces: Counters<1>,
    profiles: Names,
    providers: Names,
    models: Names,
    tools: Names,
}

/// Counts as an open stream until it is dropped.
#[must_use]
pub struct OpenStream(Gauge);

impl Metrics {
    pub(super) fn new() -> Self {
        fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
            registry.register(name, help, metric.clone());
            metric
        }
        // From 10 ms to 11 minutes.
        let timings =
            || Timings::new_with_constructor(|| Histogram::new(exponential_buckets(0.01, 2.0, 17)));
        let mut registry = Registry::with_prefix("turnpike");
        let to = &mut registry;
        Self {
            admitted_turns: add(
                to,
                "admitted_turns",
                "What counts toward `turns`",
                Level::default(),
            ),
            admitted_bytes: add(
                to,
                "admitted_bytes",
                "What counts toward `held_request_bytes`",
                Level::default(),
            ),
            tasks: add(to, "tasks", "Tasks that are alive", Level::default()),
            turns: add(to, "turns", "Turns that ended", Family::default()),
            turn_seconds: add(
                to,
                "turn_duration_seconds",
                "How long turns took",
                timings(),
            ),
            provider_calls: add(
                to,
                "provider_calls",
                "Requests to providers",
                Family::default(),
            ),
            provider_errors: add(
                to,
                "provider_errors",
                "Requests that failed",
                Family::default(),
            ),
            first_token_seconds: add(
                to,
                "time_to_first_token_seconds",
                "From request to output",
                timings(),
            ),
            tokens: add(to, "tokens", "Tokens used", Family::default()),
            cost: add(
                to,
                "cost_usd",
                "The cost of priced calls",
                Family::default(),
            ),
            unpriced_calls: add(
                to,
                "unpriced_calls",
                "Calls whose cost is unknown",
                Family::default(),
            ),
            tool_calls: add(to, "tool_calls", "Tool calls", Family::default()),
            tool_seconds: add(to, "tool_duration_seconds", "How long tools ran", timings()),
            guards: add(
                to,
                "guard_verdicts",
                "Turns, by what each guard did",
                Family::default(),
            ),
            notices: add(
                to,
                "notices",
                "What was done on hosts' behalf",
                Family::default(),
            ),
            open_streams: add(
                to,
                "open_streams",
                "Turns that are running",
                Gauge::default(),
            ),
            dropped_traces: add(
                to,
                "traces_dropped",
                "Records that a sink lost",
                Family::default(),
            ),
            store_failures: add(
                to,
                "store_failures",
                "Store operations that failed",
                Counter::default(),
            ),
            registry,
            profiles: Names::default(),
            providers: Names::default(),
            models: Names::default(),
            tools: Names::default(),
        }
    }

    pub fn open_stream(&self) -> OpenStream {
        self.open_streams.inc();
        OpenStream(self.open_streams.clone())
    }

    /// In the OpenMetrics text format.
    pub fn render(&self) -> String {
        self.tasks.set(
            Handle::try_current().map_or(0, |runtime| runtime.metrics().num_alive_tasks() as u64),
        );
        let mut text = String::new();
        // Writing to a string cannot fail.
        _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }

    pub(super) fn dropped_traces(&self, sink: &'static str) -> Counter {
        self.dropped_traces
            .get_or_create_owned(&[("sink", sink.into())])
    }

    pub(super) fn observe(&self, record: &TraceRecord) {
        let profile = ("profile", self.profiles.admit(&record.profile));
        let stop = record
            .stop
            .as_ref()
            .map(|stop| stop.kind())
            .unwrap_or_default();
        self.turns
            .get_or_create(&[profile.clone(), ("stop", stop.word().into())])
            .inc();
        record
            .provider_calls
            .iter()
            .for_each(|call| self.observe_call(call, &profile));
        record
            .tool_calls
            .iter()
            .for_each(|run| self.observe_tool(run));
        self.turn_seconds
            .get_or_create(&[profile])
            .observe(elapsed(record.duration).as_secs_f64());
        for verdict in &record.guards {
            let guard = ("guard", verdict.guard().word().into());
            let verdict = ("verdict", verdict.verdict().word().into());
            self.guards.get_or_create(&[guard, verdict]).inc();
        }
        for notice in &record.notices {
            let kind = ("kind", notice.kind().word().into());
            self.notices
                .get_or_create(&[kind])
                .inc_by(notice.count.try_into().unwrap_or(0));
        }
    }

    fn observe_call(&self, call: &ProviderCall, profile: &Label) {
        let provider = ("provider", self.providers.admit(&call.provider));
        let model = ("model", self.models.admit(&call.model));
        self.provider_calls
            .get_or_create(&[provider.clone(), model.clone()])
            .inc();
        if let Some(error) = &call.error {
            // Not the provider's own code, which can be anything.
            let reason = ("reason", error.reason().word().into());
            self.provider_errors
                .get_or_create(&[provider, model.clone(), reason])
                .inc();
        }
        if call.first_token.is_some() {
            let seconds = elapsed(call.first_token).as_secs_f64();
            self.first_token_seconds
                .get_or_create(std::array::from_ref(&model))
                .observe(seconds);
        }
        let Some(usage) = &call.usage else { return };
        for (kind, count) in [
            ("input", usage.input_tokens),
            ("output", usage.output_tokens),
            ("reasoning", usage.reasoning_tokens),
            ("cache_read", usage.cache_read_tokens),
            ("cache_write", usage.cache_write_tokens),
        ] {
            self.tokens
                .get_or_create(&[model.clone(), ("kind", kind.into())])
                .inc_by(count.try_into().unwrap_or(0));
        }
        match call
            .cost
            .as_ref()
            .and_then(|cost| cost.total_usd.as_ref()?.parse::<f64>().ok())
        {
            Some(usd) => {
                _ = self
                    .cost
                    .get_or_create(&[profile.clone(), model])
                    .inc_by(usd)
            }
            None => _ = self.unpriced_calls.get_or_create(&[model]).inc(),
        }
    }

    fn observe_tool(&self, run: &ToolRun) {
        let name = match run.source() {
            // A model or a request chose these names.
            ToolSource::Unspecified => "(unknown)".into(),
            ToolSource::Dynamic => "(dynamic)".into(),
            _ => self.tools.admit(&run.name),
        };
        let outcome = ("outcome", run.outcome().word().into());
        self.tool_calls
            .get_or_create(&[("tool", name.clone()), outcome])
            .inc();
        if run.duration.is_some() {
            self.tool_seconds
                .get_or_create(&[("tool", name)])
                .observe(elapsed(run.duration).as_secs_f64());
        }
    }
}

impl Drop for OpenStream {
    fn drop(&mut self) {
        self.0.dec();
    }
}
