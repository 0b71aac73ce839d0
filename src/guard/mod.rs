//! Guards on text: what goes to a model is scrubbed, and what comes from one is scanned as it streams.

mod input;
mod output;
mod sensitive;
#[cfg(test)]
mod tests;

pub use input::{Findings, InputGuard, fence};
pub use output::{Block, Canary, Egress, PatternError, Scanner};
pub use sensitive::DEFAULT_KINDS;
