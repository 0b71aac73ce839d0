//! Each field of an overlay's rows, and the validator.

use tempfile::NamedTempFile;
use turnpike::{Server, Settings};

use super::providers::fault;
use crate::support::*;

fn file(overlay: &Value) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, overlay.to_string()).unwrap();
    file
}

fn provider(id: &str, more: Value) -> Value {
    merged(
        json!({"id": id, "dialect": "openai-chat", "base_url": "https://acme.invalid/v1"}),
        more,
    )
}

#[tokio::test]
async fn rows_decide_which_names_resolve() {
    let overlay = file(&json!({
        "providers": [provider("closed", json!({"list_is_authoritative": true})), provider("barred", json!({"risk": "blocked"}))],
        "models": [{"key": "closed/large", "aliases": ["big"]}, {"key": "ollama-local/small"}],
    }));
    let harness = Harness::with_config(json!({}), json!({"catalog_overlay": overlay.path()})).await;
    for (model, allow_unlisted, expected) in [
        ("closed/big", false, "closed/large"),
        ("closed/other", true, "UNKNOWN_MODEL"),
        ("barred/any", true, "BLOCKED"),
        ("ollama/other", false, "ollama-local/other"),
    ] {
        let resolved = rpc!(harness, Catalog.resolve_model, {"model": model, "allow_unlisted": allow_unlisted});
        assert_eq!(
            resolved.map_or_else(|it| json!(it.reason), |it| it["key"].clone()),
            expected
        );
    }
    let unknown = rpc!(harness, Catalog.list_models, {"provider": "closed", "filter": "tool_calling == null"});
    assert_eq!(unknown.unwrap()["totalSize"], 1);
}

#[tokio::test]
async fn rows_decide_what_a_turn_may_do() {
    let overlay = file(&json!({
        "providers": [provider("acme", json!({"keyless": true}))],
        "models": [
            {"key": "acme/one", "continuation_domain": "shared"},
            {"key": "acme/two", "continuation_domain": "shared", "deprecation_date": "2020-01-01"},
            {"key": "acme/apart"},
            {"key": "acme/painter", "output_modalities": ["image"]},
        ],
    }));
    let config =
        json!({"catalog_overlay": overlay.path(), "providers": {"acme": {"base_url": "URL"}}});
    let allow = ["acme/one", "acme/two", "acme/apart", "acme/painter"];
    let harness = Harness::with_config(json!({"model": {"allow": allow}}), config).await;
    let on = |model: &str| merged(ask("Hi"), json!({"model": model}));
    harness.provider.respond_with(|_| {
        Reply::Stream(
            vec![Piece::Thought, Piece::Text("Hello.".into())],
            Ending::Stop,
        )
    });
    let mut history = Vec::new();
    assert_eq!(
        harness.chat(on("acme/one"), &mut history).await.stop_kind(),
        "COMPLETED"
    );
    assert_eq!(
        harness
            .chat(on("acme/two"), &mut history.clone())
            .await
            .notice_kinds(),
        ["MODEL_DEPRECATED"]
    );
    assert_eq!(
        harness
            .chat(on("acme/apart"), &mut history)
            .await
            .notice_kinds(),
        ["STATE_DROPPED"]
    );
    assert_eq!(
        harness.refusal(&on("acme/painter")).await.reason,
        "UNSUPPORTED"
    );

    let with_tools =
        json!({"id": "p", "model": {"allow": ["acme/one"]}, "tools": {"allow": ["*"]}});
    assert!(
        fault(json!({"catalog_overlay": overlay.path(), "profiles": [with_tools]}))
            .await
            .contains("tool_calling")
    );
}

#[tokio::test]
async fn cards_hold_for_their_days_and_tiers_have_cache_rates() {
    let tier = json!({"above_input_tokens": 2, "cache_read": "0.5", "cache_write": "3", "cache_write_long": "4"});
    let card = json!({"input": "1", "output": "2", "tiers": [tier], "valid_until": "2026-01-01T00:00:00Z"});
    let overlay = file(&json!({"prices": {"openai/gpt-4.1": {"cards": [card]}}}));
    let harness = Harness::with_config(json!({}), json!({"catalog_overlay": overlay.path()})).await;
    let usage = json!({"input_tokens": 4, "cache_read_tokens": 1, "cache_write_tokens": 2, "cache_write_long_tokens": 1});
    assert_eq!(
        super::rates(&harness, "openai/gpt-4.1", "2025-12-31", usage.clone()).await,
        ["1", "0.5", "3", "4"]
    );
    assert!(
        super::rates(&harness, "openai/gpt-4.1", "2026-01-01", usage)
            .await
            .is_empty()
    );
}

#[tokio::test]
async fn a_bad_overlay_is_refused_by_its_field() {
    let model = |more: Value| json!({"models": [merged(json!({"key": "openai/mine"}), more)]});
    let secret = format!("sk-{}", "q7Lm2Xv9Rt4Kb8Zw1Nc6Hy3Jd5Fg0Ps8");
    let tiers = json!([{"above_input_tokens": 9}, {"above_input_tokens": 1}]);
    for (overlay, words) in [
        (json!({"version": 2}), "version 1"),
        (model(json!({"display_name": secret})), "a secret"),
        (
            model(json!({"base_url": "https://elsewhere.invalid/v1"})),
            "its provider's host",
        ),
        (
            model(json!({"prices": [{"input": "1", "output": "1", "tiers": tiers}]})),
            "lowest threshold",
        ),
        (
            model(json!({"price_basis": "corroborated"})),
            "price_basis: has no effect",
        ),
        (
            model(json!({"provenance": [{"source": "me"}]})),
            "provenance: has no effect",
        ),
        (
            json!({"providers": [provider("acme", json!({"base_url": "https://acme.invalid/?a=b"}))]}),
            "query",
        ),
    ] {
        let overlay = file(&overlay);
        let fault = fault(json!({"catalog_overlay": overlay.path()})).await;
        assert!(fault.contains(words), "{fault}");
    }
}

#[tokio::test]
async fn a_changed_overlay_is_taken_up_and_a_broken_one_is_not() {
    let rows = |key: &str| json!({"providers": [provider("acme", json!({"list_is_authoritative": true}))], "models": [{"key": key}]});
    let overlay = file(&rows("acme/one"));
    let config = json!({"catalog_overlay": overlay.path()}).to_string();
    let server = Server::new(Settings::from_yaml(&config, Default::default()).unwrap())
        .await
        .unwrap();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = Client::new(&listener.local_addr().unwrap().to_string());
    tokio::spawn(server.clone().serve(listener, std::future::pending()));
    let knows = async |model: &str| rpc!(client, Catalog.resolve_model, {"model": model}).is_ok();

    std::fs::write(&overlay, "models: [{kee: acme/two}]").unwrap();
    assert!(server.reload().await.unwrap_err().message.contains("kee"));
    assert!(knows("acme/one").await && !knows("acme/two").await);
    std::fs::write(&overlay, rows("acme/two").to_string()).unwrap();
    eventually(async || knows("acme/two").await).await;
}
