//! What outbound HTTP requests share: the operator's URL and headers, the client's settings, and
//! the proxy rule.

pub mod client;
pub mod endpoint;
pub mod proxy;
