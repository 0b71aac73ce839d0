//! Reaching models: endpoints, credentials, the HTTP transport and the wire dialects.

mod abilities;
mod call;
mod cloud;
mod credential;
pub mod dialect;
mod discovery;
pub mod embedded;
mod event;
mod keys;
mod model;
mod network;
mod overlay;
mod prompt;
mod quirks;
mod registry;
mod root;
mod site;
#[cfg(test)]
pub mod testing;
pub mod transport;

pub use call::Call;
#[cfg(any(test, fuzzing))]
pub use call::frames::{Framer, StreamState};
pub use credential::Credential;
pub use event::{Ending, ModelEvent};
pub use model::Model;
pub use prompt::{Builtin, Format, Home, Prompt, Target, Thinking, ToolSpec};
pub use registry::ProviderRegistry;
pub use site::Provider;
pub use transport::{ModelTransport, NetworkModelTransport};
