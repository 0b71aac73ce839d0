//! Text that is piped to `turnpike run`.

use std::io::{self, PipeReader, PipeWriter, Write};
use std::process::{Command, Stdio};

use tokio::io::{AsyncBufReadExt, BufReader};

use crate::support::process::{self, turnpike};
use crate::support::*;

struct Scene {
    provider: MockProvider,
    folder: tempfile::TempDir,
}

impl Scene {
    async fn new() -> Self {
        let profile = json!({"guardrails": {"canary": false, "sanitize_input": false}});
        let (provider, folder) = config_folder(profile, json!({})).await;
        provider.respond_with(|_| say("Fine."));
        Self { provider, folder }
    }

    fn command(&self, stdin: PipeReader, arguments: &[&str]) -> Command {
        let mut command = turnpike(self.folder.path());
        command.args(["run", "--config", "turnpike.yaml"]);
        command.args(arguments).stdin(stdin);
        command
    }

    fn sent(&self) -> Value {
        list(&self.provider.last_body()["messages"]).last().unwrap()["content"].clone()
    }
}

/// A pipe that holds these bytes, and stays open as long as its writer is kept.
fn open_pipe(bytes: &[u8]) -> (PipeReader, PipeWriter) {
    let (reader, mut writer) = io::pipe().unwrap();
    writer.write_all(bytes).unwrap();
    (reader, writer)
}

fn closed_pipe(bytes: &[u8]) -> PipeReader {
    open_pipe(bytes).0
}

#[tokio::test]
async fn piped_text_is_sent_before_the_arguments_and_either_is_sent_alone() {
    let scene = Scene::new().await;
    let cases: [(&str, &[&str], &str); 4] = [
        ("Sales rose.\n", &["Sum", "up"], "Sales rose.\n\nSum up"),
        ("Sales rose.", &["Sum up"], "Sales rose.\n\nSum up"),
        ("Sales rose.", &[], "Sales rose."),
        ("\n", &["Sum up"], "Sum up"),
    ];
    for (piped, arguments, sent) in cases {
        let command = scene.command(closed_pipe(piped.as_bytes()), arguments);
        let Output {
            success: ok,
            stderr: notes,
            ..
        } = process::output(command).await;
        assert!(ok && !notes.contains("warning"), "{notes}");
        assert_eq!(scene.sent(), sent);
    }
}

#[tokio::test]
async fn a_byte_order_mark_names_the_encoding_and_is_not_sent() {
    let scene = Scene::new().await;
    let cases: [&[u8]; 4] = [
        b"n\xc3\xa9",
        b"\xef\xbb\xbfn\xc3\xa9",
        b"\xff\xfen\0\xe9\0",
        b"\xfe\xff\0n\0\xe9",
    ];
    for bytes in cases {
        let Output {
            success: ok,
            stderr: notes,
            ..
        } = process::output(scene.command(closed_pipe(bytes), &[])).await;
        assert!(ok, "{notes}");
        assert_eq!(scene.sent(), "né");
    }
}

#[tokio::test]
async fn what_does_not_decode_is_refused_and_nothing_is_sent() {
    let scene = Scene::new().await;
    let cases: [(&[u8], &str); 3] = [
        (b"n\0o\0", "stdin is not valid UTF-8 text"),
        (b"caf\xe9", "stdin is not valid UTF-8 text"),
        (b"\xff\xfen\0\xe9", "stdin is not valid UTF-16LE text"),
    ];
    for (bytes, said) in cases {
        let Output {
            success: ok,
            stderr: errors,
            ..
        } = process::output(scene.command(closed_pipe(bytes), &["Sum up"])).await;
        assert!(!ok && errors.contains(said), "{errors}");
    }
    assert!(scene.provider.requests().is_empty());
}

#[tokio::test]
async fn a_stdin_that_is_open_and_silent_is_given_up_with_a_warning() {
    let scene = Scene::new().await;
    let (reader, _writer) = open_pipe(b"");
    let Output {
        success: ok,
        stderr: notes,
        ..
    } = process::output(scene.command(reader, &["--stdin-wait", "1", "Hi"])).await;

    assert!(ok && notes.contains("nothing came on stdin"), "{notes}");
    assert_eq!(scene.sent(), "Hi");
}

#[tokio::test]
async fn with_no_wait_stdin_is_left_for_the_next_reader() {
    let scene = Scene::new().await;
    let reader = closed_pipe(b"The next line.");
    let command = scene.command(reader.try_clone().unwrap(), &["--stdin-wait", "0", "Hi"]);
    let Output {
        success: ok,
        stderr: notes,
        ..
    } = process::output(command).await;

    assert!(ok && !notes.contains("stdin"), "{notes}");
    assert_eq!(scene.sent(), "Hi");
    assert_eq!(io::read_to_string(reader).unwrap(), "The next line.");
}

#[tokio::test]
async fn a_producer_that_has_started_is_read_to_its_end() {
    let scene = Scene::new().await;
    let (reader, mut writer) = open_pipe(b"Sales rose");
    let mut child = tokio::process::Command::from(scene.command(reader, &["Sum up"]))
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let mut notes = BufReader::new(child.stderr.take().unwrap()).lines();
    let note = notes.next_line().await.unwrap();
    assert_eq!(note.unwrap(), "Waiting for the end of stdin.");

    writer.write_all(b", and then fell.").unwrap();
    drop(writer);
    assert!(child.wait().await.unwrap().success());
    assert_eq!(scene.sent(), "Sales rose, and then fell.\n\nSum up");
}
