//! The client side of the Model Context Protocol, for tools.
//!
//! From the bottom up: `rpc` carries messages; a `session` is one connection after its `handshake`;
//! a `connection` replaces a session that is lost; and a `server` has one that all turns share, or
//! one for each user's turn.
//!
//! It is written here, and not taken from the official SDK, because that reads each message into
//! typed values. There a long number loses digits, and one bad item fails its whole message.

mod call;
mod callers;
mod connection;
mod connector;
mod content;
mod executor;
mod handshake;
mod headers;
mod listing;
mod protocol;
mod rpc;
mod server;
mod session;
mod shared;

pub(super) use callers::{Account, CallerConnections, CallerError};
pub(super) use connection::Connection;
pub(super) use content::into_result;
pub use executor::McpExecutor;
pub(super) use headers::MirroredParameters;
pub(super) use listing::{ListedTool, Listing};
pub(super) use server::{Access, McpServer};
pub(super) use shared::SharedConnection;
