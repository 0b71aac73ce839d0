//! A call's arguments on their way from the model to a tool: their pseudonyms are restored, and they are checked.

use serde_json::Value;

use crate::guard::pseudonym::{Digits, Reader, TooLong, Unknown};
use crate::json::is_json;
use crate::kernel::prompts::UNKNOWN_PSEUDONYM;
use crate::kernel::secrets::Secrets;
use crate::limits::ARGUMENT_BYTES;
use crate::proto as pb;
use crate::tool::{ASK_USER, LOAD_TOOLS, Tool};

/// Arguments that fit the tool's schema, and hold no pseudonym that is mangled, forged or someone else's.
pub struct Arguments {
    /// The call as the tool gets it.
    pub call: pb::ToolCall,
    pub value: Value,
    /// How many of its secrets came from another origin's tools, and so need an approval to go to this one.
    pub foreign_secrets: usize,
    /// The values that took the place of its pseudonyms.
    pub hidden_values: Vec<String>,
}

impl Arguments {
    /// An error is a message from which the model can correct the call.
    pub fn new(tool: &Tool, call: &pb::ToolCall, secrets: &Secrets) -> Result<Self, String> {
        let json = &call.arguments_json;
        let as_written = || {
            Ok(Self {
                value: tool.check_arguments(json)?,
                call: call.clone(),
                foreign_secrets: 0,
                hidden_values: Vec::new(),
            })
        };
        if !secrets.is_on() || !is_json(json) {
            return as_written();
        }
        let mut vault = secrets.vault();
        let needed = vault
            .needed_by(json)
            .map_err(|Unknown| UNKNOWN_PSEUDONYM.to_owned())?;
        if needed.is_empty() {
            return as_written();
        }

        // Turnpike's own tools put their arguments before the user, or before a search.
        let reader = match tool.name() {
            ASK_USER | LOAD_TOOLS => Reader::User,
            _ => Reader::Tool,
        };
        let origin = tool.origin();
        let foreign_secrets = needed
            .iter()
            .filter(|secret| reader == Reader::Tool && !secret.may_go_to(&origin))
            .count();
        let hidden_values = needed.iter().map(|secret| secret.value.clone()).collect();

        // A pseudonym is always a string, so the schema says whether a card's digits are one too.
        let mut first_fault = None;
        for digits in [Digits::Given, Digits::String, Digits::Number] {
            let restored = vault
                .restore_arguments(json, reader, digits, ARGUMENT_BYTES)
                .map_err(|TooLong| {
                    format!("The arguments are larger than the limit of {ARGUMENT_BYTES} bytes.")
                })?;
            match tool.check_arguments(&restored) {
                Ok(value) => {
                    let call = pb::ToolCall {
                        arguments_json: restored,
                        ..call.clone()
                    };
                    return Ok(Self {
                        call,
                        value,
                        foreign_secrets,
                        hidden_values,
                    });
                }
                // The message would quote that key.
                Err(_) if vault.has_value_in_key(&restored) => {}
                Err(fault) => first_fault = first_fault.or(Some(fault)),
            }
        }
        Err(first_fault.unwrap_or_else(|| "The arguments do not fit the tool's schema.".to_owned()))
    }
}

/// The call as it is put before someone for approval: with the user's own values, and no tool's.
pub fn for_approval(call: &pb::ToolCall, secrets: &Secrets) -> pb::ToolCall {
    let json = &call.arguments_json;
    let restored =
        secrets
            .vault()
            .restore_arguments(json, Reader::User, Digits::Given, ARGUMENT_BYTES);
    pb::ToolCall {
        arguments_json: restored.unwrap_or_else(|TooLong| json.clone()),
        ..call.clone()
    }
}
