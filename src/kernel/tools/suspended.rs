//! A call whose MCP server has ended its request with questions, and wants it again with answers.
//!
//! Resume tokens and claims keep these messages, so their tags must not change.

use std::time::SystemTime;

use bytes::Bytes;
use prost::Message;
use serde_json::json;
use serde_json::value::RawValue;

use crate::proto as pb;
use crate::tool::{Continuation, Tool, ToolOutput, error_result};

/// How far a tool took its call.
pub(super) enum ToolEnd {
    Finished(ToolOutput),
    Suspended(Box<SuspendedCall>),
}

/// All that is needed to go on with the call, on any replica.
#[derive(Clone, Message)]
pub(super) struct SuspendedCall {
    #[prost(bytes = "vec", tag = "1")]
    pub fingerprint: Vec<u8>,
    /// It is the same in every round.
    #[prost(string, tag = "2")]
    pub idempotency_key: String,
    /// How many times the call has stopped to ask, with this time.
    #[prost(uint32, tag = "3")]
    pub round: u32,
    #[prost(string, optional, tag = "4")]
    pub request_state: Option<String>,
    #[prost(message, repeated, tag = "5")]
    pub questions: Vec<AskedQuestion>,
    /// The store's epoch, outside which the call cannot go on.
    #[prost(bytes = "bytes", tag = "6")]
    pub epoch: Bytes,
    #[prost(message, tag = "7")]
    pub expires_at: Option<prost_types::Timestamp>,
}

#[derive(Clone, Message)]
pub(super) struct AskedQuestion {
    /// The name under which the server wants the response.
    #[prost(string, tag = "1")]
    pub key: String,
    /// The question as the host is shown it.
    #[prost(message, required, tag = "2")]
    pub question: pb::Elicitation,
    /// The JSON for the server, once the question has been answered.
    #[prost(string, optional, tag = "3")]
    pub response: Option<String>,
}

impl ToolEnd {
    pub fn error(text: impl Into<String>) -> Self {
        error_result("", text).into()
    }
}

impl From<pb::ToolResult> for ToolEnd {
    fn from(result: pb::ToolResult) -> Self {
        Self::Finished(result.into())
    }
}

impl SuspendedCall {
    /// Sets the epoch and the expiry unless they are set, and returns the expiry. Several tokens
    /// can hold one call, and none of them may outlast the claim that another has taken.
    pub fn fix_validity(&mut self, epoch: &Bytes, expires_at: SystemTime) -> SystemTime {
        if let Some(fixed) = self.expires_at
            && let Ok(fixed) = SystemTime::try_from(fixed)
        {
            return fixed;
        }
        self.epoch = epoch.clone();
        self.expires_at = Some(expires_at.into());
        expires_at
    }

    pub fn open_questions(&self) -> Vec<pb::Elicitation> {
        let open = self
            .questions
            .iter()
            .filter(|asked| asked.response.is_none());
        open.map(|asked| asked.question.clone()).collect()
    }

    /// Whether the server that runs `tool` is the one that asked.
    pub fn is_from(&self, tool: &Tool) -> bool {
        let mut servers = self
            .questions
            .iter()
            .map(|asked| asked.question.server.as_str());
        servers.all(|server| tool.server_name() == Some(server))
    }

    pub fn continuation(&self) -> Continuation {
        let mut members = Vec::new();
        for asked in &self.questions {
            if let Some(response) = &asked.response {
                members.push(format!("{}:{response}", json!(asked.key)));
            }
        }
        let responses = format!("{{{}}}", members.join(","));
        Continuation {
            input_responses: RawValue::from_string(responses).ok(),
            request_state: self.request_state.clone(),
        }
    }
}
