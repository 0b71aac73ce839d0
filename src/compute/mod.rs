//! Bounds the CPU and the memory that rules, schemas and their patterns take.
//!
//! Running them costs *steps*, which are counted as they are taken. Compiling them costs bytes,
//! which are counted before they are taken.

mod case_folding;
mod memory;
mod pattern;
mod steps;
mod workers;

pub use memory::{Cached, CompileBudget, CompileCache, Footprint};
pub use pattern::Pattern;
pub use steps::{OverBudget, spend, within};
pub use workers::Workers;
