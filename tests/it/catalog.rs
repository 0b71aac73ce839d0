//! `CatalogService`, and the catalog's join with turns.

mod discovery;
mod overlays;
mod providers;

use crate::support::*;

/// USD per million tokens, by kind of token.
async fn rates(harness: &Harness, model: &str, day: &str, usage: Value) -> Vec<Value> {
    let cost = rpc!(harness, Catalog.estimate_cost, {"model": model, "usage": usage, "at": format!("{day}T00:00:00Z")}).unwrap();
    list(&cost["cost"]["lineItems"])
        .iter()
        .map(|item| item["usdPerMillion"].clone())
        .collect()
}

#[tokio::test]
async fn list_prices_are_exact() {
    let harness = Harness::with_profile(json!({})).await;
    for (model, expected) in [
        ("anthropic/claude-fable-5-1", ["10", "0.25", "50"]),
        ("anthropic/claude-haiku-4-5-20251001", ["1", "0.1", "5"]),
        ("anthropic/claude-opus-5", ["5", "0.5", "25"]),
        ("anthropic/claude-sonnet-5", ["2", "0.2", "10"]),
        ("google/gemini-2.5-pro", ["1.25", "0.125", "10"]),
        ("google/gemini-3.5-flash-lite", ["0.3", "0.03", "2.5"]),
        ("google/gemini-3.8-flash", ["0.75", "0.075", "3.75"]),
        ("openai/gpt-4.1", ["2", "0.5", "8"]),
        ("openai/gpt-5.6-luna", ["0.2", "0.02", "1.2"]),
        ("openai/gpt-5.6-sol", ["4", "0.4", "20"]),
        ("openai/gpt-5.6-terra", ["2", "0.2", "12"]),
        ("openai/gpt-6-astra", ["10", "1", "50"]),
        ("openai/o4-mini", ["1.1", "0.275", "4.4"]),
        ("xai/grok-4.6", ["2", "0.5", "6"]),
    ] {
        assert_eq!(
            rates(
                &harness,
                model,
                "2026-09-06",
                json!({"input_tokens": 2, "cache_read_tokens": 1, "output_tokens": 1})
            )
            .await,
            expected,
            "{model}"
        );
    }
}

#[tokio::test]
async fn prices_follow_the_date_the_prompts_size_and_the_caches_life() {
    let harness = Harness::with_profile(json!({})).await;
    let plain = json!({"input_tokens": 1, "output_tokens": 1});
    assert_eq!(
        rates(
            &harness,
            "google/gemini-3.8-flash",
            "2026-12-31",
            plain.clone()
        )
        .await,
        ["0.75", "3.75"]
    );
    assert_eq!(
        rates(&harness, "gemini/gemini-3.8-flash", "2027-01-01", plain).await,
        ["1.5", "7.5"]
    );
    for (tokens, output) in [(199_999, "10"), (200_000, "10"), (200_001, "15")] {
        let usage =
            json!({"input_tokens": tokens, "cache_write_tokens": 199_000, "output_tokens": 1});
        assert_eq!(
            rates(&harness, "google/gemini-2.5-pro", "2026-09-06", usage).await[2],
            output
        );
    }
    let writes = json!({"input_tokens": 2, "cache_write_tokens": 2, "cache_write_long_tokens": 1});
    assert_eq!(
        rates(&harness, "anthropic/claude-fable-5-1", "2026-09-06", writes).await,
        ["12.5", "20"]
    );
}

#[tokio::test]
async fn models_can_be_filtered_ordered_and_traced_to_their_sources() {
    let harness = Harness::with_profile(json!({})).await;
    let info = rpc!(harness, Catalog.get_catalog_info, {}).unwrap()["info"].clone();
    assert!(
        [
            ("providerCount", 200),
            ("modelCount", 5000),
            ("pricedModelCount", 4000)
        ]
        .iter()
        .all(|(name, least)| info[name].as_u64().unwrap() >= *least)
    );
    let filter = "tool_calling && context_window >= 1000000 && input_price < 1";
    let found = rpc!(harness, Catalog.list_models, {"provider": "openrouter", "filter": filter, "order_by": "context_window desc", "page_size": 5}).unwrap();
    let windows: Vec<_> = list(&found["models"])
        .iter()
        .map(|model| model["contextWindow"].as_u64().unwrap())
        .collect();
    assert!(windows.len() == 5 && windows.is_sorted_by(|a, b| a >= b) && windows[4] >= 1_000_000);
    assert!(
        rpc!(harness, Catalog.list_models, {"filter": "tool_caling"})
            .unwrap_err()
            .message
            .contains("tool_calling")
    );
    let model = rpc!(harness, Catalog.get_model, {"key": "openai/gpt-4.1"}).unwrap();
    assert_eq!(
        model["model"]["provenance"][0]["package"],
        "npm:opencode-linux-x64@1.19.6"
    );
    assert!(
        rpc!(harness, Catalog.list_rejections, {"query": "GitHub-Copilot", "class": "blocked"})
            .unwrap()["rejections"][0]["reason"]
            .to_string()
            .contains("login")
    );
}

#[tokio::test]
async fn names_resolve_or_are_refused_by_kind() {
    let own = json!({"providers": {"meta": {"dialect": "openai-chat", "base_url": "URL"}}});
    let harness = Harness::with_config(json!({}), own).await;
    for (provider, model, allow_unlisted, expected) in [
        (
            "openrouter",
            "openai/gpt-4.1",
            false,
            "openrouter/openai/gpt-4.1",
        ),
        ("openai", "openai/gpt-4.1", false, "openai/gpt-4.1"),
        ("", "ollama/anything:7b", false, "ollama-local/anything:7b"),
        ("", "meta/novel", false, "meta/novel"),
        ("", "openai/novel", true, "openai/novel"),
        ("", "openai/gpt-4.11", false, "UNKNOWN_MODEL"),
        ("", "opnai/gpt-4.1", false, "UNKNOWN_PROVIDER"),
        ("", "gpt-4.1", false, "BARE_MODEL"),
        ("anthropic", "openai/gpt-4.1", false, "PROVIDER_MISMATCH"),
    ] {
        let resolved = rpc!(harness, Catalog.resolve_model, {"provider": provider, "model": model, "allow_unlisted": allow_unlisted});
        assert_eq!(
            resolved.map_or_else(
                |refusal| json!(refusal.reason),
                |found| found["key"].clone()
            ),
            expected
        );
    }
}

#[tokio::test]
async fn every_providers_request_goes_to_its_own_root_plus_one_suffix() {
    let harness = Harness::with_profile(json!({})).await;
    let providers =
        rpc!(harness, Catalog.list_providers, {"page_size": 1000}).unwrap()["providers"].clone();
    let (mut rooted, mut entries) = (Vec::new(), serde_json::Map::new());
    for provider in list(&providers) {
        let id = provider["id"].as_str().unwrap();
        let resolved = rpc!(harness, Catalog.resolve_model, {"provider": id, "model": "unlisted", "allow_unlisted": true});
        let Some(root) = provider["baseUrl"].as_str() else {
            assert_eq!(resolved.unwrap_err().reason, "ENDPOINT_REQUIRED");
            continue;
        };
        assert_eq!(resolved.unwrap()["baseUrl"], root);
        // The same root with only its origin changed, so that the request can be seen.
        let path = url::Url::parse(root)
            .unwrap()
            .path()
            .trim_end_matches('/')
            .to_owned();
        entries.insert(
            id.into(),
            json!({"base_url": format!("URL{path}"), "api_key_env": "KEY"}),
        );
        rooted.push((format!("{id}/m"), path));
    }
    let config: Value = rooted
        .iter()
        .map(|(key, _)| (key.clone(), json!({"api_id": "m"})))
        .collect();
    let model =
        json!({"allow": rooted.iter().map(|(key, _)| key).collect::<Vec<_>>(), "config": config});
    let harness =
        Harness::with_config(json!({"model": model}), json!({"providers": entries})).await;
    for (key, root) in rooted {
        harness.provider.script([say("Hello.")]);
        assert_eq!(
            harness
                .turn(&merged(ask("Hi"), json!({"model": key})))
                .await
                .stop_kind(),
            "COMPLETED",
            "{key}"
        );
        let suffixes = [
            "/chat/completions",
            "/responses",
            "/v1/messages",
            "/v1beta/models/m:streamGenerateContent?alt=sse",
        ];
        assert!(
            suffixes.contains(
                &harness.provider.requests()[0]
                    .path
                    .strip_prefix(&root)
                    .unwrap()
            ),
            "{key}"
        );
    }
}

#[tokio::test]
async fn an_operators_overlay_adds_rows_and_corrects_prices() {
    let overlay = tempfile::NamedTempFile::new().unwrap();
    let rows = "models:\r\n  - { key: openai/old, status: deprecated, quirks: { unsupported_parameters: [temperature] } }\r\n  - { key: openai/banned, status: blocked }\r\n\
                prices:\r\n  openai/old: [{ input: 1, output: 2.50 }]\r\n";
    std::fs::write(&overlay, format!("\u{feff}{rows}")).unwrap();
    let warm = json!({"id": "warm", "model": {"allow": ["openai/old"], "config": {"openai/old": {"temperature": 1}}}});
    let config = json!({"catalog_overlay": overlay.path(), "providers": {"openai": {"base_url": "URL", "api_key_env": "KEY"}}, "profiles": [warm]});
    let harness = Harness::with_config(json!({"model": {"allow": ["openai/old"]}}), config).await;
    harness.provider.script([say("Hello.")]);
    let answer = harness.turn(&ask("Hi")).await;
    assert_eq!(answer.notice_kinds(), ["MODEL_DEPRECATED"]);
    assert_eq!(
        (
            &answer.done()["cost"]["totalUsd"],
            &answer.done()["cost"]["basis"]
        ),
        (&json!("0.001025"), &json!("PRICE_BASIS_OPERATOR"))
    );
    assert!(
        harness
            .refusal(&merged(ask("Hi"), json!({"profile": "warm"})))
            .await
            .message
            .contains("temperature")
    );
    assert_eq!(
        rpc!(harness, Catalog.resolve_model, {"model": "openai/banned"})
            .unwrap_err()
            .reason,
        "BLOCKED"
    );
}

#[tokio::test]
async fn an_estimate_is_for_its_class_of_service_and_says_who_vouches() {
    let harness = Harness::with_profile(json!({})).await;
    let usage = json!({"input_tokens": 1_000_000});
    let estimate = async |model: &Value, class: &Value| rpc!(harness, Catalog.estimate_cost, {"model": model, "usage": usage, "at": "2027-01-01T00:00:00Z", "service_class": class});
    let rows = json!([
        [
            "google/gemini-3.8-flash",
            "SERVICE_CLASS_BATCH",
            "0.75",
            "PRICE_BASIS_CORROBORATED"
        ],
        [
            "openai/gpt-5.6-sol",
            "SERVICE_CLASS_FLEX",
            "5",
            "PRICE_BASIS_DISPUTED"
        ],
        [
            "openai/gpt-5.6-sol",
            "SERVICE_CLASS_PRIORITY",
            "20",
            "PRICE_BASIS_DISPUTED"
        ],
        [
            "alibaba-coding-plan-cn/glm-5",
            "SERVICE_CLASS_STANDARD",
            null,
            "PRICE_BASIS_SUBSCRIPTION"
        ],
        [
            "agentrouter/claude-opus-5",
            "SERVICE_CLASS_STANDARD",
            null,
            "PRICE_BASIS_UNKNOWN"
        ],
    ]);
    for row in list(&rows) {
        let cost = &estimate(&row[0], &row[1]).await.unwrap()["cost"];
        assert_eq!(
            (&cost["totalUsd"], &cost["basis"]),
            (&row[2], &row[3]),
            "{row}"
        );
    }
    assert_eq!(
        estimate(&rows[0][0], &rows[0][1]).await.unwrap()["cost"]["lineItems"],
        json!([{"charge": "CHARGE_INPUT", "tokens": 1_000_000, "usdPerMillion": "0.75", "usd": "0.75"}])
    );
    assert_eq!(
        estimate(&rows[0][0], &json!(99)).await.unwrap_err().paths,
        ["service_class"]
    );
}

#[tokio::test]
async fn each_field_of_a_search_changes_what_is_found() {
    let harness = Harness::with_profile(json!({})).await;
    let count = async |provider: &str, more: Value| {
        let request = merged(json!({"provider": provider}), more);
        rpc!(harness, Catalog.list_models, request).unwrap()["totalSize"]
            .as_u64()
            .unwrap_or(0)
    };
    assert!(
        count("agentrouter", json!({"priced_only": true})).await
            < count("agentrouter", json!({})).await
    );
    let all = count("gemini", json!({})).await;
    assert!((1..all).contains(&count("gemini", json!({"scope": "MODEL_SCOPE_SPEECH"})).await));
    let all = count("openai", json!({})).await;
    assert_eq!(
        count("openai", json!({"filter": "provider == 'openai'"})).await,
        all
    );
    for filter in [
        "key.endsWith('-mini')",
        "display_name == 'GPT-4.1'",
        "status == 'deprecated'",
        "max_output_tokens < 20000",
        "reasoning",
        "'image' in input_modalities",
        "output_price > 20",
        "price_basis == 'corroborated'",
    ] {
        assert!(
            (1..all).contains(&count("openai", json!({"filter": filter})).await),
            "{filter}"
        );
    }
}

#[tokio::test]
async fn providers_and_rejections_are_found_by_name_and_by_page() {
    let harness = Harness::with_profile(json!({})).await;
    assert_eq!(
        rpc!(harness, Catalog.get_provider, {"id": "gemini"}).unwrap()["provider"]["id"],
        "google"
    );
    let both = rpc!(harness, Catalog.list_providers, {"page_size": 2}).unwrap();
    let token = &rpc!(harness, Catalog.list_providers, {"page_size": 1}).unwrap()["nextPageToken"];
    assert_eq!(
        rpc!(harness, Catalog.list_providers, {"page_token": token}).unwrap()["providers"][0],
        both["providers"][1]
    );
    let both = rpc!(harness, Catalog.list_rejections, {"page_size": 2}).unwrap();
    let token = &rpc!(harness, Catalog.list_rejections, {"page_size": 1}).unwrap()["nextPageToken"];
    assert_eq!(
        rpc!(harness, Catalog.list_rejections, {"page_token": token}).unwrap()["rejections"][0],
        both["rejections"][1]
    );
    assert_eq!(
        rpc!(harness, Catalog.list_rejections, {"query": "github-copilot", "class": "replaced"})
            .unwrap(),
        json!({})
    );
}
