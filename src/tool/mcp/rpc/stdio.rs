//! The stdio transport: one message to a line, on a child process's standard streams.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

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
/// What a program wrote before it failed is read for this long.
const LAST_OUTPUT_TIMEOUT: Duration = Duration::from_millis(250);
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

        let reader = Reader {
            stdout: BufReader::new(stdout),
            router,
            replies: lines.clone(),
        };
        let writing = write_lines(stdin, queued_lines);
        background.spawn_to_end(supervise(process, reader, writing, background.clone()));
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

/// Runs the program's streams until it is lost or no longer wanted, and then ends it.
async fn supervise(
    mut process: Process,
    mut reader: Reader,
    writing: impl Future<Output = ()>,
    background: Background,
) {
    let router = Arc::clone(&reader.router);
    // The program's own child can hold its output open after it has gone.
    let failing = async {
        tokio::select! {
            () = writing => {}
            () = process.failure() => {}
        }
        sleep(LAST_OUTPUT_TIMEOUT).await;
    };
    let running = async {
        tokio::select! {
            () = reader.route_all() => {}
            () = failing => {}
        }
    };

    if background.run(running).await.is_some() {
        let cause = match timeout(EXIT_STATUS_TIMEOUT, process.wait()).await {
            Ok(Ok(status)) => format!("it ended ({status})"),
            Ok(Err(_)) | Err(_) => "it closed its input or its output".to_owned(),
        };
        let server = process.server_name();
        tracing::warn!(server, cause, "an MCP server's program is lost");
        router.close(McpError::Broken(cause));
        router.report_change();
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
