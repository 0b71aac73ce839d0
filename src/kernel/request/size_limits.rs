//! The limits on a request's size. They are checked first, so that nothing slower runs on what is
//! too large.

use std::collections::BTreeMap;

use prost::Message;

use crate::failure::{Failure, Faults};
use crate::file::{identify, is_text};
use crate::kernel::history::files;
use crate::limits::{
    Limits, MAX_ANSWER_BYTES, MAX_ID_BYTES, MAX_METADATA_BYTES, MAX_TOOL_CREDENTIALS_BYTES,
    MAX_TOOLS,
};
use crate::proto::{self as pb, ErrorReason};
use crate::tokens;

/// Room for an earlier answer, and as much again for what the host says about it.
const MAX_RESTATED_BYTES: usize = 2 * MAX_ANSWER_BYTES;
/// Room for every tool's name, at its longest, and a separator.
const MAX_PERMISSION_BYTES: usize = MAX_TOOLS * 65;

pub(super) fn check_turn_size(
    request: &pb::RunTurnRequest,
    input: &pb::TurnInput,
    limits: &Limits,
) -> Result<(), Failure> {
    let mut check = SizeCheck::new(&request.profile, &request.conversation_id, &request.subject);
    check.id("request_id", &request.request_id);
    check.map("metadata", &request.metadata);
    check.map("tool_context", &request.tool_context);
    check.tool_credentials(&request.tool_credentials);
    check.map("credentials", &request.credentials);
    check.map("input.slots", &input.slots);
    check.restated_answer("input.repair", input.repair.as_ref());
    check.restated_answer("continue_from", request.continue_from.as_ref());
    check.size(
        "dynamic_tools",
        request.dynamic_tools.len(),
        MAX_TOOLS,
        "tools",
    );
    check.size("tools", request.tools.len(), MAX_TOOLS, "switches");
    check.session_permissions(&request.session_permissions);

    let attached_bytes: usize = input.attachments.iter().map(file_text_bytes).sum();
    let new_bytes = input.text.len() + attached_bytes + request.system.len();
    let text_bytes = history_text_bytes(&input.history).saturating_add(new_bytes);
    check.text(text_bytes, limits);
    check.finish()
}

pub(super) fn check_compaction_size(
    request: &pb::CompactHistoryRequest,
    limits: &Limits,
) -> Result<(), Failure> {
    let mut check = SizeCheck::new(&request.profile, &request.conversation_id, &request.subject);
    check.map("credentials", &request.credentials);
    check.text(history_text_bytes(&request.history), limits);
    check.finish()
}

pub(super) fn check_invocation_size(request: &pb::InvokeToolRequest) -> Result<(), Failure> {
    let mut check = SizeCheck::new(&request.profile, &request.conversation_id, &request.subject);
    check.map("tool_context", &request.tool_context);
    check.tool_credentials(&request.tool_credentials);
    check.session_permissions(&request.session_permissions);
    check.finish()
}

pub fn check_token_count_size(
    request: &pb::CountTokensRequest,
    limits: &Limits,
) -> Result<(), Failure> {
    let has_too_many = request.history.len() > limits.messages;
    if has_too_many || tokens::upper_bound(&request.history) > limits.text_bytes as u64 {
        let fault = format!(
            "has over {} messages or {} bytes of text",
            limits.messages, limits.text_bytes
        );
        return Err(Failure::at(ErrorReason::LimitExceeded, "history", fault));
    }
    if map_bytes(&request.metadata) > MAX_METADATA_BYTES {
        let fault = format!("has over {MAX_METADATA_BYTES} bytes");
        return Err(Failure::at(ErrorReason::LimitExceeded, "metadata", fault));
    }
    check_subject_size(&request.subject)
}

pub fn check_subject_size(subject: &str) -> Result<(), Failure> {
    if subject.len() > MAX_ID_BYTES {
        let fault = format!("has over {MAX_ID_BYTES} bytes");
        return Err(Failure::at(ErrorReason::LimitExceeded, "subject", fault));
    }
    Ok(())
}

/// Collects every field that is over its limit.
struct SizeCheck {
    faults: Faults,
}

impl SizeCheck {
    /// Starts with the fields that every request about a conversation has.
    fn new(profile: &str, conversation_id: &str, subject: &str) -> Self {
        let mut check = Self {
            faults: Faults::default(),
        };
        check.id("profile", profile);
        check.id("conversation_id", conversation_id);
        check.id("subject", subject);
        check
    }

    fn id(&mut self, field: &str, id: &str) {
        self.size(field, id.len(), MAX_ID_BYTES, "bytes");
    }

    fn map(&mut self, field: &str, map: &BTreeMap<String, String>) {
        self.size(field, map_bytes(map), MAX_METADATA_BYTES, "bytes");
    }

    fn tool_credentials(&mut self, tokens: &BTreeMap<String, String>) {
        let bytes = map_bytes(tokens);
        self.size(
            "tool_credentials",
            bytes,
            MAX_TOOL_CREDENTIALS_BYTES,
            "bytes",
        );
    }

    fn restated_answer(&mut self, field: &str, message: Option<&impl Message>) {
        let bytes = message.map_or(0, Message::encoded_len);
        self.size(field, bytes, MAX_RESTATED_BYTES, "bytes");
    }

    fn session_permissions(&mut self, names: &[String]) {
        let bytes = names.iter().map(|name| name.len() + 1).sum();
        self.size("session_permissions", bytes, MAX_PERMISSION_BYTES, "bytes");
    }

    fn text(&mut self, bytes: usize, limits: &Limits) {
        self.size("input", bytes, limits.text_bytes, "bytes of text");
    }

    fn size(&mut self, field: &str, size: usize, limit: usize, unit: &str) {
        if size > limit {
            let fault = format!("has {size} {unit}, and the limit is {limit}");
            self.faults.add(field, fault);
        }
    }

    fn finish(self) -> Result<(), Failure> {
        self.faults.finish(ErrorReason::LimitExceeded)
    }
}

fn map_bytes(map: &BTreeMap<String, String>) -> usize {
    map.iter().map(|(key, value)| key.len() + value.len()).sum()
}

fn history_text_bytes(history: &[pb::Message]) -> usize {
    let mut bytes = usize::try_from(tokens::upper_bound(history)).unwrap_or(usize::MAX);
    // That count has the files that are labelled as text. Any other can turn out to be text too.
    for file in history.iter().flat_map(files) {
        if !is_text(&file.mime_type) {
            bytes = bytes.saturating_add(file_text_bytes(file));
        }
    }
    bytes
}

/// How much text a file holds, whatever its label says.
fn file_text_bytes(file: &pb::Media) -> usize {
    let Ok(identity) = identify(&file.mime_type, &file.name, &file.data) else {
        return 0;
    };
    identity.text.map_or(0, |text| text.len())
}
