//! Reads the text that is piped to stdin.

use std::fmt::Display;
use std::io;
use std::pin::pin;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader, stdin};
use tokio::time::timeout;

use crate::cli::{CommandResult, output};
use crate::file;

/// After this long the user is told what the command is waiting for.
const NOTICE_DELAY: Duration = Duration::from_secs(2);
/// This is far more than a model can read. It keeps an endless producer from filling memory.
const MAX_MIB: usize = 128;
const MAX_BYTES: usize = MAX_MIB * 1024 * 1024;

/// Reads all of stdin, however long it takes.
pub async fn read() -> CommandResult<String> {
    read_to_end(stdin()).await
}

/// Reads all of stdin, or nothing if it stays silent for `wait`, as many programs leave a child's
/// stdin open and never write to it.
pub async fn read_if_it_starts(wait: Duration) -> CommandResult<String> {
    let mut stdin = BufReader::new(stdin());
    let Ok(start) = timeout(wait, stdin.fill_buf()).await else {
        output::note(format_args!(
            "warning: nothing came on stdin in {wait:?}, so the message is sent without it. \
             Raise --stdin-wait for a slow producer, or set it to 0 if there is none."
        ));
        return Ok(String::new());
    };
    start.map_err(unreadable)?;
    read_to_end(stdin).await
}

async fn read_to_end(stdin: impl AsyncRead + Unpin) -> CommandResult<String> {
    let mut reading = pin!(read_bytes(stdin));
    let bytes = match timeout(NOTICE_DELAY, &mut reading).await {
        Ok(bytes) => bytes?,
        Err(_) => {
            output::note("Waiting for the end of stdin.");
            reading.await?
        }
    };
    decode(&bytes)
}

async fn read_bytes(stdin: impl AsyncRead + Unpin) -> CommandResult<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut bounded = stdin.take(MAX_BYTES as u64 + 1);
    bounded.read_to_end(&mut bytes).await.map_err(unreadable)?;
    if bytes.len() > MAX_BYTES {
        return Err(format!("stdin holds more than {MAX_MIB} MiB").into());
    }
    Ok(bytes)
}

fn decode(bytes: &[u8]) -> CommandResult<String> {
    let text = file::decode("", bytes).map_err(not_text)?;
    file::check_no_nul(&text).map_err(not_text)?;
    Ok(text.into_owned())
}

fn not_text(fault: impl Display) -> String {
    format!("stdin {fault}; convert it, or pass a file with --attach")
}

fn unreadable(error: io::Error) -> String {
    format!("cannot read stdin: {error}")
}
