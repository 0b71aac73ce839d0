//! What the built binary keeps out of its log, and how the log is bounded.
#![cfg(unix)]

use std::fs;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Stdio;

use tempfile::TempDir;

use crate::support::process::{self, Process, free_port, turnpike};
use crate::support::*;

const MCP_SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/mcp/server.sh");

/// The key is written in pieces, so that no scanner takes it for a real one.
fn made_up_key() -> String {
    ["sk-", "Zq8vT2mX9cLr4", "Wb7Ny1Kd5Hs3Pf6"].concat()
}

/// Returns more blank lines than a pipe holds. A program that writes them to stderr cannot go on
/// until its earlier lines have been logged.
fn padding() -> String {
    format!("{}\n", " ".repeat(1023)).repeat(128)
}

/// Runs one turn. With `--json` the turn goes to stdout, so stderr is the log alone.
async fn log_of_turn(folder: &TempDir, filter: &str, format: &str) -> String {
    let text = "the-users-words, from ann@example.com";
    let mut command = turnpike(folder.path());
    command
        .args(["run", "--config", "turnpike.yaml", "--json", text])
        .env("PATH", std::env::var("PATH").unwrap())
        .env("SPARE_KEY", "the-spare-key")
        .env("TURNPIKE_LOG", filter)
        .env("TURNPIKE_LOG_FORMAT", format);

    let output = process::output(command).await;
    output.assert_success();
    output.stderr
}

/// Returns the log of a turn beside an MCP server that starts by writing `stderr`.
async fn log_of_server_that_writes(stderr: &str) -> String {
    let command = json!(["sh", "-c", r#"cat stderr >&2; exec sh "$0""#, MCP_SERVER]);
    let servers = json!({"sh": {"command": command, "pass_env": ["SPARE_KEY"]}});
    let (provider, folder) = config_folder(json!({}), json!({"mcp_servers": servers})).await;
    fs::write(folder.path().join("stderr"), [stderr, &padding()].concat()).unwrap();
    provider.script([say("Hello.")]);
    log_of_turn(&folder, "info", "text").await
}

#[tokio::test]
async fn no_level_logs_a_message_a_tools_arguments_or_its_result() {
    struct Case {
        filter: &'static str,
        format: &'static str,
    }
    let cases = [
        Case {
            filter: "debug",
            format: "text",
        },
        Case {
            filter: "trace",
            format: "text",
        },
        Case {
            filter: "trace",
            format: "json",
        },
        Case {
            filter: "turnpike=debug,hyper_util::client=trace,h2=trace,reqwest=trace",
            format: "text",
        },
    ];
    let config = json!({
        "mcp_servers": {"sh": {"command": ["sh", MCP_SERVER]}},
        "tools": [{"name": "look", "http": {"url": "URL/tools/echo"}}],
    });
    let (provider, folder) = config_folder(json!({"tools": {"allow": ["*"]}}), config).await;
    for case in cases {
        // Both tools answer with their arguments.
        let arguments = r#"{"note": "the-tools-words"}"#;
        provider.script([
            call("sh_echo", arguments),
            call("look", arguments),
            say("the-models-words"),
        ]);

        let log = log_of_turn(&folder, case.filter, case.format).await;

        assert_contains(provider.last_body().to_string(), "tools/call");
        assert_contains(&log, "turn ended");
        assert_lacks(&log, "the-users-words");
        assert_lacks(&log, "the-tools-words");
        assert_lacks(&log, "the-models-words");
        assert_lacks(&log, KEY);
    }
}

#[tokio::test]
async fn an_mcp_servers_lines_are_logged_without_their_secrets() {
    let key = made_up_key();

    let log = log_of_server_that_writes(&format!("using {key} now\ngiven the-spare-key\n")).await;

    assert_contains(&log, "using [redacted:api_key] now");
    assert_contains(&log, "given [secret]");
    assert_lacks(&log, &key);
}

#[tokio::test]
async fn a_private_key_is_hidden_on_every_line_and_the_log_then_goes_on() {
    let key = rcgen::KeyPair::generate().unwrap().serialize_pem();

    let log = log_of_server_that_writes(&format!("loaded {key}ready\n")).await;

    assert_contains(&log, "ready");
    for line in key.lines().filter(|line| !line.starts_with('-')) {
        assert_lacks(&log, line);
    }
}

#[tokio::test]
async fn no_piece_of_a_secret_in_a_long_line_is_logged() {
    let key = made_up_key();
    // The first nine bytes of the key come before `offset`, and the rest after it.
    let key_across = |offset: usize| format!("{} {key}\n", ".".repeat(offset - 10));
    let stderr = format!("{}{}ready\n", key_across(4096), key_across(65536));

    let log = log_of_server_that_writes(&stderr).await;

    assert_contains(&log, "too long to log");
    assert_contains(&log, "ready");
    assert_lacks(&log, &key[..9]);
    assert_lacks(&log, &key[9..]);
}

/// Answers as an MCP server that starts well, and then quotes a key in every refusal.
fn refuse_with_a_key(request: &Value) -> Reply {
    let is_notification = request["id"].is_null();
    if is_notification {
        return Reply::status(202, "");
    }

    let mut reply = json!({"jsonrpc": "2.0", "id": request["id"]});
    if request["method"] == "initialize" {
        reply["result"] = json!({
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "web", "version": "1"},
        });
    } else {
        let message = format!("the upstream refused {}", made_up_key());
        reply["error"] = json!({"code": -32601, "message": message});
    }
    Reply::Bytes("application/json", reply.to_string().into())
}

#[tokio::test]
async fn an_mcp_servers_refusal_is_logged_without_its_secrets() {
    let server = MockProvider::start().await;
    server.respond_with(refuse_with_a_key);
    let config = json!({"mcp_servers": {"web": {"url": server.url}}});
    let (provider, folder) = config_folder(json!({}), config).await;
    provider.script([say("Hello.")]);

    let log = log_of_turn(&folder, "trace", "text").await;

    assert_contains(&log, "the upstream refused [redacted:api_key]");
    assert_lacks(&log, made_up_key());
}

#[tokio::test]
async fn a_hidden_value_that_a_server_logs_is_masked() {
    let log_each_request = r#"
        while read -r line; do
            echo "got $line" >&2
            cat padding >&2
            echo "$line"
        done | sh "$0"
    "#;
    let profile = json!({
        "tools": {"allow": ["*"]},
        "guardrails": {"pseudonymize_kinds": ["email"]},
    });
    let servers = json!({"sh": {"command": ["sh", "-c", log_each_request, MCP_SERVER]}});
    let (provider, folder) = config_folder(profile, json!({"mcp_servers": servers})).await;
    fs::write(folder.path().join("padding"), padding()).unwrap();
    provider.respond_with(|body| match conversation(body).len() {
        1 => call("sh_echo", &json!({"to": first_pseudonym(body)}).to_string()),
        _ => say("Sent."),
    });

    let log = log_of_turn(&folder, "info", "text").await;

    // A failure would be unreadable with the padding in it.
    let log = log.replace("  ", "");
    assert_contains(&log, r#"\"to\":\"[secret]\""#);
    assert_lacks(&log, "ann@example.com");
}

#[tokio::test]
async fn an_mcp_server_that_floods_its_stderr_is_logged_only_in_part() {
    let log = log_of_server_that_writes(&"chatter\n".repeat(20_000)).await;

    assert_contains(&log, "an MCP server writes more than is logged");
    assert!(log.matches("chatter").count() < 2_000);
}

async fn serve(folder: &TempDir, log: impl Into<Stdio>) -> Process {
    let port = free_port();
    let mut command = turnpike(folder.path());
    command.args(["serve", "--config", "turnpike.yaml", "--listen"]);
    command.arg(format!("127.0.0.1:{port}"));
    Process::start_logging(&mut command, port, log).await
}

/// A stream that takes no more bytes for as long as its reader is kept and not read.
struct FullStream {
    writer: OwnedFd,
    _reader: UnixStream,
}

fn full_stream() -> FullStream {
    let (mut writer, reader) = UnixStream::pair().unwrap();
    writer.set_nonblocking(true).unwrap();
    let error = loop {
        if let Err(error) = writer.write(b"x") {
            break error;
        }
    };
    assert_eq!(error.kind(), io::ErrorKind::WouldBlock);
    writer.set_nonblocking(false).unwrap();
    FullStream {
        writer: writer.into(),
        _reader: reader,
    }
}

#[tokio::test]
async fn a_server_whose_stderr_is_full_serves_and_stops() {
    let (provider, folder) = config_folder(json!({}), json!({})).await;
    provider.respond_with(|_| Reply::status(400, "no"));
    let stderr = full_stream();
    let mut server = serve(&folder, stderr.writer).await;

    let turn = Client::new(&server.address).turn(&ask("Hi")).await;

    assert_eq!(turn.error_reason(), "REJECTED_REQUEST");
    assert!(server.terminate().await);
}

#[tokio::test]
async fn a_server_that_cannot_start_exits_though_its_stderr_is_full() {
    let folder = tempfile::tempdir().unwrap();
    let stderr = full_stream();
    let mut command = turnpike(folder.path());
    command
        .args(["serve", "--config", "missing.yaml"])
        .stderr(stderr.writer);
    let mut child = tokio::process::Command::from(command)
        .kill_on_drop(true)
        .spawn()
        .unwrap();

    eventually(async || child.try_wait().unwrap().is_some()).await;

    assert!(!child.wait().await.unwrap().success());
}

#[tokio::test]
async fn every_line_is_written_by_a_normal_exit() {
    const TURNS: usize = 20;
    let (provider, folder) = config_folder(json!({}), json!({})).await;
    provider.respond_with(|_| Reply::status(400, "no"));
    let path = folder.path().join("log");
    let mut server = serve(&folder, fs::File::create(&path).unwrap()).await;
    let client = Client::new(&server.address);
    for _ in 0..TURNS {
        client.turn(&ask("Hi")).await;
    }

    assert!(server.terminate().await);

    let log = fs::read_to_string(&path).unwrap();
    assert_eq!(log.matches("turn failed").count(), TURNS);
    assert_contains(&log, "draining");
}
