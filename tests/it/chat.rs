//! The chat of `turnpike run`, typed at a pseudo-terminal.
#![cfg(target_os = "linux")]

use std::fs::{self, File};
use std::io::Write;
use std::process::{Command, Stdio};

use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::support::process::{self, Process, free_port, turnpike};
use crate::support::*;

const CTRL_D: &str = "\u{4}";

/// Gives the command a terminal for its stdin, and returns the side on which a test types.
fn attach_terminal(command: &mut Command) -> File {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let keyboard = openpt(flags).unwrap();
    unlockpt(&keyboard).unwrap();
    command.stdin(ioctl_tiocgptpeer(&keyboard, flags).unwrap());
    keyboard.into()
}

fn profile() -> Value {
    json!({"tools": {"allow": ["*"]}, "guardrails": {"canary": false, "sanitize_input": false}})
}

fn config() -> Value {
    json!({"tools": [
        {"name": "refund", "permission_tier": "always_confirm", "http": {"url": "URL/tools/echo"}},
        {"name": "clock"},
    ]})
}

/// Types `keys` and then ends the chat, with a model that gives these replies.
async fn chat(keys: &str, replies: Vec<Reply>) -> MockProvider {
    chat_with_config(config(), keys, replies).await
}

async fn chat_with_config(config: Value, keys: &str, replies: Vec<Reply>) -> MockProvider {
    let (provider, folder) = config_folder(profile(), config).await;
    provider.script(replies);

    let mut command = turnpike(folder.path());
    command.args(["run", "--config", "turnpike.yaml"]);
    let mut keyboard = attach_terminal(&mut command);
    write!(keyboard, "{keys}{CTRL_D}").unwrap();

    process::output(command).await.assert_success();
    provider
}

/// Returns the text of each message that the model was last sent.
fn transcript(provider: &MockProvider) -> Vec<String> {
    let text = |message: &Value| message["content"].as_str().unwrap_or_default().to_owned();
    list(&provider.last_body()["messages"])
        .iter()
        .map(text)
        .collect()
}

#[tokio::test]
async fn a_message_after_an_unanswered_call_closes_it_as_not_run_and_the_chat_goes_on() {
    let keys = format!("Go.\n{CTRL_D}Any news?\nThanks.\n");
    let provider = chat(&keys, vec![call("clock", "{}"), say("None."), say("Bye.")]).await;

    let transcript = transcript(&provider);
    assert_contains(&transcript[2], "was not run");
    assert_eq!(transcript[3..], ["Any news?", "None.", "Thanks."]);
}

#[tokio::test]
async fn a_message_in_place_of_consent_reaches_the_model_and_the_call_is_not_run() {
    let keys = "Go.\nYes, but only half.\n";
    let provider = chat(keys, vec![call("refund", "{}"), say("Fine.")]).await;

    let transcript = transcript(&provider);
    assert_contains(&transcript[2], "was not run");
    assert_eq!(transcript[3..], ["Yes, but only half."]);
    assert!(provider.tool_requests().is_empty());
}

#[tokio::test]
async fn a_yes_runs_the_call_and_is_not_a_message() {
    let provider = chat("Go.\nY\n", vec![call("refund", "{}"), say("Fine.")]).await;

    assert_eq!(provider.tool_requests().len(), 1);
    assert_eq!(transcript(&provider).len(), 3);
}

#[tokio::test]
async fn a_no_or_an_empty_line_denies_the_call_and_is_not_a_message() {
    for keys in ["Go.\nno\n", "Go.\n\n"] {
        let provider = chat(keys, vec![call("refund", "{}"), say("Fine.")]).await;

        assert!(provider.tool_requests().is_empty(), "{keys:?}");
        assert_eq!(transcript(&provider).len(), 3, "{keys:?}");
    }
}

#[tokio::test]
async fn a_token_that_the_server_can_no_longer_open_does_not_block_the_chat() {
    let (provider, folder) = config_folder(profile(), config()).await;
    provider.script([call("clock", "{}"), say("None.")]);
    let variables = [("NEXT_SECRET", "another secret of over thirty-two bytes")];
    let server = Process::serve(folder.path(), free_port(), &variables).await;

    let mut command = turnpike(folder.path());
    command.args(["run", "--server", &server.address]);
    let mut keyboard = attach_terminal(&mut command);
    let mut child = tokio::process::Command::from(command)
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();

    // The call is left unanswered, so the chat holds its resume token.
    write!(keyboard, "Go.\n{CTRL_D}").unwrap();
    let mut notes = BufReader::new(child.stderr.take().unwrap()).lines();
    while let Some(note) = notes.next_line().await.unwrap() {
        if note.contains("the input ended before an answer") {
            break;
        }
    }

    // The server changes its secret. The new profile shows when it has done so.
    let new_profile = json!({"id": "new", "model": {"allow": ["lab/m"]}});
    let changes = json!({"secret_env": "NEXT_SECRET", "profiles": [new_profile]});
    let changed = config_text(&provider, profile(), merged(config(), changes));
    fs::write(folder.path().join("turnpike.yaml"), changed).unwrap();
    let client = Client::new(&server.address);
    eventually(async || rpc!(client, Profiles.list_tools, {"profile": "new"}).is_ok()).await;

    write!(keyboard, "Any news?\n{CTRL_D}").unwrap();
    assert!(child.wait().await.unwrap().success());
    let transcript = transcript(&provider);
    assert_eq!(transcript.last().unwrap(), "Any news?");
    assert_contains(&transcript[2], "may or may not");
}

/// Answers as an MCP server whose tool `ship` asks with a form, and then repeats the answer.
fn answer_as_a_shop(request: &Value) -> Reply {
    let answer = &request["params"]["inputResponses"]["parcel"];
    let fields = json!({
        "city": {"type": "string", "default": "Rome"},
        "count": {"type": "integer"},
        "express": {"type": "boolean"},
        "extras": {"type": "array", "items": {"type": "string", "enum": ["bow", "card"]}},
    });
    let form = json!({"type": "object", "properties": fields});
    let params = json!({"message": "What to ship?", "requestedSchema": form});

    let result = match request["method"].as_str().unwrap() {
        "server/discover" => {
            json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}})
        }
        "tools/list" => json!({"tools": [{"name": "ship", "inputSchema": {"type": "object"}}]}),
        _ if answer.is_null() => json!({
            "resultType": "input_required",
            "inputRequests": {"parcel": {"method": "elicitation/create", "params": params}},
        }),
        _ => json!({"structuredContent": answer}),
    };
    let result = merged(json!({"resultType": "complete"}), result);
    let reply = json!({"jsonrpc": "2.0", "id": request["id"], "result": result});
    Reply::Bytes("application/json", reply.to_string().into())
}

/// Returns the answer that the shop gets when `keys` are typed at its question.
async fn answer_to_the_shop(keys: &str) -> Value {
    let shop = MockProvider::start().await;
    shop.respond_with(answer_as_a_shop);
    let config = json!({"mcp_servers": {"shop": {"url": shop.url}}});
    let replies = vec![call("shop_ship", "{}"), say("Done.")];

    let provider = chat_with_config(config, &format!("Go.\n{keys}"), replies).await;
    serde_json::from_str(&transcript(&provider)[2]).unwrap()
}

#[tokio::test]
async fn a_servers_form_is_asked_field_by_field_until_it_fits() {
    let misfit = "y\n\ntwo\n\n\n";
    let answer = answer_to_the_shop(&format!("{misfit}y\n\n2\nyes\nbow, card\n")).await;

    let content = json!({"city": "Rome", "count": 2, "express": true, "extras": ["bow", "card"]});
    assert_eq!(answer, json!({"action": "accept", "content": content}));
}

#[tokio::test]
async fn a_no_declines_a_servers_question_and_an_empty_line_cancels_it() {
    assert_eq!(
        answer_to_the_shop("n\n").await,
        json!({"action": "decline"})
    );
    assert_eq!(answer_to_the_shop("\n").await, json!({"action": "cancel"}));
}
