//! Divides a reply's body into frames, none larger than the limit.

use aws_smithy_eventstream::frame::read_message_from;
use bytes::{Buf, BytesMut};

use super::sse::Sse;
use crate::failure::Failure;
use crate::proto::ErrorReason;
use crate::provider::dialect::{Frame, Framing};

pub type OnFrame<'a> = dyn FnMut(Frame<'_>) -> Result<(), Failure> + 'a;

pub struct Framer {
    limit: usize,
    kind: Kind,
}

enum Kind {
    Sse(Sse),
    EventStream(BytesMut),
    Whole(Vec<u8>),
}

impl Framer {
    pub fn new(framing: Framing, limit: usize) -> Self {
        let kind = match framing {
            Framing::Sse => Kind::Sse(Sse::default()),
            Framing::EventStream => Kind::EventStream(BytesMut::new()),
            Framing::Whole => Kind::Whole(Vec::new()),
        };
        Self { limit, kind }
    }

    /// False if the stream is corrupt, so that nothing after this can be read.
    pub fn push(&mut self, chunk: &[u8], on_frame: &mut OnFrame<'_>) -> Result<bool, Failure> {
        let held = match &mut self.kind {
            Kind::Sse(sse) => sse.push(chunk, on_frame).map(|()| sse.held())?,
            Kind::EventStream(held) => {
                held.extend_from_slice(chunk);
                if !amazon_frames(held, on_frame)? {
                    return Ok(false);
                }
                held.len()
            }
            Kind::Whole(held) => {
                held.extend_from_slice(chunk);
                held.len()
            }
        };
        if held > self.limit {
            return Err(Failure::provider(
                ErrorReason::LimitExceeded,
                format!("a frame is over {} bytes", self.limit),
            ));
        }
        Ok(true)
    }

    pub fn finish(&mut self, on_frame: &mut OnFrame<'_>) -> Result<(), Failure> {
        match &mut self.kind {
            Kind::Sse(sse) => sse.finish(on_frame),
            Kind::EventStream(_) => Ok(()),
            Kind::Whole(held) => on_frame(Frame {
                name: "",
                data: held,
            }),
        }
    }
}

/// Each starts with its whole length.
fn amazon_frames(held: &mut BytesMut, on_frame: &mut OnFrame<'_>) -> Result<bool, Failure> {
    while let Ok(length) = (&held[..]).try_get_u32()
        && held.len() >= length as usize
    {
        let Ok(message) = read_message_from(held.split_to(length as usize)) else {
            return Ok(false);
        };
        let header = |name: &str| {
            message
                .headers()
                .iter()
                .find(|header| header.name().as_str() == name)?
                .value()
                .as_string()
                .ok()
        };
        let name = header(":event-type")
            .or_else(|| header(":exception-type"))
            .map_or("internalServerException", |name| name.as_str());
        on_frame(Frame {
            name,
            data: message.payload(),
        })?;
    }
    Ok(true)
}

#[cfg(test)]
mod tests {
    use aws_smithy_eventstream::frame::write_message_to;
    use aws_smithy_types::event_stream::Message;

    use super::*;

    /// Two frames of 19 bytes each.
    fn stream() -> Vec<u8> {
        let mut bytes = Vec::new();
        for payload in ["one", "two"] {
            write_message_to(&Message::new(payload), &mut bytes).unwrap();
        }
        bytes
    }

    fn read(bytes: &[u8], chunk_size: usize) -> (bool, Vec<u8>) {
        let (mut framer, mut payloads) = (Framer::new(Framing::EventStream, 100), Vec::new());
        let mut keep = |frame: Frame<'_>| {
            payloads.extend_from_slice(frame.data);
            Ok(())
        };
        (
            bytes
                .chunks(chunk_size)
                .all(|chunk| framer.push(chunk, &mut keep).unwrap()),
            payloads,
        )
    }

    #[test]
    fn amazons_frames_are_the_same_however_they_are_split() {
        for size in 1..=stream().len() {
            assert_eq!(read(&stream(), size), (true, b"onetwo".to_vec()));
        }
    }

    #[test]
    fn a_frame_with_any_byte_changed_is_not_passed_on() {
        for index in 19..stream().len() {
            let mut bytes = stream();
            bytes[index] ^= 1;
            assert_eq!(read(&bytes, 5).1, b"one", "{index}");
        }
    }
}
