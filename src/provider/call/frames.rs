//! Divides a reply's body into frames, and bounds how much of an unfinished one is buffered.

use aws_smithy_eventstream::frame::read_message_from;
use bytes::{Buf, BytesMut};

use super::sse::SseParser;
use crate::failure::Failure;
use crate::proto::ErrorReason;
use crate::provider::dialect::{Frame, Framing};

/// Finds the frames in a body. Those within the limit are the same however it is cut into chunks.
///
/// Frames go to a callback, so that they can borrow from the framer's buffer.
pub struct Framer {
    max_frame_bytes: usize,
    buffer: Buffer,
}

/// Holds the start of a frame until the rest arrives.
enum Buffer {
    Sse(SseParser),
    EventStream(BytesMut),
    Whole(Vec<u8>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StreamState {
    Intact,
    /// A frame was malformed or failed its checksum, so nothing after it can be read.
    Corrupt,
}

impl Framer {
    pub fn new(framing: Framing, max_frame_bytes: usize) -> Self {
        let buffer = match framing {
            Framing::Sse => Buffer::Sse(SseParser::default()),
            Framing::EventStream => Buffer::EventStream(BytesMut::new()),
            Framing::Whole => Buffer::Whole(Vec::new()),
        };
        Self {
            max_frame_bytes,
            buffer,
        }
    }

    pub fn max_frame_bytes(&self) -> usize {
        self.max_frame_bytes
    }

    /// Calls `on_frame` with each frame that this chunk completes.
    pub fn push(
        &mut self,
        chunk: &[u8],
        on_frame: &mut impl FnMut(Frame<'_>) -> Result<(), Failure>,
    ) -> Result<StreamState, Failure> {
        let buffered_bytes = match &mut self.buffer {
            Buffer::Sse(parser) => {
                parser.push(chunk, on_frame)?;
                parser.buffered_bytes()
            }
            Buffer::EventStream(buffer) => {
                buffer.extend_from_slice(chunk);
                if drain_event_stream(buffer, on_frame)? == StreamState::Corrupt {
                    return Ok(StreamState::Corrupt);
                }
                buffer.len()
            }
            Buffer::Whole(buffer) => {
                buffer.extend_from_slice(chunk);
                buffer.len()
            }
        };

        if buffered_bytes > self.max_frame_bytes {
            let detail = format!("a frame is over {} bytes", self.max_frame_bytes);
            return Err(Failure::provider(ErrorReason::LimitExceeded, detail));
        }
        Ok(StreamState::Intact)
    }

    /// Calls `on_frame` with each frame that the end of the body completes.
    pub fn finish(
        &mut self,
        on_frame: &mut impl FnMut(Frame<'_>) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        match &mut self.buffer {
            Buffer::Sse(parser) => parser.finish(on_frame),
            Buffer::EventStream(_) => Ok(()),
            Buffer::Whole(data) => on_frame(Frame { name: "", data }),
        }
    }
}

/// Takes the whole messages of Amazon's event stream out of `buffer`. Each one starts with its
/// total length.
fn drain_event_stream(
    buffer: &mut BytesMut,
    on_frame: &mut impl FnMut(Frame<'_>) -> Result<(), Failure>,
) -> Result<StreamState, Failure> {
    while let Ok(length) = (&buffer[..]).try_get_u32()
        && buffer.len() >= length as usize
    {
        let Ok(message) = read_message_from(buffer.split_to(length as usize)) else {
            return Ok(StreamState::Corrupt);
        };

        let text_header = |name: &str| {
            let mut headers = message.headers().iter();
            let header = headers.find(|header| header.name().as_str() == name)?;
            let text = header.value().as_string().ok()?;
            Some(text.as_str())
        };
        let name = text_header(":event-type")
            .or_else(|| text_header(":exception-type"))
            .unwrap_or("internalServerException");
        let data = message.payload();
        on_frame(Frame { name, data })?;
    }
    Ok(StreamState::Intact)
}

#[cfg(test)]
mod tests {
    use aws_smithy_eventstream::frame::write_message_to;
    use aws_smithy_types::event_stream::Message;

    use super::*;

    /// The size of each of the two frames in [`event_stream`].
    const FRAME_BYTES: usize = 19;

    struct Framed {
        state: StreamState,
        payloads: Vec<u8>,
    }

    fn event_stream() -> Vec<u8> {
        let mut bytes = Vec::new();
        for payload in ["one", "two"] {
            write_message_to(&Message::new(payload), &mut bytes).unwrap();
        }
        bytes
    }

    fn read(bytes: &[u8], chunk_size: usize) -> Framed {
        let mut framer = Framer::new(Framing::EventStream, 100);
        let mut payloads = Vec::new();
        let mut on_frame = |frame: Frame<'_>| {
            payloads.extend_from_slice(frame.data);
            Ok(())
        };

        let mut state = StreamState::Intact;
        for chunk in bytes.chunks(chunk_size) {
            state = framer.push(chunk, &mut on_frame).unwrap();
            if state == StreamState::Corrupt {
                break;
            }
        }
        Framed { state, payloads }
    }

    #[test]
    fn amazons_frames_are_the_same_however_they_are_split() {
        let bytes = event_stream();
        for chunk_size in 1..=bytes.len() {
            let framed = read(&bytes, chunk_size);
            assert_eq!(framed.state, StreamState::Intact, "{chunk_size}");
            assert_eq!(framed.payloads, b"onetwo", "{chunk_size}");
        }
    }

    #[test]
    fn a_frame_with_any_byte_changed_is_not_passed_on() {
        for index in FRAME_BYTES..2 * FRAME_BYTES {
            let mut bytes = event_stream();
            bytes[index] ^= 1;
            assert_eq!(read(&bytes, 5).payloads, b"one", "{index}");
        }
    }
}
