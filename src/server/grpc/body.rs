//! A request's body on its way to tonic's decoder.
//!
//! The first message is read here by hand, because room for it must be taken before it is
//! buffered, and tonic does not say how long a message is until it has all of it.

use bytes::Bytes;
use http_body::Frame;
use http_body_util::{BodyExt, BodyStream, StreamBody};
use hyper::body::Incoming;
use tokio_stream::StreamExt;
use tonic::body::Body;
use tonic::{Code, Status};

use crate::failure::Failure;
use crate::service::Admitted;

/// A message starts with a flag for compression, and then its length in four bytes.
const PREFIX_BYTES: usize = 5;

/// The decoder passes this code on for a body whose stream or connection broke. It gives no error
/// of its own this code. Left to itself, it would take a cancelled stream for one that ended well.
const BROKEN_STREAM: Code = Code::Unavailable;

/// Takes room for a request's first message, waits for all of it, and returns the whole body.
pub async fn receive_first_message(body: Incoming, admitted: &Admitted) -> Result<Body, Failure> {
    let mut body = BufferedBody {
        chunks: Vec::new(),
        rest: body,
    };
    body.fill_to(PREFIX_BYTES).await;

    let length = body.first_message_length();
    admitted.reserve_bytes(length)?;
    body.fill_to(PREFIX_BYTES + length).await;

    Ok(body.into_whole())
}

/// Says whether an error from the decoder means that the sender is gone, and not that it sent a
/// bad message.
pub fn is_broken_stream(status: &Status) -> bool {
    status.code() == BROKEN_STREAM
}

/// A body whose start has been read. The chunks are kept as they came, so nothing is copied.
struct BufferedBody {
    chunks: Vec<Bytes>,
    rest: Incoming,
}

impl BufferedBody {
    /// Reads until `bytes` are buffered. A body that ends or breaks first is left for the decoder
    /// to report.
    async fn fill_to(&mut self, bytes: usize) {
        let mut buffered: usize = self.chunks.iter().map(Bytes::len).sum();
        while buffered < bytes
            && let Some(Ok(frame)) = self.rest.frame().await
            && let Ok(chunk) = frame.into_data()
        {
            buffered += chunk.len();
            self.chunks.push(chunk);
        }
    }

    fn first_message_length(&self) -> usize {
        let prefix = self.chunks.iter().flatten().take(PREFIX_BYTES);
        let mut length = 0;
        for byte in prefix.skip(1) {
            length = (length << 8) | usize::from(*byte);
        }
        length
    }

    fn into_whole(self) -> Body {
        let start = tokio_stream::iter(self.chunks).map(|chunk| Ok(Frame::data(chunk)));
        let rest = BodyStream::new(self.rest.map_err(broken_stream));
        Body::new(StreamBody::new(start.chain(rest)))
    }
}

fn broken_stream(error: hyper::Error) -> Status {
    Status::new(BROKEN_STREAM, error.to_string())
}
