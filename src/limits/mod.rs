//! Every bound on what can grow or wait.
//!
//! The constants are fixed, and [`Limits`] holds the bounds that an operator can change.

mod configured;
mod fixed;
mod regex_budget;

pub use configured::Limits;
pub use fixed::*;
pub use regex_budget::RegexBudget;
