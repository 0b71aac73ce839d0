//! The JSON of OpenAI's chat, with the members that compatible servers add.
//!
//! The types can be both written and read. They hold the members that Turnpike uses, and skip any
//! others.

pub mod chunk;
pub mod images;
pub mod request;
pub mod usage;
