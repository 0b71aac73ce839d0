//! Copies an MCP server's stderr to the log, at a bounded rate and without the secrets in it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::ChildStderr;
use tokio::task::coop::consume_budget;
use tokio::time::Instant;

use crate::guard::redact;
use crate::outbound::masking::{mask_values, secret_words};

/// A longer line is left out, since a secret that is cut in two is not recognized.
const MAX_LINE_BYTES: usize = 64 * 1024;

const MAX_SENT_VALUES: usize = 1024;

const PERIOD: Duration = Duration::from_secs(10);
const MAX_LINES_PER_PERIOD: usize = 200;
const MAX_BYTES_PER_PERIOD: usize = 256 * 1024;

/// The log of one server. It outlives the server's process, so a restart earns no more lines.
pub(super) struct StderrLog {
    /// The values of `pass_env`.
    secrets: Vec<String>,
    /// The secret values that the server was last sent, since servers often log their requests.
    sent_values: Mutex<VecDeque<String>>,
    allowance: Mutex<Allowance>,
}

impl StderrLog {
    pub fn new(secrets: &[String]) -> Self {
        Self {
            secrets: secrets
                .iter()
                .flat_map(|secret| spellings(secret))
                .collect(),
            sent_values: Mutex::default(),
            allowance: Mutex::new(Allowance::new()),
        }
    }

    /// Has these values masked from now on, until many others have been sent.
    pub fn remember(&self, values: &[String]) {
        let mut sent = self.sent_values.lock();
        for value in values {
            // No line that is logged can hold a longer value.
            if value.len() < MAX_LINE_BYTES {
                sent.retain(|earlier| earlier != value);
                sent.push_back(value.clone());
            }
            if sent.len() > MAX_SENT_VALUES {
                sent.pop_front();
            }
        }
    }

    /// Logs lines until the process ends. Those past the rate are still read, so that the server
    /// never waits.
    pub async fn copy(self: Arc<Self>, server: String, stderr: ChildStderr) {
        let mut stderr = BufReader::new(stderr);
        let mut private_key = PrivateKeyTracker::default();
        let mut skipped_lines: u64 = 0;
        while let Some(line) = next_line(&mut stderr).await {
            // One read can bring thousands of lines, and other tasks need their turns.
            consume_budget().await;

            let is_in_key = private_key.is_continued_by(&line);
            if line.is_empty() {
                continue;
            }
            if !self.allowance.lock().take(line.len()) {
                if skipped_lines == 0 {
                    tracing::warn!(server, "an MCP server writes more than is logged");
                }
                skipped_lines += 1;
                continue;
            }

            report_skipped(&server, std::mem::take(&mut skipped_lines));
            let line = if is_in_key {
                "[redacted:private_key]".to_owned()
            } else {
                self.hide_secrets(line)
            };
            tracing::info!(server, ?line, "an MCP server wrote");
        }
        report_skipped(&server, skipped_lines);
    }

    fn hide_secrets(&self, line: String) -> String {
        let mut sent = Vec::new();
        for value in self.sent_values.lock().iter() {
            sent.extend(spellings(value));
        }
        let given = self.secrets.iter().flat_map(|secret| secret_words(secret));

        let line = mask_values(line, sent.iter().map(String::as_str).chain(given));
        redact(&line).into_owned()
    }
}

/// Returns a value as it is written inside a JSON string, and as it is.
fn spellings(value: &str) -> [String; 2] {
    let quoted = serde_json::Value::from(value).to_string();
    [quoted[1..quoted.len() - 1].to_owned(), value.to_owned()]
}

fn report_skipped(server: &str, lines: u64) {
    if lines > 0 {
        tracing::warn!(server, lines, "an MCP server's lines were left out");
    }
}

/// What a server has logged in the current period.
struct Allowance {
    ends_at: Instant,
    lines: usize,
    bytes: usize,
}

impl Allowance {
    fn new() -> Self {
        Self {
            ends_at: Instant::now() + PERIOD,
            lines: 0,
            bytes: 0,
        }
    }

    /// Whether a line of this size may be logged. After one that may not, none may until the period
    /// ends.
    fn take(&mut self, line_bytes: usize) -> bool {
        if Instant::now() >= self.ends_at {
            *self = Self::new();
        }
        self.lines += 1;
        self.bytes = self.bytes.saturating_add(line_bytes);
        self.lines <= MAX_LINES_PER_PERIOD && self.bytes <= MAX_BYTES_PER_PERIOD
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

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_server_that_has_used_its_bytes_gets_more_in_the_next_period() {
        let mut allowance = Allowance::new();
        assert!(allowance.take(MAX_BYTES_PER_PERIOD));
        assert!(!allowance.take(1));

        tokio::time::advance(PERIOD).await;

        assert!(allowance.take(1));
    }

    #[test]
    fn a_secret_is_masked_inside_json_too() {
        let log = StderrLog::new(&[r#"the"given\key"#.to_owned()]);
        log.remember(&[r#"the"sent\key"#.to_owned()]);

        let line = log.hide_secrets(r#"["the\"given\\key", "the\"sent\\key"]"#.to_owned());

        assert_eq!(line, r#"["[secret]", "[secret]"]"#);
    }
}
