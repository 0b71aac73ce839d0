//! The W3C trace context that a turn passes on to its tools.

use super::ids;
use super::traceparent::{SAMPLED, TraceParent};

/// The trace that a turn is a part of.
#[derive(Clone, Copy)]
pub struct TurnTraceContext<'a> {
    pub turn_id: &'a str,
    /// The caller's header, which may be malformed.
    pub traceparent: Option<&'a str>,
    pub tracestate: Option<&'a str>,
    pub exports_spans: bool,
}

/// What one call tells its tool of the trace.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct ToolTraceContext {
    pub headers: Vec<(&'static str, String)>,
    /// The id, in hex, that the call's span must have. It is empty if the call will have no span.
    pub span_id: String,
}

impl TurnTraceContext<'_> {
    /// Names the call's own span as the tool's parent if that span will be exported, and the
    /// caller's span otherwise. `call_key` is unique to the call.
    pub fn for_tool_call(self, call_key: &str) -> ToolTraceContext {
        let header = self.traceparent.unwrap_or_default();
        let Some(callers) = TraceParent::parse(header) else {
            if self.exports_spans {
                return self.under_own_span(&ids::new_trace(self.turn_id), call_key);
            }
            return ToolTraceContext::default();
        };

        let mut context = if self.exports_spans && callers.is_sampled {
            self.under_own_span(&callers, call_key)
        } else {
            ToolTraceContext {
                headers: vec![("traceparent", header.to_owned())],
                span_id: String::new(),
            }
        };
        if let Some(tracestate) = self.tracestate {
            context.headers.push(("tracestate", tracestate.to_owned()));
        }
        context
    }

    fn under_own_span(self, trace: &TraceParent, call_key: &str) -> ToolTraceContext {
        let trace_id = hex::encode(&trace.trace_id);
        let span_id = hex::encode(ids::span_id(self.turn_id, call_key));
        let traceparent = format!("00-{trace_id}-{span_id}-{SAMPLED:02x}");
        ToolTraceContext {
            headers: vec![("traceparent", traceparent)],
            span_id,
        }
    }
}
