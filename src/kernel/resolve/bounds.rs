//! The size limits on a request. They come first, so that nothing slower runs on what is too large.

use std::collections::BTreeMap;

use crate::failure::{Failure, Faults};
use crate::file::{identify, is_text};
use crate::kernel::history::files;
use crate::limits::{ID_BYTES, Limits, METADATA_BYTES, TOOLS};
use crate::proto::{self as pb, ErrorReason};
use crate::tokens;

pub fn check(request: &pb::RunTurnRequest, limits: &Limits) -> Result<(), Failure> {
    let no_input = pb::TurnInput::default();
    let input = request.input.as_ref().unwrap_or(&no_input);
    let map_bytes = |map: &BTreeMap<String, String>| {
        map.iter()
            .map(|(key, value)| key.len() + value.len())
            .sum::<usize>()
    };
    let history_text = usize::try_from(tokens::upper_bound(&input.history)).unwrap_or(usize::MAX);
    let history_files = input.history.iter().flat_map(files);
    let mislabelled = history_files.filter(|file| !is_text(&file.mime_type));
    let attached_text: usize = input
        .attachments
        .iter()
        .chain(mislabelled)
        .map(text_bytes)
        .sum();
    let carried = [
        input.repair.as_ref().map(prost::Message::encoded_len),
        request
            .continue_from
            .as_ref()
            .map(prost::Message::encoded_len),
    ];
    let sizes = [
        ("profile", request.profile.len(), ID_BYTES, "bytes"),
        (
            "conversation_id",
            request.conversation_id.len(),
            ID_BYTES,
            "bytes",
        ),
        ("subject", request.subject.len(), ID_BYTES, "bytes"),
        ("request_id", request.request_id.len(), ID_BYTES, "bytes"),
        (
            "metadata",
            map_bytes(&request.metadata),
            METADATA_BYTES,
            "bytes",
        ),
        (
            "tool_context",
            map_bytes(&request.tool_context),
            METADATA_BYTES,
            "bytes",
        ),
        (
            "credentials",
            map_bytes(&request.credentials),
            METADATA_BYTES,
            "bytes",
        ),
        (
            "input.slots",
            map_bytes(&input.slots),
            METADATA_BYTES,
            "bytes",
        ),
        (
            "input.repair",
            carried[0].unwrap_or(0),
            2 * crate::limits::ANSWER_BYTES,
            "bytes",
        ),
        (
            "continue_from",
            carried[1].unwrap_or(0),
            2 * crate::limits::ANSWER_BYTES,
            "bytes",
        ),
        ("dynamic_tools", request.dynamic_tools.len(), TOOLS, "tools"),
        ("tools", request.tools.len(), TOOLS, "switches"),
        (
            "session_permissions",
            request
                .session_permissions
                .iter()
                .map(|name| name.len() + 1)
                .sum(),
            TOOLS * 65,
            "bytes",
        ),
        (
            "input",
            history_text.saturating_add(input.text.len() + attached_text + request.system.len()),
            limits.text_bytes,
            "bytes of text",
        ),
    ];
    let mut faults = Faults::default();
    for (field, size, limit, unit) in sizes.into_iter().filter(|(_, size, limit, _)| size > limit) {
        faults.add(
            field,
            format!("has {size} {unit}, and the limit is {limit}"),
        );
    }
    faults.finish(ErrorReason::LimitExceeded)
}

/// How much text a file holds, whatever its label says.
fn text_bytes(file: &pb::Media) -> usize {
    let identity = identify(&file.mime_type, &file.name, &file.data).ok();
    let text = identity.and_then(|identity| identity.text);
    text.map_or(0, |text| text.len())
}
