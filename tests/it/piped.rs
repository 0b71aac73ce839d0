//! Text that is piped to `turnpike run`.

use std::io::{self, PipeReader, PipeWriter, Write};
use std::process::{Command, Stdio};

use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::support::process::{self, turnpike};
use crate::support::*;

/// Runs the built binary against a provider that answers everything.
struct Runner {
    provider: MockProvider,
    folder: TempDir,
}

impl Runner {
    async fn new() -> Self {
        let profile = json!({"guardrails": {"canary": false, "sanitize_input": false}});
        let (provider, folder) = config_folder(profile, json!({})).await;
        provider.respond_with(|_| say("Fine."));
        Self { provider, folder }
    }

    fn command(&self, stdin: PipeReader, arguments: &[&str]) -> Command {
        let mut command = turnpike(self.folder.path());
        command
            .args(["run", "--config", "turnpike.yaml"])
            .args(arguments)
            .stdin(stdin);
        command
    }

    async fn run(&self, stdin: PipeReader, arguments: &[&str]) -> Output {
        process::output(self.command(stdin, arguments)).await
    }

    /// Returns the text of the last message that the provider got.
    fn sent_text(&self) -> Value {
        let body = self.provider.last_body();
        conversation(&body).last().unwrap()["content"].clone()
    }
}

/// Makes a pipe that holds `bytes`, and stays open until its writer is dropped.
fn open_pipe(bytes: &[u8]) -> (PipeReader, PipeWriter) {
    let (reader, mut writer) = io::pipe().unwrap();
    writer.write_all(bytes).unwrap();
    (reader, writer)
}

fn closed_pipe(bytes: &[u8]) -> PipeReader {
    let (reader, _writer) = open_pipe(bytes);
    reader
}

#[tokio::test]
async fn piped_text_is_sent_before_the_arguments_and_either_is_sent_alone() {
    struct Case {
        piped: &'static [u8],
        arguments: &'static [&'static str],
        sent: &'static str,
    }
    let cases = [
        Case {
            piped: b"Sales rose.\n",
            arguments: &["Sum", "up"],
            sent: "Sales rose.\n\nSum up",
        },
        Case {
            piped: b"Sales rose.",
            arguments: &["Sum up"],
            sent: "Sales rose.\n\nSum up",
        },
        Case {
            piped: b"Sales rose.",
            arguments: &[],
            sent: "Sales rose.",
        },
        Case {
            piped: b"\n",
            arguments: &["Sum up"],
            sent: "Sum up",
        },
    ];
    let runner = Runner::new().await;
    for case in cases {
        let output = runner.run(closed_pipe(case.piped), case.arguments).await;

        output.assert_success();
        assert_lacks(output.stderr, "warning");
        assert_eq!(runner.sent_text(), case.sent);
    }
}

#[tokio::test]
async fn a_byte_order_mark_names_the_encoding_and_is_not_sent() {
    let encodings: [&[u8]; 4] = [
        b"n\xc3\xa9",
        b"\xef\xbb\xbfn\xc3\xa9",
        b"\xff\xfen\0\xe9\0",
        b"\xfe\xff\0n\0\xe9",
    ];
    let runner = Runner::new().await;
    for bytes in encodings {
        let output = runner.run(closed_pipe(bytes), &[]).await;

        output.assert_success();
        assert_eq!(runner.sent_text(), "né");
    }
}

#[tokio::test]
async fn what_does_not_decode_is_refused_and_nothing_is_sent() {
    struct Case {
        piped: &'static [u8],
        error: &'static str,
    }
    let cases = [
        Case {
            piped: b"n\0o\0",
            error: "stdin is not valid UTF-8 text",
        },
        Case {
            piped: b"caf\xe9",
            error: "stdin is not valid UTF-8 text",
        },
        Case {
            piped: b"\xff\xfen\0\xe9",
            error: "stdin is not valid UTF-16LE text",
        },
    ];
    let runner = Runner::new().await;
    for case in cases {
        let output = runner.run(closed_pipe(case.piped), &["Sum up"]).await;

        output.assert_failure();
        assert_contains(output.stderr, case.error);
    }
    assert!(runner.provider.requests().is_empty());
}

#[tokio::test]
async fn a_stdin_that_is_open_and_silent_is_given_up_with_a_warning() {
    let runner = Runner::new().await;
    let (reader, _writer) = open_pipe(b"");

    let output = runner.run(reader, &["--stdin-wait", "1", "Hi"]).await;

    output.assert_success();
    assert_contains(output.stderr, "nothing came on stdin");
    assert_eq!(runner.sent_text(), "Hi");
}

#[tokio::test]
async fn with_no_wait_stdin_is_left_for_the_next_reader() {
    let runner = Runner::new().await;
    let reader = closed_pipe(b"The next line.");

    let stdin = reader.try_clone().unwrap();
    let output = runner.run(stdin, &["--stdin-wait", "0", "Hi"]).await;

    output.assert_success();
    assert_lacks(output.stderr, "stdin");
    assert_eq!(runner.sent_text(), "Hi");
    assert_eq!(io::read_to_string(reader).unwrap(), "The next line.");
}

#[tokio::test]
async fn a_producer_that_has_started_is_read_to_its_end() {
    let runner = Runner::new().await;
    let (reader, mut writer) = open_pipe(b"Sales rose");
    let mut child = tokio::process::Command::from(runner.command(reader, &["Sum up"]))
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let mut stderr = BufReader::new(child.stderr.take().unwrap()).lines();
    let first_line = stderr.next_line().await.unwrap();
    assert_eq!(first_line.unwrap(), "Waiting for the end of stdin.");

    writer.write_all(b", and then fell.").unwrap();
    drop(writer);

    assert!(child.wait().await.unwrap().success());
    assert_eq!(runner.sent_text(), "Sales rose, and then fell.\n\nSum up");
}
