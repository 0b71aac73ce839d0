//! Whole turns that meet the bounds on computing and on history.

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::future::join;
use serde_json::{Value, json};

use super::whole_turns::{WITH_A_TOOL, lines, replies, run};
use crate::failure::Failure;
use crate::kernel::caller::Caller;
use crate::kernel::growth::Room;
use crate::kernel::testing::{Fixture, ask, call, call_reply, text_reply};
use crate::kernel::turn::{self, Placement, TurnParts};
use crate::limits::MAX_HISTORY_GROWTH_BYTES;
use crate::proto::turn_event::Event;
use crate::proto::{self as pb, ErrorReason, Need, PermissionTier};

const WITH_HOST_TOOLS: &str = "
profiles:
  - id: agent
    model: { allow: [lab/large] }
    tools: { allow: ['*'] }
";

/// A rule on `text` that would be false, and copies it a thousand times to find that out.
fn long_rule(text: &str) -> String {
    let thousand = ["0"; 1000].join(",");
    format!("[{thousand}].exists(n, {text} + 'b' == '')")
}

fn long_text() -> String {
    "word ".repeat(20_000)
}

fn done(events: &[Event]) -> &pb::Done {
    match events.last() {
        Some(Event::Done(done)) => done,
        other => panic!("the last event is {other:?}"),
    }
}

fn error_message(events: &[Event]) -> &str {
    &done(events).error.as_ref().unwrap().message
}

fn tool_with(name: &str, parameters: &Value) -> pb::ToolDeclaration {
    pb::ToolDeclaration {
        name: name.to_owned(),
        parameters_json: parameters.to_string(),
        ..Default::default()
    }
}

fn ask_with_tools(dynamic_tools: Vec<pb::ToolDeclaration>) -> pb::RunTurnRequest {
    pb::RunTurnRequest {
        dynamic_tools,
        ..ask("Go.")
    }
}

#[tokio::test]
async fn a_call_needs_approval_if_its_condition_takes_too_long() {
    let arguments = json!({"note": long_text()}).to_string();
    let models = replies([call_reply(&call("c1", "send", &arguments))]);
    let fixture = Fixture::with_models(WITH_HOST_TOOLS, models).await;
    let tool = pb::ToolDeclaration {
        permission_tier: PermissionTier::AlwaysConfirm.into(),
        confirm_when: long_rule("args.note"),
        ..tool_with("send", &json!({}))
    };

    let events = run(&fixture, ask_with_tools(vec![tool])).await;

    assert_eq!(done(&events).pending[0].needs(), Need::Approval);
}

#[tokio::test]
async fn an_answer_is_withheld_if_the_egress_rule_takes_too_long() {
    let config = format!(
        r#"
profiles:
  - id: agent
    model: {{ allow: [lab/large] }}
    guardrails: {{ egress: {{ rule: "!{}" }} }}
"#,
        long_rule("text")
    );
    let fixture = Fixture::with_models(&config, replies([text_reply(&long_text())])).await;

    let events = run(&fixture, ask("Go.")).await;

    assert!(!done(&events).text.contains("word"));
    assert!(error_message(&events).contains("the egress rule takes more than the limit"));
}

#[tokio::test]
async fn the_model_is_told_if_its_arguments_take_too_long_to_check() {
    let arguments = json!({"note": long_text()}).to_string();
    let models = replies([
        call_reply(&call("c1", "send", &arguments)),
        text_reply("Sorry."),
    ]);
    let fixture = Fixture::with_models(WITH_HOST_TOOLS, models).await;
    let rules = vec![json!({"minLength": 1}); 4000];
    let tool = tool_with("send", &json!({"properties": {"note": {"allOf": rules}}}));

    let events = run(&fixture, ask_with_tools(vec![tool])).await;

    assert_eq!(done(&events).text, "Sorry.");
    let second_request = fixture.model_requests()[1].to_string();
    assert!(second_request.contains("schema takes more than the limit"));
}

#[tokio::test]
async fn a_requests_schemas_are_bounded_together() {
    let fixture = Fixture::new(WITH_HOST_TOOLS).await;
    let schema = json!({"properties": {"a": {"enum": vec![0; 10_000]}}});
    let tools = (0..100).map(|index| tool_with(&format!("tool_{index}"), &schema));

    let request = ask_with_tools(tools.collect());
    let refusal = fixture.kernel.run_turn(request, Caller::default()).await;

    let failure = refusal.err().unwrap();
    assert_eq!(failure.reason(), ErrorReason::LimitExceeded);
    assert!(failure.to_string().contains("once compiled"), "{failure}");
}

#[tokio::test]
async fn a_turn_that_fills_its_history_ends_and_keeps_the_last_result() {
    let models = replies([call_reply(&call("c1", "lookup", "{}"))]);
    let fixture = Fixture::with_models(WITH_A_TOOL, models).await;
    let (request, fields) = fixture.check(ask("Look it up.")).unwrap();
    let supply = fixture.engine().toolbox.tools().into();
    let opened = TurnParts::open(fixture.engine(), request, &supply, Placement::unhosted());
    let (parts, stream) = opened.unwrap();
    let runner = turn::start(parts, fields).await.unwrap();
    // This leaves room for the reply, and not for the result too.
    let reply_bytes = 65;
    runner
        .context()
        .count_history(MAX_HISTORY_GROWTH_BYTES - reply_bytes);

    let reading = stream.map(|numbered| numbered.event.unwrap());
    let (_, events) = join(runner.run(), reading.collect::<Vec<_>>()).await;

    assert!(
        lines(&events).contains(r#"message Tool "done""#),
        "{}",
        lines(&events)
    );
    assert!(error_message(&events).contains("that one turn may add to history"));
    assert_eq!(fixture.model_requests().len(), 1);
}

struct FullRoom;

impl Room for FullRoom {
    fn grow(&self, _bytes: usize) -> Result<(), Failure> {
        Err(Failure::new(ErrorReason::Overloaded, "It is full."))
    }
}

async fn run_on_a_full_replica(fixture: &Fixture) -> Vec<Event> {
    let caller = Caller {
        admission_permit: Some(Arc::new(FullRoom)),
        ..Caller::default()
    };
    let turn = fixture.kernel.run_turn(ask("Go."), caller).await.unwrap();
    turn.map(|numbered| numbered.event.unwrap()).collect().await
}

#[tokio::test]
async fn a_loop_ends_when_the_replica_has_no_room_for_its_history() {
    // This is more than history has for free, and less than a frame that is counted by itself.
    let arguments = json!({"note": "word ".repeat(6_000)}).to_string();
    let models = replies([call_reply(&call("c1", "lookup", &arguments))]);
    let fixture = Fixture::with_models(WITH_A_TOOL, models).await;

    let events = run_on_a_full_replica(&fixture).await;

    assert!(lines(&events).contains("message Assistant calls lookup"));
    assert!(lines(&events).contains("message Tool"));
    assert!(error_message(&events).contains("`held_request_bytes`"));
    assert!(fixture.tools.arguments().is_empty());
}

#[tokio::test]
async fn a_short_answer_needs_no_room() {
    let text = "word ".repeat(3_000);
    let fixture = Fixture::with_models(WITH_A_TOOL, replies([text_reply(&text)])).await;

    let events = run_on_a_full_replica(&fixture).await;

    assert_eq!(done(&events).text, text);
    assert_eq!(done(&events).error, None);
}

#[tokio::test]
async fn a_long_answer_ends_when_the_replica_has_no_room_for_it() {
    let fixture = Fixture::with_models(WITH_A_TOOL, replies([text_reply(&long_text())])).await;

    let events = run_on_a_full_replica(&fixture).await;

    assert!(error_message(&events).contains("`held_request_bytes`"));
}
