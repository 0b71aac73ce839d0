//! Checks a request against the limits and its profile, and turns it into types that are valid.
//!
//! A fault that is found here is a refusal: the caller gets an error in place of a stream, and
//! nothing has been spent.

mod answer;
mod checker;
mod controls;
mod models;
mod new_input;
mod size_limits;
mod spec;
#[cfg(test)]
mod tests;
mod user_message;

use std::fmt::Display;

pub use answer::AnswerSpec;
pub use checker::{
    CheckedInvocation, CheckedRequest, RequestChecker, RequestHistory, read_tool_credentials,
};
pub use models::{ModelSelection, ThinkingRequest, choose_model};
pub use new_input::{InputFields, NewInput, UserContent};
pub use size_limits::{check_subject_size, check_token_count_size};
pub use spec::{TurnKind, TurnSpec};
pub use user_message::{check_unanswered, user_message};

use crate::failure::Failure;
use crate::proto::ErrorReason;

/// Refuses a request for what is in the field at `path`.
pub fn invalid(path: impl Into<String>, message: impl Display) -> Failure {
    Failure::at(ErrorReason::InvalidRequest, path, message)
}
