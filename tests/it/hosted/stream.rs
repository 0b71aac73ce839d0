//! The order and timing of messages on a hosted turn's stream.

use std::time::{Duration, SystemTime};

use prost_types::Timestamp;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::Streaming;
use turnpike::proto::turn_service_client::TurnServiceClient;
use turnpike::proto::{HostMessage, TurnEvent};

use super::{HOOKS, with_limits};
use crate::support::*;

/// A hosted turn that a test drives one message at a time.
struct HostedTurn {
    sender: UnboundedSender<HostMessage>,
    stream: Streaming<TurnEvent>,
    events: TurnEvents,
}

impl HostedTurn {
    async fn start(client: &Client) -> Self {
        let hooks = HOOKS.map(|hook| format!("HOOK_{hook}"));
        let start = json!({"start": {"request": ask("Go."), "hooks": hooks}});
        let (sender, receiver) = unbounded_channel();
        sender.send(host_message(&start)).unwrap();

        let mut service = TurnServiceClient::new(client.channel.clone());
        let messages = UnboundedReceiverStream::new(receiver);
        let response = service.run_hosted_turn(messages).await.unwrap();
        Self {
            sender,
            stream: response.into_inner(),
            events: TurnEvents::default(),
        }
    }

    fn send(&self, message: Value) {
        self.sender.send(host_message(&message)).unwrap();
    }

    async fn read_until(&mut self, kind: &str) -> Value {
        self.events.read_until(kind, &mut self.stream).await
    }

    /// Reads the rest of the turn. The host's side stays open until then.
    async fn read_to_end(self) -> TurnEvents {
        self.events.read_to_end(self.stream).await
    }
}

fn host_message(json: &Value) -> HostMessage {
    turnpike::json::from_str(&json.to_string()).unwrap()
}

#[tokio::test]
async fn a_cancel_or_a_second_start_ends_the_turn() {
    struct Case {
        message: Value,
        native_stop: &'static str,
    }
    let cases = [
        Case {
            message: json!({"cancel": {}}),
            native_stop: "cancelled",
        },
        Case {
            message: json!({"start": {}}),
            native_stop: "bad_host_message",
        },
    ];
    let harness = with_limits(json!({})).await;
    for case in cases {
        let replies = [call("refund", "{}"), say("Done.")];
        harness.provider.script(replies);
        let mut turn = HostedTurn::start(&harness).await;
        turn.read_until("hostRequest").await;

        turn.send(case.message);
        let events = turn.read_to_end().await;

        assert_eq!(events.done()["stop"]["native"], case.native_stop);
        assert!(harness.provider.tool_requests().is_empty());
        assert_eq!(events.done().get("resumeToken"), None);
        assert_eq!(events.tool_results().len(), 1);
    }
}

#[tokio::test]
async fn a_message_of_an_unknown_kind_is_ignored() {
    let harness = with_limits(json!({})).await;
    let replies = [call("refund", "{}"), say("Done.")];
    harness.provider.script(replies);
    let mut turn = HostedTurn::start(&harness).await;
    let question = turn.read_until("hostRequest").await;

    turn.send(json!({}));
    turn.send(json!({
        "reply": {"request_id": question["id"], "approve": {"decision": "DECISION_APPROVE"}},
    }));
    let events = turn.read_to_end().await;

    assert_eq!(events.done()["stop"]["native"], "stop");
    assert_eq!(harness.provider.tool_requests().len(), 1);
    assert_eq!(events.done().get("resumeToken"), None);
    assert_eq!(events.tool_results().len(), 1);
}

#[tokio::test]
async fn a_question_carries_its_deadline() {
    let harness = with_limits(json!({"tool_timeout": "5m"})).await;
    harness.provider.script([call("clock", "{}")]);

    let before = SystemTime::now();
    let mut turn = HostedTurn::start(&harness).await;
    let question = turn.read_until("hostRequest").await;
    let after = SystemTime::now();

    let deadline: Timestamp = question["deadline"].as_str().unwrap().parse().unwrap();
    let asked_at = SystemTime::try_from(deadline).unwrap() - Duration::from_mins(5);
    assert!((before..after).contains(&asked_at));
}

#[tokio::test]
async fn questions_are_open_together_and_results_keep_the_order_of_their_calls() {
    let harness = with_limits(json!({"tool_timeout": "5m"})).await;
    let calls = vec![Piece::Call("clock".into(), "{}".into()); 2];
    let replies = [Reply::Stream(calls, Ending::Stop), say("Done.")];
    harness.provider.script(replies);
    let mut turn = HostedTurn::start(&harness).await;
    let first = turn.read_until("hostRequest").await;
    let second = turn.read_until("hostRequest").await;

    for question in [second, first] {
        let call_id = &question["runTool"]["id"];
        turn.send(json!({"reply": {"request_id": question["id"], "run_tool": {"text": call_id}}}));
        assert_eq!(turn.read_until("tool").await["result"]["text"], *call_id);
    }

    let results = turn.read_to_end().await.tool_results();
    let texts = field_of_each(&results, "/text");
    assert_eq!(texts, ["call_0", "call_1"]);
}

/// A call that waits for the user, and what its pause then needs.
struct UserQuestion {
    tool: &'static str,
    arguments: &'static str,
    needs: &'static str,
}

const USER_QUESTIONS: [UserQuestion; 2] = [
    UserQuestion {
        tool: "refund",
        arguments: "{}",
        needs: "NEED_APPROVAL",
    },
    UserQuestion {
        tool: "ask_user",
        arguments: r#"{"kind":"confirm","prompt":"OK?"}"#,
        needs: "NEED_RESULT",
    },
];

#[tokio::test]
async fn a_question_to_the_user_becomes_a_pause_at_the_deadline() {
    for question in USER_QUESTIONS {
        let harness = with_limits(json!({"turn_timeout": "2s"})).await;
        let reply = call(question.tool, question.arguments);
        harness.provider.script([reply]);
        let mut turn = HostedTurn::start(&harness).await;
        turn.read_until("hostRequest").await;

        let events = turn.read_to_end().await;

        assert_eq!(events.stop_kind(), "TOOL");
        assert_eq!(events.done()["pending"][0]["needs"], question.needs);
    }
}

#[tokio::test]
async fn a_question_to_the_user_becomes_a_pause_at_a_shutdown() {
    for question in USER_QUESTIONS {
        let mut harness = with_limits(json!({"drain_timeout": "10ms"})).await;
        let reply = call(question.tool, question.arguments);
        harness.provider.script([reply]);
        let mut turn = HostedTurn::start(&harness).await;
        turn.read_until("hostRequest").await;

        harness.shut_down();
        let events = turn.read_to_end().await;

        assert_eq!(events.stop_kind(), "TOOL");
        assert_eq!(events.done()["pending"][0]["needs"], question.needs);
    }
}
