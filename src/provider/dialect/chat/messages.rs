//! The `messages` of a chat completion.

use serde_json::{Value, json};

use crate::failure::Failure;
use crate::proto::{self as pb, Role};
use crate::provider::dialect::common::{
    Conversation, Piece, Rules, State, Turn, arguments_text, base64, data_url, flagged_result_text,
    object, unless_empty, unsupported_file, with_state,
};

pub const RULES: Rules = Rules {
    system_role: true,
    assistant_files: false,
    result_files: false,
    alternates: false,
};

pub fn messages(
    conversation: Conversation<'_>,
    quirks: &pb::Quirks,
) -> Result<Vec<Value>, Failure> {
    let mut messages = Vec::with_capacity(conversation.turns.len() + 1);
    if !conversation.system.is_empty() {
        messages.push(object! { "role": "system", "content": conversation.system });
    }
    let mut last_role = Role::System;
    for turn in conversation.turns {
        if quirks.no_user_after_tool() && (last_role, turn.role) == (Role::Tool, Role::User) {
            messages.push(assistant(
                Turn::saying(Role::Assistant, "(I have the results.)"),
                quirks,
            ));
        }
        last_role = turn.role;
        match turn.role {
            Role::Assistant => messages.push(assistant(turn, quirks)),
            Role::Tool => messages.extend(
                turn.pieces
                    .into_iter()
                    .filter_map(|(piece, _)| result(piece)),
            ),
            Role::System => {
                messages.push(object! { "role": "system", "content": content(turn, quirks)? })
            }
            _ => messages.push(object! { "role": "user", "content": content(turn, quirks)? }),
        }
    }
    Ok(messages)
}

/// Plain text where that will do, as not every server takes a list.
fn content(turn: Turn<'_>, quirks: &pb::Quirks) -> Result<Value, Failure> {
    let texts = turn.pieces.iter().map(|(piece, _)| {
        if let Piece::Text(text) = piece {
            Some(text.as_ref())
        } else {
            None
        }
    });
    if let Some(texts) = texts.collect::<Option<Vec<_>>>() {
        return Ok(texts.join("\n\n").into());
    }
    let parts = turn
        .pieces
        .into_iter()
        .filter_map(|(piece, _)| match piece {
            Piece::Text(text) => Some(Ok(object! { "type": "text", "text": text })),
            Piece::File(media) => Some(file(media, quirks)),
            _ => None,
        });
    parts.collect()
}

fn file(file: &pb::Media, quirks: &pb::Quirks) -> Result<Value, Failure> {
    let audio = |format: &str| object! { "type": "input_audio", "input_audio": object! { "data": base64(file), "format": format } };
    Ok(match file.mime_type.split_once('/').unwrap_or_default() {
        ("image", _) => {
            object! { "type": "image_url", "image_url": object! { "url": data_url(file) } }
        }
        ("audio", "wav") => audio("wav"),
        ("audio", "mpeg") => audio("mp3"),
        ("audio", format) if quirks.openrouter_extensions() => audio(format),
        ("video", _) if quirks.openrouter_extensions() => {
            object! { "type": "video_url", "video_url": object! { "url": data_url(file) } }
        }
        ("application", "pdf") => {
            let name = if file.name.is_empty() {
                "document.pdf"
            } else {
                &file.name
            };
            object! { "type": "file", "file": object! { "filename": name, "file_data": data_url(file) } }
        }
        _ => return Err(unsupported_file(file)),
    })
}

fn assistant(turn: Turn<'_>, quirks: &pb::Quirks) -> Value {
    let (mut text, mut calls, mut reasoning) = (String::new(), Vec::new(), State::new());
    for (piece, state) in turn.pieces {
        match piece {
            Piece::Text(more) => text.push_str(&more),
            Piece::Call(id, call) => {
                let function =
                    object! { "name": call.name.as_str(), "arguments": arguments_text(call) };
                calls.push(with_state(
                    object! { "id": id, "type": "function", "function": function },
                    state,
                ));
            }
            _ => reasoning.extend(state),
        }
    }
    if quirks.echo_reasoning_content() {
        reasoning.entry("reasoning_content").or_insert("".into());
    }
    // Mistral's reasoning is a part of the content.
    let content = match reasoning.shift_remove("thinking") {
        Some(thinking) if text.is_empty() => json!([thinking]),
        Some(thinking) => json!([thinking, {"type": "text", "text": text}]),
        None if calls.is_empty() => text.into(),
        None => unless_empty(text),
    };
    with_state(
        object! { "role": "assistant", "content": content, "tool_calls": unless_empty(calls) },
        reasoning,
    )
}

fn result(piece: Piece<'_>) -> Option<Value> {
    let Piece::Result(id, _, result) = piece else {
        return None;
    };
    Some(object! { "role": "tool", "tool_call_id": id, "content": flagged_result_text(result) })
}
