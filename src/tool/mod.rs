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
mod input_required;
mod mcp;
mod mcp_policy;
mod mcp_source;
pub mod name;
mod oauth;
mod output;
pub mod question;
mod registry;
mod request;
mod result;
mod structured;
mod supply;
#[cfg(test)]
mod tests;
mod timer;
mod toolbox;
pub mod transport;

pub use credentials::ToolCredentials;
pub use declaration::is_compiled;
pub use definition::{Tool, Tools};
pub use executor::{Executor, HOST_ORIGIN};
pub use input_required::InputRequired;
pub use name::{ASK_USER, LOAD_TOOLS};
pub use output::{CallOutcome, ToolOutput, truncate_text_for_user};
pub use request::{CallListener, Continuation};
pub use result::{
    append_to_result, error_result, leave_out_binaries, left_out_note, timeout_message,
    truncate_result,
};
pub use supply::{Selection, ToolDemand, ToolSupply};
pub use toolbox::Toolbox;
pub use transport::{CallContext, NetworkToolTransport, ToolTransport};
