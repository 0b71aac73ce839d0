//! What the dialects share.

mod citations;
mod error;
mod reading;
mod reason;
mod turns;
mod writing;

pub use citations::Citations;
pub use error::{classify, stream_error};
pub use reading::*;
pub use turns::{Conversation, Piece, Rules, State, Turn};
pub use writing::*;
