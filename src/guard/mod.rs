//! Guards on text. Secrets in what goes to a model are hidden or removed, and what comes from a model is scanned as
//! it streams.

mod detect;
mod input;
mod json;
mod output;
pub mod pseudonym;
mod sensitive;
mod stretches;
#[cfg(test)]
mod tests;

pub use detect::Detector;
pub use input::{Findings, InputGuard, fence, redact};
pub use output::{Block, Canary, Egress, PatternError, Scanner};
pub use sensitive::{DEFAULT_KINDS, PSEUDONYMIZED_KINDS};
