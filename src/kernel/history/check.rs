//! Checks the history that a request brings, and names each fault by its path.

use std::collections::HashSet;

use super::file::{FileSource, check_file};
use super::message::{calls, part, part_files_mut};
use crate::failure::{Failure, Faults};
use crate::json::is_json;
use crate::limits::{Limits, MAX_TOOLS};
use crate::proto::part::Kind;
use crate::proto::tool_result::Value;
use crate::proto::{self as pb, ErrorReason, Role};

/// One mistake can repeat through a whole history, and more faults would explain it no better.
const MAX_FAULTS: usize = 20;

/// Checks the messages, and moves each one's `content` into its `parts`.
pub fn check_history(
    messages: &mut [pb::Message],
    field: &str,
    limits: &Limits,
) -> Result<(), Failure> {
    if messages.len() > limits.messages {
        let fault = format!("has over {} messages", limits.messages);
        return Err(Failure::at(ErrorReason::LimitExceeded, field, fault));
    }

    let mut checker = HistoryChecker {
        field,
        faults: Faults::default(),
        open_calls: HashSet::new(),
    };
    for (index, message) in messages.iter_mut().enumerate() {
        let role = message.role();
        if role == Role::Unspecified {
            let path = format!("{field}[{index}].role");
            checker.faults.add(path, "is required");
            continue;
        }
        checker.check_message(index, message);
        if checker.faults.count() >= MAX_FAULTS {
            break;
        }
    }
    checker.faults.finish(ErrorReason::InvalidRequest)
}

struct HistoryChecker<'a> {
    field: &'a str,
    faults: Faults,
    /// The ids of the last assistant message's calls that have no result yet.
    open_calls: HashSet<String>,
}

impl HistoryChecker<'_> {
    fn check_message(&mut self, index: usize, message: &mut pb::Message) {
        let field = self.field;
        let role = message.role();
        let has_content = !message.content.is_empty();
        let has_parts = !message.parts.is_empty();
        if has_content && has_parts {
            let path = format!("{field}[{index}].content");
            self.faults.add(path, "is not allowed beside `parts`");
        } else if has_content {
            let text = std::mem::take(&mut message.content);
            message.parts.push(part(Kind::Text(text)));
        } else if !has_parts {
            let path = format!("{field}[{index}]");
            self.faults.add(path, "has no `content` and no `parts`");
        }

        if role != Role::Tool {
            self.open_calls.clear();
        }
        for (part_index, part) in message.parts.iter_mut().enumerate() {
            if self.faults.count() >= MAX_FAULTS {
                break;
            }
            if let Err(fault) = self.check_part(part, role) {
                let path = format!("{field}[{index}].parts[{part_index}]");
                self.faults.add(path, fault);
            }
        }

        if calls(message).count() > MAX_TOOLS {
            let path = format!("{field}[{index}]");
            self.faults.add(path, format!("has over {MAX_TOOLS} calls"));
        }
    }

    fn check_part(&mut self, part: &mut pb::Part, role: Role) -> Result<(), String> {
        self.check_kind(part, role)?;
        for file in part_files_mut(part) {
            check_file(file, FileSource::History)?;
        }
        Ok(())
    }

    fn check_kind(&mut self, part: &pb::Part, role: Role) -> Result<(), &'static str> {
        // A model's part may have no content, if it is there to carry the provider's state.
        let may_be_empty = role == Role::Assistant && !part.provider_state.is_empty();
        let Some(kind) = &part.kind else {
            return if may_be_empty {
                Ok(())
            } else {
                Err("is empty")
            };
        };
        if let Kind::Text(text) | Kind::Thought(text) = kind
            && text.is_empty()
            && !may_be_empty
        {
            return Err("is empty");
        }

        match (kind, role) {
            (Kind::Text(_), Role::System | Role::User | Role::Assistant) => Ok(()),
            (Kind::Thought(_), Role::Assistant) => Ok(()),
            (Kind::Media(_), Role::User | Role::Assistant) => Ok(()),
            (Kind::ToolCall(call), Role::Assistant) => self.check_call(call),
            (Kind::ToolResult(result), Role::Tool) => self.check_result(result),
            (_, Role::Tool) => Err("a tool message holds only `tool_result` parts"),
            _ => Err("is a kind of part that this role cannot have"),
        }
    }

    fn check_call(&mut self, call: &pb::ToolCall) -> Result<(), &'static str> {
        if call.id.is_empty() || call.name.is_empty() {
            return Err("a call needs an `id` and a `name`");
        }
        let is_new = self.open_calls.insert(call.id.clone());
        if !is_new {
            return Err("repeats a call's id");
        }
        Ok(())
    }

    fn check_result(&mut self, result: &pb::ToolResult) -> Result<(), &'static str> {
        let was_open = self.open_calls.remove(&result.call_id);
        if !was_open {
            return Err("answers no open call of the assistant message before it");
        }
        if let Some(Value::ResultJson(json)) = &result.value
            && !is_json(json)
        {
            return Err("has a `result_json` that is not JSON");
        }
        Ok(())
    }
}
