//! A tool's result on its way to the model and the host.

use crate::guard::pseudonym::TextFormat;
use crate::json::is_json;
use crate::kernel::context::TurnContext;
use crate::kernel::events::media_events;
use crate::kernel::history::{FileSource, check_file, file_id};
use crate::kernel::scrubber::Scrubber;
use crate::kernel::secrets::Author;
use crate::limits::MAX_MESSAGE_TEXT_BYTES;
use crate::proto::tool_result::Value;
use crate::proto::turn_event::Event;
use crate::proto::{self as pb, NoticeKind, ToolStatus};
use crate::tool::{
    ToolOutput, append_to_result, error_result, left_out_note, truncate_result,
    truncate_text_for_user,
};

/// Who is to read a result.
#[derive(Clone, Copy)]
pub enum ResultReader {
    Model,
    /// The host, which made the call itself. It gets real values.
    Host,
}

/// Makes the result one that history accepts, guards it, and shows it to the host.
pub(super) fn deliver(
    context: &TurnContext,
    reader: ResultReader,
    call: &pb::ToolCall,
    output: ToolOutput,
    author: &Author,
) -> ToolOutput {
    let ToolOutput {
        mut result,
        mut for_user,
    } = output;
    truncate_result(&mut result, context.limits());
    let accepted = check(context, &call.name, &mut result)
        .and_then(|()| guard(context, reader, &call.name, &mut result, author));
    if let Err(fault) = accepted {
        result = error_result("", format!("The tool ran, but {fault}."));
    }
    result.call_id.clone_from(&call.id);

    if let Some(content) = &mut for_user {
        guard_for_user(context, &call.name, content);
    }
    let output = ToolOutput { result, for_user };
    show(context, call, &output);
    output
}

/// Takes out of a tool's words what the profile removes from its results, and the conversation's
/// hidden values.
pub(super) fn masked_text(context: &TurnContext, tool_name: &str, mut text: String) -> String {
    Scrubber::without_reports(context).scrub_tool_text(tool_name, &mut text);
    context.secrets.mask(&text)
}

/// As [`masked_text`], but the user's own values stay, as they do in an answer.
pub(super) fn text_for_user(context: &TurnContext, tool_name: &str, text: String) -> String {
    let masked = masked_text(context, tool_name, text);
    context.secrets.restore_answer(masked, TextFormat::Text)
}

fn guard_for_user(context: &TurnContext, tool_name: &str, content: &mut pb::ContentForUser) {
    content.text = text_for_user(context, tool_name, std::mem::take(&mut content.text));
    // A pseudonym can be longer than its value.
    truncate_text_for_user(&mut content.text);
    for file in &mut content.media {
        file.id = file_id(&file.data);
    }
}

/// A file that history could not hold becomes a note, so that the rest of the result stays.
fn check(
    context: &TurnContext,
    tool_name: &str,
    result: &mut pb::ToolResult,
) -> Result<(), String> {
    if let Some(Value::ResultJson(json)) = &result.value
        && !is_json(json)
    {
        return Err("its result is not the JSON that it claims to be".to_owned());
    }

    let file_count = result.media.len();
    for mut file in std::mem::take(&mut result.media) {
        match check_file(&mut file, FileSource::ToolResult) {
            Ok(()) => result.media.push(file),
            Err(fault) => {
                let note = left_out_note(&format!("a file that {fault}"));
                append_to_result(result, "\n", &note);
            }
        }
    }
    let left_out = file_count - result.media.len();
    context
        .events
        .notice(NoticeKind::FileLeftOut, left_out, tool_name);
    Ok(())
}

fn guard(
    context: &TurnContext,
    reader: ResultReader,
    tool_name: &str,
    result: &mut pb::ToolResult,
    author: &Author,
) -> Result<(), String> {
    let mut scrubber = match reader {
        ResultReader::Model => Scrubber::new(context),
        ResultReader::Host => Scrubber::without_reports(context),
    };
    scrubber.scrub_result(tool_name, result);
    scrubber.report();
    if let ResultReader::Host = reader {
        return Ok(());
    }

    context
        .secrets
        .hide_result(result, author, &context.events)
        .map_err(|full| format!("its result {full}"))?;
    // A pseudonym can be longer than its value.
    if let Some(Value::Text(text) | Value::ResultJson(text)) = &result.value
        && text.len() > MAX_MESSAGE_TEXT_BYTES
    {
        return Err("its result is too large once its secrets are hidden".to_owned());
    }
    Ok(())
}

/// The files go first, in pieces, and then the result without their bytes.
fn show(context: &TurnContext, call: &pb::ToolCall, output: &ToolOutput) {
    let mut shown = output.clone();
    let users_files = shown
        .for_user
        .iter_mut()
        .flat_map(|content| &mut content.media);
    for file in shown.result.media.iter_mut().chain(users_files) {
        for event in media_events(file) {
            context.events.emit(event);
        }
        file.data.clear();
    }

    let status = if shown.result.is_error {
        ToolStatus::Error
    } else {
        ToolStatus::Ok
    };
    context.events.emit(Event::Tool(pb::ToolEvent {
        call: Some(call.clone()),
        status: status.into(),
        result: Some(shown.result),
        for_user: shown.for_user,
    }));
}
