//! What a request wants of the operator's tools, and what it can have.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::credentials::ToolCredentials;
use super::definition::Tools;
use crate::failure::Failure;
use crate::profile::ToolAllowlist;
use crate::proto::{self as pb, ErrorReason};

/// How many tools a notice names.
const MAX_NAMED_TOOLS: usize = 5;

/// The tools that one request may use, and whose request it is.
#[derive(Clone, Copy)]
pub struct ToolDemand<'a> {
    pub allowlist: &'a ToolAllowlist,
    pub selection: Selection<'a>,
    pub credentials: &'a ToolCredentials,
    pub key_name: &'a str,
    pub subject: &'a str,
}

/// Which of the allowed tools are wanted.
#[derive(Clone, Copy)]
pub enum Selection<'a> {
    All,
    /// Those that a turn neither switches off nor declares itself.
    Turn {
        switches: &'a BTreeMap<String, bool>,
        dynamic_tools: &'a [pb::ToolDeclaration],
    },
    One(&'a str),
}

/// The operator's tools as one request finds them.
pub struct ToolSupply {
    /// They are not yet narrowed to what the profile allows.
    pub tools: Arc<Tools>,
    pub gaps: Vec<Gap>,
}

/// Tools of one MCP server that a request wants, and cannot use.
#[derive(Clone, Debug)]
pub struct Gap {
    pub(super) server: String,
    pub(super) is_required: bool,
    pub(super) cause: GapCause,
}

#[derive(Clone, Debug)]
pub(super) enum GapCause {
    ServerDown,
    NoToken,
    TokenRefused,
    /// The server does not list these tools, or lists them wrongly.
    Missing(Vec<MissingTool>),
    /// Part of the server's list is missing, for this reason.
    ShortList(String),
}

#[derive(Clone, Debug)]
pub(super) struct MissingTool {
    pub name: String,
    pub reason: String,
}

impl ToolDemand<'_> {
    pub(super) fn wants(&self, name: &str) -> bool {
        let is_selected = match self.selection {
            Selection::All => true,
            Selection::Turn {
                switches,
                dynamic_tools,
            } => {
                let is_the_hosts = dynamic_tools.iter().any(|tool| tool.name == name);
                switches.get(name) != Some(&false) && !is_the_hosts
            }
            Selection::One(wanted) => wanted == name,
        };
        is_selected && self.allowlist.allows(name)
    }

    /// The tools that it wants by their exact names, which begin with `prefix`.
    pub(super) fn named_tools(&self, prefix: &str) -> Vec<&str> {
        let mut names = match self.selection {
            Selection::One(name) => vec![name],
            Selection::All | Selection::Turn { .. } => self.allowlist.names().collect(),
        };
        names.retain(|name| name.starts_with(prefix) && self.wants(name));
        names
    }

    /// Whether a wildcard may bring it tools whose names begin with `prefix`.
    pub(super) fn has_wildcard_for(&self, prefix: &str) -> bool {
        let is_one = matches!(self.selection, Selection::One(_));
        !is_one && self.allowlist.has_wildcard_for(prefix)
    }
}

impl From<Arc<Tools>> for ToolSupply {
    fn from(tools: Arc<Tools>) -> Self {
        Self {
            tools,
            gaps: Vec::new(),
        }
    }
}

impl ToolSupply {
    /// Refuses a request that wants a `required` server, and cannot have it.
    pub fn check_required(&self) -> Result<(), Failure> {
        for gap in &self.gaps {
            if gap.is_required && gap.is_whole_server() {
                return Err(gap.to_failure());
            }
        }
        Ok(())
    }
}

impl Gap {
    /// How many tools are missing. A whole server counts as one.
    pub fn count(&self) -> usize {
        match &self.cause {
            GapCause::Missing(tools) => tools.len(),
            _ => 1,
        }
    }

    /// It says nothing of the server's address or command, which only the log does.
    pub fn describe(&self) -> String {
        let state = match &self.cause {
            GapCause::ServerDown => "is down".to_owned(),
            GapCause::NoToken => "needs the user's token in `tool_credentials`".to_owned(),
            GapCause::TokenRefused => "refused the user's token".to_owned(),
            GapCause::ShortList(reason) => format!("may lack tools, as {reason}"),
            GapCause::Missing(tools) => {
                let named = tools.iter().take(MAX_NAMED_TOOLS);
                let named: Vec<String> = named
                    .map(|tool| format!("`{}` ({})", tool.name, tool.reason))
                    .collect();
                format!("lacks {}", named.join(", "))
            }
        };
        format!("MCP server `{}` {state}", self.server)
    }

    pub fn to_failure(&self) -> Failure {
        let reason = match self.cause {
            GapCause::ServerDown => ErrorReason::ToolUnavailable,
            GapCause::NoToken => ErrorReason::MissingCredentials,
            GapCause::TokenRefused => ErrorReason::BadCredentials,
            GapCause::Missing(_) | GapCause::ShortList(_) => ErrorReason::NotFound,
        };
        Failure::new(reason, format!("The {}.", self.describe()))
    }

    fn is_whole_server(&self) -> bool {
        !matches!(self.cause, GapCause::Missing(_) | GapCause::ShortList(_))
    }
}
