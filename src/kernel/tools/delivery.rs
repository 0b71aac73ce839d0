//! A result on its way to the model and the host.

use crate::kernel::emitter::media_events;
use crate::kernel::history::{Scrubber, check_file};
use crate::kernel::run::Run;
use crate::proto::turn_event::Event;
use crate::proto::{self as pb, ToolStatus, tool_result};
use crate::tool::{cap, error_result};

/// Makes the result one that history accepts, guards it, and shows it to the host.
pub fn deliver(run: &Run, call: &pb::ToolCall, mut result: pb::ToolResult) -> pb::ToolResult {
    let Run {
        emitter,
        kernel,
        plan,
        offer,
        route,
        ..
    } = run;
    cap(&mut result, kernel.limits());
    let is_broken = |json: &str| serde_json::from_str::<serde::de::IgnoredAny>(json).is_err();
    let json_fault =
        matches!(&result.value, Some(tool_result::Value::ResultJson(json)) if is_broken(json))
            .then_some("is not the JSON that it claims to be");
    let unreadable = || {
        result
            .media
            .iter()
            .any(|file| !route.leg.reads(&file.mime_type))
            .then_some("has a file of a type that you cannot read")
    };
    let fault = json_fault.or_else(|| unreadable().filter(|_| !plan.is_invocation));
    if let Some(fault) = fault.or_else(|| result.media.iter_mut().try_for_each(check_file).err()) {
        result = error_result("", format!("The tool ran, but its result {fault}."));
    }
    result.call_id.clone_from(&call.id);
    let mut scrubber = Scrubber::new(&plan.profile.guards.input, &offer.configured);
    if !scrubber.trusts(&call.name) {
        scrubber.result(&mut result);
    }
    scrubber.report(emitter);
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
