//! What every login shares, be it to a cloud or to a tool's authorization server: the cache that
//! renews its credentials, and an error that keeps them out of the log.

mod cache;
mod error;

pub use cache::{Grant, GrantCache, Login, LoginCache};
pub use error::{LoginError, mask_tokens, within};
