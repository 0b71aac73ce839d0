//! A small model that runs in this process, for trying Turnpike with no key and no server.

#[cfg(not(feature = "embedded-model"))]
mod absent;
#[cfg(feature = "embedded-model")]
mod download;
#[cfg(feature = "embedded-model")]
mod engine;
#[cfg(feature = "embedded-model")]
mod llama;
#[cfg(feature = "embedded-model")]
mod model;
#[cfg(feature = "embedded-model")]
mod request;

#[cfg(not(feature = "embedded-model"))]
pub use absent::{EmbeddedCall, EmbeddedModel};
#[cfg(feature = "embedded-model")]
pub use model::{EmbeddedCall, EmbeddedModel};

/// The provider id in an embedded model's key.
pub const PROVIDER: &str = "embedded";
/// The model for someone who names none.
pub const DEFAULT_MODEL: &str = "smollm2-360m-instruct";
