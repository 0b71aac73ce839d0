//! JSON-RPC with an MCP server, over each of the protocol's three transports.
//!
//! A [`Peer`] sends a request through its transport. The transport gives all that the server says
//! to the router, which takes it to the request that it concerns.

mod background;
mod backoff;
mod error;
mod events;
mod http_sse;
mod incoming;
mod log;
mod outgoing;
mod peer;
mod process;
mod remote;
mod router;
mod stdio;
mod streamable;

pub use background::Background;
pub use backoff::Backoff;
pub use error::{McpError, RpcError};
pub use incoming::Outcome;
pub use peer::{Peer, Request};
pub use process::Program;
pub use remote::Remote;
pub use router::OnChange;
pub use streamable::VERSION_HEADER;
