//! Servers on the official Python SDK, old and current. Their code is in `tests/mcp_servers/`.

use std::env;
use std::process::Command;

use turnpike::proto::turn_service_client::TurnServiceClient;

use super::mcp_server::{result_of, turn_calling, with_servers};
use crate::support::process::{Process, free_port};
use crate::support::*;
use crate::tools::declared_tools;

const OLD_SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mcp_servers/old_sdk.py");
const CURRENT_SERVER: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/tests/mcp_servers/current_sdk.py"
);

/// Turnpike's names for the current server, over stdio and over HTTP.
const SERVERS: [&str; 2] = ["pipe", "web"];

/// Turnpike with both [`SERVERS`].
struct BothTransports {
    harness: Harness,
    _http_server: Process,
}

impl BothTransports {
    async fn start() -> Self {
        let http_server = listen("python", CURRENT_SERVER, &[]).await;
        let servers = json!({
            "pipe": {"command": ["python", CURRENT_SERVER]},
            "web": {"url": format!("http://{}/mcp", http_server.address)},
        });
        Self {
            harness: with_servers(servers).await,
            _http_server: http_server,
        }
    }
}

async fn listen(python: &str, script: &str, options: &[&str]) -> Process {
    let port = free_port();
    let mut command = Command::new(python);
    command.arg(script).arg(port.to_string()).args(options);
    Process::start(&mut command, port).await
}

#[tokio::test]
#[ignore = "needs the Python SDK 1.6"]
async fn a_server_on_the_old_sdk_serves_its_tools_over_stdio_and_sse() {
    let python = env::var("TURNPIKE_TEST_OLD_MCP_PYTHON").unwrap();
    let http_server = listen(&python, OLD_SERVER, &[]).await;
    let servers = json!({
        "pipe": {"command": [python, OLD_SERVER]},
        "web": {"url": format!("http://{}/sse", http_server.address)},
    });
    let harness = with_servers(servers).await;
    for server in SERVERS {
        let tool = format!("{server}_add");

        let events = turn_calling(&harness, &tool, r#"{"a":17,"b":25}"#).await;

        assert_eq!(result_of(&events), "42", "{server}");
    }
}

#[tokio::test]
#[ignore = "needs the Python SDK"]
async fn the_current_sdk_speaks_the_current_revision_and_its_instructions_reach_the_model() {
    let setup = BothTransports::start().await;
    let harness = &setup.harness;
    for server in SERVERS {
        let events = turn_calling(harness, &format!("{server}_version"), "{}").await;

        assert_contains(result_of(&events), "2026-07-28");
    }

    let body = harness.provider.last_body();
    let system = &conversation(&body)[0];
    assert_eq!(system["role"], "system");
    let text = system["content"].as_str().unwrap();
    let instructions = text.matches("Book only window seats.");
    assert_eq!(instructions.count(), SERVERS.len(), "{text}");
}

#[tokio::test]
#[ignore = "needs the Python SDK"]
async fn a_tool_that_the_current_sdk_adds_is_offered_after_its_notice() {
    let setup = BothTransports::start().await;
    let harness = &setup.harness;
    for server in SERVERS {
        let added = format!("{server}_added");
        let is_offered = async || {
            let body = harness.preview_body(ask("Go.")).await;
            declared_tools(&body).contains(&added.as_str())
        };
        assert!(!is_offered().await);

        turn_calling(harness, &format!("{server}_grow"), "{}").await;

        eventually(is_offered).await;
        let events = turn_calling(harness, &added, "{}").await;
        assert_contains(result_of(&events), "Here.");
    }
}

#[tokio::test]
#[ignore = "needs the Python SDK"]
async fn the_current_sdks_progress_is_an_event() {
    let setup = BothTransports::start().await;
    for server in SERVERS {
        let events = turn_calling(&setup.harness, &format!("{server}_count"), "{}").await;

        let expected = json!({
            "callId": events.tool_results()[0]["callId"],
            "progress": 1.0,
            "total": 2.0,
            "message": "Halfway.",
        });
        assert_eq!(events.of_kind("toolProgress"), [expected], "{server}");
    }
}

#[tokio::test]
#[ignore = "needs the Python SDK"]
async fn the_current_sdk_gets_the_callers_trace_context() {
    const TRACEPARENT: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    let setup = BothTransports::start().await;
    let harness = &setup.harness;
    for server in SERVERS {
        let tool = format!("{server}_traceparent");
        harness.provider.script([call(&tool, "{}"), say("Done.")]);
        let mut request = harness.request(&ask("Go."));
        let metadata = request.metadata_mut();
        metadata.insert("traceparent", TRACEPARENT.parse().unwrap());

        let mut service = TurnServiceClient::new(harness.channel.clone());
        let stream = service.run_turn(request).await.unwrap().into_inner();
        let events = TurnEvents::default().read_to_end(stream).await;

        assert_contains(result_of(&events), TRACEPARENT);
    }
}

#[tokio::test]
#[ignore = "needs the Python SDK"]
async fn the_current_sdks_question_pauses_the_turn_and_its_answer_resumes_it() {
    let setup = BothTransports::start().await;
    let harness = &setup.harness;
    for server in SERVERS {
        let tool = format!("{server}_book");
        harness.provider.script([call(&tool, "{}"), say("Done.")]);
        let mut history = Vec::new();

        let paused = harness.chat(ask("Book it."), &mut history).await;

        let pending = &paused.done()["pending"][0];
        assert_eq!(pending["needs"], "NEED_ANSWER", "{:#?}", paused.events);
        let question = &pending["questions"][0];
        assert_eq!(question["message"], "Which row?");

        let mut resume = paused.resume_request(&history, "APPROVE");
        resume["resume"]["answers"] = json!([{
            "question_id": question["id"],
            "action": "ELICITATION_ACTION_ACCEPT",
            "content_json": r#"{"row":12}"#,
        }]);
        let resumed = harness.turn(&resume).await;

        assert_contains(result_of(&resumed), "Booked row 12.");
    }
}

#[tokio::test]
#[ignore = "needs the Python SDK"]
async fn the_current_sdk_gets_long_numbers_whole_and_marked_parameters_as_headers() {
    let setup = BothTransports::start().await;
    let harness = &setup.harness;
    for server in SERVERS {
        let tool = format!("{server}_successor");

        let events = turn_calling(harness, &tool, r#"{"number":12345678901234567890123}"#).await;

        assert_contains(result_of(&events), "12345678901234567890124");
        let sent = harness.provider.last_body().to_string();
        assert_contains(sent, "12345678901234567890124");
    }

    // The SDK refuses a call whose header does not agree with its argument.
    for (region, header) in [
        ("eu-west", "eu-west"),
        ("Tromsø", "=?base64?VHJvbXPDuA==?="),
    ] {
        let arguments = json!({"region": region}).to_string();

        let events = turn_calling(harness, "web_header", &arguments).await;

        assert_contains(result_of(&events), header);
    }
}

#[tokio::test]
#[ignore = "needs the Python SDK"]
async fn two_users_each_reach_their_own_account_on_the_current_sdk() {
    let http_server = listen("python", CURRENT_SERVER, &["--accounts"]).await;
    let url = format!("http://{}/mcp", http_server.address);
    let harness = with_servers(json!({"web": {"url": url, "caller_credentials": true}})).await;
    for user in ["ann", "bob", "ann"] {
        let replies = [call("web_account", "{}"), say("Done.")];
        harness.provider.script(replies);
        let token = format!("token-of-{user}");
        let identity = json!({"subject": user, "tool_credentials": {"web": token}});

        let events = harness.turn(&merged(ask("Who am I?"), identity)).await;

        assert_contains(result_of(&events), format!("account of {user}"));
    }

    harness.provider.script([say("Nobody.")]);
    let with_no_token = merged(ask("Who am I?"), json!({"subject": "ann"}));
    let events = harness.turn(&with_no_token).await;

    assert_eq!(events.notice_kinds(), ["TOOL_UNAVAILABLE"]);
    assert!(declared_tools(&harness.provider.last_body()).is_empty());
}
