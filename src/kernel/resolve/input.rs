//! A turn's new input, checked against what its profile takes.

use super::{Plan, invalid};
use crate::failure::Failure;
use crate::kernel::history::{Scrubber, Transcript, check_file, message, part};
use crate::profile::{Profile, file_limit, type_matches};
use crate::proto::{self as pb, ErrorReason, Origin, Role, part::Kind};

/// Longer text is sent as several messages, so that each fits an event.
const MESSAGE_TEXT_BYTES: usize = 2 * 1024 * 1024;
const NO_TEXT: &str = "this profile takes no text";

/// Takes the new text and files out of the plan, and guards them. Empty if there are none.
pub fn user_messages(
    plan: &mut Plan,
    scrubber: &mut Scrubber<'_>,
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
    let injections_before = scrubber.findings.injections;
    scrubber.message(&mut whole, &[]);
    if plan.profile.guards.reject_injection && scrubber.findings.injections > injections_before {
        return Err(injection());
    }
    let mut later = Vec::new();
    if let Some(Kind::Text(text)) = whole.parts.last_mut().and_then(|part| part.kind.as_mut()) {
        while text.len() > MESSAGE_TEXT_BYTES {
            let tail = text.split_off(text.ceil_char_boundary(text.len() - MESSAGE_TEXT_BYTES));
            later.push(message(Role::User, vec![part(Kind::Text(tail))]));
        }
    }
    Ok([whole]
        .into_iter()
        .filter(|whole| !whole.parts.is_empty())
        .chain(later.into_iter().rev())
        .collect())
}

/// With no new input, the user's messages at the end of history are the question, so the same rules hold for them.
pub fn check_unanswered(profile: &Profile, transcript: &Transcript) -> Result<(), Failure> {
    if profile.guards.reject_injection && transcript.ends_with_injection() {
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
                    allowance.take(file, &path(), &[&inputs.attachments, &inputs.voice])?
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
            check_file(&mut file).map_err(|fault| invalid(&path, fault))?;
            allowance.take(&file, &path, &[accepted])?;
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

    fn take(
        &mut self,
        file: &pb::Media,
        path: &str,
        lists: &[&Option<pb::MimeTypes>],
    ) -> Result<(), Failure> {
        let (inputs, size, mime_type) = (&self.profile.inputs, file.data.len(), &file.mime_type);
        let accepted: Vec<_> = lists
            .iter()
            .copied()
            .flatten()
            .flat_map(|types| &types.accept)
            .collect();
        if !accepted.iter().any(|rule| type_matches(rule, mime_type)) {
            let message = format!(
                "{mime_type} is not among the types that the profile's `inputs` take here: {accepted:?}"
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
        self.images += usize::from(mime_type.starts_with("image/"));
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
