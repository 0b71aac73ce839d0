//! Listing, filtering and looking up the catalog's rows.

use crate::support::*;

async fn harness() -> Harness {
    Harness::with_profile(json!({})).await
}

/// Counts the models of `provider` that a search with `criteria` finds.
async fn count(harness: &Harness, provider: &str, criteria: Value) -> u64 {
    let request = merged(json!({"provider": provider}), criteria);
    let found = rpc!(harness, Catalog.list_models, request).unwrap();
    found["totalSize"].as_u64().unwrap_or(0)
}

#[tokio::test]
async fn the_catalog_has_thousands_of_priced_models() {
    let harness = harness().await;
    let info = &rpc!(harness, Catalog.get_catalog_info, {}).unwrap()["info"];

    assert!(info["providerCount"].as_u64().unwrap() >= 200, "{info}");
    assert!(info["modelCount"].as_u64().unwrap() >= 5000, "{info}");
    assert!(info["pricedModelCount"].as_u64().unwrap() >= 4000, "{info}");
}

#[tokio::test]
async fn models_can_be_filtered_and_ordered() {
    let harness = harness().await;
    let request = json!({
        "provider": "openrouter",
        "filter": "tool_calling && context_window >= 1000000 && input_price < 1",
        "order_by": "context_window desc",
        "page_size": 5,
    });
    let found = rpc!(harness, Catalog.list_models, request).unwrap();

    let windows: Vec<_> = list(&found["models"])
        .iter()
        .map(|model| model["contextWindow"].as_u64().unwrap())
        .collect();
    assert_eq!(windows.len(), 5);
    assert!(windows.is_sorted_by(|a, b| a >= b), "{windows:?}");
    assert!(windows[4] >= 1_000_000, "{windows:?}");
}

#[tokio::test]
async fn a_misspelled_filter_is_refused_with_the_right_name() {
    let harness = harness().await;
    let refusal = rpc!(harness, Catalog.list_models, {"filter": "tool_caling"}).unwrap_err();
    assert_contains(refusal.message, "tool_calling");
}

#[tokio::test]
async fn a_search_can_leave_out_unpriced_models() {
    let harness = harness().await;
    let all = count(&harness, "agentrouter", json!({})).await;
    let priced = count(&harness, "agentrouter", json!({"priced_only": true})).await;
    assert!(priced < all, "{priced} of {all}");
}

#[tokio::test]
async fn a_search_can_be_held_to_a_scope() {
    let harness = harness().await;
    let all = count(&harness, "gemini", json!({})).await;
    let speech = count(&harness, "gemini", json!({"scope": "MODEL_SCOPE_SPEECH"})).await;
    assert!((1..all).contains(&speech), "{speech} of {all}");
}

#[tokio::test]
async fn a_filter_can_read_each_field_of_a_model() {
    let harness = harness().await;
    let all = count(&harness, "openai", json!({})).await;
    let own = count(
        &harness,
        "openai",
        json!({"filter": "provider == 'openai'"}),
    )
    .await;
    assert_eq!(own, all);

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
        let found = count(&harness, "openai", json!({"filter": filter})).await;
        assert!((1..all).contains(&found), "{filter}: {found} of {all}");
    }
}

#[tokio::test]
async fn a_model_names_its_sources() {
    let harness = harness().await;
    let reply = rpc!(harness, Catalog.get_model, {"key": "openai/gpt-4.1"}).unwrap();
    let source = &reply["model"]["provenance"][0];
    assert_eq!(source["package"], "npm:opencode-linux-x64@1.19.6");
}

#[tokio::test]
async fn a_provider_is_found_by_its_alias() {
    let harness = harness().await;
    let reply = rpc!(harness, Catalog.get_provider, {"id": "gemini"}).unwrap();
    assert_eq!(reply["provider"]["id"], "google");
}

#[tokio::test]
async fn rejections_are_found_by_name_and_class() {
    let harness = harness().await;

    let request = json!({"query": "GitHub-Copilot", "class": "blocked"});
    let blocked = rpc!(harness, Catalog.list_rejections, request).unwrap();
    assert_contains(blocked["rejections"][0]["reason"].to_string(), "login");

    let request = json!({"query": "github-copilot", "class": "replaced"});
    let replaced = rpc!(harness, Catalog.list_rejections, request).unwrap();
    assert_eq!(replaced, json!({}));
}

#[tokio::test]
async fn a_page_of_providers_starts_where_the_last_one_ended() {
    let harness = harness().await;
    let both = rpc!(harness, Catalog.list_providers, {"page_size": 2}).unwrap();
    let first = rpc!(harness, Catalog.list_providers, {"page_size": 1}).unwrap();

    let token = &first["nextPageToken"];
    let second = rpc!(harness, Catalog.list_providers, {"page_token": token}).unwrap();
    assert_eq!(second["providers"][0], both["providers"][1]);
}

#[tokio::test]
async fn a_page_of_rejections_starts_where_the_last_one_ended() {
    let harness = harness().await;
    let both = rpc!(harness, Catalog.list_rejections, {"page_size": 2}).unwrap();
    let first = rpc!(harness, Catalog.list_rejections, {"page_size": 1}).unwrap();

    let token = &first["nextPageToken"];
    let second = rpc!(harness, Catalog.list_rejections, {"page_token": token}).unwrap();
    assert_eq!(second["rejections"][0], both["rejections"][1]);
}
