//! What outbound HTTP requests share: the operator's URL and headers, the client's settings, the
//! proxy rule, logins, and the masking of secrets in replies.

pub mod client;
pub mod endpoint;
pub mod login;
pub mod masking;
pub mod proxy;
