//! Describes a turn as spans, after the OpenTelemetry conventions for generative AI.

use std::time::{Duration, SystemTime};

use opentelemetry_proto::tonic::trace::v1::{Span, Status, span::SpanKind, status::StatusCode};

use super::attributes::Attributes;
use super::traceparent::{SAMPLED, TraceParent};
use super::{ids, messages};
use crate::proto as pb;
use crate::proto::trace::{
    OutputType, ProviderCall, ToolOutcome, ToolRun, ToolSource, TraceRecord,
};
use crate::trace::record::{duration_or_zero, total_usd};

/// What a span says, apart from its place in a trace.
struct Operation<'a> {
    /// The conventions' name for this kind of work, such as `chat`.
    name: &'static str,
    /// The profile, model or tool that did the work.
    target: &'a str,
    kind: SpanKind,
    /// The span's id, if a tool has been told it already.
    span_id: Option<Vec<u8>>,
    attributes: Attributes,
    error: Option<OperationError>,
    /// The time from the start of the turn to the start of this work.
    offset: Duration,
    duration: Duration,
}

struct OperationError {
    error_type: String,
    message: String,
}

/// Returns the turn's span, then a child of it for each provider call and each tool call. There are
/// none if the caller's trace is not sampled.
pub(super) fn from_record(record: &TraceRecord) -> Vec<Span> {
    let turn_id = &record.turn_id;
    let parent = TraceParent::parse(&record.traceparent).unwrap_or_else(|| ids::new_trace(turn_id));
    if !parent.is_sampled {
        return Vec::new();
    }

    let mut operations = vec![invoke_agent(record)];
    operations.extend(record.provider_calls.iter().map(chat));
    operations.extend(record.tool_calls.iter().map(execute_tool));
    for operation in &mut operations {
        let attributes = &mut operation.attributes;
        attributes.add_text("gen_ai.agent.name", &record.profile);
        attributes.add_text("gen_ai.conversation.id", &record.conversation_id);
    }

    let turn_start = start_since_epoch(record).unwrap_or_default();
    let turn_span_id = ids::span_id(turn_id, 0);
    let mut spans = Vec::with_capacity(operations.len());
    for (index, mut operation) in operations.into_iter().enumerate() {
        let parent_span_id = if index == 0 {
            &parent.span_id
        } else {
            &turn_span_id
        };
        let span_id = operation.span_id.take();
        spans.push(Span {
            trace_id: parent.trace_id.clone(),
            span_id: span_id.unwrap_or_else(|| ids::span_id(turn_id, index)),
            parent_span_id: parent_span_id.clone(),
            ..operation.into_span(turn_start)
        });
    }
    spans
}

fn start_since_epoch(record: &TraceRecord) -> Option<Duration> {
    let start = SystemTime::try_from(record.start_time?).ok()?;
    start.duration_since(SystemTime::UNIX_EPOCH).ok()
}

fn invoke_agent(record: &TraceRecord) -> Operation<'_> {
    let provider = record.provider_calls.last().map_or("", provider_name);

    let mut attributes = Attributes::default();
    attributes.add_text("gen_ai.agent.id", &record.profile);
    attributes.add_text("gen_ai.agent.version", &record.profile_revision);
    attributes.add_text("gen_ai.provider.name", provider);
    attributes.add_text("gen_ai.request.model", &record.model);
    attributes.add_text("gen_ai.input.messages", &messages::input(record));
    attributes.add_text("gen_ai.output.messages", &messages::output(record));
    attributes.add_text("enduser.id", &record.subject);
    attributes.add_text("turnpike.turn_id", &record.turn_id);
    attributes.add_text("turnpike.key_name", &record.key_name);
    if let Some(step) = last_step(record) {
        add_request(&mut attributes, step);
    }
    add_finish_reason(&mut attributes, record.stop.as_ref().map(pb::Stop::kind));
    add_usage(&mut attributes, record.usage.as_ref());
    add_cost(&mut attributes, record.cost.as_ref());
    for verdict in &record.guards {
        let key = format!("turnpike.guard.{}", verdict.guard().word());
        attributes.add_text(&key, &verdict.verdict().word());
    }

    Operation {
        name: "invoke_agent",
        target: &record.profile,
        kind: SpanKind::Server,
        span_id: None,
        attributes,
        error: record.error.as_ref().map(OperationError::from),
        offset: Duration::ZERO,
        duration: duration_or_zero(record.duration),
    }
}

/// A compactor's calls are another profile's, and say nothing of what this one asks for.
fn last_step(record: &TraceRecord) -> Option<&ProviderCall> {
    let mut calls = record.provider_calls.iter();
    calls.rfind(|call| call.purpose() != pb::Purpose::Compaction)
}

fn chat(call: &ProviderCall) -> Operation<'_> {
    let prefix = format!("{}/", call.provider);
    let model = call.model.strip_prefix(&prefix).unwrap_or(&call.model);

    let mut attributes = Attributes::default();
    attributes.add_text("gen_ai.provider.name", provider_name(call));
    attributes.add_text("gen_ai.request.model", model);
    attributes.add_bool("gen_ai.request.stream", call.streamed);
    add_request(&mut attributes, call);
    if !call.server_address.is_empty() {
        attributes.add_text("server.address", &call.server_address);
        attributes.add_int("server.port", call.server_port);
    }

    attributes.add_text("gen_ai.response.id", &call.response_id);
    attributes.add_text("gen_ai.response.model", &call.response_model);
    attributes.add_text("turnpike.purpose", &call.purpose().word());
    if let Some(error) = &call.error {
        attributes.add_text("turnpike.provider_code", &error.provider_code);
    }
    add_finish_reason(&mut attributes, stop_of_call(call));
    add_usage(&mut attributes, call.usage.as_ref());
    add_cost(&mut attributes, call.cost.as_ref());
    if call.streamed && call.first_token.is_some() {
        let seconds = duration_or_zero(call.first_token).as_secs_f64();
        attributes.add_double("gen_ai.response.time_to_first_chunk", seconds);
    }

    Operation {
        name: "chat",
        target: model,
        kind: SpanKind::Client,
        span_id: None,
        attributes,
        error: call.error.as_ref().map(OperationError::from),
        offset: duration_or_zero(call.offset),
        duration: duration_or_zero(call.duration),
    }
}

fn execute_tool(run: &ToolRun) -> Operation<'_> {
    let outcome = run.outcome().word();
    // In the conventions, the agent runs an extension and its client runs a function.
    let tool_type = match run.source() {
        ToolSource::Http | ToolSource::Mcp => "extension",
        _ => "function",
    };
    let error = match run.outcome() {
        ToolOutcome::Error | ToolOutcome::Refused => Some(OperationError {
            error_type: format!("tool_{outcome}"),
            message: String::new(),
        }),
        _ => None,
    };

    let mut attributes = Attributes::default();
    attributes.add_text("gen_ai.tool.name", &run.name);
    attributes.add_text("gen_ai.tool.call.id", &run.call_id);
    attributes.add_text("gen_ai.tool.type", tool_type);
    attributes.add_text("turnpike.tool.outcome", &outcome);

    Operation {
        name: "execute_tool",
        target: &run.name,
        kind: SpanKind::Internal,
        span_id: hex::decode(&run.span_id).ok().filter(|id| !id.is_empty()),
        attributes,
        error,
        offset: duration_or_zero(run.offset),
        duration: duration_or_zero(run.duration),
    }
}

/// Returns the conventions' name for a provider, which is not always the catalog's.
fn provider_name(call: &ProviderCall) -> &str {
    match call.provider.as_str() {
        "amazon-bedrock" | "bedrock" => "aws.bedrock",
        "azure" => "azure.ai.openai",
        "azure-ai" => "azure.ai.inference",
        "deepseek-anthropic" => "deepseek",
        "google" | "gemini" => "gcp.gemini",
        "google-vertex" | "vertex" => "gcp.vertex_ai",
        "mistral" | "codestral" => "mistral_ai",
        "perplexity-agent" => "perplexity",
        "xai" => "x_ai",
        other => other,
    }
}

fn add_request(attributes: &mut Attributes, call: &ProviderCall) {
    if call.output_type() != OutputType::Unspecified {
        attributes.add_text("gen_ai.output.type", &call.output_type().word());
    }
    if let Some(sampling) = &call.sampling {
        add_sampling(attributes, sampling);
    }
}

fn add_sampling(attributes: &mut Attributes, sampling: &pb::Sampling) {
    if let Some(max_tokens) = sampling.max_output_tokens {
        attributes.add_int("gen_ai.request.max_tokens", max_tokens);
    }
    if let Some(temperature) = sampling.temperature {
        attributes.add_double("gen_ai.request.temperature", temperature);
    }
    if let Some(top_p) = sampling.top_p {
        attributes.add_double("gen_ai.request.top_p", top_p);
    }
    if let Some(top_k) = sampling.top_k {
        // The conventions make this count a double.
        attributes.add_double("gen_ai.request.top_k", top_k.into());
    }
    if let Some(seed) = sampling.seed {
        attributes.add_int("gen_ai.request.seed", seed);
    }
    if let Some(penalty) = sampling.frequency_penalty {
        attributes.add_double("gen_ai.request.frequency_penalty", penalty);
    }
    if let Some(penalty) = sampling.presence_penalty {
        attributes.add_double("gen_ai.request.presence_penalty", penalty);
    }
    attributes.add_texts("gen_ai.request.stop_sequences", &sampling.stop);
}

/// A record has a reply that calls tools as completed, and the conventions tell the two apart.
fn stop_of_call(call: &ProviderCall) -> Option<pb::StopKind> {
    let stop = call.stop.as_ref()?;
    if call.called_tools {
        return Some(pb::StopKind::Tool);
    }
    Some(stop.kind())
}

fn add_finish_reason(attributes: &mut Attributes, stop: Option<pb::StopKind>) {
    if let Some(stop) = stop {
        let reasons = [messages::finish_reason(stop)];
        attributes.add_texts("gen_ai.response.finish_reasons", &reasons);
    }
}

fn add_usage(attributes: &mut Attributes, usage: Option<&pb::Usage>) {
    let Some(usage) = usage else {
        return;
    };
    attributes.add_int("gen_ai.usage.input_tokens", usage.input_tokens);
    attributes.add_int("gen_ai.usage.output_tokens", usage.output_tokens);
    attributes.add_int(
        "gen_ai.usage.reasoning.output_tokens",
        usage.reasoning_tokens,
    );
    attributes.add_int(
        "gen_ai.usage.cache_read.input_tokens",
        usage.cache_read_tokens,
    );
    attributes.add_int(
        "gen_ai.usage.cache_creation.input_tokens",
        usage.cache_write_tokens,
    );
    attributes.add_bool("turnpike.usage.estimated", usage.estimated);
}

fn add_cost(attributes: &mut Attributes, cost: Option<&pb::Cost>) {
    if let Some(usd) = cost.and_then(total_usd) {
        attributes.add_double("turnpike.cost_usd", usd);
    }
}

impl Operation<'_> {
    /// Makes a span with no ids. `turn_start` is measured from the Unix epoch.
    fn into_span(self, turn_start: Duration) -> Span {
        let mut attributes = self.attributes;
        attributes.add_text("gen_ai.operation.name", self.name);

        let mut status = None;
        if let Some(error) = self.error {
            attributes.add_text("error.type", &error.error_type);
            status = Some(Status {
                code: StatusCode::Error.into(),
                message: error.message,
            });
        }

        let start = turn_start + self.offset;
        Span {
            name: format!("{} {}", self.name, self.target),
            kind: self.kind.into(),
            flags: SAMPLED.into(),
            start_time_unix_nano: nanoseconds(start),
            end_time_unix_nano: nanoseconds(start + self.duration),
            attributes: attributes.into_vec(),
            status,
            ..Default::default()
        }
    }
}

impl From<&pb::Error> for OperationError {
    fn from(error: &pb::Error) -> Self {
        Self {
            error_type: error.reason().word(),
            message: error.message.clone(),
        }
    }
}

fn nanoseconds(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(u64::MAX)
}
