//! What the built binary keeps out of its log.
#![cfg(unix)]

use std::fs;

use crate::support::process::{self, turnpike};
use crate::support::*;

const MCP_SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/mcp_server.sh");

/// In pieces, so that no scanner takes it for a real key.
fn made_up_key() -> String {
    ["sk-", "Zq8vT2mX9cLr4", "Wb7Ny1Kd5Hs3Pf6"].concat()
}

/// Runs one turn. With `--json` the turn goes to stdout, so stderr is the log alone.
async fn log_of_turn(folder: &tempfile::TempDir, level: &str, format: &str) -> String {
    let text = "the-users-words, from ann@example.com";
    let mut command = turnpike(folder.path());
    command
        .args(["run", "--config", "turnpike.yaml", "--json", text])
        .env("PATH", std::env::var("PATH").unwrap())
        .env("SPARE_KEY", "the-spare-key")
        .env("TURNPIKE_LOG", level)
        .env("TURNPIKE_LOG_FORMAT", format);
    let Output {
        success: ok,
        stderr: log,
        ..
    } = process::output(command).await;
    assert!(ok, "{log}");
    log
}

/// The log of a turn beside an MCP server that starts by writing `stderr`.
async fn log_of_server_that_writes(stderr: &str) -> String {
    let command = json!(["sh", "-c", r#"cat stderr >&2; exec sh "$0""#, MCP_SERVER]);
    let servers = json!({"sh": {"command": command, "pass_env": ["SPARE_KEY"]}});
    let (provider, folder) = config_folder(json!({}), json!({"mcp_servers": servers})).await;
    // More than a pipe holds, so that the server cannot start until the lines before it have been logged.
    let padding = format!("{}\n", " ".repeat(1023)).repeat(128);
    fs::write(folder.path().join("stderr"), [stderr, &padding].concat()).unwrap();
    provider.script([say("Hello.")]);
    log_of_turn(&folder, "info", "text").await
}

#[tokio::test]
async fn no_level_logs_a_message_a_tools_arguments_or_its_result() {
    let config = json!({
        "mcp_servers": {"sh": {"command": ["sh", MCP_SERVER]}},
        "tools": [{"name": "look", "http": {"url": "URL/tools/echo"}}],
    });
    let (provider, folder) = config_folder(json!({"tools": {"allow": ["*"]}}), config).await;
    for (level, format) in [
        ("debug", "text"),
        ("trace", "text"),
        ("trace", "json"),
        (
            "turnpike=debug,rmcp::service=trace,h2=trace,reqwest=trace",
            "text",
        ),
    ] {
        // Both tools answer with their arguments.
        let arguments = r#"{"note": "the-tools-words"}"#;
        provider.script([
            call("sh_echo", arguments),
            call("look", arguments),
            say("the-models-words"),
        ]);
        let log = log_of_turn(&folder, level, format).await;

        assert!(provider.last_body().to_string().contains("tools/call"));
        assert!(log.contains("turn ended"), "{level}: {log}");
        for private in [
            "the-users-words",
            "the-tools-words",
            "the-models-words",
            KEY,
        ] {
            assert!(!log.contains(private), "{level}: {private} is in {log}");
        }
    }
}

#[tokio::test]
async fn an_mcp_servers_lines_are_logged_without_their_secrets() {
    let key = made_up_key();
    let log = log_of_server_that_writes(&format!("using {key} now\ngiven the-spare-key\n")).await;

    assert!(log.contains("using [redacted:api_key] now"), "{log}");
    assert!(log.contains("given [secret]"), "{log}");
    assert!(!log.contains(&key), "{log}");
}

#[tokio::test]
async fn a_private_key_is_hidden_on_every_line_and_the_log_then_goes_on() {
    let key = rcgen::KeyPair::generate().unwrap().serialize_pem();
    let log = log_of_server_that_writes(&format!("loaded {key}ready\n")).await;

    assert!(log.contains("ready"), "{log}");
    for line in key.lines().filter(|line| !line.starts_with('-')) {
        assert!(!log.contains(line), "{log}");
    }
}

#[tokio::test]
async fn no_piece_of_a_secret_in_a_long_line_is_logged() {
    let key = made_up_key();
    let line = |length: usize| format!("{} {key}\n", ".".repeat(length - 10));
    let stderr = format!("{}{}ready\n", line(4096), line(65536));
    let log = log_of_server_that_writes(&stderr).await;

    assert!(
        log.contains("too long to log") && log.contains("ready"),
        "{log}"
    );
    assert!(
        !log.contains(&key[..9]) && !log.contains(&key[9..]),
        "{log}"
    );
}

#[tokio::test]
async fn an_mcp_servers_refusal_is_logged_without_its_secrets() {
    let server = MockProvider::start().await;
    server.respond_with(|request| {
        let mut reply = json!({"jsonrpc": "2.0", "id": request["id"]});
        if request["method"] == "initialize" {
            let about = json!({"name": "web", "version": "1"});
            reply["result"] = json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about});
        } else if request["id"].is_null() {
            return Reply::Raw(202, &[], String::new());
        } else {
            let message = format!("the upstream refused {}", made_up_key());
            reply["error"] = json!({"code": -32601, "message": message});
        }
        Reply::Raw(200, &[("content-type", "application/json")], reply.to_string())
    });
    let config = json!({"mcp_servers": {"web": {"url": server.url}}});
    let (provider, folder) = config_folder(json!({}), config).await;
    provider.script([say("Hello.")]);
    let log = log_of_turn(&folder, "trace", "text").await;

    assert!(
        log.contains("the upstream refused [redacted:api_key]"),
        "{log}"
    );
    assert!(!log.contains(&made_up_key()), "{log}");
}

#[tokio::test]
async fn a_hidden_value_that_a_server_logs_is_masked() {
    // It writes each request to stderr, and then more than a pipe holds, so that the request has been logged.
    let script = r#"while read -r line; do echo "got $line" >&2; cat padding >&2; echo "$line"; done | sh "$0""#;
    let servers = json!({"sh": {"command": ["sh", "-c", script, MCP_SERVER]}});
    let profile =
        json!({"tools": {"allow": ["*"]}, "guardrails": {"pseudonymize_kinds": ["email"]}});
    let config = json!({"mcp_servers": servers});
    let (provider, folder) = config_folder(profile, config).await;
    let padding = format!("{}\n", " ".repeat(1023)).repeat(128);
    fs::write(folder.path().join("padding"), padding).unwrap();
    provider.respond_with(|body| match conversation(body).len() {
        1 => call("sh_echo", &json!({"to": first_pseudonym(body)}).to_string()),
        _ => say("Sent."),
    });
    let log = log_of_turn(&folder, "info", "text").await;

    assert!(
        log.contains(r#"\"to\":\"[secret]\""#),
        "{}",
        log.replace("  ", "")
    );
    assert!(!log.contains("ann@example.com"));
}
