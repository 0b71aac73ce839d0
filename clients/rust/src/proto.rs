//! The messages and client stubs of the package `turnpike.v1`.
//!
//! Later releases add fields to the messages and variants to their enums, so build messages with
//! `..Default::default()` and give each `match` a `_` arm.

#[allow(clippy::all, reason = "generated code")]
mod generated {
    tonic::include_proto!("turnpike.v1");
}

pub use generated::*;

impl From<String> for TurnInput {
    fn from(text: String) -> Self {
        Self {
            text,
            ..Default::default()
        }
    }
}

impl From<&str> for TurnInput {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}
