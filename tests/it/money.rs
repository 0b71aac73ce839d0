//! Cost and budgets.

use tokio::io::AsyncReadExt;

use crate::inputs::file;
use crate::support::*;

/// A token out costs a thousandth of a dollar, and one in is free. So each scripted reply costs 0.01.
pub fn priced(more: Value) -> Value {
    let config =
        json!({"lab/m": {"price": {"input": "0", "output": "1000"}, "max_output_tokens": 10}});
    merged(
        json!({"model": {"allow": ["lab/m", "lab/unpriced"], "config": config}}),
        more,
    )
}

#[tokio::test]
async fn unknown_is_never_zero_and_the_providers_own_figure_wins() {
    let harness = Harness::with_profile(priced(
        json!({"model": {"config": {"lab/m": {"price": {"output": "0"}}}}}),
    ))
    .await;
    let reported = json!({"choices": [{"finish_reason": "stop"}], "usage": {"prompt_tokens": 1, "cost": 1.5e-7}});
    harness.provider.script([
        say("Free."),
        say("Unknown."),
        Reply::Raw(200, &[], format!("data: {reported}\n\n")),
    ]);
    let unpriced = merged(ask("Hi"), json!({"model": "lab/unpriced"}));
    assert_eq!(
        harness.turn(&ask("Hi")).await.done()["cost"]["totalUsd"],
        "0"
    );
    assert_eq!(
        harness.turn(&unpriced).await.done()["cost"],
        json!({"basis": "PRICE_BASIS_UNKNOWN"})
    );
    assert_eq!(
        harness.turn(&ask("Hi")).await.done()["cost"],
        json!({"totalUsd": "0.00000015", "basis": "PRICE_BASIS_REPORTED"})
    );
    assert_eq!(
        harness
            .refusal(&merged(unpriced, json!({"max_budget_usd": "9"})))
            .await
            .reason,
        "BUDGET"
    );
}

#[tokio::test]
async fn a_budget_caps_the_output_and_lasts_across_a_pause() {
    let profile = priced(
        json!({"model": {"max_steps": 9, "max_budget_usd": "0.015"}, "tools": {"allow": ["*"]}}),
    );
    let harness = Harness::with_config(profile, json!({"tools": [{"name": "echo", "permission_tier": "always_confirm", "http": {"url": "URL/tools/echo"}}]})).await;
    harness.provider.script([
        call("echo", "{}"),
        Reply::Stream(vec![Piece::Text("So".into())], Ending::Length),
    ]);
    let mut history = Vec::new();
    let pause = harness.chat(ask("Go."), &mut history).await;
    let answer = harness
        .turn(&merged(
            pause.resume_request(&history, "APPROVE"),
            json!({"max_budget_usd": "5", "auto_continue": true}),
        ))
        .await;
    assert_eq!(
        answer.done()["stop"],
        json!({"kind": "STOP_KIND_LENGTH", "native": "budget"})
    );
    assert_eq!(
        harness
            .provider
            .requests()
            .iter()
            .map(|seen| seen.body["max_tokens"].clone())
            .collect::<Vec<_>>(),
        [10, 5]
    );
}

#[tokio::test]
async fn a_request_can_lower_the_budget_and_a_preview_keeps_to_it() {
    let harness = Harness::with_profile(priced(json!({"model": {"max_budget_usd": "1"}}))).await;
    harness.provider.script([say("Hello.")]);
    let request = merged(ask("Hi"), json!({"max_budget_usd": "0.005"}));
    harness.turn(&request).await;
    assert_eq!(
        [
            &harness.provider.last_body()["max_tokens"],
            &harness.preview_body(request).await["max_tokens"]
        ],
        [5, 5]
    );
    let unpriced = merged(ask("Hi"), json!({"model": "lab/unpriced"}));
    assert_eq!(
        rpc!(harness, Turns.preview_turn, {"request": unpriced})
            .unwrap_err()
            .reason,
        "BUDGET"
    );
}

#[tokio::test]
async fn a_cap_sends_a_limit_only_when_it_binds_and_leaves_room_for_the_prompt() {
    let overlay = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &overlay,
        "models: [{ key: groq/whole, context_window: 8000, max_output_tokens: 7990 }]",
    )
    .unwrap();
    let model = json!({"allow": ["groq/whole"], "config": {"groq/whole": {"price": {"input": "0", "output": "1000"}}}});
    let harness = Harness::with_config(
        json!({"model": model}),
        json!({"catalog_overlay": overlay.path()}),
    )
    .await;
    let limit = async |budget: &str| {
        let body = harness
            .preview_body(merged(
                ask(&"word ".repeat(800)),
                json!({"max_budget_usd": budget}),
            ))
            .await;
        body["max_tokens"]
            .as_u64()
            .or(body["max_completion_tokens"].as_u64())
    };
    assert_eq!((limit("8").await, limit("2").await), (None, Some(2000)));
    assert!((6000..7000).contains(&limit("7.9").await.unwrap()));
}

#[tokio::test]
async fn a_budget_too_small_to_think_in_is_a_budget_stop() {
    let spec =
        json!({"price": {"input": "0", "output": "1000"}, "quirks": {"thinking_style": "budget"}});
    let model = json!({"allow": ["anthropic-lab/m"], "config": {"anthropic-lab/m": spec}, "thinking": "low", "max_steps": 2});
    let harness = Harness::with_profile(json!({"model": model})).await;
    assert_eq!(
        harness
            .refusal(&merged(ask("Hi"), json!({"max_budget_usd": "1"})))
            .await
            .reason,
        "BUDGET"
    );
    harness.provider.script([call("unknown", "{}")]);
    let answer = harness
        .turn(&merged(ask("Hi"), json!({"max_budget_usd": "1.03"})))
        .await;
    assert_eq!(
        answer.done()["stop"],
        json!({"kind": "STOP_KIND_LENGTH", "native": "budget"})
    );
}

#[tokio::test]
async fn a_reply_with_no_final_count_is_estimated_from_its_length() {
    let harness =
        Harness::with_profile(json!({"model": {"allow": ["lab/m", "anthropic-lab/m"]}})).await;
    let text = "word ".repeat(800);
    let broken = vec![
        json!({"type": "message_start", "message": {"usage": {"input_tokens": 50, "output_tokens": 1}}}),
        json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": text}}),
        json!({"type": "error", "error": {"type": "overloaded_error"}}),
    ];
    let uncounted =
        vec![json!({"choices": [{"delta": {"content": text}, "finish_reason": "stop"}]})];
    for (model, frames, stop) in [
        ("anthropic-lab/m", broken, "PROVIDER_ERROR"),
        ("lab/m", uncounted, "COMPLETED"),
    ] {
        harness.provider.script([Reply::Raw(
            200,
            &[],
            frames.iter().map(|it| format!("data: {it}\n\n")).collect(),
        )]);
        let answer = harness
            .turn(&merged(ask("Hi"), json!({"model": model})))
            .await;
        let usage = &answer.done()["usage"];
        assert_eq!(
            json!([
                answer.stop_kind(),
                usage["outputTokens"],
                usage["estimated"]
            ]),
            json!([stop, 1000, true])
        );
    }
}

#[tokio::test]
async fn a_call_that_never_got_its_headers_is_billed_and_one_that_reached_nobody_is_not() {
    let mute = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let config = json!({"providers": {"lab": {"base_url": format!("http://{}", mute.local_addr().unwrap())}}});
    let profile = json!({"model": {"retry": {"max_attempts": 1}}});
    let is_billed = |answer: &TurnEvents| {
        answer.done()["usage"]["estimated"] == true
            && answer.done()["usage"]["inputTokens"].is_u64()
    };

    let harness = Harness::with_config(profile.clone(), config.clone()).await;
    let (mut stream, mut answer) = (
        harness.start_turn(&ask("Hi")).await.unwrap(),
        TurnEvents::default(),
    );
    let id = answer.read_until("started", &mut stream).await["turnId"].clone();
    let (mut connection, _) = mute.accept().await.unwrap();
    connection.read_u8().await.unwrap();
    rpc!(harness, Turns.cancel_turn, {"turn_id": id}).unwrap();
    assert!(is_billed(&answer.read_to_end(stream).await));

    let hasty = Harness::with_config(
        profile,
        merged(config, json!({"limits": {"first_token_timeout": "50ms"}})),
    )
    .await;
    let answer = hasty.turn(&ask("Hi")).await;
    assert!(answer.error_reason() == "TIMEOUT" && is_billed(&answer));

    let hang_up = async { while mute.accept().await.is_ok() {} };
    let request = ask("Hi");
    let answer =
        tokio::select! { answer = harness.turn(&request) => answer, () = hang_up => panic!() };
    assert!(answer.error_reason() == "UNAVAILABLE" && answer.done().get("cost").is_none());
}

#[tokio::test]
async fn files_and_the_schema_weigh_on_the_estimate() {
    let inputs = json!({"attachments": ["*/*"], "max_files": 1, "max_bytes": 999_999, "max_turn_bytes": 999_999});
    let outputs = json!({"structured": {"allow_request_schema": true}});
    let profile = json!({"model": {"allow": ["gemini-lab/m"]}, "inputs": inputs, "outputs": outputs, "guardrails": {"canary": false}});
    let harness = Harness::with_config(profile, json!({"limits": {"text_bytes": 50_000}})).await;
    let attach =
        |mime_type: &str, bytes: usize| json!({"input": {"attachments": [file(mime_type, bytes)]}});
    for (more, tokens) in [
        (attach("application/json", 40_000), 10_000),
        (attach("image/png", 500_000), 258),
        (attach("application/pdf", 500_000), 10_000),
        (attach("audio/wav", 500_000), 1_000),
        (attach("video/mp4", 500_000), 500),
        (
            json!({"output_schema_json": json!({"title": "x".repeat(3_988)}).to_string()}),
            1_000,
        ),
    ] {
        let preview =
            rpc!(harness, Turns.preview_turn, {"request": merged(ask("Look"), more)}).unwrap();
        assert_eq!(preview["usage"]["inputTokens"], tokens + 1);
    }
    assert_eq!(
        harness
            .refusal(&merged(ask("Look"), attach("application/json", 50_000)))
            .await
            .reason,
        "LIMIT_EXCEEDED"
    );
}

#[tokio::test]
async fn a_cost_is_itemized_and_partial_when_some_of_the_work_has_no_price() {
    let harness =
        Harness::with_profile(priced(json!({"model": {"fallback": ["lab/unpriced"]}}))).await;
    let search = json!({"choices": [{"delta": {"executed_tools": [{}]}, "finish_reason": "stop"}]});
    let cut = Reply::Stream(vec![Piece::Text("Hel ".into())], Ending::Disconnect);
    harness.provider.script([
        say("Hello."),
        Reply::Raw(200, &[], format!("data: {search}\n\n")),
        cut,
        say("Hello."),
    ]);
    let cost = harness.turn(&ask("Hi")).await.done()["cost"].clone();
    let output =
        json!({"charge": "CHARGE_OUTPUT", "tokens": 10, "usdPerMillion": "1000", "usd": "0.01"});
    assert!(
        list(&cost["lineItems"]).contains(&output) && cost.get("partial").is_none(),
        "{cost}"
    );
    for _ in 0..2 {
        assert_eq!(
            harness.turn(&ask("Hi")).await.done()["cost"]["partial"],
            true
        );
    }
}
