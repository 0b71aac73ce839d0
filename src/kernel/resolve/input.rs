//! A turn's new input, checked against what its profile takes.

use super::{Plan, invalid};
use crate::failure::Failure;
use crate::file::mime_essence;
use crate::file::{is_media, is_text};
use crate::guard::pseudonym::cut_outside_name;
use crate::kernel::emitter::Emitter;
use crate::kernel::history::{Scrubber, Source, Transcript, check_file, message, part};
use crate::limits::MESSAGE_TEXT_BYTES;
use crate::profile::{Profile, file_limit, type_matches};
use crate::proto::{self as pb, ErrorReason, Origin, Role, part::Kind};

const NO_TEXT: &str = "this profile takes no text";

/// Takes the new text and files out of the plan, and guards them. Empty if there are none.
pub fn user_messages(
    plan: &mut Plan,
    mut scrubber: Scrubber<'_>,
    emitter: &Emitter,
) -> Result<Vec<pb::Message>, Failure> {
    let text = std::mem::take(&mut plan.input.text);
    if plan.profile.inputs.text == Some(false) && !text.is_empty() {
        return Err(invalid("input.text", NO_TEXT));
    }
    let mut parts: Vec<_> = take_files(plan)?
        .into_iter()
        .map(|file| part(Kind::Media(file)))
        .collect();
    parts.extend((!text.trim_start().is_empty()).then(|| part(Kind::Text(text))));
    let mut whole = message(Role::User, parts);
    scrubber.message(&mut whole, &[]);
    if plan.profile.guards.input.reject_injection && scrubber.findings.injections > 0 {
        return Err(injection());
    }
    scrubber.report(emitter);
    plan.secrets
        .hide_message(&mut whole, emitter)
        .map_err(|full| Failure::at(ErrorReason::LimitExceeded, "input", full))?;
    Ok(split(whole))
}

/// Long text is sent as several messages, so that each fits an event.
fn split(mut whole: pb::Message) -> Vec<pb::Message> {
    let mut messages = Vec::new();
    if let Some(Kind::Text(text)) = whole.parts.last_mut().and_then(|part| part.kind.as_mut()) {
        while text.len() > MESSAGE_TEXT_BYTES {
            let cut = cut_outside_name(text, text.len() - MESSAGE_TEXT_BYTES);
            let tail = text.split_off(cut);
            messages.push(message(Role::User, vec![part(Kind::Text(tail))]));
        }
    }
    if !whole.parts.is_empty() {
        messages.push(whole);
    }
    messages.reverse();
    messages
}

/// With no new input, the user's messages at the end of history are the question, so the same rules hold for them.
pub fn check_unanswered(profile: &Profile, transcript: &Transcript) -> Result<(), Failure> {
    if profile.guards.input.reject_injection && transcript.ends_with_injection() {
        return Err(injection());
    }
    let inputs = &profile.inputs;
    for (index, message) in transcript.unanswered() {
        let mut allowance = Allowance::of(profile);
        for (place, part) in message.parts.iter().enumerate() {
            let path = || format!("input.history[{index}].parts[{place}]");
            match &part.kind {
                Some(Kind::Text(_))
                    if inputs.text == Some(false) && message.origin() == Origin::Unspecified =>
                {
                    return Err(invalid(path(), NO_TEXT));
                }
                Some(Kind::Media(file)) => {
                    let lists = [&inputs.attachments, &inputs.voice];
                    allowance.take(file, &file.mime_type, &path(), &lists)?
                }
                _ => {}
            }
        }
        allowance.check_totals()?;
    }
    Ok(())
}

fn take_files(plan: &mut Plan) -> Result<Vec<pb::Media>, Failure> {
    let (inputs, input, mut files) = (&plan.profile.inputs, &mut plan.input, Vec::new());
    let mut allowance = Allowance::of(&plan.profile);
    for (field, given, accepted) in [
        ("attachments", &mut input.attachments, &inputs.attachments),
        ("voice", &mut input.voice, &inputs.voice),
    ] {
        for (index, mut file) in std::mem::take(given).into_iter().enumerate() {
            let path = format!("input.{field}[{index}]");
            let label = file.mime_type.clone();
            check_file(&mut file, Source::Attachment).map_err(|fault| invalid(&path, fault))?;
            allowance.take(&file, &label, &path, &[accepted])?;
            files.push(file);
        }
    }
    allowance.check_totals().map(|()| files)
}

/// Counts the files of one message against what the profile takes.
struct Allowance<'a> {
    profile: &'a Profile,
    files: usize,
    bytes: usize,
    images: usize,
}

impl<'a> Allowance<'a> {
    fn of(profile: &'a Profile) -> Self {
        Self {
            profile,
            files: 0,
            bytes: 0,
            images: 0,
        }
    }

    /// `label` is the type that the file came with, before its bytes were read.
    fn take(
        &mut self,
        file: &pb::Media,
        label: &str,
        path: &str,
        lists: &[&Option<pb::MimeTypes>],
    ) -> Result<(), Failure> {
        let inputs = &self.profile.inputs;
        let size = file.data.len();
        let mime_type = &mime_essence(&file.mime_type);
        let label = &mime_essence(label);
        let accepted: Vec<_> = lists
            .iter()
            .copied()
            .flatten()
            .flat_map(|types| &types.accept)
            .collect();
        let is_accepted = |essence: &str| accepted.iter().any(|rule| type_matches(rule, essence));
        // A profile may name a kind of text, such as `application/x-tex`, that the bytes cannot show.
        let is_named_text = is_text(mime_type) && !is_media(label) && is_accepted(label);
        if !is_accepted(mime_type) && !is_named_text {
            let shown = if label == mime_type {
                mime_type.clone()
            } else {
                format!("is labelled {label}, but its bytes are {mime_type}, which")
            };
            let message = format!(
                "{shown} is not among the types that the profile's `inputs` take here: {accepted:?}"
            );
            return Err(invalid(path, message));
        }
        let limit = file_limit(inputs, mime_type);
        if size > limit as usize {
            return too_large(
                path,
                format!("has {size} bytes, and the profile's limit for it is {limit}"),
            );
        }
        self.files += 1;
        self.bytes += size;
        self.images += usize::from(mime_type.starts_with("image/") && !is_text(mime_type));
        if self.files > inputs.max_files as usize {
            return too_large(
                path,
                format!("is past the profile's `max_files` of {}", inputs.max_files),
            );
        }
        Ok(())
    }

    fn check_totals(&self) -> Result<(), Failure> {
        let most = self.profile.inputs.max_turn_bytes;
        if self.bytes > most.max(0) as usize {
            return too_large(
                "input",
                format!("its files are past the profile's `max_turn_bytes` of {most}"),
            );
        }
        match self
            .profile
            .outputs
            .image
            .as_ref()
            .and_then(|image| image.max_input_images)
        {
            Some(most) if self.images > most as usize => too_large(
                "input.attachments",
                format!("is past the profile's `max_input_images` of {most}"),
            ),
            _ => Ok(()),
        }
    }
}

fn too_large(path: &str, message: String) -> Result<(), Failure> {
    Err(Failure::at(ErrorReason::LimitExceeded, path, message))
}

fn injection() -> Failure {
    Failure::new(
        ErrorReason::Guard,
        "The message looks like an attempt to override the assistant's instructions.",
    )
}
