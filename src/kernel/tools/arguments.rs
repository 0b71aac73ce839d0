//! A call's arguments on their way from the model to a tool: their pseudonyms are restored, and
//! they are checked against the tool's schema.

use serde_json::Value;

use crate::guard::pseudonym::{NumberForm, Recipient, RestoredTooLong, UnknownPseudonym, Vault};
use crate::json::is_json;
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
    pub value: Value,
    /// How many of its secrets came from another origin's tools, and so need an approval to go to
    /// this one.
    pub foreign_secrets: usize,
    /// The values that took the place of its pseudonyms.
    pub hidden_values: Vec<String>,
}

impl Arguments {
    /// An error is a message from which the model can correct the call.
    pub fn new(tool: &Tool, call: &pb::ToolCall, secrets: &Secrets) -> Result<Self, String> {
        let json = &call.arguments_json;
        if !secrets.is_on() || !is_json(json) {
            return Self::as_written(tool, call);
        }
        let mut vault = secrets.vault();
        let needed = vault
            .needed_by(json)
            .map_err(|UnknownPseudonym| UNKNOWN_PSEUDONYM.to_owned())?;
        if needed.is_empty() {
            return Self::as_written(tool, call);
        }

        let reader = reader_of(tool);
        let mut foreign_secrets = 0;
        if reader == Recipient::Tool {
            let origin = tool.origin();
            let foreign = needed.iter().filter(|secret| !secret.may_go_to(&origin));
            foreign_secrets = foreign.count();
        }
        let hidden_values = needed.iter().map(|secret| secret.value.clone()).collect();

        let (arguments_json, value) = restore_to_fit(tool, json, reader, &mut vault)?;
        Ok(Self {
            call: pb::ToolCall {
                arguments_json,
                ..call.clone()
            },
            value,
            foreign_secrets,
            hidden_values,
        })
    }

    fn as_written(tool: &Tool, call: &pb::ToolCall) -> Result<Self, String> {
        Ok(Self {
            value: tool.check_arguments(&call.arguments_json)?,
            call: call.clone(),
            foreign_secrets: 0,
            hidden_values: Vec::new(),
        })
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

/// Returns the restored arguments as text and as a value. A pseudonym is always a string, but the
/// schema may want a card's digits as a number, so each way to write them is tried.
fn restore_to_fit(
    tool: &Tool,
    json: &str,
    reader: Recipient,
    vault: &mut Vault,
) -> Result<(String, Value), String> {
    let mut first_fault = None;
    for digits in [NumberForm::AsHidden, NumberForm::String, NumberForm::Number] {
        let Ok(restored) = vault.restore_arguments(json, reader, digits, MAX_ARGUMENT_BYTES) else {
            return Err(format!(
                "The arguments are larger than the limit of {MAX_ARGUMENT_BYTES} bytes."
            ));
        };
        let fault = match tool.check_arguments(&restored) {
            Ok(value) => return Ok((restored, value)),
            Err(fault) => fault,
        };
        // A fault names the path to a value, and a secret that is used as a key would be in it.
        if !vault.has_value_in_key(&restored) {
            first_fault.get_or_insert(fault);
        }
    }
    Err(first_fault.unwrap_or_else(|| "The arguments do not fit the tool's schema.".to_owned()))
}
