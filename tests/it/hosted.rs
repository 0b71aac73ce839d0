//! What a host sends on an open stream, and what it is asked there.

use std::time::{Duration, SystemTime};

use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::Streaming;
use turnpike::proto::turn_service_client::TurnServiceClient;
use turnpike::proto::{HostMessage, TurnEvent};

use crate::support::*;

const HOOKS: [&str; 3] = ["RUN_TOOL", "APPROVE", "LOAD_TOOLS"];
const QUESTION: &str = r#"{"kind":"confirm","prompt":"OK?"}"#;

struct Host(UnboundedSender<HostMessage>);

impl Host {
    async fn start(harness: &Harness) -> (Self, Streaming<TurnEvent>, TurnEvents) {
        let (sender, receiver) = unbounded_channel();
        let host = Self(sender);
        host.send(
            json!({"start": {"request": ask("Go."), "hooks": HOOKS.map(|hook| format!("HOOK_{hook}"))}}),
        );
        let mut client = TurnServiceClient::new(harness.channel.clone());
        let stream = client
            .run_hosted_turn(UnboundedReceiverStream::new(receiver))
            .await
            .unwrap();
        (host, stream.into_inner(), TurnEvents::default())
    }

    fn send(&self, message: Value) {
        self.0
            .send(turnpike::json::from_str(&message.to_string()).unwrap())
            .unwrap();
    }
}

async fn harness(limits: Value) -> Harness {
    let refund = json!({"name": "refund", "permission_tier": "always_confirm", "http": {"url": "URL/tools/echo"}});
    let tools = json!([refund, {"name": "clock", "conflicts_with": ["watch"]}, {"name": "brief", "timeout": "30ms"}]);
    let profile = json!({"model": {"max_steps": 3}, "tools": {"allow": ["refund", "clock", "brief", "ask_user", "watch", "dial"]}});
    Harness::with_config(profile, json!({"tools": tools, "limits": limits})).await
}

#[tokio::test]
async fn a_cancel_or_a_second_start_ends_the_turn_and_an_unknown_kind_does_not() {
    let harness = harness(json!({})).await;
    for (message, native, runs) in [
        (json!({"cancel": {}}), "cancelled", 0),
        (json!({"start": {}}), "bad_host_message", 0),
        (json!({}), "stop", 1),
    ] {
        harness
            .provider
            .script([call("refund", "{}"), say("Done.")]);
        let (host, mut stream, mut answer) = Host::start(&harness).await;
        let id = answer.read_until("hostRequest", &mut stream).await["id"].clone();
        host.send(message);
        if runs > 0 {
            host.send(
                json!({"reply": {"request_id": id, "approve": {"decision": "DECISION_APPROVE"}}}),
            );
        }
        let answer = answer.read_to_end(stream).await;
        assert_eq!(
            (
                &answer.done()["stop"]["native"],
                harness.provider.tool_requests().len()
            ),
            (&json!(native), runs)
        );
        assert!(answer.done().get("resumeToken").is_none() && answer.tool_results().len() == 1);
    }
}

#[tokio::test]
async fn a_reply_that_fails_or_is_of_the_wrong_kind_approves_nothing_and_reaches_the_model() {
    let harness = harness(json!({})).await;
    for (tool, reply, said) in [
        (
            "refund",
            json!({"failed": "no dialog"}),
            "could not be asked",
        ),
        (
            "refund",
            json!({"validate": {"pass": true}}),
            "could not be asked",
        ),
        ("refund", json!({"approve": {}}), "did not allow"),
        ("clock", json!({"failed": "it is broken"}), "it is broken"),
        ("clock", json!({}), "wrong kind"),
        (
            "brief",
            json!({"request_id": "another"}),
            "timed out after 30ms",
        ),
    ] {
        harness.provider.script([call(tool, "{}"), say("Done.")]);
        let answer = harness
            .hosted_turn(ask("Go."), &HOOKS, |_| reply.clone())
            .await
            .unwrap();
        assert!(
            answer.tool_results()[0]["isError"] == true
                && harness.provider.tool_requests().is_empty(),
            "{reply}"
        );
        assert!(
            harness.provider.last_body().to_string().contains(said),
            "{reply}"
        );
    }
}

#[tokio::test]
async fn questions_are_open_together_and_results_keep_the_order_of_their_calls() {
    let harness = harness(json!({"tool_timeout": "5m"})).await;
    harness.provider.script([
        Reply::Stream(
            vec![Piece::Call("clock".into(), "{}".into()); 2],
            Ending::Stop,
        ),
        say("Done."),
    ]);
    let (asked, (host, mut stream, mut answer)) = (SystemTime::now(), Host::start(&harness).await);
    let questions = [
        answer.read_until("hostRequest", &mut stream).await,
        answer.read_until("hostRequest", &mut stream).await,
    ];
    let deadline: prost_types::Timestamp =
        questions[0]["deadline"].as_str().unwrap().parse().unwrap();
    let wait = Duration::from_mins(5);
    assert!(
        (asked + wait..SystemTime::now() + wait).contains(&SystemTime::try_from(deadline).unwrap())
    );
    for question in questions.iter().rev() {
        host.send(
            json!({"reply": {"request_id": question["id"], "run_tool": {"text": question["runTool"]["id"]}}}),
        );
        assert_eq!(
            answer.read_until("tool", &mut stream).await["result"]["text"],
            question["runTool"]["id"]
        );
    }
    let texts: Vec<_> = answer
        .read_to_end(stream)
        .await
        .tool_results()
        .iter()
        .map(|result| result["text"].clone())
        .collect();
    assert_eq!(texts, ["call_0", "call_1"]);
}

#[tokio::test]
async fn a_question_to_the_user_becomes_a_pause_at_the_deadline_or_a_shutdown() {
    for (tool, arguments, need) in [
        ("refund", "{}", "NEED_APPROVAL"),
        ("ask_user", QUESTION, "NEED_RESULT"),
    ] {
        for limits in [
            json!({"turn_timeout": "2s"}),
            json!({"drain_timeout": "10ms"}),
        ] {
            let mut harness = harness(limits.clone()).await;
            harness.provider.script([call(tool, arguments)]);
            let (_host, mut stream, mut answer) = Host::start(&harness).await;
            answer.read_until("hostRequest", &mut stream).await;
            if limits.get("drain_timeout").is_some() {
                harness.shut_down();
            }
            let answer = answer.read_to_end(stream).await;
            assert_eq!(
                (answer.stop_kind(), &answer.done()["pending"][0]["needs"]),
                ("TOOL", &json!(need)),
                "{limits}"
            );
        }
    }
}

#[tokio::test]
async fn the_hosts_loader_keeps_to_the_ceiling_and_to_conflicts_both_ways() {
    let harness = harness(json!({})).await;
    harness.provider.script([
        call("load_tools", r#"{"query":"time"}"#),
        say("Done."),
        say("More."),
    ]);
    let found = json!([{"name": "watch"}, {"name": "dial", "conflicts_with": ["refund"]}, {"name": "outside"}]);
    let host = |question: &Value| {
        assert_eq!(question["loadTools"], json!({"query": "time"}));
        json!({"load_tools": {"tools": found}})
    };
    let mut history = Vec::new();
    for text in ["Go.", "And?"] {
        let answer = harness
            .hosted_turn(
                merged(ask(text), json!({"input": {"history": history}})),
                &HOOKS,
                host,
            )
            .await
            .unwrap();
        answer.apply_to(&mut history);
        assert_eq!(
            answer
                .of_kind("notice")
                .iter()
                .map(|it| &it["detail"])
                .collect::<Vec<_>>(),
            ["clock", "dial"]
        );
        assert_eq!(
            crate::tools::declared(&harness.provider.last_body()),
            ["ask_user", "brief", "load_tools", "refund", "watch"]
        );
    }
}

#[tokio::test]
async fn the_host_is_shown_what_it_judges_and_its_reason_reaches_the_model() {
    let outputs = json!({"structured": {"schema": "s"}, "validation": {"fields": {"items.*": {"host": true}}}});
    let profile = json!({"outputs": outputs, "guardrails": {"egress": {"host": true, "on_block": "reject_to_agent"}}});
    let harness = Harness::with_config(
        profile,
        json!({"schemas": [{"id": "s", "schema": {"type": "object"}}]}),
    )
    .await;
    let (bad, good) = (r#"{"items":[]}"#, r#"{"items":[7]}"#);
    harness.provider.script([say(bad), say(good)]);
    let host = |question: &Value| match question.get("judgeEgress") {
        Some(answer) => {
            json!({"judge_egress": {"pass": answer["text"] == good, "reason": "Too few items."}})
        }
        None => json!({"validate": {"pass": true}}),
    };
    let answer = harness
        .hosted_turn(ask("Go."), &["VALIDATE", "JUDGE_EGRESS"], host)
        .await
        .unwrap();
    assert!(
        answer.stop_kind() == "COMPLETED"
            && harness
                .provider
                .last_body()
                .to_string()
                .contains("Too few items.")
    );
    assert_eq!(
        answer
            .of_kind("hostRequest")
            .iter()
            .find_map(|question| question.get("validate"))
            .unwrap(),
        &json!({"path": "items.*", "valueJson": "7", "outputJson": good, "valuePath": "items.0"})
    );
}
