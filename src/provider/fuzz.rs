//! What must hold of every dialect, for any reply and any schema. See [`crate::fuzz`].
#![allow(clippy::unwrap_used, reason = "a panic is how a fuzz target reports")]

use serde::de::IgnoredAny;

use super::dialect::{self, Dialect, Frame, Framing};
use super::transport::frames::Framer;
use super::{Ending, Format, ModelEvent, Prompt, Target, Thinking, ToolSpec};
use crate::failure::Failure;
use crate::proto::{self as pb, Role, part::Kind};
use crate::schema::Schema;

/// How a reply is cut into pieces changes nothing, and what it is decoded into can be sent back.
/// Bedrock is given the frames of SSE too, since no mutation would pass its checksums.
pub fn replies(body: &[u8]) {
    let target = Target::default();
    for dialect in dialects() {
        let decode =
            |framing, piece| decode(dialect, &prompt(&target, &[]), framing, body.chunks(piece));
        let (events, ending) = decode(Framing::Sse, usize::MAX);
        assert_eq!(decode(Framing::Sse, 7), (events.clone(), ending));
        assert_eq!(
            decode(Framing::EventStream, 7),
            decode(Framing::EventStream, usize::MAX)
        );
        assert_is_json_or_refused(dialect, &prompt(&target, &[message(events)]));
    }
    assert!(
        !dialect::classify(400, &Default::default(), body)
            .message
            .is_empty()
    );
}

/// A schema that is accepted can be sent, for an answer and for a tool.
pub fn schemas(text: &[u8]) {
    let Ok(schema) = Schema::compile_cached(&String::from_utf8_lossy(text)) else {
        return;
    };
    let (target, tools) = (
        Target::default(),
        [ToolSpec {
            name: "t",
            description: "",
            parameters: schema.value(),
        }],
    );
    let prompt = Prompt {
        tools: &tools,
        format: Format::Schema(schema.value()),
        ..prompt(&target, &[])
    };
    dialects().for_each(|dialect| assert_is_json_or_refused(dialect, &prompt));
}

fn dialects() -> impl Iterator<Item = &'static dyn Dialect> {
    (1..)
        .map_while(|number| pb::Dialect::try_from(number).ok())
        .map(dialect::of)
}

fn assert_is_json_or_refused(dialect: &dyn Dialect, prompt: &Prompt<'_>) {
    match dialect.encode(prompt) {
        Ok(request) => _ = serde_json::from_slice::<IgnoredAny>(&request.body).unwrap(),
        Err(failure) => assert_eq!(failure.reason(), pb::ErrorReason::Unsupported),
    }
}

fn decode<'a>(
    dialect: &dyn Dialect,
    prompt: &Prompt<'_>,
    framing: Framing,
    mut pieces: impl Iterator<Item = &'a [u8]>,
) -> (Vec<ModelEvent>, Result<Ending, Failure>) {
    let (mut decoder, mut framer, mut events) = (
        dialect.decoder(prompt),
        Framer::new(framing, usize::MAX),
        Vec::new(),
    );
    let mut on_frame = |frame: Frame<'_>| decoder.frame(frame, &mut events);
    let stopped = pieces
        .by_ref()
        .map(|piece| framer.push(piece, &mut on_frame))
        .find(|read| *read != Ok(true));
    let read = stopped.map_or_else(|| framer.finish(&mut on_frame), |read| read.map(drop));
    let ending = read.map(|()| decoder.finish(&mut events));
    (events, ending)
}

fn message(events: Vec<ModelEvent>) -> pb::Message {
    let (mut parts, mut open) = (Vec::new(), None);
    for event in events {
        let (kind, state) = match event {
            ModelEvent::Text(text) => (Some(Kind::Text(text)), None),
            ModelEvent::ToolCall(call) => (Some(Kind::ToolCall(call)), None),
            ModelEvent::State(state) => (None, Some(state)),
            _ => (None, None),
        };
        parts.push(pb::Part {
            kind: std::mem::replace(&mut open, kind),
            provider_state: state.unwrap_or_default(),
        });
    }
    pb::Message {
        role: Role::Assistant.into(),
        parts,
        ..Default::default()
    }
}

fn prompt<'a>(target: &'a Target, messages: &'a [pb::Message]) -> Prompt<'a> {
    Prompt {
        target,
        system: "",
        messages,
        tools: &[],
        builtins: &[],
        thinking: Thinking::default(),
        format: Format::Text,
        max_output_tokens: None,
        temperature: None,
        continuation: None,
        store: false,
        previous_interaction_id: None,
    }
}
