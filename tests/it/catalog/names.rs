//! How a model's name resolves to a row of the catalog and to a URL.

use serde_json::Map;
use url::Url;

use super::Resolution;
use crate::support::*;

#[tokio::test]
async fn a_name_resolves_to_its_key_or_is_refused_with_a_reason() {
    let cases = [
        Resolution {
            request: json!({"provider": "openrouter", "model": "openai/gpt-4.1"}),
            outcome: Ok("openrouter/openai/gpt-4.1"),
        },
        Resolution {
            request: json!({"provider": "openai", "model": "openai/gpt-4.1"}),
            outcome: Ok("openai/gpt-4.1"),
        },
        Resolution {
            request: json!({"model": "ollama/anything:7b"}),
            outcome: Ok("ollama-local/anything:7b"),
        },
        Resolution {
            request: json!({"model": "meta/novel"}),
            outcome: Ok("meta/novel"),
        },
        Resolution {
            request: json!({"model": "openai/novel", "allow_unlisted": true}),
            outcome: Ok("openai/novel"),
        },
        Resolution {
            request: json!({"model": "openai/gpt-4.11"}),
            outcome: Err("UNKNOWN_MODEL"),
        },
        Resolution {
            request: json!({"model": "opnai/gpt-4.1"}),
            outcome: Err("UNKNOWN_PROVIDER"),
        },
        Resolution {
            request: json!({"model": "gpt-4.1"}),
            outcome: Err("BARE_MODEL"),
        },
        Resolution {
            request: json!({"provider": "anthropic", "model": "openai/gpt-4.1"}),
            outcome: Err("PROVIDER_MISMATCH"),
        },
    ];
    let config = json!({"providers": {"meta": {"dialect": "openai-chat", "base_url": "URL"}}});
    let harness = Harness::with_config(json!({}), config).await;
    for case in cases {
        case.check(&harness).await;
    }
}

#[tokio::test]
async fn a_base_url_follows_from_a_region_or_from_the_model() {
    struct Case {
        model: &'static str,
        provider: &'static str,
        wire_id: &'static str,
        dialect: &'static str,
        base_url: &'static str,
    }
    let cases = [
        Case {
            model: "bedrock/anthropic.claude-opus-5",
            provider: "amazon-bedrock",
            wire_id: "anthropic.claude-opus-5",
            dialect: "DIALECT_BEDROCK",
            base_url: "https://bedrock-runtime.eu-west-1.amazonaws.com",
        },
        Case {
            model: "vertex/claude-opus-5@default",
            provider: "google-vertex",
            wire_id: "claude-opus-5@default",
            dialect: "DIALECT_ANTHROPIC",
            base_url: "https://aiplatform.eu.rep.googleapis.com",
        },
        Case {
            model: "zenmux/anthropic/claude-opus-5.5",
            provider: "zenmux",
            wire_id: "anthropic/claude-opus-5.5",
            dialect: "DIALECT_ANTHROPIC",
            base_url: "https://zenmux.ai/api/anthropic",
        },
    ];
    let config = json!({"providers": {
        "bedrock": {"region": "eu-west-1"},
        "vertex": {"project": "shop", "region": "eu"},
    }});
    let harness = Harness::with_config(json!({}), config).await;

    for case in cases {
        let resolved = rpc!(harness, Catalog.resolve_model, {"model": case.model}).unwrap();
        let expected = json!({
            "provider": case.provider,
            "key": format!("{}/{}", case.provider, case.wire_id),
            "wireId": case.wire_id,
            "dialect": case.dialect,
            "baseUrl": case.base_url,
            "listed": true,
        });
        assert_eq!(resolved, expected);
    }
}

async fn all_providers(harness: &Harness) -> Vec<Value> {
    let page = rpc!(harness, Catalog.list_providers, {"page_size": 1000}).unwrap();
    list(&page["providers"]).to_vec()
}

#[tokio::test]
async fn every_provider_resolves_to_its_base_url_or_asks_for_one() {
    let harness = Harness::with_profile(json!({})).await;
    for provider in all_providers(&harness).await {
        let id = &provider["id"];
        let request = json!({"provider": id, "model": "unlisted", "allow_unlisted": true});
        let resolved = rpc!(harness, Catalog.resolve_model, request);

        match provider["baseUrl"].as_str() {
            Some(base_url) => assert_eq!(resolved.unwrap()["baseUrl"], base_url, "{id}"),
            None => assert_eq!(resolved.unwrap_err().reason, "ENDPOINT_REQUIRED", "{id}"),
        }
    }
}

/// A provider of the catalog, and the path of its base URL.
struct BasePath {
    provider: String,
    path: String,
}

async fn all_base_paths() -> Vec<BasePath> {
    let harness = Harness::with_profile(json!({})).await;
    let mut base_paths = Vec::new();
    for provider in all_providers(&harness).await {
        if let Some(base_url) = provider["baseUrl"].as_str() {
            let base_url = Url::parse(base_url).unwrap();
            base_paths.push(BasePath {
                provider: provider["id"].as_str().unwrap().to_owned(),
                path: base_url.path().trim_end_matches('/').to_owned(),
            });
        }
    }
    base_paths
}

/// Starts a server on which each provider has the model `m`, and keeps its path but has the mock's
/// origin.
async fn harness_with_mocked_origins(base_paths: &[BasePath]) -> Harness {
    let mut entries = Map::new();
    let mut specs = Map::new();
    for BasePath { provider, path } in base_paths {
        let entry = json!({"base_url": format!("URL{path}"), "api_key_env": "KEY"});
        entries.insert(provider.clone(), entry);
        specs.insert(format!("{provider}/m"), json!({"api_id": "m"}));
    }
    let models: Vec<_> = specs.keys().collect();
    let profile = json!({"model": {"allow": models, "config": specs}});
    Harness::with_config(profile, json!({"providers": entries})).await
}

#[tokio::test]
async fn every_providers_request_goes_to_its_base_url_plus_one_suffix() {
    let suffixes = [
        "/chat/completions",
        "/responses",
        "/v1/messages",
        "/v1beta/models/m:streamGenerateContent?alt=sse",
    ];
    let base_paths = all_base_paths().await;
    let harness = harness_with_mocked_origins(&base_paths).await;

    for BasePath { provider, path } in base_paths {
        harness.provider.script([say("Hello.")]);
        let request = merged(ask("Hi"), json!({"model": format!("{provider}/m")}));
        let answer = harness.turn(&request).await;
        assert_eq!(answer.stop_kind(), "COMPLETED", "{provider}");

        let sent = harness.provider.requests().remove(0);
        let suffix = sent.path.strip_prefix(&path).unwrap();
        assert!(suffixes.contains(&suffix), "{provider}: {suffix}");
    }
}
