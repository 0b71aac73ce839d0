//! Reaching models: endpoints, credentials, the HTTP transport and the wire dialects.

mod abilities;
mod cloud;
mod credential;
mod dialect;
mod discovery;
pub mod embedded;
mod event;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod keys;
mod model;
mod overlay;
mod prompt;
mod quirks;
mod registry;
mod root;
mod site;
mod transport;

pub use credential::Credential;
pub use event::{Ending, ModelEvent};
pub use model::Model;
pub use prompt::{Builtin, Format, Home, Prompt, Target, Thinking, ToolSpec};
pub use registry::ProviderRegistry;
pub use site::Provider;
pub use transport::Call;
