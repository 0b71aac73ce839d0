//! An operator's overlay: what each field of its rows does, and how it is checked and reloaded.

use std::fs;

use tempfile::NamedTempFile;
use tokio::net::TcpListener;
use turnpike::{Environment, Server, Settings};

use super::{Resolution, config_error, rates, temp_file};
use crate::support::*;

fn provider_row(id: &str, overrides: Value) -> Value {
    let row = json!({"id": id, "dialect": "openai-chat", "base_url": "https://acme.invalid/v1"});
    merged(row, overrides)
}

async fn harness_with(overlay: &NamedTempFile) -> Harness {
    Harness::with_config(json!({}), json!({"catalog_overlay": overlay.path()})).await
}

/// Writes an overlay that adds two models to OpenAI, with a byte order mark and CRLF line endings.
fn openai_overlay() -> NamedTempFile {
    let yaml = "\
models:
  - { key: openai/old, status: deprecated, quirks: { unsupported_parameters: [temperature] } }
  - { key: openai/banned, status: blocked }
prices:
  openai/old: [{ input: 1, output: 2.50 }]
";
    temp_file(format!("\u{feff}{}", yaml.replace('\n', "\r\n")))
}

/// Starts a server whose profile has the model `openai/old`, with `spec`.
async fn harness_with_old_model(overlay: &NamedTempFile, spec: Value) -> Harness {
    let profile = json!({"model": {"allow": ["openai/old"], "config": {"openai/old": spec}}});
    let config = json!({"catalog_overlay": overlay.path(), "providers": {"openai": mock_entry()}});
    Harness::with_config(profile, config).await
}

#[tokio::test]
async fn a_turn_on_an_added_model_has_its_status_and_its_price() {
    let overlay = openai_overlay();
    let harness = harness_with_old_model(&overlay, json!({})).await;
    harness.provider.script([say("Hello.")]);
    let answer = harness.turn(&ask("Hi")).await;

    assert_eq!(answer.notice_kinds(), ["MODEL_DEPRECATED"]);
    assert_eq!(answer.done()["cost"]["totalUsd"], "0.001025");
    assert_eq!(answer.done()["cost"]["basis"], "PRICE_BASIS_OPERATOR");
}

#[tokio::test]
async fn an_added_models_quirks_apply() {
    let overlay = openai_overlay();
    let harness = harness_with_old_model(&overlay, json!({"temperature": 1})).await;
    assert_contains(harness.refusal(&ask("Hi")).await.message, "temperature");
}

#[tokio::test]
async fn a_blocked_model_does_not_resolve() {
    let overlay = openai_overlay();
    let harness = harness_with(&overlay).await;
    let refusal = rpc!(harness, Catalog.resolve_model, {"model": "openai/banned"}).unwrap_err();
    assert_eq!(refusal.reason, "BLOCKED");
}

fn names_overlay() -> NamedTempFile {
    temp_file(json!({
        "providers": [
            provider_row("closed", json!({"list_is_authoritative": true})),
            provider_row("barred", json!({"risk": "blocked"})),
        ],
        "models": [{"key": "closed/large", "aliases": ["big"]}, {"key": "ollama-local/small"}],
    }))
}

#[tokio::test]
async fn rows_decide_which_names_resolve() {
    let cases = [
        Resolution {
            request: json!({"model": "closed/big"}),
            outcome: Ok("closed/large"),
        },
        Resolution {
            request: json!({"model": "closed/other", "allow_unlisted": true}),
            outcome: Err("UNKNOWN_MODEL"),
        },
        Resolution {
            request: json!({"model": "barred/any", "allow_unlisted": true}),
            outcome: Err("BLOCKED"),
        },
        Resolution {
            request: json!({"model": "ollama/other"}),
            outcome: Ok("ollama-local/other"),
        },
    ];
    let overlay = names_overlay();
    let harness = harness_with(&overlay).await;
    for case in cases {
        case.check(&harness).await;
    }
}

#[tokio::test]
async fn a_field_that_a_row_leaves_out_is_null_in_a_filter() {
    let overlay = names_overlay();
    let harness = harness_with(&overlay).await;
    let request = json!({"provider": "closed", "filter": "tool_calling == null"});
    let found = rpc!(harness, Catalog.list_models, request).unwrap();
    assert_eq!(found["totalSize"], 1);
}

fn acme_overlay() -> NamedTempFile {
    temp_file(json!({
        "providers": [provider_row("acme", json!({"keyless": true}))],
        "models": [
            {"key": "acme/one", "continuation_domain": "shared"},
            {"key": "acme/two", "continuation_domain": "shared", "deprecation_date": "2020-01-01"},
            {"key": "acme/apart"},
            {"key": "acme/painter", "output_modalities": ["image"]},
        ],
    }))
}

async fn harness_with_acme(overlay: &NamedTempFile) -> Harness {
    let models = ["acme/one", "acme/two", "acme/apart", "acme/painter"];
    let config = json!({
        "catalog_overlay": overlay.path(),
        "providers": {"acme": {"base_url": "URL"}},
    });
    Harness::with_config(json!({"model": {"allow": models}}), config).await
}

fn ask_model(model: &str) -> Value {
    merged(ask("Hi"), json!({"model": model}))
}

#[tokio::test]
async fn state_passes_only_between_models_of_one_continuation_domain() {
    let overlay = acme_overlay();
    let harness = harness_with_acme(&overlay).await;
    harness
        .provider
        .respond_with(|_| say_after_thinking("Hello."));
    let mut history = Vec::new();
    let first = harness.chat(ask_model("acme/one"), &mut history).await;
    assert_eq!(first.stop_kind(), "COMPLETED");

    let same_domain = harness
        .chat(ask_model("acme/two"), &mut history.clone())
        .await;
    assert_eq!(same_domain.notice_kinds(), ["MODEL_DEPRECATED"]);

    let other_domain = harness.chat(ask_model("acme/apart"), &mut history).await;
    assert_eq!(other_domain.notice_kinds(), ["STATE_DROPPED"]);
}

#[tokio::test]
async fn a_model_that_makes_only_images_is_refused_a_turn_of_text() {
    let overlay = acme_overlay();
    let harness = harness_with_acme(&overlay).await;
    let refusal = harness.refusal(&ask_model("acme/painter")).await;
    assert_eq!(refusal.reason, "UNSUPPORTED");
}

#[tokio::test]
async fn a_profile_with_tools_needs_a_row_that_says_its_model_calls_them() {
    let overlay = acme_overlay();
    let config = json!({
        "catalog_overlay": overlay.path(),
        "profiles": [{"id": "p", "model": {"allow": ["acme/one"]}, "tools": {"allow": ["*"]}}],
    });
    assert_contains(config_error(config).await, "tool_calling");
}

#[tokio::test]
async fn a_rate_card_and_its_tiers_cache_rates_hold_until_it_expires() {
    let card = json!({
        "input": "1",
        "output": "2",
        "tiers": [{
            "above_input_tokens": 2,
            "cache_read": "0.5",
            "cache_write": "3",
            "cache_write_long": "4",
        }],
        "valid_until": "2026-01-01T00:00:00Z",
    });
    let overlay = temp_file(json!({"prices": {"openai/gpt-4.1": {"cards": [card]}}}));
    let harness = harness_with(&overlay).await;
    let usage = json!({
        "input_tokens": 4,
        "cache_read_tokens": 1,
        "cache_write_tokens": 2,
        "cache_write_long_tokens": 1,
    });

    let last_day = rates(&harness, "openai/gpt-4.1", "2025-12-31", &usage).await;
    assert_eq!(last_day, ["1", "0.5", "3", "4"]);
    let expired = rates(&harness, "openai/gpt-4.1", "2026-01-01", &usage).await;
    assert!(expired.is_empty(), "{expired:?}");
}

#[tokio::test]
async fn a_bad_overlay_is_refused_by_its_field() {
    struct Case {
        overlay: Value,
        error: &'static str,
    }
    let model = |fields: Value| json!({"models": [merged(json!({"key": "openai/mine"}), fields)]});
    // The made-up key is in two parts so that secret scanners pass over this file.
    let secret = format!("sk-{}", "q7Lm2Xv9Rt4Kb8Zw1Nc6Hy3Jd5Fg0Ps8");
    let falling_tiers = json!([{"above_input_tokens": 9}, {"above_input_tokens": 1}]);
    let url_with_query = json!({"base_url": "https://acme.invalid/?a=b"});
    let cases = [
        Case {
            overlay: json!({"version": 2}),
            error: "version 1",
        },
        Case {
            overlay: model(json!({"display_name": secret})),
            error: "a secret",
        },
        Case {
            overlay: model(json!({"base_url": "https://elsewhere.invalid/v1"})),
            error: "its provider's host",
        },
        Case {
            overlay: model(
                json!({"prices": [{"input": "1", "output": "1", "tiers": falling_tiers}]}),
            ),
            error: "lowest threshold",
        },
        Case {
            overlay: model(json!({"price_basis": "corroborated"})),
            error: "price_basis: has no effect",
        },
        Case {
            overlay: model(json!({"provenance": [{"source": "me"}]})),
            error: "provenance: has no effect",
        },
        Case {
            overlay: json!({"providers": [provider_row("acme", url_with_query)]}),
            error: "query",
        },
    ];
    for case in cases {
        let overlay = temp_file(case.overlay);
        let error = config_error(json!({"catalog_overlay": overlay.path()})).await;
        assert_contains(error, case.error);
    }
}

/// Builds an overlay in which `key` is the only model of the provider `acme`.
fn overlay_with_only(key: &str) -> String {
    let provider = provider_row("acme", json!({"list_is_authoritative": true}));
    json!({"providers": [provider], "models": [{"key": key}]}).to_string()
}

#[tokio::test]
async fn a_changed_overlay_is_loaded_and_a_broken_one_is_not() {
    let overlay = temp_file(overlay_with_only("acme/one"));
    let config = json!({"catalog_overlay": overlay.path()}).to_string();
    let settings = Settings::from_yaml(&config, Environment::default()).unwrap();
    let server = Server::new(settings).await.unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = Client::new(&listener.local_addr().unwrap().to_string());
    tokio::spawn(server.clone().serve(listener, std::future::pending()));
    let resolves =
        async |model: &str| rpc!(client, Catalog.resolve_model, {"model": model}).is_ok();

    fs::write(&overlay, "models: [{kee: acme/two}]").unwrap();
    assert_contains(&server.reload().await.unwrap_err().message, "kee");
    assert!(resolves("acme/one").await);
    assert!(!resolves("acme/two").await);

    fs::write(&overlay, overlay_with_only("acme/two")).unwrap();
    eventually(async || resolves("acme/two").await).await;
}
