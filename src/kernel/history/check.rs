//! Checks the history that a request brings, and names each fault by its path.

use std::collections::HashSet;

use super::file::{Source, check_file};
use super::{calls, part};
use crate::failure::{Failure, Faults};
use crate::json::is_json;
use crate::limits::Limits;
use crate::proto::{self as pb, ErrorReason, Role, part::Kind, tool_result::Value};

/// A history with one fault repeated through it needs no more to be understood.
const MOST_FAULTS: usize = 20;

pub fn check(messages: &mut [pb::Message], field: &str, limits: &Limits) -> Result<(), Failure> {
    if messages.len() > limits.messages {
        return Err(Failure::at(
            ErrorReason::LimitExceeded,
            field,
            format!("has over {} messages", limits.messages),
        ));
    }
    let (mut faults, mut unanswered) = (Faults::default(), HashSet::new());
    for (index, message) in messages.iter_mut().enumerate() {
        let role = message.role();
        if role == Role::Unspecified {
            faults.add(format!("{field}[{index}].role"), "is required");
            continue;
        }
        match (message.content.is_empty(), message.parts.is_empty()) {
            (false, true) => message
                .parts
                .push(part(Kind::Text(std::mem::take(&mut message.content)))),
            (false, false) => faults.add(
                format!("{field}[{index}].content"),
                "is not allowed beside `parts`",
            ),
            (true, true) => faults.add(
                format!("{field}[{index}]"),
                "has no `content` and no `parts`",
            ),
            (true, false) => {}
        }
        if role != Role::Tool {
            unanswered.clear();
        }
        for (place, part) in message.parts.iter_mut().enumerate() {
            if faults.count() < MOST_FAULTS {
                faults.check(
                    format_args!("{field}[{index}].parts[{place}]"),
                    check_part(part, role, &mut unanswered),
                );
            }
        }
        if calls(message).count() > crate::limits::TOOLS {
            faults.add(
                format!("{field}[{index}]"),
                format!("has over {} calls", crate::limits::TOOLS),
            );
        }
        if faults.count() >= MOST_FAULTS {
            break;
        }
    }
    faults.finish(ErrorReason::InvalidRequest)
}

fn check_part(
    part: &mut pb::Part,
    role: Role,
    unanswered: &mut HashSet<String>,
) -> Result<(), String> {
    check_kind(part, role, unanswered)?;
    let files = match &mut part.kind {
        Some(Kind::Media(file)) => std::slice::from_mut(file),
        Some(Kind::ToolResult(result)) => result.media.as_mut_slice(),
        _ => &mut [],
    };
    files
        .iter_mut()
        .try_for_each(|file| check_file(file, Source::History))
}

fn check_kind(
    part: &pb::Part,
    role: Role,
    unanswered: &mut HashSet<String>,
) -> Result<(), &'static str> {
    let is_all_state = role == Role::Assistant && !part.provider_state.is_empty();
    match (&part.kind, role) {
        (None, _) if is_all_state => Ok(()),
        (None, _) => Err("is empty"),
        (Some(Kind::Text(text) | Kind::Thought(text)), _) if text.is_empty() && !is_all_state => {
            Err("is empty")
        }
        (Some(Kind::Text(_)), Role::System | Role::User | Role::Assistant)
        | (Some(Kind::Thought(_)), Role::Assistant)
        | (Some(Kind::Media(_)), Role::User | Role::Assistant) => Ok(()),
        (Some(Kind::ToolCall(call)), Role::Assistant)
            if call.id.is_empty() || call.name.is_empty() =>
        {
            Err("a call needs an `id` and a `name`")
        }
        (Some(Kind::ToolCall(call)), Role::Assistant) => unanswered
            .insert(call.id.clone())
            .then_some(())
            .ok_or("repeats a call's id"),
        (Some(Kind::ToolResult(result)), Role::Tool) => {
            if !unanswered.remove(&result.call_id) {
                return Err("answers no open call of the assistant message before it");
            }
            match &result.value {
                Some(Value::ResultJson(json)) if !is_json(json) => {
                    Err("has a `result_json` that is not JSON")
                }
                _ => Ok(()),
            }
        }
        (_, Role::Tool) => Err("a tool message holds only `tool_result` parts"),
        _ => Err("is a kind of part that this role cannot have"),
    }
}
