//! Reads the W3C `traceparent` header.
//!
//! OpenTelemetry's own parser is part of its SDK's propagators, which nothing else here needs.

/// The flag that says that a trace is being recorded.
pub(super) const SAMPLED: u8 = 1;
pub(super) const TRACE_ID_BYTES: usize = 16;
pub(super) const SPAN_ID_BYTES: usize = 8;
const INVALID_VERSION: u8 = 0xff;

/// The trace that a turn's spans belong to.
pub(super) struct TraceParent {
    pub trace_id: Vec<u8>,
    /// The caller's span. It is empty when the turn starts a trace of its own.
    pub span_id: Vec<u8>,
    pub is_sampled: bool,
}

impl TraceParent {
    pub fn parse(header: &str) -> Option<Self> {
        let mut fields = header.split('-');
        let [version] = decode(fields.next()?)?;
        let trace_id = decode::<TRACE_ID_BYTES>(fields.next()?)?;
        let span_id = decode::<SPAN_ID_BYTES>(fields.next()?)?;
        let [flags] = decode(fields.next()?)?;

        if version == INVALID_VERSION || is_zero(&trace_id) || is_zero(&span_id) {
            return None;
        }
        Some(Self {
            trace_id: trace_id.to_vec(),
            span_id: span_id.to_vec(),
            is_sampled: flags & SAMPLED != 0,
        })
    }
}

fn decode<const BYTES: usize>(field: &str) -> Option<[u8; BYTES]> {
    let mut bytes = [0; BYTES];
    hex::decode_to_slice(field, &mut bytes).ok()?;
    Some(bytes)
}

fn is_zero(id: &[u8]) -> bool {
    id.iter().all(|byte| *byte == 0)
}
