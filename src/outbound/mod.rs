//! What every outbound HTTP request shares: the operator's URL and headers, the client, and the proxy rule.

pub mod endpoint;
pub mod proxy;
