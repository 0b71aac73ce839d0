//! Tools that the host loads, approves or runs, on the open stream or across a pause.

use bytes::Bytes;
use fastrand::Rng;

use super::{http_tool, with_tools};
use crate::support::*;

/// Loads `clock`, approves it and runs it. It hangs up when it is asked to run any other tool.
fn clock_host(question: &Value) -> Value {
    if question.get("loadTools").is_some() {
        let clock = json!({"name": "clock", "permission_tier": "PERMISSION_TIER_SESSION_CONSENT"});
        json!({"load_tools": {"tools": [clock]}})
    } else if question.get("approve").is_some() {
        json!({"approve": {"decision": "DECISION_APPROVE_FOR_SESSION"}})
    } else if question["runTool"]["name"] == "clock" {
        json!({"run_tool": {"text": "noon"}})
    } else {
        Value::Null
    }
}

#[tokio::test]
async fn a_host_loads_approves_and_runs_tools_on_the_open_stream() {
    let harness = with_tools(json!([]), 4).await;
    harness.provider.script([
        call("load_tools", r#"{"query":"time"}"#),
        call("clock", "{}"),
        call("ask_user", r#"{"kind":"confirm","prompt":"OK?"}"#),
    ]);

    let hooks = ["RUN_TOOL", "APPROVE", "LOAD_TOOLS"];
    let turn = harness.hosted_turn(ask("Go."), &hooks, clock_host);
    let events = turn.await.unwrap();

    assert_eq!(events.tool_results()[1]["text"], "noon");
    assert_eq!(events.done()["sessionPermissions"], json!(["clock"]));
    assert_eq!(events.stop_kind(), "TOOL", "a half-close is a pause");
    assert_eq!(events.done()["pending"][0]["call"]["name"], "ask_user");
}

/// The result holds a social security number, so that the guards have work to do on it.
const CLOCK_RESULT: &str = "noon 078-05-1120";

/// Builds one to three steps of one to three calls each, and then an answer.
fn random_script(random: &mut Rng) -> Vec<Reply> {
    let mut script = Vec::new();
    for _ in 0..random.usize(1..4) {
        let mut pieces = vec![Piece::Thought];
        for _ in 0..random.usize(1..4) {
            let tool = ["echo", "clock"][random.usize(..2)];
            let arguments = json!({"n": random.u8(..)}).to_string();
            pieces.push(Piece::Call(tool.into(), arguments));
        }
        script.push(Reply::Stream(pieces, Ending::Stop));
    }
    script.push(say("Done."));
    script
}

/// Runs `script` to its end, and returns the bytes of each request that the provider got. The host
/// leaves a question for a pause whenever `should_defer` says so.
async fn requests_of(
    harness: &Harness,
    script: &[Reply],
    mut should_defer: impl FnMut() -> bool,
) -> Vec<Bytes> {
    harness.provider.script(script.to_vec());
    let mut host = |question: &Value| {
        if should_defer() {
            json!({"later": {}})
        } else if question.get("approve").is_some() {
            json!({"approve": {"decision": "DECISION_APPROVE"}})
        } else {
            json!({"run_tool": {"text": CLOCK_RESULT}})
        }
    };

    let mut request = ask("Go.");
    let mut history = Vec::new();
    loop {
        let turn = harness.hosted_turn(request, &["RUN_TOOL", "APPROVE"], &mut host);
        let events = turn.await.unwrap();
        events.apply_to(&mut history);
        if events.stop_kind() != "TOOL" {
            break;
        }

        // The results go in backwards, since their order in history must not matter.
        for pending in list(&events.done()["pending"]).iter().rev() {
            if pending["needs"] == "NEED_RESULT" {
                history.push(tool_message(&pending["call"], CLOCK_RESULT));
            }
        }
        request = events.resume_request(&history, "APPROVE");
    }

    let requests = harness.provider.requests();
    requests.into_iter().map(|request| request.bytes).collect()
}

#[tokio::test]
async fn a_turn_paused_at_any_steps_sends_the_bytes_of_an_unbroken_one() {
    let tools = json!([
        http_tool("echo", json!({"permission_tier": "always_confirm"})),
        {"name": "clock"},
    ]);
    let harness = with_tools(tools, 8).await;
    let mut random = Rng::with_seed(11);
    for _ in 0..18 {
        let script = random_script(&mut random);

        let unbroken = requests_of(&harness, &script, || false).await;
        let paused = requests_of(&harness, &script, || random.bool()).await;

        assert_eq!(unbroken.len(), script.len());
        assert_eq!(paused, unbroken);
    }
}
