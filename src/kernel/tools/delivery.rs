//! A result on its way to the model and the host.

use crate::json::is_json;
use crate::kernel::emitter::media_events;
use crate::kernel::history::{Scrubber, Source, check_file};
use crate::kernel::run::Run;
use crate::kernel::secrets::Author;
use crate::limits::MESSAGE_TEXT_BYTES;
use crate::proto::turn_event::Event;
use crate::proto::{self as pb, ToolStatus, tool_result};
use crate::tool::{cap, error_result};

/// Makes the result one that history accepts, guards it, and shows it to the host.
pub fn deliver(
    run: &Run,
    call: &pb::ToolCall,
    mut result: pb::ToolResult,
    author: &Author,
) -> pb::ToolResult {
    let emitter = &run.emitter;
    cap(&mut result, run.kernel.limits());
    let outcome = check(run, &mut result).and_then(|()| guard(run, call, &mut result, author));
    if let Err(fault) = outcome {
        result = error_result("", format!("The tool ran, but {fault}."));
    }
    result.call_id.clone_from(&call.id);
    result
        .media
        .iter()
        .flat_map(media_events)
        .for_each(|event| emitter.emit(event));
    let mut shown = result.clone();
    shown.media.iter_mut().for_each(|file| file.data.clear());
    let status = if result.is_error {
        ToolStatus::Error
    } else {
        ToolStatus::Ok
    };
    emitter.emit(Event::Tool(pb::ToolEvent {
        call: Some(call.clone()),
        status: status.into(),
        result: Some(shown),
    }));
    result
}

fn check(run: &Run, result: &mut pb::ToolResult) -> Result<(), String> {
    if let Some(tool_result::Value::ResultJson(json)) = &result.value
        && !is_json(json)
    {
        return Err("its result is not the JSON that it claims to be".to_owned());
    }
    for file in &mut result.media {
        check_file(file, Source::ToolResult).map_err(|fault| format!("its file {fault}"))?;
        if !run.plan.is_invocation && !run.route.leg.reads(&file.mime_type) {
            return Err("its result has a file of a type that you cannot read".to_owned());
        }
    }
    Ok(())
}

fn guard(
    run: &Run,
    call: &pb::ToolCall,
    result: &mut pb::ToolResult,
    author: &Author,
) -> Result<(), String> {
    // No model reads the result of `InvokeTool`, so it gets only what the profile asks for by name.
    let is_for_model = !run.plan.is_invocation;
    let mut scrubber = Scrubber::new(&run.plan.profile.guards.input, &run.offer.configured);
    scrubber.is_new = is_for_model;
    if !scrubber.trusts(&call.name) {
        scrubber.result(result);
    }
    scrubber.report(&run.emitter);
    if !is_for_model {
        return Ok(());
    }
    run.plan
        .secrets
        .hide_result(result, author, &run.emitter)
        .map_err(|full| format!("its result {full}"))?;
    match &result.value {
        Some(tool_result::Value::Text(text) | tool_result::Value::ResultJson(text))
            if text.len() > MESSAGE_TEXT_BYTES =>
        {
            Err("its result is too large once its secrets are hidden".to_owned())
        }
        _ => Ok(()),
    }
}
