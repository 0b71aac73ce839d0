//! What the dialects share.

// These build a request.
pub mod cache;
mod call_ids;
pub mod content;
pub mod controls;
pub mod conversation;
pub mod frame_text;
pub mod json;
pub mod request;
pub mod thinking;

// These read a reply.
pub mod billing;
pub mod citations;
pub mod ending;
pub mod error;
pub mod finish_reason;
pub mod kept;
pub mod lenient;
pub mod model_event;
pub mod reply;
#[cfg(test)]
pub mod testing;
pub mod usage;
pub mod verbatim;
