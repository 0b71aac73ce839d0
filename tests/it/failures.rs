//! Retries, fallback, timeouts, cancellation and shutdown.

use crate::support::*;

fn down() -> Reply {
    Reply::Raw(503, &[], "down".into())
}

fn start_then(ending: Ending) -> Reply {
    Reply::Stream(vec![Piece::Text("Hel ".into())], ending)
}

fn with_fallback() -> Value {
    json!({"model": {"allow": ["lab/m", "anthropic-lab/m"], "fallback": ["anthropic-lab/m"], "retry": {"max_attempts": 1}}})
}

#[tokio::test]
async fn only_what_is_retryable_is_retried() {
    let harness = Harness::with_profile(json!({})).await;
    harness.provider.script([
        Reply::Raw(429, &[("retry-after-ms", "5")], String::new()),
        down(),
        say("Hello."),
    ]);
    let answer = harness.turn(&ask("Hi")).await;
    assert_eq!(
        (answer.stop_kind(), answer.notice_kinds()),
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
        harness.provider.script([reply, say("Never.")]);
        let answer = harness.turn(&ask("Hi")).await;
        assert_eq!(
            (
                answer.stop_kind(),
                answer.error_reason(),
                harness.provider.requests().len()
            ),
            ("PROVIDER_ERROR", reason, 1)
        );
        assert!(!answer.mentions(KEY));
    }
}

#[tokio::test]
async fn a_fallback_restarts_the_step_and_the_host_discards_the_fragment() {
    let harness = Harness::with_profile(with_fallback()).await;
    harness
        .provider
        .script([start_then(Ending::Disconnect), say("Hello.")]);
    let answer = harness.turn(&ask("Hi")).await;
    assert_eq!(
        answer.of_kind("reset"),
        [json!({"reason": "RESET_REASON_FALLBACK"})]
    );
    assert_eq!(
        (&answer.done()["text"], &answer.done()["model"]),
        (&json!("Hello."), &json!("anthropic-lab/m"))
    );
    assert_eq!(conversation(&harness.provider.last_body()).len(), 1);

    harness
        .provider
        .script([Reply::Raw(402, &[], String::new()), down()]);
    let answer = harness.turn(&ask("Hi")).await;
    assert_eq!(
        (answer.error_reason(), answer.of_kind("reset").len()),
        ("BILLING", 0),
        "the first error is kept"
    );
}

#[tokio::test]
async fn a_model_that_keeps_failing_is_skipped() {
    let harness = Harness::with_profile(with_fallback()).await;
    harness.provider.respond_with(|body| {
        if body.get("max_tokens").is_some() {
            say("Hello.")
        } else {
            down()
        }
    });
    for _ in 0..7 {
        assert_eq!(harness.turn(&ask("Hi")).await.stop_kind(), "COMPLETED");
    }
    assert_eq!(harness.provider.requests().len(), 7 + 5);
}

#[tokio::test]
async fn the_overflow_key_takes_over_on_a_rate_limit_and_for_a_builtin() {
    let keys = json!({"keys": {"spare": {"api_key_env": "SPARE_KEY"}}, "overflow_key": "spare", "overflow_on_rate_limit": true});
    let profile = json!({"model": {"config": {"lab/m": {"key_builtins": []}}}, "tools": {"allow": ["web_search"]}});
    let harness = Harness::with_config(profile, json!({"providers": {"lab": keys}})).await;
    harness.provider.script([
        Reply::Raw(429, &[], String::new()),
        say("Hello."),
        say("Found."),
    ]);
    assert_eq!(
        harness.turn(&ask("Hi")).await.notice_kinds(),
        ["KEY_OVERFLOW"]
    );
    assert_eq!(
        harness
            .turn(&merged(ask("Hi"), json!({"tools": {"web_search": true}})))
            .await
            .notice_kinds(),
        ["KEY_OVERFLOW"]
    );
    let uses_spare: Vec<_> = harness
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
            Reply::Stream(vec![], Ending::Hang),
            "STREAM_INCOMPLETE",
        ),
        (
            "idle_timeout",
            start_then(Ending::Hang),
            "STREAM_INCOMPLETE",
        ),
        ("turn_timeout", start_then(Ending::Hang), "CANCELLED"),
    ] {
        let harness = Harness::with_config(
            json!({"model": {"retry": {"max_attempts": 1}}}),
            json!({"limits": {limit: "1s"}}),
        )
        .await;
        harness.provider.script([reply]);
        let answer = harness.turn(&ask("Hi")).await;
        assert_eq!(
            (answer.stop_kind(), answer.error_reason()),
            (stop, "TIMEOUT"),
            "{limit}"
        );
        eventually(async || harness.provider.open_replies() == 0).await;
    }
}

#[tokio::test]
async fn an_endless_or_malformed_stream_ends_in_a_typed_stop() {
    let harness = Harness::with_config(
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
        harness.provider.script([reply]);
        assert_eq!(harness.turn(&ask("Hi")).await.error_reason(), reason);
    }
}

#[tokio::test]
async fn a_cancelled_turn_ends_with_done_and_an_estimate() {
    let harness = Harness::with_profile(json!({})).await;
    harness.provider.script([start_then(Ending::Hang)]);
    let (mut stream, mut answer) = (
        harness
            .start_turn(&merged(ask("Hi"), json!({"auto_continue": true})))
            .await
            .unwrap(),
        TurnEvents::default(),
    );
    let id = answer.read_until("started", &mut stream).await["turnId"].clone();
    answer.read_until("text", &mut stream).await;
    assert_eq!(
        rpc!(harness, Turns.cancel_turn, {"turn_id": id, "subject": "other"})
            .unwrap_err()
            .reason,
        "NOT_FOUND"
    );
    rpc!(harness, Turns.cancel_turn, {"turn_id": id}).unwrap();
    let answer = answer.read_to_end(stream).await;
    assert_eq!(
        (answer.stop_kind(), &answer.done()["usage"]["estimated"]),
        ("CANCELLED", &json!(true))
    );
    assert_eq!(
        (
            harness.last_trace(1).await["stop"]["native"].as_str(),
            harness.provider.requests().len()
        ),
        (Some("cancelled"), 1)
    );
}

#[tokio::test]
async fn dropped_streams_close_their_connections_and_free_their_places() {
    let harness = Harness::with_config(json!({}), json!({"limits": {"turns": 200}})).await;
    harness
        .provider
        .respond_with(|_| Reply::Stream(vec![], Ending::Hang));
    let request = ask("Hi");
    let streams =
        futures_util::future::try_join_all((0..200).map(|_| harness.start_turn(&request)))
            .await
            .unwrap();
    eventually(async || harness.provider.open_replies() == 200).await;
    let excess = harness.refusal(&request).await;
    assert!(excess.reason == "OVERLOADED" && excess.has_retry_delay);
    tonic_health::pb::health_client::HealthClient::new(harness.channel.clone())
        .check(tonic_health::pb::HealthCheckRequest::default())
        .await
        .unwrap();
    drop(streams);
    eventually(async || harness.provider.open_replies() == 0).await;
    assert_eq!(
        harness.last_trace(200).await["stop"]["native"],
        "disconnected"
    );
    harness.start_turn(&request).await.unwrap();
}

#[tokio::test]
async fn a_reader_that_stalls_holds_the_provider_back_and_is_then_cancelled() {
    let harness = Harness::with_config(
        json!({"guardrails": {"canary": false}}),
        json!({"limits": {"reader_stall": "200ms"}}),
    )
    .await;
    let search =
        json!({"choices": [{"delta": {"executed_tools": [{"output": "x".repeat(50_000)}]}}]});
    harness
        .provider
        .script([Reply::Endless(format!("data: {search}\n\n"))]);
    let _unread = harness.start_turn(&ask("Hi")).await.unwrap();
    assert_eq!(
        harness.last_trace(1).await["stop"]["native"],
        "reader_stalled"
    );
}

#[tokio::test]
async fn shutdown_lets_turns_finish_and_then_ends_the_rest_resumably() {
    let mut harness =
        Harness::with_config(json!({}), json!({"limits": {"drain_timeout": "2s"}})).await;
    harness.provider.script([start_then(Ending::Gated)]);
    let finishing = harness.start_turn(&ask("Hi")).await.unwrap();
    eventually(async || harness.provider.open_replies() == 1).await;
    harness.provider.script([start_then(Ending::Hang)]);
    let endless = harness.start_turn(&ask("Hi")).await.unwrap();
    harness.shut_down();
    harness.provider.gate.add_permits(1);
    assert_eq!(
        TurnEvents::default()
            .read_to_end(finishing)
            .await
            .stop_kind(),
        "COMPLETED"
    );
    let ended = TurnEvents::default().read_to_end(endless).await;
    assert_eq!(
        (
            ended.stop_kind(),
            ended.error_reason(),
            &ended.done()["continuation"]["allowed"]
        ),
        ("STREAM_INCOMPLETE", "SHUTDOWN", &json!(true))
    );
}

#[tokio::test]
async fn a_request_past_a_size_limit_is_refused_by_name() {
    let harness = Harness::with_config(
        json!({}),
        json!({"limits": {"request_bytes": 50_000, "held_request_bytes": 60_000}}),
    )
    .await;
    harness
        .provider
        .respond_with(|_| Reply::Stream(vec![], Ending::Hang));
    assert_eq!(
        harness.refusal(&ask(&"x".repeat(50_000))).await.reason,
        "LIMIT_EXCEEDED"
    );
    let _held = harness
        .start_turn(&ask(&"x ".repeat(20_000)))
        .await
        .unwrap();
    assert!(
        harness
            .refusal(&ask(&"x ".repeat(20_000)))
            .await
            .message
            .contains("held_request_bytes")
    );
}

#[tokio::test]
async fn an_error_keeps_what_the_provider_said() {
    let harness = Harness::with_profile(json!({})).await;
    let said = json!({"error": {"code": "rate_limit_exceeded", "message": "Slow down."}});
    harness.provider.script([
        Reply::Raw(429, &[("retry-after", "40")], said.to_string()),
        start_then(Ending::Filter),
    ]);
    let error = harness.turn(&ask("Hi")).await.done()["error"].clone();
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
    let answer = harness.turn(&ask("Hi")).await;
    assert_eq!(
        (answer.stop_kind(), answer.error_reason()),
        ("FILTERED", "CONTENT_FILTER")
    );
}

#[tokio::test]
async fn an_opening_event_is_not_output_and_a_callers_own_fault_skips_no_model() {
    let harness = Harness::with_profile(with_fallback()).await;
    let frames = [
        json!({"choices": [{"delta": {"role": "assistant"}}]}),
        json!({"error": {"code": "insufficient_quota"}}),
    ];
    harness.provider.script([
        Reply::Raw(
            200,
            &[],
            frames.map(|it| format!("data: {it}\n\n")).concat(),
        ),
        say("Hello."),
    ]);
    let answer = harness.turn(&ask("Hi")).await;
    assert_eq!(
        (
            answer.joined_text("text").as_str(),
            answer.of_kind("reset").len()
        ),
        ("Hello.", 0)
    );

    harness.provider.respond_with(|body| {
        if body.get("max_tokens").is_some() {
            say("Hello.")
        } else {
            Reply::Raw(400, &[], String::new())
        }
    });
    for _ in 0..7 {
        harness.turn(&ask("Hi")).await;
    }
    assert_eq!(harness.provider.requests().len(), 7 * 2);
}

#[tokio::test]
async fn calls_are_bounded_in_an_outage_and_when_a_provider_never_finishes() {
    let harness =
        Harness::with_profile(json!({"model": {"allow": ["lab/m", "anthropic-lab/m"]}})).await;
    harness.provider.respond_with(|_| down());
    for _ in 0..200 {
        harness.turn(&ask("Hi")).await;
    }
    assert!((201..400).contains(&harness.provider.requests().len()));

    let frames = [
        json!({"type": "message_delta", "delta": {"stop_reason": "pause_turn"}}),
        json!({"type": "message_stop"}),
    ];
    let paused = frames.map(|it| format!("data: {it}\n\n")).concat();
    harness
        .provider
        .respond_with(move |_| Reply::Raw(200, &[], paused.clone()));
    let answer = harness
        .turn(&merged(ask("Hi"), json!({"model": "anthropic-lab/m"})))
        .await;
    assert_eq!(
        (answer.stop_kind(), harness.provider.requests().len()),
        ("LENGTH", 13)
    );
}

#[tokio::test]
async fn no_retry_or_repair_runs_a_tool_twice() {
    let profile = json!({"model": {"max_steps": 2}, "tools": {"allow": ["*"]}, "outputs": {"structured": {"allow_request_schema": true}}});
    let harness = Harness::with_config(
        profile,
        json!({"tools": [{"name": "echo", "http": {"url": "URL/tools/echo"}}]}),
    )
    .await;
    harness
        .provider
        .script([call("echo", "{}"), down(), say("oops"), say("{}")]);
    let answer = harness
        .turn(&merged(ask("Go."), json!({"output_schema_json": "{}"})))
        .await;
    assert_eq!(
        (answer.stop_kind(), harness.provider.tool_requests().len()),
        ("COMPLETED", 1)
    );
    assert!(
        harness.provider.requests()[1..]
            .iter()
            .all(|seen| seen.body.to_string().contains("tool_call_id"))
    );
}

#[tokio::test]
async fn a_cancel_in_a_backoff_or_a_later_step_starts_no_call_and_keeps_earlier_counts() {
    let retry = json!({"initial_backoff": "200s", "max_backoff": "200s"});
    let harness = Harness::with_profile(json!({"model": {"max_steps": 2, "retry": retry}})).await;
    for (second, last_event, estimated) in [
        (down(), "notice", json!([null])),
        (start_then(Ending::Hang), "text", json!([null, true])),
    ] {
        harness.provider.script([call("unknown", "{}"), second]);
        let (mut stream, mut answer) = (
            harness.start_turn(&ask("Hi")).await.unwrap(),
            TurnEvents::default(),
        );
        let id = answer.read_until("started", &mut stream).await["turnId"].clone();
        answer.read_until(last_event, &mut stream).await;
        rpc!(harness, Turns.cancel_turn, {"turn_id": id}).unwrap();
        let answer = answer.read_to_end(stream).await;
        assert_eq!(
            (answer.stop_kind(), harness.provider.requests().len()),
            ("CANCELLED", 2)
        );
        assert_eq!(
            answer
                .of_kind("tokens")
                .iter()
                .map(|it| it["usage"]["estimated"].clone())
                .collect::<Value>(),
            estimated
        );
    }
}
