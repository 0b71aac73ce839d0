//! Everything that leaves a turn while it runs: its events, its questions to the host, and its
//! trace record.

mod emitter;
mod host;
pub mod questions;
mod stream;
#[cfg(test)]
mod tests;
mod trace;

pub use emitter::{Emitter, media_events};
pub use host::{Host, Unanswered};
pub use questions::HostQuestion;
pub use stream::Turn;
pub use trace::TraceBuilder;
