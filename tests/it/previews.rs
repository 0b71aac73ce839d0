//! What a profile and a request settle, as a preview or the provider sees it.

use crate::support::*;

#[tokio::test]
async fn each_setting_reaches_the_body() {
    let on = |dialect: &str, more: Value| {
        merged(
            json!({"model": {"allow": [format!("{dialect}-lab/m")]}}),
            more,
        )
    };
    let thinks = json!({"model": {"controls": ["thinking"], "config": {"lab/m": {"thinking": {"off": "minimal"}}}}});
    let summaries = on(
        "gemini",
        json!({"model": {"controls": ["thinking"], "config": {"gemini-lab/m": {"summaries": {"on": true, "off": false}}}}}),
    );
    let image = json!({"inputs": {"slots": {"big": ["4K"]}}, "outputs": {"image": {"aspect_ratio": "4:3", "size": "1K", "size_by": "big"}}});
    let searches = json!({"tools": {"allow": ["web_search"]}});
    let grounded = merged(
        searches.clone(),
        json!({"outputs": {"image": {"allow_grounding": true}}}),
    );
    let excludes = json!({"model": {"config": {"lab/m": {"quirks": {"schema_excludes_tools": true}}}}, "outputs": {"structured": {"allow_request_schema": true}}});
    let (schema, search) = (
        json!({"output_schema_json": r#"{"type":"object","properties":{"a":{"type":"string"}}}"#}),
        json!({"tools": {"web_search": true}}),
    );
    let include_thoughts = "/generationConfig/thinkingConfig/includeThoughts";
    for (profile, request, pointer, expected) in [
        (
            thinks.clone(),
            json!({"thinking": true, "thinking_level": "THINKING_LEVEL_LOW"}),
            "/reasoning_effort",
            json!("low"),
        ),
        (
            thinks,
            json!({"thinking": false}),
            "/reasoning_effort",
            json!("minimal"),
        ),
        (
            summaries.clone(),
            json!({"thinking": true}),
            include_thoughts,
            json!(true),
        ),
        (
            summaries,
            json!({"thinking": false}),
            include_thoughts,
            json!(false),
        ),
        (
            on("gemini-interactions", json!({})),
            json!({"store": true}),
            "/store",
            json!(true),
        ),
        (
            on("gemini-interactions", json!({})),
            json!({}),
            "/store",
            json!(false),
        ),
        (
            json!({"model": {"allow": ["bare"], "provider": "lab"}}),
            json!({}),
            "/model",
            json!("bare"),
        ),
        (
            on("gemini", image),
            json!({"input": {"slots": {"big": "4K"}}}),
            "/generationConfig/imageConfig",
            json!({"aspectRatio": "4:3", "imageSize": "4K"}),
        ),
        (
            json!({"outputs": {"image": {"mime_type": "image/webp"}}}),
            json!({}),
            "/output_format",
            json!("webp"),
        ),
        (
            on("gemini", grounded),
            search.clone(),
            "/tools/0/googleSearch",
            json!({}),
        ),
        (
            json!({"outputs": {"speech": {"format": "mp3"}}}),
            json!({}),
            "/audio/format",
            json!("mp3"),
        ),
        (
            excludes.clone(),
            schema.clone(),
            "/response_format/type",
            json!("json_schema"),
        ),
        (
            merged(excludes, searches),
            merged(schema, search),
            "/response_format",
            Value::Null,
        ),
    ] {
        let sent = Harness::with_profile(profile.clone())
            .await
            .preview_body(merged(ask("Hi"), request))
            .await;
        assert_eq!(
            sent.pointer(pointer).unwrap_or(&Value::Null),
            &expected,
            "{profile} {sent}"
        );
    }
}

#[tokio::test]
async fn a_named_key_is_the_one_sent() {
    let config = json!({"providers": {"lab": {"keys": {"spare": {"api_key_env": "SPARE_KEY"}}}}});
    for model in [
        json!({"key": "spare"}),
        json!({"config": {"lab/m": {"key": "spare"}}}),
    ] {
        let harness = Harness::with_config(json!({"model": model}), config.clone()).await;
        harness.provider.script([say("Hello.")]);
        harness.turn(&ask("Hi")).await;
        assert_eq!(
            harness.provider.requests()[0].headers["authorization"],
            "Bearer the-spare-key"
        );
    }
}

#[tokio::test]
async fn a_preview_tells_all_that_was_resolved() {
    let spec = json!({"thinking_levels": ["low"], "price": {"input": "1000", "output": "0"}});
    let model = json!({"allow": ["lab/m", "bedrock-lab/m", "gemini-lab/m"], "fallback": ["bedrock-lab/m", "gemini-lab/m"], "thinking": "high", "config": {"lab/m": spec}});
    let profile =
        json!({"model": model, "tools": {"allow": ["*"]}, "guardrails": {"canary": false}});
    let harness = Harness::with_config(profile, json!({"tools": [{"name": "clock"}]})).await;
    let request = merged(
        ask(&"word".repeat(100)),
        json!({"model": "gemini-lab/m", "tools": {"maps": true}}),
    );
    let preview = rpc!(harness, Turns.preview_turn, {"request": request}).unwrap();
    assert_eq!(
        json!([preview["tools"], preview["fallback"]]),
        json!([["clock", "maps"], null])
    );

    let request = merged(ask(&"word".repeat(100)), json!({"tools": {"clock": false}}));
    let preview = rpc!(harness, Turns.preview_turn, {"request": request}).unwrap();
    let expected = json!({
        "revision": rpc!(harness, Profiles.get_profile, {"id": "p"}).unwrap()["revision"],
        "model": "lab/m",
        "provider": "lab",
        "wireId": "m",
        "dialect": "DIALECT_OPENAI_CHAT",
        "thinkingLevel": "THINKING_LEVEL_LOW",
        "fallback": ["bedrock-lab/m", "gemini-lab/m"],
        "bodyJson": preview["bodyJson"],
        "usage": {"inputTokens": 100, "totalTokens": 100, "estimated": true},
        "cost": merged(preview["cost"].clone(), json!({"totalUsd": "0.1"})),
        "notices": [{"kind": "NOTICE_KIND_THINKING_CLAMPED", "count": 1, "detail": "high to low"}],
    });
    assert_eq!(preview, expected);
}

#[tokio::test]
async fn a_profile_or_a_model_can_name_its_dialect() {
    for model in [
        json!({"protocol": "anthropic"}),
        json!({"config": {"lab/m": {"protocol": "anthropic"}}}),
    ] {
        let harness = Harness::with_profile(json!({"model": model})).await;
        harness.provider.script([say("Hello.")]);
        assert_eq!(harness.turn(&ask("Hi")).await.stop_kind(), "COMPLETED");
        assert_eq!(harness.provider.requests()[0].path, "/v1/messages");
    }
}

#[tokio::test]
async fn state_that_cannot_be_opened_is_counted_in_a_notice() {
    let harness = Harness::with_profile(json!({})).await;
    let part = json!({"text": "Hello.", "provider_state": "AQID"});
    let history = json!([{"role": "ROLE_USER", "content": "Hi"}, {"role": "ROLE_ASSISTANT", "parts": [part, part]}]);
    harness.provider.script([say("Yes.")]);
    let answer = harness
        .turn(&merged(ask("And?"), json!({"input": {"history": history}})))
        .await;
    assert_eq!(
        answer.of_kind("notice"),
        [json!({"kind": "NOTICE_KIND_STATE_DROPPED", "count": 2})]
    );
}
