//! Running HTTP tools, and what happens when a call or its turn goes wrong.

use super::{call_each, http_tool, with_tools};
use crate::support::*;

#[tokio::test]
async fn an_http_tool_gets_the_context_that_the_model_never_sees() {
    let headers = json!({"http": {"headers_env": {"x-key": "SPARE_KEY"}}});
    let harness = with_tools(json!([http_tool("echo", headers)]), 3).await;
    let replies = [call("echo", "{}"), call("echo", "{}"), say("Done.")];
    harness.provider.script(replies);

    let context = json!({"subject": "user-7", "tool_context": {"tenant": "acme"}});
    harness.turn(&merged(ask("Go."), context)).await;

    let requests = harness.provider.tool_requests();
    let headers = &requests[0].headers;
    assert_eq!(headers["x-key"], "the-spare-key");
    assert_eq!(headers["turnpike-subject"], "user-7");
    assert_eq!(headers["turnpike-tool-context"], r#"{"tenant":"acme"}"#);
    assert_ne!(
        headers["idempotency-key"],
        requests[1].headers["idempotency-key"]
    );
    assert_lacks(harness.provider.last_body().to_string(), "acme");
}

#[tokio::test]
async fn whatever_goes_wrong_with_a_call_costs_one_error_result() {
    struct BadCall {
        tool: &'static str,
        arguments: &'static str,
        error: &'static str,
    }
    let bad_calls = [
        BadCall {
            tool: "slow",
            arguments: "{}",
            error: "timed out",
        },
        BadCall {
            tool: "echo",
            arguments: "",
            error: "required",
        },
        BadCall {
            tool: "echo",
            arguments: "{oops",
            error: "not valid JSON",
        },
        BadCall {
            tool: "nope",
            arguments: "{}",
            error: "no tool",
        },
        BadCall {
            tool: "huge",
            arguments: "{}",
            error: "limit",
        },
        BadCall {
            tool: "broken",
            arguments: "{}",
            error: "500",
        },
    ];
    let requires_n = json!({"parameters": {"type": "object", "required": ["n"]}});
    let tools = json!([
        http_tool("echo", requires_n),
        http_tool("slow", json!({"timeout": "50ms"})),
        http_tool("huge", json!({})),
        http_tool("broken", json!({})),
    ]);
    let harness = with_tools(tools, 2).await;
    let mut calls = Vec::new();
    for call in &bad_calls {
        calls.push(Piece::Call(call.tool.into(), call.arguments.into()));
    }
    calls.push(Piece::Call("echo".into(), r#"{"n":1}"#.into()));
    let replies = [Reply::Stream(calls, Ending::Stop), say("Done.")];
    harness.provider.script(replies);

    let events = harness.turn(&ask("Go.")).await;

    assert_eq!(events.stop_kind(), "COMPLETED", "{}", events.done());
    let results = events.tool_results();
    for (index, call) in bad_calls.iter().enumerate() {
        let result = &results[index];
        assert_eq!(result["callId"], format!("call_{index}"));
        assert_eq!(result["isError"], true, "{result}");
        assert_contains(result["text"].as_str().unwrap(), call.error);
    }
    assert_eq!(results[bad_calls.len()]["resultJson"], r#"{"n":1}"#);
}

#[tokio::test]
async fn the_last_steps_calls_still_run() {
    let harness = with_tools(json!([http_tool("echo", json!({}))]), 2).await;
    harness.provider.respond_with(|_| call("echo", "{}"));

    let events = harness.turn(&ask("Go.")).await;

    assert_eq!(events.stop_kind(), "MAX_STEPS");
    assert_eq!(harness.provider.requests().len(), 2);
    assert_eq!(harness.provider.tool_requests().len(), 2);
}

#[tokio::test]
async fn a_connection_dropped_in_a_tool_neither_repeats_it_nor_spoils_history() {
    let harness = with_tools(json!([http_tool("slow", json!({}))]), 3).await;
    harness.provider.script([call("slow", "{}"), say("Sorry.")]);
    let mut stream = harness.start_turn(&ask("Go.")).await.unwrap();
    let mut events = TurnEvents::default();
    events.read_until("tool", &mut stream).await;
    eventually(async || harness.provider.tool_requests().len() == 1).await;
    drop(stream);

    let mut history = Vec::new();
    events.apply_to(&mut history);
    let next_turn = harness.chat(ask("Well?"), &mut history).await;
    assert_eq!(next_turn.notice_kinds(), ["CALL_INTERRUPTED"]);
    let sent = harness.provider.last_body();
    assert_contains(sent.to_string(), "may or may not have run");

    // The dropped turn ends last, when its tool does.
    harness.provider.gate.add_permits(1);
    let trace = harness.last_trace(2).await;
    assert_eq!(trace["toolCalls"][0]["outcome"], "TOOL_OUTCOME_OK");
    assert_eq!(harness.provider.tool_requests().len(), 1);
}

#[tokio::test]
async fn a_turn_that_is_cancelled_in_a_tool_leaves_nothing_to_resume() {
    let tools = json!([http_tool("slow", json!({})), {"name": "clock"}]);
    let harness = with_tools(tools, 2).await;
    harness.provider.script([call_each(["clock", "slow"])]);
    let mut stream = harness.start_turn(&ask("Go.")).await.unwrap();
    let mut events = TurnEvents::default();
    let started = events.read_until("started", &mut stream).await;
    events.read_until("tool", &mut stream).await;

    rpc!(harness, Turns.cancel_turn, {"turn_id": started["turnId"]}).unwrap();
    harness.provider.gate.add_permits(1);
    let events = events.read_to_end(stream).await;

    assert_eq!(events.stop_kind(), "CANCELLED");
    assert_eq!(events.done().get("resumeToken"), None);
    let results = events.tool_results();
    assert_contains(results[0]["text"].to_string(), "before this call was run");
    assert_eq!(results[1]["resultJson"], "{}");
}
