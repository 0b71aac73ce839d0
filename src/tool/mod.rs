//! Tools: their declarations, which are checked once, and the executors that run them.
//!
//! A [`Tool`] is a checked declaration with an [`Executor`]. The [`Toolbox`] holds the operator's
//! tools. Calls to HTTP and MCP tools leave the process through a [`ToolTransport`].

mod arguments;
mod credentials;
mod declaration;
mod definition;
mod endpoint;
mod executor;
mod http;
mod mcp;
mod mcp_policy;
pub mod name;
mod request;
mod result;
#[cfg(test)]
mod tests;
mod toolbox;
pub mod transport;

pub use credentials::ToolCredentials;
pub use declaration::is_compiled;
pub use definition::{Tool, Tools};
pub use executor::{Executor, HOST_ORIGIN};
pub use name::{ASK_USER, LOAD_TOOLS};
pub use result::{
    append_to_result, error_result, leave_out_binaries, left_out_note, timeout_message,
    truncate_result,
};
pub use toolbox::Toolbox;
pub use transport::{CallContext, NetworkToolTransport, ToolTransport};
