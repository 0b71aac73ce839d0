//! A small model that runs in this process, for trying Turnpike with no key and no server.

#[cfg(not(feature = "embedded-model"))]
#[path = "absent.rs"]
mod model;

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

pub use model::{Embedded, EmbeddedCall};

/// The provider id in a model's key.
pub const PROVIDER: &str = "embedded";
/// The model for someone who names none.
pub const DEFAULT_MODEL: &str = "smollm2-360m-instruct";
