//! Lets a dialect's unit tests feed frames to its decoder.

use serde_json::Value;

use crate::failure::Failure;
use crate::provider::ModelEvent;
use crate::provider::dialect::{Decoder, Frame};

/// Decodes one frame with a new decoder.
pub fn decode<D: Decoder + Default>(name: &str, data: &Value) -> Result<Vec<ModelEvent>, Failure> {
    let data = data.to_string();
    let frame = Frame {
        name,
        data: data.as_bytes(),
    };
    let mut events = Vec::new();
    D::default().frame(frame, &mut events)?;
    Ok(events)
}
