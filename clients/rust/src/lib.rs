#![doc = include_str!("../README.md")]

mod conversation;
pub mod json;
pub mod proto;
mod saved;

pub use conversation::Conversation;
