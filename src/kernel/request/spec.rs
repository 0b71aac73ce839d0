//! What a request and its profile decide about a turn before it starts.

use std::collections::BTreeMap;
use std::sync::Arc;

use rust_decimal::Decimal;

use super::AnswerSpec;
use crate::kernel::caller::{Caller, Owner};
use crate::profile::Profile;
use crate::tool::ToolCredentials;

/// The facts of one turn. They passed the request's checks, and never change while it runs.
pub struct TurnSpec {
    pub turn_id: String,
    pub kind: TurnKind,
    pub caller: Caller,
    pub owner: Owner,
    pub profile: Arc<Profile>,
    pub conversation_id: String,
    pub request_id: String,
    /// The host's labels, for traces and for a profile's rules.
    pub metadata: BTreeMap<String, String>,
    /// Values that tools are given and the model is not.
    pub tool_context: BTreeMap<String, String>,
    pub tool_credentials: ToolCredentials,
    /// The caller's own provider keys. It is empty unless the profile takes them.
    pub credentials: BTreeMap<String, String>,
    /// The lower of the request's and the profile's limits on spending, in USD.
    pub max_budget: Option<Decimal>,
    /// How the model is asked to answer. It is empty for a request that asks for no answer.
    pub answer: AnswerSpec,
    /// How many of the user's latest messages the turn answers.
    pub question_length: usize,
}

/// Whether a model takes part in a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TurnKind {
    Conversation,
    /// `InvokeTool`: the host makes one tool call, and reads its result itself.
    ToolInvocation,
}

impl TurnSpec {
    /// A spec with only what every request has.
    pub(super) fn new(
        turn_id: String,
        profile: Arc<Profile>,
        caller: Caller,
        subject: &str,
        conversation_id: String,
    ) -> Self {
        Self {
            turn_id,
            kind: TurnKind::Conversation,
            owner: Owner::new(&caller, subject),
            caller,
            conversation_id,
            request_id: String::new(),
            metadata: BTreeMap::new(),
            tool_context: BTreeMap::new(),
            tool_credentials: ToolCredentials::default(),
            credentials: BTreeMap::new(),
            max_budget: profile.models.budget,
            answer: AnswerSpec::default(),
            question_length: 1,
            profile,
        }
    }
}
