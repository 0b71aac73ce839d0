//! Retries, fallback, timeouts, cancellation and shutdown.

use crate::support::*;

fn down() -> Reply {
    Reply::Raw(503, &[], "down".into())
}

fn start_then(ending: &'static str) -> Reply {
    Reply::Stream(vec![Piece::Text("Hel ".into())], ending)
}

fn with_fallback() -> Value {
    json!({"model": {"allow": ["lab/m", "anthropic-lab/m"], "fallback": ["anthropic-lab/m"], "retry": {"max_attempts": 1}}})
}

#[tokio::test]
async fn only_what_is_retryable_is_retried() {
    let world = World::with(json!({})).await;
    world.provider.play([
        Reply::Raw(429, &[("retry-after-ms", "5")], String::new()),
        down(),
        say("Hello."),
    ]);
    let answer = world.turn(&ask("Hi")).await;
    assert_eq!(
        (answer.stop(), answer.notices()),
        ("COMPLETED", vec!["RETRY".into(), "RETRY".into()])
    );

    let quota =
        json!({"error": {"code": "insufficient_quota", "message": format!("{KEY} is empty")}});
    for (reply, reason) in [
        (
            Reply::Raw(200, &[], format!("data: {quota}\n\n")),
            "BILLING",
        ),
        (
            Reply::Raw(429, &[("retry-after", "31")], String::new()),
            "RATE_LIMIT",
        ),
        (
            Reply::Raw(307, &[("location", "/elsewhere")], String::new()),
            "BAD_RESPONSE",
        ),
        (Reply::Raw(401, &[], String::new()), "BAD_CREDENTIALS"),
    ] {
        world.provider.play([reply, say("Never.")]);
        let answer = world.turn(&ask("Hi")).await;
        assert_eq!(
            (
                answer.stop(),
                answer.reason(),
                world.provider.requests().len()
            ),
            ("PROVIDER_ERROR", reason, 1)
        );
        assert!(!answer.mentions(KEY));
    }
}

#[tokio::test]
async fn a_fallback_restarts_the_step_and_the_host_discards_the_fragment() {
    let world = World::with(with_fallback()).await;
    world.provider.play([start_then("cut"), say("Hello.")]);
    let answer = world.turn(&ask("Hi")).await;
    assert_eq!(
        answer.of("reset"),
        [json!({"reason": "RESET_REASON_FALLBACK"})]
    );
    assert_eq!(
        (&answer.done()["text"], &answer.done()["model"]),
        (&json!("Hello."), &json!("anthropic-lab/m"))
    );
    assert_eq!(conversation(&world.provider.last()).len(), 1);

    world
        .provider
        .play([Reply::Raw(402, &[], String::new()), down()]);
    let answer = world.turn(&ask("Hi")).await;
    assert_eq!(
        (answer.reason(), answer.of("reset").len()),
        ("BILLING", 0),
        "the first error is kept"
    );
}

#[tokio::test]
async fn a_model_that_keeps_failing_is_skipped() {
    let world = World::with(with_fallback()).await;
    world.provider.always(|body| {
        if body.get("max_tokens").is_some() {
            say("Hello.")
        } else {
            down()
        }
    });
    for _ in 0..7 {
        assert_eq!(world.turn(&ask("Hi")).await.stop(), "COMPLETED");
    }
    assert_eq!(world.provider.requests().len(), 7 + 5);
}

#[tokio::test]
async fn the_overflow_key_takes_over_on_a_rate_limit_and_for_a_builtin() {
    let keys = json!({"keys": {"spare": {"api_key_env": "SPARE_KEY"}}, "overflow_key": "spare", "overflow_on_rate_limit": true});
    let profile = json!({"model": {"config": {"lab/m": {"key_builtins": []}}}, "tools": {"allow": ["web_search"]}});
    let world = World::configured(profile, json!({"providers": {"lab": keys}})).await;
    world.provider.play([
        Reply::Raw(429, &[], String::new()),
        say("Hello."),
        say("Found."),
    ]);
    assert_eq!(world.turn(&ask("Hi")).await.notices(), ["KEY_OVERFLOW"]);
    assert_eq!(
        world
            .turn(&merged(ask("Hi"), json!({"tools": {"web_search": true}})))
            .await
            .notices(),
        ["KEY_OVERFLOW"]
    );
    let uses_spare: Vec<_> = world
        .provider
        .requests()
        .iter()
        .map(|seen| seen.headers["authorization"] == "Bearer the-spare-key")
        .collect();
    assert_eq!(uses_spare, [false, true, true]);
}

#[tokio::test]
async fn each_timeout_ends_the_turn_and_closes_the_connection() {
    for (limit, reply, stop) in [
        (
            "first_token_timeout",
            Reply::Stream(vec![], "hang"),
            "STREAM_INCOMPLETE",
        ),
        ("idle_timeout", start_then("hang"), "STREAM_INCOMPLETE"),
        ("turn_timeout", start_then("hang"), "CANCELLED"),
    ] {
        let world = World::configured(
            json!({"model": {"retry": {"max_attempts": 1}}}),
            json!({"limits": {limit: "1s"}}),
        )
        .await;
        world.provider.play([reply]);
        let answer = world.turn(&ask("Hi")).await;
        assert_eq!(
            (answer.stop(), answer.reason()),
            (stop, "TIMEOUT"),
            "{limit}"
        );
        eventually(async || world.provider.open_replies() == 0).await;
    }
}

#[tokio::test]
async fn an_endless_or_malformed_stream_ends_in_a_typed_stop() {
    let world = World::configured(
        json!({"model": {"retry": {"max_attempts": 1}}}),
        json!({"limits": {"frame_bytes": 1_000_000}}),
    )
    .await;
    let chunk = |delta: Value| format!("data: {}\n\n", json!({"choices": [{"delta": delta}]}));
    let filler = "x".repeat(50_000);
    for (reply, reason) in [
        (Reply::Endless(filler.clone()), "LIMIT_EXCEEDED"),
        (Reply::Endless(format!(": {filler}\n")), "LIMIT_EXCEEDED"),
        (
            Reply::Endless(chunk(json!({"content": filler}))),
            "LIMIT_EXCEEDED",
        ),
        (
            Reply::Endless(chunk(
                json!({"tool_calls": [{"index": 0, "function": {"arguments": filler}}]}),
            )),
            "LIMIT_EXCEEDED",
        ),
        (
            Reply::Raw(200, &[], "data: {oops}\n\n".into()),
            "BAD_RESPONSE",
        ),
        (Reply::Raw(200, &[], "<html>".into()), "BAD_RESPONSE"),
    ] {
        world.provider.play([reply]);
        assert_eq!(world.turn(&ask("Hi")).await.reason(), reason);
    }
}

#[tokio::test]
async fn a_cancelled_turn_ends_with_done_and_an_estimate() {
    let world = World::with(json!({})).await;
    world.provider.play([start_then("hang")]);
    let (mut stream, mut answer) = (
        world
            .open(&merged(ask("Hi"), json!({"auto_continue": true})))
            .await
            .unwrap(),
        Answer::default(),
    );
    let id = answer.until("started", &mut stream).await["turnId"].clone();
    answer.until("text", &mut stream).await;
    assert_eq!(
        rpc!(world, Turns.cancel_turn, {"turn_id": id, "subject": "other"})
            .unwrap_err()
            .reason,
        "NOT_FOUND"
    );
    rpc!(world, Turns.cancel_turn, {"turn_id": id}).unwrap();
    let answer = answer.read(stream).await;
    assert_eq!(
        (answer.stop(), &answer.done()["usage"]["estimated"]),
        ("CANCELLED", &json!(true))
    );
    assert_eq!(
        (
            world.trace(1).await["stop"]["native"].as_str(),
            world.provider.requests().len()
        ),
        (Some("cancelled"), 1)
    );
}

#[tokio::test]
async fn dropped_streams_close_their_connections_and_free_their_places() {
    let world = World::configured(json!({}), json!({"limits": {"turns": 200}})).await;
    world.provider.always(|_| Reply::Stream(vec![], "hang"));
    let request = ask("Hi");
    let streams = futures_util::future::try_join_all((0..200).map(|_| world.open(&request)))
        .await
        .unwrap();
    eventually(async || world.provider.open_replies() == 200).await;
    let excess = world.refusal(&request).await;
    assert!(excess.reason == "OVERLOADED" && excess.has_retry_delay);
    tonic_health::pb::health_client::HealthClient::new(world.channel.clone())
        .check(tonic_health::pb::HealthCheckRequest::default())
        .await
        .unwrap();
    drop(streams);
    eventually(async || world.provider.open_replies() == 0).await;
    assert_eq!(world.trace(200).await["stop"]["native"], "disconnected");
    world.open(&request).await.unwrap();
}

#[tokio::test]
async fn a_reader_that_stalls_holds_the_provider_back_and_is_then_cancelled() {
    let world = World::configured(
        json!({"guardrails": {"canary": false}}),
        json!({"limits": {"reader_stall": "200ms"}}),
    )
    .await;
    let search =
        json!({"choices": [{"delta": {"executed_tools": [{"output": "x".repeat(50_000)}]}}]});
    world
        .provider
        .play([Reply::Endless(format!("data: {search}\n\n"))]);
    let _unread = world.open(&ask("Hi")).await.unwrap();
    assert_eq!(world.trace(1).await["stop"]["native"], "reader_stalled");
}

#[tokio::test]
async fn shutdown_lets_turns_finish_and_then_ends_the_rest_resumably() {
    let mut world = World::configured(json!({}), json!({"limits": {"drain_timeout": "2s"}})).await;
    world.provider.play([start_then("gated")]);
    let finishing = world.open(&ask("Hi")).await.unwrap();
    eventually(async || world.provider.open_replies() == 1).await;
    world.provider.play([start_then("hang")]);
    let endless = world.open(&ask("Hi")).await.unwrap();
    world.stop.take();
    world.provider.gate.add_permits(1);
    assert_eq!(Answer::default().read(finishing).await.stop(), "COMPLETED");
    let ended = Answer::default().read(endless).await;
    assert_eq!(
        (
            ended.stop(),
            ended.reason(),
            &ended.done()["continuation"]["allowed"]
        ),
        ("STREAM_INCOMPLETE", "SHUTDOWN", &json!(true))
    );
}

#[tokio::test]
async fn a_request_past_a_size_limit_is_refused_by_name() {
    let world = World::configured(
        json!({}),
        json!({"limits": {"request_bytes": 50_000, "held_request_bytes": 60_000}}),
    )
    .await;
    world.provider.always(|_| Reply::Stream(vec![], "hang"));
    assert_eq!(
        world.refusal(&ask(&"x".repeat(50_000))).await.reason,
        "LIMIT_EXCEEDED"
    );
    let _held = world.open(&ask(&"x ".repeat(20_000))).await.unwrap();
    assert!(
        world
            .refusal(&ask(&"x ".repeat(20_000)))
            .await
            .message
            .contains("held_request_bytes")
    );
}

#[tokio::test]
async fn an_error_keeps_what_the_provider_said() {
    let world = World::with(json!({})).await;
    let said = json!({"error": {"code": "rate_limit_exceeded", "message": "Slow down."}});
    world.provider.play([
        Reply::Raw(429, &[("retry-after", "40")], said.to_string()),
        start_then("filter"),
    ]);
    let error = world.turn(&ask("Hi")).await.done()["error"].clone();
    assert_eq!(
        json!([
            error["providerStatus"],
            error["providerCode"],
            error["retryAfter"],
            error["retryable"]
        ]),
        json!([429, "rate_limit_exceeded", "40s", true])
    );
    assert!(error["detail"].as_str().unwrap().contains("Slow down."));
    let answer = world.turn(&ask("Hi")).await;
    assert_eq!(
        (answer.stop(), answer.reason()),
        ("FILTERED", "CONTENT_FILTER")
    );
}

#[tokio::test]
async fn an_opening_event_is_not_output_and_a_callers_own_fault_skips_no_model() {
    let world = World::with(with_fallback()).await;
    let frames = [
        json!({"choices": [{"delta": {"role": "assistant"}}]}),
        json!({"error": {"code": "insufficient_quota"}}),
    ];
    world.provider.play([
        Reply::Raw(
            200,
            &[],
            frames.map(|it| format!("data: {it}\n\n")).concat(),
        ),
        say("Hello."),
    ]);
    let answer = world.turn(&ask("Hi")).await;
    assert_eq!(
        (answer.joined("text").as_str(), answer.of("reset").len()),
        ("Hello.", 0)
    );

    world.provider.always(|body| {
        if body.get("max_tokens").is_some() {
            say("Hello.")
        } else {
            Reply::Raw(400, &[], String::new())
        }
    });
    for _ in 0..7 {
        world.turn(&ask("Hi")).await;
    }
    assert_eq!(world.provider.requests().len(), 7 * 2);
}

#[tokio::test]
async fn calls_are_bounded_in_an_outage_and_when_a_provider_never_finishes() {
    let world = World::with(json!({"model": {"allow": ["lab/m", "anthropic-lab/m"]}})).await;
    world.provider.always(|_| down());
    for _ in 0..200 {
        world.turn(&ask("Hi")).await;
    }
    assert!((201..400).contains(&world.provider.requests().len()));

    let frames = [
        json!({"type": "message_delta", "delta": {"stop_reason": "pause_turn"}}),
        json!({"type": "message_stop"}),
    ];
    let paused = frames.map(|it| format!("data: {it}\n\n")).concat();
    world
        .provider
        .always(move |_| Reply::Raw(200, &[], paused.clone()));
    let answer = world
        .turn(&merged(ask("Hi"), json!({"model": "anthropic-lab/m"})))
        .await;
    assert_eq!(
        (answer.stop(), world.provider.requests().len()),
        ("LENGTH", 13)
    );
}

#[tokio::test]
async fn no_retry_or_repair_runs_a_tool_twice() {
    let profile = json!({"model": {"max_steps": 2}, "tools": {"allow": ["*"]}, "outputs": {"structured": {"allow_request_schema": true}}});
    let world = World::configured(
        profile,
        json!({"tools": [{"name": "echo", "http": {"url": "URL/tools/echo"}}]}),
    )
    .await;
    world
        .provider
        .play([call("echo", "{}"), down(), say("oops"), say("{}")]);
    let answer = world
        .turn(&merged(ask("Go."), json!({"output_schema_json": "{}"})))
        .await;
    assert_eq!(
        (answer.stop(), world.provider.tool_runs().len()),
        ("COMPLETED", 1)
    );
    assert!(
        world.provider.requests()[1..]
            .iter()
            .all(|seen| seen.body.to_string().contains("tool_call_id"))
    );
}

#[tokio::test]
async fn a_cancel_in_a_backoff_or_a_later_step_starts_no_call_and_keeps_earlier_counts() {
    let retry = json!({"initial_backoff": "200s", "max_backoff": "200s"});
    let world = World::with(json!({"model": {"max_steps": 2, "retry": retry}})).await;
    for (second, last_event, estimated) in [
        (down(), "notice", json!([null])),
        (start_then("hang"), "text", json!([null, true])),
    ] {
        world.provider.play([call("unknown", "{}"), second]);
        let (mut stream, mut answer) = (world.open(&ask("Hi")).await.unwrap(), Answer::default());
        let id = answer.until("started", &mut stream).await["turnId"].clone();
        answer.until(last_event, &mut stream).await;
        rpc!(world, Turns.cancel_turn, {"turn_id": id}).unwrap();
        let answer = answer.read(stream).await;
        assert_eq!(
            (answer.stop(), world.provider.requests().len()),
            ("CANCELLED", 2)
        );
        assert_eq!(
            answer
                .of("tokens")
                .iter()
                .map(|it| it["usage"]["estimated"].clone())
                .collect::<Value>(),
            estimated
        );
    }
}
