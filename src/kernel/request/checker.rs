//! The checks of each kind of request, in the order in which they run.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::answer::check_slots;
use super::controls::read_tool_choice;
use super::size_limits::{check_compaction_size, check_invocation_size, check_turn_size};
use super::user_message::question_length;
use super::{AnswerSpec, InputFields, ModelSelection, TurnKind, TurnSpec, UserContent, invalid};
use crate::failure::Failure;
use crate::kernel::caller::Caller;
use crate::kernel::dependencies::Dependencies;
use crate::kernel::history::Transcript;
use crate::profile::{Profile, ProfileSet, parse_budget};
use crate::proto as pb;
use crate::provider::ToolChoice;
use crate::tool::ToolCredentials;

/// Checks requests against the limits and the profiles as they now stand.
pub struct RequestChecker<'a> {
    pub dependencies: &'a Dependencies,
    pub profiles: Arc<ProfileSet>,
}

/// A request about a conversation, sorted by the part of the turn that takes each field.
pub struct CheckedRequest {
    pub spec: TurnSpec,
    pub models: ModelSelection,
    pub tools: RequestedTools,
    pub history: RequestHistory,
}

/// A request for one tool call.
pub struct CheckedInvocation {
    pub spec: TurnSpec,
    pub tools: RequestedTools,
    pub tool_name: String,
    pub arguments_json: String,
    pub resume: Option<pb::Resume>,
}

/// What a request says about tools. It is checked when the turn's tool set is built.
#[derive(Default)]
pub struct RequestedTools {
    /// Tools that the host declares for this turn, and runs itself.
    pub dynamic_tools: Vec<pb::ToolDeclaration>,
    /// Tools that are switched on or off, by name.
    pub switches: BTreeMap<String, bool>,
    /// Tools that the user has allowed for the whole session.
    pub session_permissions: Vec<String>,
    /// Whether the first step may or must call a tool.
    pub choice: ToolChoice,
}

/// The history that a request brings.
pub struct RequestHistory {
    pub transcript: Transcript,
    /// Its path in the request, for error messages.
    pub field: &'static str,
    /// The host's own count of its tokens.
    pub history_tokens: Option<i32>,
    /// The size of the last turn's prompt, as the host remembers it.
    pub input_tokens: Option<i32>,
}

impl RequestChecker<'_> {
    /// Checks a `RunTurn` request, but for its new input, which the input guards must read first.
    pub fn check_turn(
        &self,
        mut request: pb::RunTurnRequest,
        caller: Caller,
    ) -> Result<(CheckedRequest, InputFields), Failure> {
        let input = request.input.take().unwrap_or_default();
        check_turn_size(&request, &input, &self.dependencies.limits)?;

        let conversation_id = std::mem::take(&mut request.conversation_id);
        let mut spec =
            self.new_spec(&request.profile, caller, &request.subject, conversation_id)?;
        check_slots(&spec.profile, &input.slots)?;
        check_credentials(&spec.profile, &request.credentials)?;
        let request_budget = parse_budget(&request.max_budget_usd)
            .map_err(|fault| invalid("max_budget_usd", fault))?;
        spec.answer = AnswerSpec::new(&spec, &request, &input, &self.dependencies.keyring)?;
        let models = ModelSelection::for_turn(&spec.profile, &request)?;
        let tool_choice = read_tool_choice(&request, &spec.answer.provider_tools)?;

        spec.max_budget = [spec.max_budget, request_budget]
            .into_iter()
            .flatten()
            .min();
        spec.question_length = question_length(&input);
        spec.request_id = request.request_id;
        spec.metadata = request.metadata;
        spec.tool_context = request.tool_context;
        spec.tool_credentials = read_tool_credentials(request.tool_credentials)?;
        spec.credentials = request.credentials;

        let history = RequestHistory {
            history_tokens: input.history_tokens,
            input_tokens: input.input_tokens,
            ..self.check_history(input.history, "input.history")?
        };
        let tools = RequestedTools {
            dynamic_tools: request.dynamic_tools,
            switches: request.tools,
            session_permissions: request.session_permissions,
            choice: tool_choice,
        };
        let fields = InputFields {
            content: UserContent {
                text: input.text,
                attachments: input.attachments,
                voice: input.voice,
            },
            resume: request.resume,
            continue_from: request.continue_from,
            repair: input.repair,
        };
        let checked = CheckedRequest {
            spec,
            models,
            tools,
            history,
        };
        Ok((checked, fields))
    }

    /// Checks the input of a child turn, which has its parent's owner, conversation and keys.
    pub fn check_child(
        &self,
        parent: &TurnSpec,
        profile: String,
        input: pb::TurnInput,
    ) -> Result<(CheckedRequest, InputFields), Failure> {
        // A child is held to the same rules as a host's request for that profile would be.
        let request = pb::RunTurnRequest {
            profile,
            input: Some(input),
            conversation_id: parent.conversation_id.clone(),
            subject: parent.owner.subject.clone(),
            metadata: parent.metadata.clone(),
            credentials: parent.credentials.clone(),
            ..Default::default()
        };
        // The parent has been counted against its key's quotas, and holds the caller's permit.
        let caller = Caller {
            key_name: parent.caller.key_name.clone(),
            admin: parent.caller.admin,
            deadline: parent.caller.deadline,
            ..Caller::default()
        };
        self.check_turn(request, caller)
    }

    /// Checks a `CompactHistory` request.
    pub fn check_compaction(
        &self,
        request: pb::CompactHistoryRequest,
        caller: Caller,
    ) -> Result<CheckedRequest, Failure> {
        check_compaction_size(&request, &self.dependencies.limits)?;

        let mut spec = self.new_spec(
            &request.profile,
            caller,
            &request.subject,
            request.conversation_id,
        )?;
        check_credentials(&spec.profile, &request.credentials)?;
        spec.credentials = request.credentials;

        Ok(CheckedRequest {
            models: ModelSelection::new(&spec.profile, &request.model, &request.select)?,
            history: self.check_history(request.history, "history")?,
            tools: RequestedTools::default(),
            spec,
        })
    }

    /// Checks an `InvokeTool` request.
    pub fn check_invocation(
        &self,
        request: pb::InvokeToolRequest,
        caller: Caller,
    ) -> Result<CheckedInvocation, Failure> {
        check_invocation_size(&request)?;

        let mut spec = self.new_spec(
            &request.profile,
            caller,
            &request.subject,
            request.conversation_id,
        )?;
        spec.kind = TurnKind::ToolInvocation;
        spec.tool_context = request.tool_context;
        spec.tool_credentials = read_tool_credentials(request.tool_credentials)?;

        Ok(CheckedInvocation {
            spec,
            tools: RequestedTools {
                session_permissions: request.session_permissions,
                ..RequestedTools::default()
            },
            tool_name: request.name,
            arguments_json: request.arguments_json,
            resume: request.resume,
        })
    }

    fn new_spec(
        &self,
        profile_id: &str,
        caller: Caller,
        subject: &str,
        conversation_id: String,
    ) -> Result<TurnSpec, Failure> {
        let profile = Arc::clone(self.profiles.profile(profile_id)?);
        let turn_id = self.dependencies.seams.ids.new_id();
        let spec = TurnSpec::new(turn_id, profile, caller, subject, conversation_id);
        Ok(spec)
    }

    fn check_history(
        &self,
        messages: Vec<pb::Message>,
        field: &'static str,
    ) -> Result<RequestHistory, Failure> {
        Ok(RequestHistory {
            transcript: Transcript::new(messages, field, &self.dependencies.limits)?,
            field,
            history_tokens: None,
            input_tokens: None,
        })
    }
}

pub fn read_tool_credentials(tokens: BTreeMap<String, String>) -> Result<ToolCredentials, Failure> {
    ToolCredentials::new(tokens).map_err(|fault| invalid("tool_credentials", fault))
}

fn check_credentials(
    profile: &Profile,
    credentials: &BTreeMap<String, String>,
) -> Result<(), Failure> {
    if !credentials.is_empty() && !profile.models.policy.caller_credentials {
        return Err(invalid(
            "credentials",
            "this profile does not take the caller's keys",
        ));
    }
    Ok(())
}
