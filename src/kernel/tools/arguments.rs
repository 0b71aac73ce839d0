//! A call's arguments on their way from the model to a tool: their pseudonyms are restored, and
//! they are checked against the tool's schema.

use std::sync::Arc;

use crate::guard::pseudonym::{NumberForm, Recipient, RestoredTooLong, UnknownPseudonym};
use crate::json::is_json;
use crate::kernel::context::TurnContext;
use crate::kernel::prompts::UNKNOWN_PSEUDONYM;
use crate::kernel::secrets::Secrets;
use crate::limits::MAX_ARGUMENT_BYTES;
use crate::proto as pb;
use crate::tool::{Executor, Tool};

/// Arguments that fit the tool's schema, and had no pseudonym that is mangled, forged or someone
/// else's.
pub struct Arguments {
    /// The call as the tool gets it, with real values.
    pub call: pb::ToolCall,
    /// How many of its secrets came from another origin's tools, and so need an approval to go to
    /// this one.
    pub foreign_secrets: usize,
    /// The values that took the place of its pseudonyms.
    pub hidden_values: Vec<String>,
}

impl Arguments {
    /// An error is a message from which the model can correct the call.
    pub async fn new(
        context: &TurnContext,
        tool: &Arc<Tool>,
        call: &pb::ToolCall,
    ) -> Result<Self, String> {
        let mut arguments = Self::as_written(tool, call, &context.secrets)?;
        let json = &call.arguments_json;
        if arguments.hidden_values.is_empty() {
            check(context, tool, json).await?;
        } else {
            arguments.call.arguments_json = restore_to_fit(context, tool, json).await?;
        }
        Ok(arguments)
    }

    /// Finds the secrets that the call needs, and leaves their pseudonyms in it.
    fn as_written(tool: &Tool, call: &pb::ToolCall, secrets: &Secrets) -> Result<Self, String> {
        let mut arguments = Self {
            call: call.clone(),
            foreign_secrets: 0,
            hidden_values: Vec::new(),
        };
        if !secrets.is_on() || !is_json(&call.arguments_json) {
            return Ok(arguments);
        }

        let vault = secrets.vault();
        let needed = vault
            .needed_by(&call.arguments_json)
            .map_err(|UnknownPseudonym| UNKNOWN_PSEUDONYM.to_owned())?;
        if reader_of(tool) == Recipient::Tool && !needed.is_empty() {
            let origin = tool.origin();
            let foreign = needed.iter().filter(|secret| !secret.may_go_to(&origin));
            arguments.foreign_secrets = foreign.count();
        }
        arguments.hidden_values = needed.iter().map(|secret| secret.value.clone()).collect();
        Ok(arguments)
    }
}

/// The call as it is put before someone for approval: with the user's own values, and no tool's.
pub(super) fn for_approval(call: &pb::ToolCall, secrets: &Secrets) -> pb::ToolCall {
    let json = &call.arguments_json;
    let vault = secrets.vault();
    let restored = vault.restore_arguments(
        json,
        Recipient::User,
        NumberForm::AsHidden,
        MAX_ARGUMENT_BYTES,
    );
    pb::ToolCall {
        arguments_json: restored.unwrap_or_else(|RestoredTooLong| json.clone()),
        ..call.clone()
    }
}

/// Turnpike's own tools show their arguments to the user or to a search, so they get only the
/// values that the user may see.
fn reader_of(tool: &Tool) -> Recipient {
    match tool.executor() {
        Executor::AskUser | Executor::Loader => Recipient::User,
        Executor::Http(_) | Executor::Mcp(_) | Executor::Host => Recipient::Tool,
    }
}

async fn check(context: &TurnContext, tool: &Arc<Tool>, json: &str) -> Result<(), String> {
    let tool = Arc::clone(tool);
    let json = json.to_owned();
    match context.compute(move || tool.check_arguments(&json)).await {
        Ok(checked) => checked,
        Err(over_budget) => Err(format!(
            "Checking the arguments against the tool's schema {over_budget}. \
             Send fewer or shorter values."
        )),
    }
}

/// Returns the arguments with their real values. A pseudonym is always a string, but the schema may
/// want a card's digits as a number, so each way to write them is tried.
async fn restore_to_fit(
    context: &TurnContext,
    tool: &Arc<Tool>,
    json: &str,
) -> Result<String, String> {
    let secrets = &context.secrets;
    let reader = reader_of(tool);
    let mut first_fault = None;
    for digits in [NumberForm::AsHidden, NumberForm::String, NumberForm::Number] {
        let restored = secrets
            .vault()
            .restore_arguments(json, reader, digits, MAX_ARGUMENT_BYTES);
        let Ok(restored) = restored else {
            return Err(format!(
                "The arguments are larger than the limit of {MAX_ARGUMENT_BYTES} bytes."
            ));
        };
        let Err(fault) = check(context, tool, &restored).await else {
            return Ok(restored);
        };
        // A fault names the path to a value, and a secret that is used as a key would be in it.
        if !secrets.vault().has_value_in_key(&restored) {
            first_fault.get_or_insert(fault);
        }
    }
    Err(first_fault.unwrap_or_else(|| "The arguments do not fit the tool's schema.".to_owned()))
}
