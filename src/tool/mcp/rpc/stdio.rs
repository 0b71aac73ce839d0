//! The stdio transport: one message to a line, on a child process's standard streams.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::background::Background;
use super::error::McpError;
use super::incoming::{self, ID_SEARCH_BYTES, Incoming};
use super::outgoing::Outgoing;
use super::process::{Process, Program};
use super::router::Router;
use crate::limits::MAX_MCP_MESSAGE_BYTES;

const MAX_QUEUED_LINES: usize = 64;
/// A program that has closed its output has its exit status this soon, if it is exiting at all.
const EXIT_STATUS_TIMEOUT: Duration = Duration::from_millis(100);
const SKIPPED_PIECE_BYTES: usize = 64 * 1024;

/// Writes to a running program. A task does the writing, so that a caller who gives up never leaves
/// half a line behind.
pub struct Stdio {
    lines: mpsc::Sender<String>,
}

impl Stdio {
    /// Starts the program, which runs until it exits or `background` is stopped.
    pub fn start(
        program: &Program,
        router: Arc<Router>,
        background: &Background,
    ) -> Result<Self, McpError> {
        let (process, stdin, stdout) = program.spawn().map_err(McpError::NotSent)?;
        let (lines, queued_lines) = mpsc::channel(MAX_QUEUED_LINES);

        background.spawn(write_lines(stdin, queued_lines));
        let reader = Reader {
            stdout: BufReader::new(stdout),
            router,
            replies: lines.clone(),
        };
        background.spawn_to_end(supervise(process, reader, background.clone()));
        Ok(Self { lines })
    }

    pub async fn send(&self, message: Outgoing) -> Result<(), McpError> {
        let sent = self.lines.send(message.json).await;
        sent.map_err(|_| McpError::NotSent("it has closed its input".to_owned()))
    }
}

async fn write_lines(mut stdin: ChildStdin, mut lines: mpsc::Receiver<String>) {
    while let Some(mut line) = lines.recv().await {
        line.push('\n');
        if stdin.write_all(line.as_bytes()).await.is_err() {
            return;
        }
    }
}

async fn supervise(mut process: Process, mut reader: Reader, background: Background) {
    if background.run(reader.route_all()).await.is_some() {
        let cause = match timeout(EXIT_STATUS_TIMEOUT, process.wait()).await {
            Ok(Ok(status)) => format!("it ended ({status})"),
            Ok(Err(_)) | Err(_) => "it closed its output".to_owned(),
        };
        reader.router.close(McpError::Broken(cause));
        reader.router.report_change();
        background.stop();
    }
    process.end().await;
}

struct Reader {
    stdout: BufReader<ChildStdout>,
    router: Arc<Router>,
    replies: mpsc::Sender<String>,
}

impl Reader {
    /// Returns when the program closes its output.
    async fn route_all(&mut self) {
        while let Ok(Some(messages)) = self.read_line().await {
            for message in messages {
                if let Some(reply) = self.router.route(message, None) {
                    // To wait here for a program that is itself waiting to write would stop both.
                    _ = self.replies.try_send(reply.json);
                }
            }
        }
    }

    /// Returns `None` at the end of the output. Of a line that is too long, only the ends are kept.
    async fn read_line(&mut self) -> io::Result<Option<Vec<Incoming>>> {
        let mut line = Vec::new();
        if self
            .read_piece(&mut line, MAX_MCP_MESSAGE_BYTES + 1)
            .await?
            == 0
        {
            return Ok(None);
        }
        if line.len() <= MAX_MCP_MESSAGE_BYTES || line.ends_with(b"\n") {
            return Ok(Some(incoming::parse(&line)));
        }

        let start = line[..ID_SEARCH_BYTES].to_vec();
        while !line.ends_with(b"\n") {
            line.drain(..line.len() - ID_SEARCH_BYTES);
            if self.read_piece(&mut line, SKIPPED_PIECE_BYTES).await? == 0 {
                break;
            }
        }
        Ok(Some(incoming::oversized(&start, &line)))
    }

    async fn read_piece(&mut self, line: &mut Vec<u8>, max_bytes: usize) -> io::Result<usize> {
        let mut bounded = (&mut self.stdout).take(max_bytes as u64);
        bounded.read_until(b'\n', line).await
    }
}
