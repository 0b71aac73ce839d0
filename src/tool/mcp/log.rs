//! Copies an MCP server's stderr to the log, without the secrets in it.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::ChildStderr;

use crate::guard::redact;
use crate::outbound::endpoint::mask;

/// A longer line is left out, since a secret that is cut in two is not recognized.
const MAX_LINE_BYTES: usize = 64 * 1024;

const MAX_SENT_VALUES: usize = 1024;

/// The hidden values that a server was last sent. They are remembered because servers often log
/// their arguments.
#[derive(Clone, Default)]
pub(super) struct SentValues(Arc<Mutex<VecDeque<String>>>);

impl SentValues {
    pub fn remember(&self, values: &[String]) {
        let mut sent = self.0.lock();
        sent.extend(values.iter().cloned());
        let excess = sent.len().saturating_sub(MAX_SENT_VALUES);
        sent.drain(..excess);
    }

    fn mask(&self, mut line: String) -> String {
        let sent = self.0.lock();
        for value in sent.iter() {
            if line.contains(value) {
                line = line.replace(value, "[secret]");
            }
        }
        line
    }
}

/// Logs each line until the process ends. `secrets` are those that the process was given.
pub(super) async fn log_stderr(
    server: String,
    stderr: ChildStderr,
    secrets: Vec<String>,
    sent: SentValues,
) {
    let mut stderr = BufReader::new(stderr);
    let mut private_key = PrivateKeyTracker::default();
    while let Some(line) = next_line(&mut stderr).await {
        let line = if private_key.is_continued_by(&line) {
            "[redacted:private_key]".to_owned()
        } else {
            let line = mask(sent.mask(line), secrets.iter().map(String::as_str));
            redact(&line).into_owned()
        };
        tracing::info!(server, ?line, "an MCP server wrote");
    }
}

/// `None` at the end of the stream, or if it cannot be read.
async fn next_line(stderr: &mut BufReader<ChildStderr>) -> Option<String> {
    let mut line = Vec::new();
    let mut is_too_long = false;
    loop {
        let mut bounded = (&mut *stderr).take(MAX_LINE_BYTES as u64);
        bounded.read_until(b'\n', &mut line).await.ok()?;
        if line.len() < MAX_LINE_BYTES || line.ends_with(b"\n") {
            break;
        }
        is_too_long = true;
        line.clear();
    }

    if is_too_long {
        return Some("[a line that is too long to log]".to_owned());
    }
    if line.is_empty() {
        return None;
    }
    Some(String::from_utf8_lossy(line.trim_ascii_end()).into_owned())
}

/// Follows a PEM private key from line to line, as none of its lines looks like a secret alone.
#[derive(Default)]
struct PrivateKeyTracker {
    lines_left: usize,
}

impl PrivateKeyTracker {
    /// This is enough for RSA with 8,192 bits. A key with no last line must not hide the log for
    /// ever.
    const MAX_LINES: usize = 128;

    /// Whether this line is inside a key. It must be called once for each line, in order.
    fn is_continued_by(&mut self, line: &str) -> bool {
        let is_inside = self.lines_left > 0;
        self.lines_left = self.lines_left.saturating_sub(1);
        if line.contains("-----END ") {
            self.lines_left = 0;
        }
        let begins_key = line
            .rsplit_once("-----BEGIN ")
            .is_some_and(|(_, rest)| rest.contains("PRIVATE KEY") && !rest.contains("-----END "));
        if begins_key {
            self.lines_left = Self::MAX_LINES;
        }
        is_inside
    }
}
