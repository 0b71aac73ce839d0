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
    async fn start(world: &World) -> (Self, Streaming<TurnEvent>, Answer) {
        let (sender, receiver) = unbounded_channel();
        let host = Self(sender);
        host.send(
            json!({"start": {"request": ask("Go."), "hooks": HOOKS.map(|hook| format!("HOOK_{hook}"))}}),
        );
        let mut client = TurnServiceClient::new(world.channel.clone());
        let stream = client
            .run_hosted_turn(UnboundedReceiverStream::new(receiver))
            .await
            .unwrap();
        (host, stream.into_inner(), Answer::default())
    }

    fn send(&self, message: Value) {
        self.0
            .send(turnpike::json::from_str(&message.to_string()).unwrap())
            .unwrap();
    }
}

async fn world(limits: Value) -> World {
    let refund = json!({"name": "refund", "permission_tier": "always_confirm", "http": {"url": "URL/tools/echo"}});
    let tools = json!([refund, {"name": "clock", "conflicts_with": ["watch"]}, {"name": "brief", "timeout": "30ms"}]);
    let profile = json!({"model": {"max_steps": 3}, "tools": {"allow": ["refund", "clock", "brief", "ask_user", "watch", "dial"]}});
    World::configured(profile, json!({"tools": tools, "limits": limits})).await
}

#[tokio::test]
async fn a_cancel_or_a_second_start_ends_the_turn_and_an_unknown_kind_does_not() {
    let world = world(json!({})).await;
    for (message, native, runs) in [
        (json!({"cancel": {}}), "cancelled", 0),
        (json!({"start": {}}), "bad_host_message", 0),
        (json!({}), "stop", 1),
    ] {
        world.provider.play([call("refund", "{}"), say("Done.")]);
        let (host, mut stream, mut answer) = Host::start(&world).await;
        let id = answer.until("hostRequest", &mut stream).await["id"].clone();
        host.send(message);
        if runs > 0 {
            host.send(
                json!({"reply": {"request_id": id, "approve": {"decision": "DECISION_APPROVE"}}}),
            );
        }
        let answer = answer.read(stream).await;
        assert_eq!(
            (
                &answer.done()["stop"]["native"],
                world.provider.tool_runs().len()
            ),
            (&json!(native), runs)
        );
        assert!(answer.done().get("resumeToken").is_none() && answer.results().len() == 1);
    }
}

#[tokio::test]
async fn a_reply_that_fails_or_is_of_the_wrong_kind_approves_nothing_and_reaches_the_model() {
    let world = world(json!({})).await;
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
        world.provider.play([call(tool, "{}"), say("Done.")]);
        let answer = world
            .hosted(ask("Go."), &HOOKS, |_| reply.clone())
            .await
            .unwrap();
        assert!(
            answer.results()[0]["isError"] == true && world.provider.tool_runs().is_empty(),
            "{reply}"
        );
        assert!(world.provider.last().to_string().contains(said), "{reply}");
    }
}

#[tokio::test]
async fn questions_are_open_together_and_results_keep_the_order_of_their_calls() {
    let world = world(json!({"tool_timeout": "5m"})).await;
    world.provider.play([
        Reply::Stream(vec![Piece::Call("clock".into(), "{}".into()); 2], "stop"),
        say("Done."),
    ]);
    let (asked, (host, mut stream, mut answer)) = (SystemTime::now(), Host::start(&world).await);
    let questions = [
        answer.until("hostRequest", &mut stream).await,
        answer.until("hostRequest", &mut stream).await,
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
            answer.until("tool", &mut stream).await["result"]["text"],
            question["runTool"]["id"]
        );
    }
    let texts: Vec<_> = answer
        .read(stream)
        .await
        .results()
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
            let mut world = world(limits.clone()).await;
            world.provider.play([call(tool, arguments)]);
            let (_host, mut stream, mut answer) = Host::start(&world).await;
            answer.until("hostRequest", &mut stream).await;
            world
                .stop
                .take_if(|_| limits.get("drain_timeout").is_some());
            let answer = answer.read(stream).await;
            assert_eq!(
                (answer.stop(), &answer.done()["pending"][0]["needs"]),
                ("TOOL", &json!(need)),
                "{limits}"
            );
        }
    }
}

#[tokio::test]
async fn the_hosts_loader_keeps_to_the_ceiling_and_to_conflicts_both_ways() {
    let world = world(json!({})).await;
    world.provider.play([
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
        let answer = world
            .hosted(
                merged(ask(text), json!({"input": {"history": history}})),
                &HOOKS,
                host,
            )
            .await
            .unwrap();
        answer.apply(&mut history);
        assert_eq!(
            answer
                .of("notice")
                .iter()
                .map(|it| &it["detail"])
                .collect::<Vec<_>>(),
            ["clock", "dial"]
        );
        assert_eq!(
            crate::tools::declared(&world.provider.last()),
            ["ask_user", "brief", "load_tools", "refund", "watch"]
        );
    }
}

#[tokio::test]
async fn the_host_is_shown_what_it_judges_and_its_reason_reaches_the_model() {
    let outputs = json!({"structured": {"schema": "s"}, "validation": {"fields": {"items.*": {"host": true}}}});
    let profile = json!({"outputs": outputs, "guardrails": {"egress": {"host": true, "on_block": "reject_to_agent"}}});
    let world = World::configured(
        profile,
        json!({"schemas": [{"id": "s", "schema": {"type": "object"}}]}),
    )
    .await;
    let (bad, good) = (r#"{"items":[]}"#, r#"{"items":[7]}"#);
    world.provider.play([say(bad), say(good)]);
    let host = |question: &Value| match question.get("judgeEgress") {
        Some(answer) => {
            json!({"judge_egress": {"pass": answer["text"] == good, "reason": "Too few items."}})
        }
        None => json!({"validate": {"pass": true}}),
    };
    let answer = world
        .hosted(ask("Go."), &["VALIDATE", "JUDGE_EGRESS"], host)
        .await
        .unwrap();
    assert!(
        answer.stop() == "COMPLETED"
            && world.provider.last().to_string().contains("Too few items.")
    );
    assert_eq!(
        answer
            .of("hostRequest")
            .iter()
            .find_map(|question| question.get("validate"))
            .unwrap(),
        &json!({"path": "items.*", "valueJson": "7", "outputJson": good, "valuePath": "items.0"})
    );
}
