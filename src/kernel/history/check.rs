//! Checks the history that a request brings, and names each fault by its path.

use std::collections::HashSet;

use super::{calls, file_id, part};
use crate::failure::{Failure, Faults};
use crate::limits::{ID_BYTES, Limits};
use crate::proto::{self as pb, ErrorReason, Modality, Role, part::Kind, tool_result::Value};
use crate::provider::{mime_essence, modality};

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

/// Also spells its type in the usual way, and gives it an id if it has none.
pub fn check_file(file: &mut pb::Media) -> Result<(), &'static str> {
    let essence = mime_essence(&file.mime_type);
    let is_token = |name: &str| {
        !name.is_empty()
            && name
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b".+-_".contains(&byte))
    };
    if !essence
        .split_once('/')
        .is_some_and(|(kind, subtype)| is_token(kind) && is_token(subtype))
    {
        return Err("needs a `mime_type` such as image/png");
    }
    if [&essence, &file.name, &file.id]
        .iter()
        .any(|text| text.len() > ID_BYTES)
    {
        return Err("has a `mime_type`, `name` or `id` of over 256 bytes");
    }
    if file.data.is_empty() {
        return Err(
            "has no `data`; in history, put back the bytes that the message's event left out",
        );
    }
    if modality(&essence) == Modality::Text && std::str::from_utf8(&file.data).is_err() {
        return Err("is a text file that is not UTF-8; save it as UTF-8");
    }
    if file.id.is_empty() {
        file.id = file_id(&file.data);
    }
    file.mime_type = essence;
    Ok(())
}

fn check_part(
    part: &mut pb::Part,
    role: Role,
    unanswered: &mut HashSet<String>,
) -> Result<(), &'static str> {
    let is_all_state = role == Role::Assistant && !part.provider_state.is_empty();
    match (&mut part.kind, role) {
        (None, _) if is_all_state => Ok(()),
        (None, _) => Err("is empty"),
        (Some(Kind::Text(text) | Kind::Thought(text)), _) if text.is_empty() && !is_all_state => {
            Err("is empty")
        }
        (Some(Kind::Text(_)), Role::System | Role::User | Role::Assistant)
        | (Some(Kind::Thought(_)), Role::Assistant) => Ok(()),
        (Some(Kind::Media(file)), Role::User | Role::Assistant) => check_file(file),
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
            if matches!(&result.value, Some(Value::ResultJson(json)) if serde_json::from_str::<serde::de::IgnoredAny>(json).is_err())
            {
                return Err("has a `result_json` that is not JSON");
            }
            result.media.iter_mut().try_for_each(check_file)
        }
        (_, Role::Tool) => Err("a tool message holds only `tool_result` parts"),
        _ => Err("is a kind of part that this role cannot have"),
    }
}
