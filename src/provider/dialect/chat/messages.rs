//! Encodes a conversation as the `messages` of a chat completion request.

use std::borrow::Cow;

use super::reasoning::{REASONING_CONTENT, THINKING};
use super::wire::request::{
    Content, ContentPart, File, FunctionCall, InputAudio, MediaUrl, Message, ToolCall, ToolCallKind,
};
use crate::failure::Failure;
use crate::proto::{self as pb, PdfPart, Quirks, Role};
use crate::provider::dialect::common::content::{
    arguments_text, base64, data_url, document_name, flagged_result_text, type_and_subtype,
};
use crate::provider::dialect::common::conversation::{
    self, AFTER_RESULTS, Conversation, MessageRules, Part, PartKind, State, WireCall, WireResult,
};
use crate::provider::dialect::common::request::unsupported_file;

pub const RULES: MessageRules = MessageRules {
    system_role: true,
    assistant_files: false,
    result_holds: |_, _| false,
    alternates: false,
    // Many open models' chat templates fail unless the roles alternate.
    joins_user_messages: true,
};

pub fn encode_messages<'a>(
    conversation: Conversation<'a>,
    quirks: &Quirks,
) -> Result<Vec<Message<'a>>, Failure> {
    let mut messages = Vec::with_capacity(conversation.messages.len() + 1);
    if !conversation.system.is_empty() {
        let content = Content::Text(conversation.system);
        messages.push(Message::System { content });
    }

    let mut previous_role = Role::System;
    for conversation::Message { role, parts } in conversation.messages {
        if quirks.no_user_after_tool() && previous_role == Role::Tool && role == Role::User {
            let filler = conversation::Message::filler(Role::Assistant, AFTER_RESULTS);
            messages.push(assistant_message(filler.parts, quirks));
        }
        previous_role = role;

        match role {
            Role::Assistant => messages.push(assistant_message(parts, quirks)),
            Role::Tool => messages.extend(parts.into_iter().filter_map(tool_message)),
            Role::System => {
                let content = input_content(parts, quirks)?;
                messages.push(Message::System { content });
            }
            _ => {
                let content = input_content(parts, quirks)?;
                messages.push(Message::User { content });
            }
        }
    }
    Ok(messages)
}

/// Gives plain text where that will do, because not every server takes a list.
fn input_content<'a>(parts: Vec<Part<'a>>, quirks: &Quirks) -> Result<Content<'a>, Failure> {
    let is_text = |part: &Part<'_>| matches!(part.kind, PartKind::Text(_));
    if parts.iter().all(is_text) {
        return Ok(Content::Text(join_paragraphs(parts)));
    }

    let mut content = Vec::with_capacity(parts.len());
    for part in parts {
        match part.kind {
            PartKind::Text(text) => content.push(ContentPart::Text { text }),
            PartKind::File(file) => content.push(file_part(file, quirks)?),
            _ => {}
        }
    }
    Ok(Content::Parts(content))
}

/// Joins text parts with blank lines. A single part, which is the usual case, is not copied.
fn join_paragraphs(parts: Vec<Part<'_>>) -> Cow<'_, str> {
    let mut texts = parts.into_iter().filter_map(|part| match part.kind {
        PartKind::Text(text) => Some(text),
        _ => None,
    });
    let mut joined = texts.next().unwrap_or_default();
    for text in texts {
        joined.to_mut().extend(["\n\n", &text]);
    }
    joined
}

pub fn file_part<'a>(file: &'a pb::Media, quirks: &Quirks) -> Result<ContentPart<'a>, Failure> {
    let is_openrouter = quirks.openrouter_extensions();
    let part = match type_and_subtype(file) {
        ("image", _) => ContentPart::ImageUrl {
            image_url: media_url(file),
        },
        ("audio", "wav") => audio_part(file, "wav"),
        ("audio", "mpeg") => audio_part(file, "mp3"),
        ("audio", format) if is_openrouter => audio_part(file, format),
        ("video", _) if is_openrouter => ContentPart::VideoUrl {
            video_url: media_url(file),
        },
        ("application", "pdf") => pdf_part(file, quirks)?,
        _ => return Err(unsupported_file(file)),
    };
    Ok(part)
}

fn pdf_part<'a>(file: &'a pb::Media, quirks: &Quirks) -> Result<ContentPart<'a>, Failure> {
    match quirks.pdf_part() {
        PdfPart::Unspecified | PdfPart::File => Ok(ContentPart::File {
            file: File {
                filename: document_name(file).into(),
                file_data: data_url(file),
            },
        }),
        PdfPart::DocumentUrl => Ok(ContentPart::DocumentUrl {
            document_url: data_url(file),
            document_name: document_name(file).into(),
        }),
        PdfPart::None => Err(unsupported_file(file)),
    }
}

fn media_url(file: &pb::Media) -> MediaUrl {
    MediaUrl {
        url: data_url(file),
    }
}

fn audio_part<'a>(file: &pb::Media, format: &'a str) -> ContentPart<'a> {
    let input_audio = InputAudio {
        data: base64(file),
        format: format.into(),
    };
    ContentPart::InputAudio { input_audio }
}

fn assistant_message<'a>(parts: Vec<Part<'a>>, quirks: &Quirks) -> Message<'a> {
    let mut text = Cow::Borrowed("");
    let mut tool_calls = Vec::new();
    let mut reasoning = State::new();
    for part in parts {
        match part.kind {
            PartKind::Text(more) => text += more,
            PartKind::Call(call) => tool_calls.push(tool_call(call, part.state)),
            _ => reasoning.extend(part.state),
        }
    }
    if quirks.echo_reasoning_content() {
        reasoning.entry(REASONING_CONTENT).or_insert("".into());
    }

    // Mistral's reasoning is a part of the content.
    let content = match reasoning.shift_remove(THINKING) {
        Some(thinking) => {
            let mut parts = vec![ContentPart::Other(thinking)];
            if !text.is_empty() {
                parts.push(ContentPart::Text { text });
            }
            Some(Content::Parts(parts))
        }
        None if text.is_empty() && !tool_calls.is_empty() => None,
        None => Some(Content::Text(text)),
    };
    Message::Assistant {
        content,
        tool_calls,
        reasoning,
    }
}

fn tool_call(WireCall { id, call }: WireCall<'_>, state: State) -> ToolCall<'_> {
    ToolCall {
        id,
        kind: ToolCallKind::Function,
        function: FunctionCall {
            name: call.name.as_str().into(),
            arguments: arguments_text(call),
        },
        state,
    }
}

fn tool_message(part: Part<'_>) -> Option<Message<'_>> {
    let PartKind::Result(WireResult { call, result, .. }) = part.kind else {
        return None;
    };
    Some(Message::Tool {
        tool_call_id: call.id,
        content: Content::Text(flagged_result_text(result)),
    })
}
