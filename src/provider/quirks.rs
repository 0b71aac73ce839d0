//! Merges layers of quirks, which are the ways in which a provider departs from its dialect.

use prost::Message;

use crate::proto::Quirks;

/// A field that a later layer sets replaces the earlier one, and lists add up. A layer's
/// `supported_parameters` takes names off the `unsupported_parameters` of those before it.
pub fn merge<'a>(layers: impl IntoIterator<Item = &'a Quirks>) -> Quirks {
    let mut merged = Quirks::default();
    for layer in layers {
        merged
            .unsupported_parameters
            .retain(|name| !layer.supported_parameters.contains(name));

        // Decoding two messages as one is protobuf's own merge, which covers every field.
        let both = [merged.encode_to_vec(), layer.encode_to_vec()].concat();
        merged = Quirks::decode(both.as_slice()).unwrap_or(merged);
    }
    merged
}
