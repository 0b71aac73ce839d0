//! The system text, model and key that a turn resolves to.

use tonic::Code;

use crate::support::*;

#[tokio::test]
async fn the_system_text_is_the_roles_and_then_the_requests() {
    let identity = json!({"system": "Be brief.", "system_by_role": {"admin": "Be frank."}});
    let harness = Harness::with_profile(json!({"identity": identity})).await;
    harness.provider.script([say("Hello.")]);

    let overrides = json!({"system": "In French.", "input": {"role": "admin"}});
    let events = harness.turn(&merged(ask("Hi"), overrides)).await;

    assert_eq!(events.stop_kind(), "COMPLETED");
    let sent = harness.provider.last_body();
    let system_text = sent["messages"][0]["content"].as_str().unwrap();
    assert_contains(system_text, "\n\nBe frank.\n\nIn French.\n\n");
}

#[tokio::test]
async fn a_label_picks_the_model_and_thinking_is_clamped_to_its_levels() {
    struct Case {
        request: Value,
        model: &'static str,
        reasoning_effort: Option<&'static str>,
        max_tokens: Option<u32>,
        temperature: Option<f64>,
        notices: usize,
    }
    let cases = [
        Case {
            request: json!({}),
            model: "m",
            reasoning_effort: None,
            max_tokens: None,
            temperature: None,
            notices: 0,
        },
        Case {
            request: json!({"select": "deep"}),
            model: "big",
            reasoning_effort: Some("low"),
            max_tokens: Some(50),
            temperature: Some(0.5),
            notices: 1,
        },
        Case {
            request: json!({"model": "lab/big", "thinking": true}),
            model: "big",
            reasoning_effort: Some("high"),
            max_tokens: Some(50),
            temperature: Some(0.5),
            notices: 1,
        },
        Case {
            request: json!({"thinking": false}),
            model: "m",
            reasoning_effort: Some("none"),
            max_tokens: None,
            temperature: None,
            notices: 0,
        },
    ];
    let profile = json!({
        "identity": {"system": "Think."},
        "model": {
            "allow": ["lab/m", "lab/big"],
            "select": [
                {"label": "fast", "model": "lab/m"},
                {"label": "deep", "model": "lab/big", "thinking": "medium"},
            ],
            "controls": ["thinking"],
            "config": {
                "lab/big": {
                    "thinking_levels": ["low", "high"],
                    "thinking": {"on": "max"},
                    "max_output_tokens": 50,
                    "temperature": 0.5,
                },
            },
        },
    });
    let harness = Harness::with_profile(profile).await;
    for case in cases {
        let request = merged(ask("Hi"), case.request);

        let preview = rpc!(harness, Turns.preview_turn, {"request": request}).unwrap();

        let body: Value = serde_json::from_str(preview["bodyJson"].as_str().unwrap()).unwrap();
        assert_contains(body.to_string(), "[canary]");
        assert_eq!(body["model"], case.model, "{request}");
        let effort = json!(case.reasoning_effort);
        assert_eq!(body["reasoning_effort"], effort, "{request}");
        assert_eq!(body["max_tokens"], json!(case.max_tokens), "{request}");
        assert_eq!(body["temperature"], json!(case.temperature), "{request}");
        assert_eq!(list(&preview["notices"]).len(), case.notices, "{request}");
    }
    assert!(harness.provider.requests().is_empty());
}

#[tokio::test]
async fn the_provider_gets_the_operators_key() {
    let harness = Harness::with_profile(json!({})).await;
    harness.provider.script([say("Hello.")]);

    harness.turn(&ask("Hi")).await;

    let request = &harness.provider.requests()[0];
    assert_eq!(request.headers["authorization"], format!("Bearer {KEY}"));
}

#[tokio::test]
async fn a_missing_key_names_its_variable() {
    let profile = json!({"model": {"allow": ["groq/openai/gpt-oss-120b"]}});
    let config = json!({"providers": {"groq": {"base_url": "URL"}}});
    let harness = Harness::with_config(profile, config).await;

    let refusal = harness.refusal(&ask("Hi")).await;

    assert_eq!(refusal.code, Code::FailedPrecondition);
    assert_contains(refusal.message, "GROQ_API_KEY");
}

async fn with_caller_credentials() -> Harness {
    Harness::with_profile(json!({"model": {"caller_credentials": true}})).await
}

#[tokio::test]
async fn a_profile_of_callers_keys_never_falls_back_to_the_operators() {
    let harness = with_caller_credentials().await;

    let refusal = harness.refusal(&ask("Hi")).await;

    assert_eq!(refusal.reason, "MISSING_CREDENTIALS");
}

#[tokio::test]
async fn a_callers_key_is_sent_and_not_traced() {
    let harness = with_caller_credentials().await;
    harness.provider.script([say("Hello.")]);

    let credentials = json!({"credentials": {"lab": "the-callers-key"}});
    harness.turn(&merged(ask("Hi"), credentials)).await;

    let request = &harness.provider.requests()[0];
    assert_eq!(request.headers["authorization"], "Bearer the-callers-key");
    assert_lacks(harness.last_trace(1).await.to_string(), "callers-key");
}

/// Starts a server with one OpenRouter model for each way of naming a model there.
async fn on_openrouter() -> Harness {
    let model = json!({
        "allow": ["a", "b", "c", "d", "openrouter/openai/gpt-4.1"],
        "config": {
            "a": {"provider": "openrouter", "open_router_id": "x/own"},
            "b": {"provider": "openrouter", "open_router_id": "x/own", "api_id": "x/api"},
            "c": {"provider": "openrouter", "api_id": "x/api"},
            "d": {"provider": "openrouter", "api_id": "bare"},
        },
        "thinking": "high",
    });
    let openrouter = json!({
        "base_url": "URL/v1/chat/completions/",
        "api_key_env": "KEY",
        "site_name": "Shop",
        "site_url": "https://shop.example",
        "model_map": {"a": "x/mapped"},
    });
    let config = json!({"providers": {"openrouter": openrouter}});
    let harness = Harness::with_config(json!({"model": model}), config).await;
    harness.provider.respond_with(|_| say("Hello."));
    harness
}

#[tokio::test]
async fn a_models_name_on_openrouter_comes_from_the_first_setting_that_gives_one() {
    let harness = on_openrouter().await;
    let wire_id = async |model: &str| {
        let request = merged(ask("Hi"), json!({"model": model}));
        harness.turn(&request).await;
        harness.provider.last_body()["model"].clone()
    };

    assert_eq!(wire_id("openrouter/openai/gpt-4.1").await, "openai/gpt-4.1");
    assert_eq!(wire_id("a").await, "x/mapped");
    assert_eq!(wire_id("b").await, "x/own");
    assert_eq!(wire_id("c").await, "x/api");
    assert_eq!(wire_id("d").await, "google/bare");
}

#[tokio::test]
async fn a_request_to_openrouter_has_its_path_its_reasoning_and_its_site_headers() {
    let harness = on_openrouter().await;

    let request = merged(ask("Hi"), json!({"model": "d"}));
    harness.turn(&request).await;

    let sent = harness.provider.requests().pop().unwrap();
    assert_eq!(sent.path, "/v1/chat/completions");
    assert_eq!(sent.body["reasoning"], json!({"effort": "high"}));
    assert_eq!(sent.headers["x-openrouter-title"], "Shop");
    assert_eq!(sent.headers["http-referer"], "https://shop.example");
}
