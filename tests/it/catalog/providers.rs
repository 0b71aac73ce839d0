//! A provider's entry in the config.

use turnpike::{Kernel, Settings};

use crate::support::*;

/// Why a config is refused.
pub async fn fault(config: Value) -> String {
    let settings = Settings::from_yaml(
        &config.to_string(),
        [("TURNPIKE_SECRET", SECRET)].into_iter().collect(),
    );
    Kernel::new(&settings.unwrap())
        .await
        .map(drop)
        .unwrap_err()
        .to_string()
}

#[tokio::test]
async fn an_entry_and_a_profile_decide_a_requests_path_and_headers() {
    let key_file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&key_file, "a-filed-key\n").unwrap();
    let keys = json!({"keys": {"spare": {"api_key_env": "SPARE_KEY"}, "filed": {"api_key_file": key_file.path()}}});
    let claude =
        |spec: Value| json!({"config": {"lab/m": merged(json!({"protocol": "anthropic"}), spec)}});
    let rows = json!([
        [{"headers_env": {"x-team": "SPARE_KEY"}}, {}, "/chat/completions", "x-team", "the-spare-key"],
        [{"site_name": "Shop"}, {}, "/chat/completions", "x-openrouter-title", "Shop"],
        [{"site_url": "https://shop.example"}, {}, "/chat/completions", "http-referer", "https://shop.example"],
        [{"cloud": "azure"}, {}, "/chat/completions", "api-key", KEY],
        [keys, {"key": "spare"}, "/chat/completions", "authorization", "Bearer the-spare-key"],
        [keys, {"key": "spare", "config": {"lab/m": {"key": "filed"}}}, "/chat/completions", "authorization", "Bearer a-filed-key"],
        [{}, {"allow": ["m"], "provider": "lab", "protocol": "anthropic"}, "/v1/messages", "x-api-key", KEY],
        [{}, claude(json!({})), "/v1/messages", "anthropic-version", "2026-10-21"],
        [{}, claude(json!({"temperature": 0})), "/v1/messages", "anthropic-version", "2023-06-01"],
        [{"quirks": {"api_version": "2030-01-01"}}, claude(json!({})), "/v1/messages", "anthropic-version", "2030-01-01"],
    ]);
    for row in list(&rows) {
        let harness = Harness::with_config(
            json!({"model": row[1]}),
            json!({"providers": {"lab": row[0]}}),
        )
        .await;
        harness.provider.script([say("Hello.")]);
        harness.turn(&ask("Hi")).await;
        let seen = harness.provider.requests().remove(0);
        let header = seen.headers[row[3].as_str().unwrap()].to_str().unwrap();
        assert_eq!(json!([seen.path, header]), json!([row[2], row[4]]));
    }
}

#[tokio::test]
async fn a_catalog_key_never_goes_to_an_endpoint_that_only_shares_the_id() {
    let overlay = tempfile::NamedTempFile::new().unwrap();
    let row = "{ id: acme, dialect: openai-chat, base_url: 'https://acme.invalid', key_variables: [KEY] }";
    std::fs::write(&overlay, format!("providers: [{row}]")).unwrap();
    for (entry, has_key) in [
        (json!({"base_url": "URL"}), true),
        (json!({"base_url": "URL", "dialect": "openai-chat"}), false),
    ] {
        let config = json!({"catalog_overlay": overlay.path(), "providers": {"acme": entry}});
        let harness = Harness::with_config(json!({"model": {"allow": ["acme/m"]}}), config).await;
        harness.provider.script([say("Hello.")]);
        harness.turn(&ask("Hi")).await;
        assert_eq!(
            harness.provider.requests()[0]
                .headers
                .contains_key("authorization"),
            has_key
        );
    }
}

#[tokio::test]
async fn two_entries_for_one_provider_are_refused() {
    assert!(
        fault(json!({"providers": {"gemini": {}, "google": {}}}))
            .await
            .contains("another entry is for google")
    );
}

#[tokio::test]
async fn a_deployment_keeps_its_models_row() {
    let entry = |model: &str| json!({"base_url": "URL", "api_key_env": "KEY", "model_map": {model: "prod"}});
    let config = json!({"providers": {"azure": entry("gpt-5.6-terra"), "bedrock": entry("anthropic.claude-opus-5")}});
    let models = ["azure/gpt-5.6-terra", "bedrock/anthropic.claude-opus-5"];
    let harness = Harness::with_config(json!({"model": {"allow": models}}), config).await;
    for model in models {
        let preview =
            rpc!(harness, Turns.preview_turn, {"request": merged(ask("Hi"), json!({"model": model}))}).unwrap();
        assert!(
            preview["wireId"] == "prod" && preview["cost"]["totalUsd"].is_string(),
            "{preview}"
        );
    }
}

#[tokio::test]
async fn a_root_follows_from_a_region_or_from_the_model() {
    let config = json!({"providers": {"bedrock": {"region": "eu-west-1"}, "vertex": {"project": "shop", "region": "eu"}}});
    let harness = Harness::with_config(json!({}), config).await;
    for (model, provider, dialect, root) in [
        (
            "bedrock/anthropic.claude-opus-5",
            "amazon-bedrock",
            "BEDROCK",
            "https://bedrock-runtime.eu-west-1.amazonaws.com",
        ),
        (
            "vertex/claude-opus-5@default",
            "google-vertex",
            "ANTHROPIC",
            "https://aiplatform.eu.rep.googleapis.com",
        ),
        (
            "zenmux/anthropic/claude-opus-5.5",
            "zenmux",
            "ANTHROPIC",
            "https://zenmux.ai/api/anthropic",
        ),
    ] {
        let (name, dialect) = (
            model.split_once('/').unwrap().1,
            format!("DIALECT_{dialect}"),
        );
        let key = format!("{provider}/{name}");
        assert_eq!(
            rpc!(harness, Catalog.resolve_model, {"model": model}).unwrap(),
            json!({"provider": provider, "key": key, "wireId": name, "dialect": dialect, "baseUrl": root, "listed": true})
        );
    }
}

#[tokio::test]
async fn the_overflow_key_waits_to_be_asked_for_and_gets_no_state_of_the_first() {
    for overflows in [false, true] {
        let keys = json!({"keys": {"spare": {"api_key_env": "SPARE_KEY"}}, "overflow_key": "spare", "overflow_on_rate_limit": overflows});
        let harness = Harness::with_config(json!({}), json!({"providers": {"lab": keys}})).await;
        let thoughtful = Reply::Stream(
            vec![Piece::Thought, Piece::Text("Hello.".into())],
            Ending::Stop,
        );
        harness.provider.script([
            thoughtful,
            Reply::Raw(429, &[], String::new()),
            say("More."),
        ]);
        let mut history = Vec::new();
        harness.chat(ask("Hi"), &mut history).await;
        let notices = harness.chat(ask("And?"), &mut history).await.notice_kinds();
        let seen = harness.provider.requests().remove(2);
        let signs = [
            seen.headers["authorization"] == "Bearer the-spare-key",
            !seen.body.to_string().contains("signed-by"),
            notices.contains(&"STATE_DROPPED".to_owned()),
        ];
        assert_eq!(signs, [overflows; 3]);
    }
}
