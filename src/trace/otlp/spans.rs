//! A turn as spans, after the OpenTelemetry conventions for generative AI.

use std::time::{Duration, SystemTime};

use opentelemetry_proto::tonic::common::v1::{AnyValue, ArrayValue, KeyValue, any_value::Value};
use opentelemetry_proto::tonic::trace::v1::{Span, Status, span::SpanKind, status::StatusCode};
use ring::digest::{SHA256, digest};

use super::messages;
use crate::proto as pb;
use crate::proto::trace::{ProviderCall, ToolOutcome, ToolRun, ToolSource, TraceRecord};
use crate::trace::elapsed;

const SAMPLED: u8 = 1;

/// Unset and empty values are left out.
#[derive(Default)]
pub(super) struct Attributes(pub Vec<KeyValue>);

struct Parent {
    trace_id: Vec<u8>,
    span_id: Vec<u8>,
    sampled: bool,
}

/// The turn's span, then one for each call. There are none if the caller's trace is not sampled.
pub(super) fn of_turn(record: &TraceRecord) -> Vec<Span> {
    // Ids come from the turn's own, which is random.
    let id = |index: usize, bytes: usize| {
        digest(
            &SHA256,
            format!("{}/{index}/{bytes}", record.turn_id).as_bytes(),
        )
        .as_ref()[..bytes]
            .to_vec()
    };
    let root = || Parent {
        trace_id: id(0, 16),
        span_id: Vec::new(),
        sampled: true,
    };
    let parent = parse_traceparent(&record.traceparent).unwrap_or_else(root);
    if !parent.sampled {
        return Vec::new();
    }
    let start = record
        .start_time
        .and_then(|time| SystemTime::try_from(time).ok());
    let start = start
        .and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok())
        .unwrap_or_default();
    let nanos = |since_start: Duration| {
        (start + since_start)
            .as_nanos()
            .try_into()
            .unwrap_or(u64::MAX)
    };

    let calls = record
        .provider_calls
        .iter()
        .map(|call| (chat(call), call.offset, call.duration));
    let tools = record
        .tool_calls
        .iter()
        .map(|run| (execute_tool(run), run.offset, run.duration));
    let all = [(invoke_agent(record), None, record.duration)]
        .into_iter()
        .chain(calls)
        .chain(tools);
    let placed = all
        .enumerate()
        .map(|(index, (span, offset, duration))| Span {
            trace_id: parent.trace_id.clone(),
            span_id: id(index, 8),
            parent_span_id: if index == 0 {
                parent.span_id.clone()
            } else {
                id(0, 8)
            },
            flags: SAMPLED.into(),
            start_time_unix_nano: nanos(elapsed(offset)),
            end_time_unix_nano: nanos(elapsed(offset) + elapsed(duration)),
            ..span
        });
    placed.collect()
}

fn invoke_agent(record: &TraceRecord) -> Span {
    let mut attributes = Attributes::default();
    attributes
        .text("gen_ai.agent.name", &record.profile)
        .text("gen_ai.agent.version", &record.profile_revision)
        .text("gen_ai.conversation.id", &record.conversation_id)
        .text(
            "gen_ai.provider.name",
            record.provider_calls.last().map_or("", provider_name),
        )
        .text("gen_ai.request.model", &record.model)
        .text("gen_ai.input.messages", &messages::input(record))
        .text("gen_ai.output.messages", &messages::output(record))
        .text("enduser.id", &record.subject)
        .text("turnpike.turn_id", &record.turn_id)
        .text("turnpike.key_name", &record.key_name)
        .ending(
            record.stop.as_ref(),
            record.usage.as_ref(),
            record.cost.as_ref(),
        );
    for verdict in &record.guards {
        let key = format!("turnpike.guard.{}", verdict.guard().word());
        attributes.text(&key, &verdict.verdict().word());
    }
    span(
        "invoke_agent",
        &record.profile,
        SpanKind::Server,
        attributes,
        record.error.as_ref().map(failure),
    )
}

fn chat(call: &ProviderCall) -> Span {
    let mut attributes = Attributes::default();
    let model = call
        .model
        .strip_prefix(&format!("{}/", call.provider))
        .unwrap_or(&call.model);
    attributes
        .text("gen_ai.provider.name", provider_name(call))
        .text("gen_ai.request.model", model)
        .text("turnpike.purpose", &call.purpose().word())
        .text(
            "turnpike.provider_code",
            call.error.as_ref().map_or("", |error| &error.provider_code),
        )
        .ending(call.stop.as_ref(), call.usage.as_ref(), call.cost.as_ref());
    if call.first_token.is_some() {
        let seconds = elapsed(call.first_token).as_secs_f64();
        attributes.add(
            "gen_ai.response.time_to_first_chunk",
            Value::DoubleValue(seconds),
        );
    }
    span(
        "chat",
        model,
        SpanKind::Client,
        attributes,
        call.error.as_ref().map(failure),
    )
}

fn execute_tool(run: &ToolRun) -> Span {
    let outcome = run.outcome().word();
    let runs_here = matches!(run.source(), ToolSource::Http | ToolSource::Mcp);
    let mut attributes = Attributes::default();
    attributes
        .text("gen_ai.tool.name", &run.name)
        .text("gen_ai.tool.call.id", &run.call_id)
        .text(
            "gen_ai.tool.type",
            if runs_here { "extension" } else { "function" },
        )
        .text("turnpike.tool.outcome", &outcome);
    let failed = matches!(run.outcome(), ToolOutcome::Error | ToolOutcome::Refused);
    let failure = failed.then(|| (format!("tool_{outcome}"), String::new()));
    span(
        "execute_tool",
        &run.name,
        SpanKind::Internal,
        attributes,
        failure,
    )
}

fn span(
    operation: &str,
    target: &str,
    kind: SpanKind,
    mut attributes: Attributes,
    failure: Option<(String, String)>,
) -> Span {
    attributes.text("gen_ai.operation.name", operation);
    let status = failure.map(|(error_type, message)| {
        attributes.text("error.type", &error_type);
        Status {
            code: StatusCode::Error.into(),
            message,
        }
    });
    let name = format!("{operation} {target}");
    Span {
        name,
        kind: kind.into(),
        attributes: attributes.0,
        status,
        ..Default::default()
    }
}

fn failure(error: &pb::Error) -> (String, String) {
    (error.reason().word(), error.message.clone())
}

/// The conventions' name for a provider, where it is not the catalog's.
fn provider_name(call: &ProviderCall) -> &str {
    match call.provider.as_str() {
        "amazon-bedrock" | "bedrock" => "aws.bedrock",
        "azure" => "azure.ai.openai",
        "google" | "gemini" => "gcp.gemini",
        "google-vertex" | "vertex" => "gcp.vertex_ai",
        "mistral" => "mistral_ai",
        "xai" => "x_ai",
        other => other,
    }
}

fn parse_traceparent(header: &str) -> Option<Parent> {
    let mut fields = header.split('-');
    let mut field = |bytes: usize| {
        hex::decode(fields.next()?)
            .ok()
            .filter(|field| field.len() == bytes)
    };
    let (version, trace_id, span_id, flags) = (field(1)?, field(16)?, field(8)?, field(1)?);
    let is_set = |id: &[u8]| id.iter().any(|byte| *byte != 0);
    let valid = version != [0xff] && is_set(&trace_id) && is_set(&span_id);
    valid.then(|| Parent {
        trace_id,
        span_id,
        sampled: flags[0] & SAMPLED != 0,
    })
}

impl Attributes {
    pub fn text(&mut self, key: &str, text: &str) -> &mut Self {
        if !text.is_empty() {
            self.add(key, Value::StringValue(text.into()));
        }
        self
    }

    fn ending(
        &mut self,
        stop: Option<&pb::Stop>,
        usage: Option<&pb::Usage>,
        cost: Option<&pb::Cost>,
    ) {
        if let Some(stop) = stop {
            let reason = AnyValue {
                value: Some(Value::StringValue(messages::finish_reason(stop.kind()))),
            };
            self.add(
                "gen_ai.response.finish_reasons",
                Value::ArrayValue(ArrayValue {
                    values: vec![reason],
                }),
            );
        }
        if let Some(usage) = usage {
            for (key, count) in [
                ("gen_ai.usage.input_tokens", usage.input_tokens),
                ("gen_ai.usage.output_tokens", usage.output_tokens),
                (
                    "gen_ai.usage.reasoning.output_tokens",
                    usage.reasoning_tokens,
                ),
                (
                    "gen_ai.usage.cache_read.input_tokens",
                    usage.cache_read_tokens,
                ),
                (
                    "gen_ai.usage.cache_creation.input_tokens",
                    usage.cache_write_tokens,
                ),
            ] {
                self.add(key, Value::IntValue(count.into()));
            }
            self.add(
                "turnpike.usage.estimated",
                Value::BoolValue(usage.estimated),
            );
        }
        if let Some(usd) = cost.and_then(|cost| cost.total_usd.as_ref()?.parse().ok()) {
            self.add("turnpike.cost_usd", Value::DoubleValue(usd));
        }
    }

    fn add(&mut self, key: &str, value: Value) {
        self.0.push(KeyValue {
            key: key.into(),
            value: Some(AnyValue { value: Some(value) }),
            ..Default::default()
        });
    }
}
