//! The ids of a turn's trace and spans. They are made from the turn's id, and are as random as it.

use std::fmt::Display;

use ring::digest::{SHA256, digest};

use super::traceparent::{SPAN_ID_BYTES, TRACE_ID_BYTES, TraceParent};

/// The trace of a turn whose caller has none.
pub(super) fn new_trace(turn_id: &str) -> TraceParent {
    TraceParent {
        trace_id: derive(turn_id, 0, TRACE_ID_BYTES),
        span_id: Vec::new(),
        is_sampled: true,
    }
}

/// `key` is any value that no other span of the turn has.
pub(super) fn span_id(turn_id: &str, key: impl Display) -> Vec<u8> {
    derive(turn_id, key, SPAN_ID_BYTES)
}

fn derive(turn_id: &str, key: impl Display, bytes: usize) -> Vec<u8> {
    let seed = format!("{turn_id}/{key}/{bytes}");
    let hash = digest(&SHA256, seed.as_bytes());
    hash.as_ref()[..bytes].to_vec()
}
