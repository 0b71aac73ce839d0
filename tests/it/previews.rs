//! What a profile and a request resolve to, as a preview or the provider sees it.

use crate::support::*;

/// Returns the body that a server with `profile` would send for a request with `settings`.
async fn body_for(profile: &Value, settings: Value) -> Value {
    let harness = Harness::with_profile(profile.clone()).await;
    harness.preview_body(merged(ask("Hi"), settings)).await
}

#[tokio::test]
async fn a_request_sets_the_reasoning_effort() {
    let profile = json!({
        "model": {"controls": ["thinking"], "config": {"lab/m": {"thinking": {"off": "minimal"}}}},
    });

    let low = json!({"thinking": true, "thinking_level": "THINKING_LEVEL_LOW"});
    assert_eq!(body_for(&profile, low).await["reasoning_effort"], "low");

    let off = json!({"thinking": false});
    assert_eq!(body_for(&profile, off).await["reasoning_effort"], "minimal");
}

#[tokio::test]
async fn summaries_follow_the_thinking_switch() {
    let profile = json!({
        "model": {
            "allow": ["gemini-lab/m"],
            "controls": ["thinking"],
            "config": {"gemini-lab/m": {"summaries": {"on": true, "off": false}}},
        },
    });
    for thinking in [true, false] {
        let body = body_for(&profile, json!({"thinking": thinking})).await;

        let thinking_config = &body["generationConfig"]["thinkingConfig"];
        assert_eq!(thinking_config["includeThoughts"], thinking);
    }
}

#[tokio::test]
async fn the_provider_stores_a_turn_only_if_the_request_says_so() {
    let profile = json!({"model": {"allow": ["gemini-interactions-lab/m"]}});

    let asked = body_for(&profile, json!({"store": true})).await;
    assert_eq!(asked["store"], true);

    let by_default = body_for(&profile, json!({})).await;
    assert_eq!(by_default["store"], false);
}

#[tokio::test]
async fn a_bare_model_name_goes_to_the_profiles_provider() {
    let profile = json!({"model": {"allow": ["bare"], "provider": "lab"}});

    assert_eq!(body_for(&profile, json!({})).await["model"], "bare");
}

#[tokio::test]
async fn a_slot_can_set_an_images_size() {
    let profile = json!({
        "model": {"allow": ["gemini-lab/m"]},
        "inputs": {"slots": {"big": ["4K"]}},
        "outputs": {"image": {"aspect_ratio": "4:3", "size": "1K", "size_by": "big"}},
    });

    let body = body_for(&profile, json!({"input": {"slots": {"big": "4K"}}})).await;

    assert_eq!(
        body["generationConfig"]["imageConfig"],
        json!({"aspectRatio": "4:3", "imageSize": "4K"})
    );
}

#[tokio::test]
async fn an_images_media_type_sets_the_output_format() {
    let profile = json!({"outputs": {"image": {"mime_type": "image/webp"}}});

    assert_eq!(body_for(&profile, json!({})).await["output_format"], "webp");
}

#[tokio::test]
async fn an_image_profile_that_allows_grounding_can_search() {
    let profile = json!({
        "model": {"allow": ["gemini-lab/m"]},
        "tools": {"allow": ["web_search"]},
        "outputs": {"image": {"allow_grounding": true}},
    });

    let body = body_for(&profile, json!({"tools": {"web_search": true}})).await;

    assert_eq!(body["tools"][0]["googleSearch"], json!({}));
}

#[tokio::test]
async fn the_speech_format_reaches_the_body() {
    let profile = json!({"outputs": {"speech": {"format": "mp3"}}});

    let body = body_for(&profile, json!({})).await;

    assert_eq!(body["audio"]["format"], "mp3");
}

#[tokio::test]
async fn a_model_whose_schema_excludes_tools_gets_one_only_when_there_are_no_tools() {
    let profile = json!({
        "model": {"config": {"lab/m": {"quirks": {"schema_excludes_tools": true}}}},
        "outputs": {"structured": {"allow_request_schema": true}},
    });
    let schema = r#"{"type":"object","properties":{"a":{"type":"string"}}}"#;

    let without_tools = body_for(&profile, json!({"output_schema_json": schema})).await;
    assert_eq!(without_tools["response_format"]["type"], "json_schema");

    let profile = merged(profile, json!({"tools": {"allow": ["web_search"]}}));
    let settings = json!({"output_schema_json": schema, "tools": {"web_search": true}});
    let with_tools = body_for(&profile, settings).await;
    assert_eq!(with_tools["response_format"], Value::Null);
}

#[tokio::test]
async fn a_named_key_is_the_one_sent() {
    let config = json!({"providers": {"lab": {"keys": {"spare": {"api_key_env": "SPARE_KEY"}}}}});
    let for_the_profile = json!({"key": "spare"});
    let for_one_model = json!({"config": {"lab/m": {"key": "spare"}}});
    for model in [for_the_profile, for_one_model] {
        let harness = Harness::with_config(json!({"model": model}), config.clone()).await;
        harness.provider.script([say("Hello.")]);

        harness.turn(&ask("Hi")).await;

        let request = &harness.provider.requests()[0];
        assert_eq!(request.headers["authorization"], "Bearer the-spare-key");
    }
}

async fn with_two_fallbacks() -> Harness {
    let profile = json!({
        "model": {
            "allow": ["lab/m", "bedrock-lab/m", "gemini-lab/m"],
            "fallback": ["bedrock-lab/m", "gemini-lab/m"],
            "thinking": "high",
            "config": {
                "lab/m": {"thinking_levels": ["low"], "price": {"input": "1000", "output": "0"}},
            },
        },
        "tools": {"allow": ["*"]},
        "guardrails": {"canary": false},
    });
    Harness::with_config(profile, json!({"tools": [{"name": "clock"}]})).await
}

#[tokio::test]
async fn a_preview_lists_its_tools_and_only_the_fallbacks_that_can_take_the_request() {
    let harness = with_two_fallbacks().await;
    let settings = json!({"model": "gemini-lab/m", "tools": {"maps": true}});
    let request = merged(ask(&"word".repeat(100)), settings);

    let preview = rpc!(harness, Turns.preview_turn, {"request": request}).unwrap();

    assert_eq!(preview["tools"], json!(["clock", "maps"]));
    assert_eq!(preview.get("fallback"), None);
}

#[tokio::test]
async fn a_preview_tells_all_that_was_resolved() {
    let harness = with_two_fallbacks().await;
    let request = merged(ask(&"word".repeat(100)), json!({"tools": {"clock": false}}));

    let preview = rpc!(harness, Turns.preview_turn, {"request": request}).unwrap();

    let profile = rpc!(harness, Profiles.get_profile, {"id": "p"}).unwrap();
    let expected = json!({
        "revision": profile["revision"],
        "model": "lab/m",
        "provider": "lab",
        "wireId": "m",
        "dialect": "DIALECT_OPENAI_CHAT",
        "thinkingLevel": "THINKING_LEVEL_LOW",
        "fallback": ["bedrock-lab/m", "gemini-lab/m"],
        "bodyJson": preview["bodyJson"],
        "usage": {"inputTokens": 100, "totalTokens": 100, "estimated": true},
        "cost": preview["cost"],
        "notices": [{"kind": "NOTICE_KIND_THINKING_CLAMPED", "count": 1, "detail": "high to low"}],
    });
    assert_eq!(preview, expected);
    assert_eq!(preview["cost"]["totalUsd"], "0.1");
}

#[tokio::test]
async fn a_profile_or_a_model_can_name_its_dialect() {
    let for_the_profile = json!({"protocol": "anthropic"});
    let for_one_model = json!({"config": {"lab/m": {"protocol": "anthropic"}}});
    for model in [for_the_profile, for_one_model] {
        let harness = Harness::with_profile(json!({"model": model})).await;
        harness.provider.script([say("Hello.")]);

        let events = harness.turn(&ask("Hi")).await;

        assert_eq!(events.stop_kind(), "COMPLETED");
        assert_eq!(harness.provider.requests()[0].path, "/v1/messages");
    }
}

#[tokio::test]
async fn state_that_cannot_be_opened_is_counted_in_a_notice() {
    let harness = Harness::with_profile(json!({})).await;
    harness.provider.script([say("Yes.")]);
    let part = json!({"text": "Hello.", "provider_state": "AQID"});
    let mut history = vec![
        json!({"role": "ROLE_USER", "content": "Hi"}),
        json!({"role": "ROLE_ASSISTANT", "parts": [part, part]}),
    ];

    let events = harness.chat(ask("And?"), &mut history).await;

    assert_eq!(
        events.of_kind("notice"),
        [json!({"kind": "NOTICE_KIND_STATE_DROPPED", "count": 2})]
    );
}
