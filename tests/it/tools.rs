//! The tool loop: executors, bad calls, limits and load tiers.

use crate::support::*;

async fn harness(tools: Value, steps: u32) -> Harness {
    let profile = json!({"model": {"max_steps": steps}, "tools": {"allow": ["*", "ask_user"]}});
    Harness::with_config(profile, json!({"tools": tools})).await
}

fn http(name: &str, more: Value) -> Value {
    merged(
        json!({"name": name, "http": {"url": format!("URL/tools/{name}")}}),
        more,
    )
}

pub fn declared(body: &Value) -> Vec<&str> {
    list(&body["tools"])
        .iter()
        .map(|tool| tool["function"]["name"].as_str().unwrap())
        .collect()
}

#[tokio::test]
async fn an_http_tool_gets_the_context_that_the_model_never_sees() {
    let harness = harness(
        json!([http(
            "echo",
            json!({"http": {"headers_env": {"x-key": "SPARE_KEY"}}})
        )]),
        3,
    )
    .await;
    harness
        .provider
        .script([call("echo", "{}"), call("echo", "{}"), say("Done.")]);
    harness
        .turn(&merged(
            ask("Go."),
            json!({"subject": "user-7", "tool_context": {"tenant": "acme"}}),
        ))
        .await;
    let runs = harness.provider.tool_requests();
    assert_eq!(
        ["x-key", "turnpike-subject", "turnpike-tool-context"]
            .map(|name| runs[0].headers[name].clone()),
        ["the-spare-key", "user-7", r#"{"tenant":"acme"}"#]
    );
    assert_ne!(
        runs[0].headers["idempotency-key"],
        runs[1].headers["idempotency-key"]
    );
    assert!(!harness.provider.last_body().to_string().contains("acme"));
}

#[tokio::test]
async fn whatever_goes_wrong_with_a_call_costs_one_error_result() {
    let strict = json!({"parameters": {"type": "object", "required": ["n"]}});
    let harness = harness(
        json!([
            http("echo", strict),
            http("slow", json!({"timeout": "50ms"})),
            http("huge", json!({})),
            http("broken", json!({}))
        ]),
        2,
    )
    .await;
    let calls = [
        ("slow", "{}"),
        ("echo", ""),
        ("echo", "{oops"),
        ("nope", "{}"),
        ("huge", "{}"),
        ("broken", "{}"),
        ("echo", r#"{"n":1}"#),
    ];
    harness.provider.script([
        Reply::Stream(
            calls
                .map(|(name, arguments)| Piece::Call(name.into(), arguments.into()))
                .to_vec(),
            Ending::Stop,
        ),
        say("Done."),
    ]);
    let answer = harness.turn(&ask("Go.")).await;
    assert_eq!(answer.stop_kind(), "COMPLETED", "{}", answer.done());
    for (index, (result, cause)) in answer
        .tool_results()
        .iter()
        .zip([
            "timed out",
            "required",
            "not valid JSON",
            "no tool",
            "limit",
            "500",
        ])
        .enumerate()
    {
        assert!(
            result["callId"] == format!("call_{index}")
                && result["isError"] == true
                && result["text"].as_str().unwrap().contains(cause),
            "{cause}"
        );
    }
    assert_eq!(answer.tool_results()[6]["resultJson"], r#"{"n":1}"#);
}

#[tokio::test]
async fn the_last_steps_calls_still_run() {
    let harness = harness(json!([http("echo", json!({}))]), 2).await;
    harness.provider.respond_with(|_| call("echo", "{}"));
    assert_eq!(harness.turn(&ask("Go.")).await.stop_kind(), "MAX_STEPS");
    assert_eq!(
        (
            harness.provider.requests().len(),
            harness.provider.tool_requests().len()
        ),
        (2, 2)
    );
}

#[tokio::test]
async fn a_connection_dropped_in_a_tool_neither_repeats_it_nor_spoils_history() {
    let harness = harness(json!([http("slow", json!({}))]), 3).await;
    harness.provider.script([call("slow", "{}"), say("Sorry.")]);
    let (mut stream, mut answer, mut history) = (
        harness.start_turn(&ask("Go.")).await.unwrap(),
        TurnEvents::default(),
        Vec::new(),
    );
    answer.read_until("tool", &mut stream).await;
    eventually(async || harness.provider.tool_requests().len() == 1).await;
    drop(stream);
    answer.apply_to(&mut history);
    assert_eq!(
        harness
            .chat(ask("Well?"), &mut history)
            .await
            .notice_kinds(),
        ["CALL_INTERRUPTED"]
    );
    assert!(
        harness
            .provider
            .last_body()
            .to_string()
            .contains("may or may not have run")
    );
    harness.provider.gate.add_permits(1);
    assert_eq!(
        harness.last_trace(2).await["toolCalls"][0]["outcome"],
        "TOOL_OUTCOME_OK"
    );
    assert_eq!(harness.provider.tool_requests().len(), 1);
}

#[tokio::test]
async fn hidden_tools_are_declared_once_loaded_and_stay_so() {
    let hidden = (0..200).map(|index| {
        http(
            &format!("hidden_{index}"),
            json!({"load_tier": "t2", "description": format!("Topic{index:03}.")}),
        )
    });
    let others = [
        http("echo", json!({})),
        http(
            "listed",
            json!({"load_tier": "t1", "description": "Lists."}),
        ),
    ];
    let harness = harness(hidden.chain(others).collect(), 5).await;
    harness.provider.script([
        call("hidden_7", "{}"),
        call(
            "load_tools",
            r#"{"query":"topic007","names":["listed","hidden_8"]}"#,
        ),
        call("hidden_7", "{}"),
        say("Done."),
        say("More."),
    ]);
    let mut history = Vec::new();
    harness.chat(ask("Go."), &mut history).await;
    harness.chat(ask("And?"), &mut history).await;
    let requests = harness.provider.requests();
    assert_eq!(
        declared(&requests[0].body),
        ["ask_user", "echo", "load_tools"]
    );
    assert!(
        requests[0].body.to_string().contains("listed: Lists.")
            && !requests[0].body.to_string().contains("hidden")
    );
    assert_eq!(
        declared(&requests[4].body),
        ["ask_user", "echo", "hidden_7", "listed", "load_tools"]
    );
    assert_eq!(harness.provider.tool_requests().len(), 1);
}

#[tokio::test]
async fn switches_and_conflicts_withdraw_tools_and_nothing_shadows_one() {
    let harness = harness(
        json!([
            http("a", json!({"conflicts_with": ["b"]})),
            http("b", json!({}))
        ]),
        2,
    )
    .await;
    harness.provider.respond_with(|_| say("Hello."));
    assert_eq!(
        harness.turn(&ask("Go.")).await.notice_kinds(),
        ["TOOL_DROPPED"]
    );
    assert_eq!(declared(&harness.provider.last_body()), ["ask_user", "b"]);
    harness
        .turn(&merged(
            ask("Go."),
            json!({"tools": {"b": false, "ask_user": false}}),
        ))
        .await;
    assert_eq!(declared(&harness.provider.last_body()), ["a"]);
    assert_eq!(
        harness
            .refusal(&merged(
                ask("Go."),
                json!({"dynamic_tools": [{"name": "a"}]})
            ))
            .await
            .paths,
        ["dynamic_tools[0].name"]
    );
    assert_eq!(
        list(&rpc!(harness, Profiles.list_tools, {"profile": "p"}).unwrap()["tools"]).len(),
        2
    );
}

#[tokio::test]
async fn a_host_loads_approves_and_runs_tools_on_the_open_stream() {
    let harness = harness(json!([]), 4).await;
    harness.provider.script([
        call("load_tools", r#"{"query":"time"}"#),
        call("clock", "{}"),
        call("ask_user", r#"{"kind":"confirm","prompt":"OK?"}"#),
    ]);
    let host = |question: &Value| match question["runTool"]["name"].as_str() {
        Some("clock") => json!({"run_tool": {"text": "noon"}}),
        Some(_) => Value::Null,
        None if question.get("approve").is_some() => {
            json!({"approve": {"decision": "DECISION_APPROVE_FOR_SESSION"}})
        }
        None => {
            json!({"load_tools": {"tools": [{"name": "clock", "permission_tier": "PERMISSION_TIER_SESSION_CONSENT"}]}})
        }
    };
    let answer = harness
        .hosted_turn(ask("Go."), &["RUN_TOOL", "APPROVE", "LOAD_TOOLS"], host)
        .await
        .unwrap();
    assert_eq!(
        (
            &answer.tool_results()[1]["text"],
            &answer.done()["sessionPermissions"]
        ),
        (&json!("noon"), &json!(["clock"]))
    );
    assert_eq!(
        (
            answer.stop_kind(),
            &answer.done()["pending"][0]["call"]["name"]
        ),
        ("TOOL", &json!("ask_user")),
        "a half-close is a pause"
    );
}

#[tokio::test]
async fn a_turn_paused_at_any_steps_sends_the_bytes_of_an_unbroken_one() {
    let harness = harness(
        json!([http("echo", json!({"permission_tier": "always_confirm"})), {"name": "clock"}]),
        8,
    )
    .await;
    let mut random = fastrand::Rng::with_seed(11);
    for _ in 0..18 {
        let piece = |random: &mut fastrand::Rng| {
            Piece::Call(
                ["echo", "clock"][random.usize(..2)].into(),
                format!("{{\"n\":{}}}", random.u8(..)),
            )
        };
        let step = |random: &mut fastrand::Rng| {
            Reply::Stream(
                [Piece::Thought]
                    .into_iter()
                    .chain((0..random.usize(1..4)).map(|_| piece(random)))
                    .collect(),
                Ending::Stop,
            )
        };
        let script: Vec<_> = (0..random.usize(1..4))
            .map(|_| step(&mut random))
            .chain([say("Done.")])
            .collect();
        let mut run = async |pauses: bool| {
            harness.provider.script(script.clone());
            let (mut request, mut history) = (ask("Go."), Vec::new());
            loop {
                let host = |question: &Value| match question.get("approve") {
                    _ if pauses && random.bool() => json!({"later": {}}),
                    Some(_) => json!({"approve": {"decision": "DECISION_APPROVE"}}),
                    None => json!({"run_tool": {"text": "noon 078-05-1120"}}),
                };
                let answer = harness
                    .hosted_turn(request, &["RUN_TOOL", "APPROVE"], host)
                    .await
                    .unwrap();
                answer.apply_to(&mut history);
                if answer.stop_kind() != "TOOL" {
                    break harness
                        .provider
                        .requests()
                        .into_iter()
                        .map(|seen| seen.bytes)
                        .collect::<Vec<_>>();
                }
                let owed = list(&answer.done()["pending"])
                    .iter()
                    .rev()
                    .filter(|pending| pending["needs"] == "NEED_RESULT");
                history
                    .extend(owed.map(|pending| tool_message(&pending["call"], "noon 078-05-1120")));
                request = answer.resume_request(&history, "APPROVE");
            }
        };
        let unbroken = run(false).await;
        assert_eq!((unbroken.len(), run(true).await), (script.len(), unbroken));
    }
}

#[tokio::test]
async fn events_and_the_trace_say_what_came_of_each_call() {
    let asks = http("asks", json!({"permission_tier": "always_confirm"}));
    let harness = harness(
        json!([http("echo", json!({})), http("broken", json!({})), asks, {"name": "clock"}]),
        2,
    )
    .await;
    let cases = [
        ("echo", "STARTED OK", "HTTP OK ran"),
        ("broken", "STARTED ERROR", "HTTP ERROR ran"),
        ("nope", "ERROR", " REFUSED idle"),
        ("asks", "PAUSE", "HTTP PAUSED idle"),
        ("clock", "PAUSE", "HOST PAUSED idle"),
        ("given", "PAUSE", "DYNAMIC PAUSED idle"),
        ("ask_user", "ERROR", "TURNPIKE REFUSED idle"),
    ];
    harness.provider.script([Reply::Stream(
        cases
            .map(|(name, ..)| Piece::Call(name.into(), "{}".into()))
            .to_vec(),
        Ending::Stop,
    )]);
    let mut history = Vec::new();
    let request = merged(ask("Go."), json!({"dynamic_tools": [{"name": "given"}]}));
    let (answer, trace) = (
        harness.chat(request, &mut history).await,
        harness.last_trace(1).await,
    );
    let word = |name: &Value| {
        name.as_str()
            .unwrap_or_default()
            .rsplit('_')
            .next()
            .unwrap()
            .to_owned()
    };
    let traced = |run: &Value| {
        let time = if run.get("duration").is_some() {
            "ran"
        } else {
            "idle"
        };
        format!("{} {} {time}", word(&run["source"]), word(&run["outcome"]))
    };
    for (index, (name, statuses, record)) in cases.into_iter().enumerate() {
        let events: Vec<_> = answer
            .of_kind("tool")
            .into_iter()
            .filter(|event| event["call"]["name"] == name)
            .collect();
        assert_eq!(
            events
                .iter()
                .map(|event| word(&event["status"]))
                .collect::<Vec<_>>()
                .join(" "),
            statuses
        );
        let id = format!("call_{index}");
        assert_eq!(
            events.last().unwrap().get("result"),
            answer.tool_results().iter().find(|it| it["callId"] == id)
        );
        let run = list(&trace["toolCalls"])
            .iter()
            .find(|run| run["callId"] == id)
            .unwrap();
        assert_eq!((&run["name"], traced(run).as_str()), (&json!(name), record));
    }
    history.extend(
        list(&answer.done()["pending"])[1..]
            .iter()
            .map(|pending| tool_message(&pending["call"], "noon")),
    );
    for (count, (decision, record)) in (2..).zip([
        ("DENY", "HTTP DENIED idle"),
        ("APPROVE", "HTTP OK ran"),
        ("APPROVE", "HTTP REPLAYED idle"),
    ]) {
        harness
            .turn(&answer.resume_request(&history, decision))
            .await;
        assert_eq!(
            traced(&harness.last_trace(count).await["toolCalls"][0]),
            record
        );
    }
}

#[tokio::test]
async fn a_turn_that_is_cancelled_in_a_tool_leaves_nothing_to_resume() {
    let harness = harness(json!([http("slow", json!({})), {"name": "clock"}]), 2).await;
    harness.provider.script([Reply::Stream(
        ["clock", "slow"]
            .map(|name| Piece::Call(name.into(), "{}".into()))
            .to_vec(),
        Ending::Stop,
    )]);
    let (mut stream, mut answer) = (
        harness.start_turn(&ask("Go.")).await.unwrap(),
        TurnEvents::default(),
    );
    let id = answer.read_until("started", &mut stream).await["turnId"].clone();
    answer.read_until("tool", &mut stream).await;
    rpc!(harness, Turns.cancel_turn, {"turn_id": id}).unwrap();
    harness.provider.gate.add_permits(1);
    let answer = answer.read_to_end(stream).await;
    assert_eq!(
        (answer.stop_kind(), answer.done().get("resumeToken")),
        ("CANCELLED", None)
    );
    let results = answer.tool_results();
    assert!(
        results[0]["text"]
            .to_string()
            .contains("before this call was run")
            && results[1]["resultJson"] == "{}"
    );
}
