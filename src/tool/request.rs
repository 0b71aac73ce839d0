//! One call to a tool, as it leaves Turnpike.

use std::collections::BTreeMap;

/// A call to an HTTP or MCP tool. It has none of the operator's headers or variables.
#[derive(Clone, Copy)]
pub struct ToolRequest<'a> {
    /// A JSON object that fits the tool's schema.
    pub arguments: &'a str,
    /// The end user that the turn is for. It may be empty.
    pub subject: &'a str,
    pub tool_context: &'a BTreeMap<String, String>,
    pub idempotency_key: &'a str,
    /// The secrets among the arguments, which no log or recording may show.
    pub hidden_values: &'a [String],
}
