//! A plain turn: its events, what it resolves to, and what is refused before it starts.

use tonic::Code;

use crate::support::*;

#[tokio::test]
async fn a_turn_streams_its_answer_and_the_messages_to_store() {
    let harness = Harness::with_profile(
        json!({"identity": {"system": "Be brief.", "system_by_role": {"admin": "Be frank."}}}),
    )
    .await;
    harness.provider.script([Reply::Stream(
        vec![
            Piece::Thought,
            Piece::Text("Hel".into()),
            Piece::Text("lo.".into()),
        ],
        Ending::Stop,
    )]);
    let answer = harness
        .turn(&merged(
            ask("Hi"),
            json!({"system": "In French.", "input": {"role": "admin"}}),
        ))
        .await;
    assert_eq!(
        (
            answer.stop_kind(),
            answer.joined_text("text").as_str(),
            &answer.done()["text"]
        ),
        ("COMPLETED", "Hello.", &json!("Hello."))
    );
    assert_eq!(
        answer
            .of_kind("message")
            .iter()
            .map(|it| it["role"].clone())
            .collect::<Vec<_>>(),
        ["ROLE_USER", "ROLE_ASSISTANT"]
    );
    assert!(!answer.mentions("signed-by"), "state is sealed");
    assert!(
        harness.provider.last_body()["messages"][0]["content"]
            .as_str()
            .unwrap()
            .contains("\n\nBe frank.\n\nIn French.\n\n")
    );
    assert_eq!(
        harness.provider.requests()[0].headers["authorization"],
        format!("Bearer {KEY}")
    );
}

#[tokio::test]
async fn a_label_picks_the_model_and_thinking_is_clamped_to_its_levels() {
    let harness = Harness::with_profile(json!({"identity": {"system": "Think."}, "model": {
        "allow": ["lab/m", "lab/big"],
        "select": [{"label": "fast", "model": "lab/m"}, {"label": "deep", "model": "lab/big", "thinking": "medium"}],
        "controls": ["thinking"],
        "config": {"lab/big": {"thinking_levels": ["low", "high"], "thinking": {"on": "max"}, "max_output_tokens": 50, "temperature": 0.5}},
    }}))
    .await;
    let sent = async |more: Value| {
        let preview =
            rpc!(harness, Turns.preview_turn, {"request": merged(ask("Hi"), more)}).unwrap();
        let body: Value = serde_json::from_str(preview["bodyJson"].as_str().unwrap()).unwrap();
        assert!(body.to_string().contains("[canary]"));
        json!([
            body["model"],
            body["reasoning_effort"],
            body["max_tokens"],
            body["temperature"],
            list(&preview["notices"]).len()
        ])
    };
    assert_eq!(sent(json!({})).await, json!(["m", null, null, null, 0]));
    assert_eq!(
        sent(json!({"select": "deep"})).await,
        json!(["big", "low", 50, 0.5, 1])
    );
    assert_eq!(
        sent(json!({"model": "lab/big", "thinking": true})).await,
        json!(["big", "high", 50, 0.5, 1])
    );
    assert_eq!(
        sent(json!({"thinking": false})).await,
        json!(["m", "none", null, null, 0])
    );
    assert!(harness.provider.requests().is_empty());
}

#[tokio::test]
async fn a_bad_request_is_refused_by_its_path_and_reaches_no_provider() {
    let harness = Harness::with_config(
        json!({"inputs": {"slots": {"tone": ["dry"]}}}),
        json!({"limits": {"messages": 2, "text_bytes": 100}}),
    )
    .await;
    let history = |messages: Value| json!({"input": {"history": messages}});
    let call = json!({"tool_call": {"id": "a", "name": "t"}});
    for (more, reason, path) in [
        (json!({"profile": "q"}), "NOT_FOUND", "profile"),
        (json!({"model": "lab/other"}), "INVALID_REQUEST", "model"),
        (json!({"select": "fast"}), "INVALID_REQUEST", "select"),
        (json!({"thinking": true}), "INVALID_REQUEST", "thinking"),
        (
            json!({"output_schema_json": "{}"}),
            "INVALID_REQUEST",
            "output_schema_json",
        ),
        (
            json!({"credentials": {"lab": "k"}}),
            "INVALID_REQUEST",
            "credentials",
        ),
        (
            json!({"max_budget_usd": "-1"}),
            "INVALID_REQUEST",
            "max_budget_usd",
        ),
        (
            json!({"tools": {"web_search": true}}),
            "INVALID_REQUEST",
            "tools.web_search",
        ),
        (
            json!({"dynamic_tools": [{"name": "t"}]}),
            "INVALID_REQUEST",
            "dynamic_tools[0].name",
        ),
        (
            json!({"input": {"text": " "}}),
            "INVALID_REQUEST",
            "input.text",
        ),
        (
            json!({"input": {"slots": {"tone": "wet"}}}),
            "INVALID_REQUEST",
            "input.slots.tone",
        ),
        (
            history(json!([tool_message(&json!({"id": "a"}), "42")])),
            "INVALID_REQUEST",
            "input.history[0].parts[0]",
        ),
        (
            history(json!([{"role": "ROLE_ASSISTANT", "parts": [call, call]}])),
            "INVALID_REQUEST",
            "input.history[0].parts[1]",
        ),
        (
            history(json!([{"role": "ROLE_USER", "parts": [{}]}])),
            "INVALID_REQUEST",
            "input.history[0].parts[0]",
        ),
        (
            history(json!([{"role": "ROLE_USER", "content": "a", "parts": [{"text": "b"}]}])),
            "INVALID_REQUEST",
            "input.history[0].content",
        ),
        (
            history(json!([{}, {}, {}])),
            "LIMIT_EXCEEDED",
            "input.history",
        ),
        (
            json!({"input": {"text": "x".repeat(101)}}),
            "LIMIT_EXCEEDED",
            "input",
        ),
        (
            json!({"subject": "x".repeat(257)}),
            "LIMIT_EXCEEDED",
            "subject",
        ),
        (
            json!({"metadata": {"a": "x".repeat(8192)}}),
            "LIMIT_EXCEEDED",
            "metadata",
        ),
    ] {
        let refusal = harness.refusal(&merged(ask("Hi"), more)).await;
        assert_eq!(
            (refusal.reason.as_str(), refusal.paths[0].as_str()),
            (reason, path),
            "{refusal:?}"
        );
    }
    assert!(harness.provider.requests().is_empty());
}

#[tokio::test]
async fn a_missing_key_names_its_variable_and_a_callers_key_never_falls_back() {
    let own = json!({"id": "own", "model": {"allow": ["lab/m"], "caller_credentials": true}});
    let config = json!({"providers": {"groq": {"base_url": "URL"}}, "profiles": [own]});
    let harness = Harness::with_config(
        json!({"model": {"allow": ["groq/openai/gpt-oss-120b"]}}),
        config,
    )
    .await;
    let refusal = harness.refusal(&ask("Hi")).await;
    assert!(
        refusal.code == Code::FailedPrecondition && refusal.message.contains("GROQ_API_KEY"),
        "{refusal:?}"
    );
    assert_eq!(
        harness
            .refusal(&merged(ask("Hi"), json!({"profile": "own"})))
            .await
            .reason,
        "MISSING_CREDENTIALS"
    );
    harness.provider.script([say("Hello.")]);
    harness
        .turn(&merged(
            ask("Hi"),
            json!({"profile": "own", "credentials": {"lab": "the-callers-key"}}),
        ))
        .await;
    assert_eq!(
        harness.provider.requests()[0].headers["authorization"],
        "Bearer the-callers-key"
    );
    assert!(
        !harness
            .last_trace(1)
            .await
            .to_string()
            .contains("callers-key")
    );
}

#[tokio::test]
async fn openrouter_gets_its_names_in_five_steps_and_its_site_headers() {
    let spec = |more: Value| merged(json!({"provider": "openrouter"}), more);
    let model = json!({"allow": ["a", "b", "c", "d", "openrouter/openai/gpt-4.1"], "config": {
        "a": spec(json!({"open_router_id": "x/own"})),
        "b": spec(json!({"open_router_id": "x/own", "api_id": "x/api"})),
        "c": spec(json!({"api_id": "x/api"})),
        "d": spec(json!({"api_id": "bare"})),
    }, "thinking": "high"});
    let entry = json!({"base_url": "URL/v1/chat/completions/", "api_key_env": "KEY", "site_name": "Shop", "site_url": "https://shop.example", "model_map": {"a": "x/mapped"}});
    let harness = Harness::with_config(
        json!({"model": model}),
        json!({"providers": {"openrouter": entry}}),
    )
    .await;
    harness.provider.respond_with(|_| say("Hello."));
    for (id, wire_id) in [
        ("openrouter/openai/gpt-4.1", "openai/gpt-4.1"),
        ("a", "x/mapped"),
        ("b", "x/own"),
        ("c", "x/api"),
        ("d", "google/bare"),
    ] {
        harness.turn(&merged(ask("Hi"), json!({"model": id}))).await;
        assert_eq!(harness.provider.last_body()["model"], wire_id);
    }
    let seen = harness.provider.requests().pop().unwrap();
    assert_eq!(
        (seen.path.as_str(), &seen.body["reasoning"]),
        ("/v1/chat/completions", &json!({"effort": "high"}))
    );
    assert!(
        seen.headers["x-openrouter-title"] == "Shop"
            && seen.headers["http-referer"] == "https://shop.example"
    );
}

#[tokio::test]
async fn a_silence_has_heartbeats() {
    let harness = Harness::with_config(json!({}), json!({"heartbeat": "10ms"})).await;
    harness
        .provider
        .script([Reply::Stream(vec![], Ending::Gated)]);
    let (mut stream, mut answer) = (
        harness.start_turn(&ask("Hi")).await.unwrap(),
        TurnEvents::default(),
    );
    answer.read_until("heartbeat", &mut stream).await;
    harness.provider.gate.add_permits(1);
    assert_eq!(answer.read_to_end(stream).await.stop_kind(), "COMPLETED");
}

#[tokio::test]
async fn every_event_of_a_huge_message_fits_a_default_stub() {
    let harness = Harness::with_profile(
        json!({"guardrails": {"canary": false, "sanitize_input": false, "redact_sensitive": false}}),
    )
    .await;
    harness.provider.script([say("Read.")]);
    let text = "é".repeat(2_300_000);
    let messages = harness.turn(&ask(&text)).await.of_kind("message");
    assert!(
        messages[..3]
            .iter()
            .map(|message| message["parts"][0]["text"].as_str().unwrap())
            .collect::<String>()
            == text
    );
}

#[tokio::test]
async fn a_turn_that_runs_out_of_steps_keeps_its_last_text() {
    let harness = Harness::with_profile(json!({})).await;
    let pieces = vec![
        Piece::Text("Refunding.".into()),
        Piece::Call("refund".into(), "{}".into()),
    ];
    harness
        .provider
        .script([Reply::Stream(pieces, Ending::Stop)]);
    let answer = harness.turn(&ask("Go.")).await;
    assert_eq!(
        (answer.stop_kind(), &answer.done()["text"]),
        ("MAX_STEPS", &json!("Refunding."))
    );
}

#[tokio::test]
async fn tool_events_tell_how_each_call_stands_and_a_standing_consent_needs_no_pause() {
    let tools = json!([
        {"name": "echo", "permission_tier": "session_consent", "http": {"url": "URL/tools/echo"}},
        {"name": "broken", "http": {"url": "URL/tools/broken"}},
        {"name": "clock"},
    ]);
    let harness = Harness::with_config(
        json!({"model": {"max_steps": 3}, "tools": {"allow": ["*"]}}),
        json!({"tools": tools}),
    )
    .await;
    harness
        .provider
        .script(["echo", "broken", "clock"].map(|name| call(name, "{}")));
    let answer = harness
        .turn(&merged(
            ask("Go."),
            json!({"session_permissions": ["echo"]}),
        ))
        .await;
    let told: Vec<_> = answer
        .of_kind("tool")
        .iter()
        .map(|it| json!([it["call"]["name"], it["status"], it.get("result").is_some()]))
        .collect();
    let expected = [
        ("echo", "STARTED", false),
        ("echo", "OK", true),
        ("broken", "STARTED", false),
        ("broken", "ERROR", true),
        ("clock", "PAUSE", false),
    ];
    assert_eq!(
        told,
        expected.map(|(name, status, result)| json!([
            name,
            format!("TOOL_STATUS_{status}"),
            result
        ]))
    );
    assert_eq!(answer.done()["sessionPermissions"], json!(["echo"]));
    let expiry: jiff::Timestamp = answer.done()["resumeExpiresAt"]
        .as_str()
        .unwrap()
        .parse()
        .unwrap();
    assert_eq!(expiry.duration_since(jiff::Timestamp::now()).as_hours(), 23);
}
