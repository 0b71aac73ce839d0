//! A provider's entry in the config.

use super::{config_error, temp_file};
use crate::support::*;

/// A provider's entry and a profile's model policy, with the request that they lead to.
struct HeaderCase {
    entry: Value,
    policy: Value,
    path: &'static str,
    header: &'static str,
    value: &'static str,
}

impl HeaderCase {
    async fn check(self) {
        let profile = json!({"model": self.policy});
        let config = json!({"providers": {"lab": self.entry}});
        let harness = Harness::with_config(profile, config).await;
        harness.provider.script([say("Hello.")]);
        harness.turn(&ask("Hi")).await;

        let sent = harness.provider.requests().remove(0);
        assert_eq!(sent.path, self.path);
        assert_eq!(sent.headers[self.header], self.value);
    }
}

#[tokio::test]
async fn an_entry_adds_headers_to_its_requests() {
    let cases = [
        HeaderCase {
            entry: json!({"headers_env": {"x-team": "SPARE_KEY"}}),
            policy: json!({}),
            path: "/chat/completions",
            header: "x-team",
            value: "the-spare-key",
        },
        HeaderCase {
            entry: json!({"site_name": "Shop"}),
            policy: json!({}),
            path: "/chat/completions",
            header: "x-openrouter-title",
            value: "Shop",
        },
        HeaderCase {
            entry: json!({"site_url": "https://shop.example"}),
            policy: json!({}),
            path: "/chat/completions",
            header: "http-referer",
            value: "https://shop.example",
        },
    ];
    for case in cases {
        case.check().await;
    }
}

#[tokio::test]
async fn an_entry_and_a_profile_decide_which_key_is_sent_and_how() {
    let key_file = temp_file("a-filed-key\n");
    let named_keys = json!({"keys": {
        "spare": {"api_key_env": "SPARE_KEY"},
        "filed": {"api_key_file": key_file.path()},
    }});
    let cases = [
        HeaderCase {
            entry: json!({"cloud": "azure"}),
            policy: json!({}),
            path: "/chat/completions",
            header: "api-key",
            value: KEY,
        },
        HeaderCase {
            entry: named_keys.clone(),
            policy: json!({"key": "spare"}),
            path: "/chat/completions",
            header: "authorization",
            value: "Bearer the-spare-key",
        },
        HeaderCase {
            entry: named_keys,
            policy: json!({"key": "spare", "config": {"lab/m": {"key": "filed"}}}),
            path: "/chat/completions",
            header: "authorization",
            value: "Bearer a-filed-key",
        },
        HeaderCase {
            entry: json!({}),
            policy: json!({"allow": ["m"], "provider": "lab", "protocol": "anthropic"}),
            path: "/v1/messages",
            header: "x-api-key",
            value: KEY,
        },
    ];
    for case in cases {
        case.check().await;
    }
}

#[tokio::test]
async fn anthropics_version_follows_the_models_settings_and_the_entrys_quirks() {
    let cases = [
        HeaderCase {
            entry: json!({}),
            policy: json!({"config": {"lab/m": {"protocol": "anthropic"}}}),
            path: "/v1/messages",
            header: "anthropic-version",
            value: "2026-10-21",
        },
        HeaderCase {
            entry: json!({}),
            policy: json!({"config": {"lab/m": {"protocol": "anthropic", "temperature": 0}}}),
            path: "/v1/messages",
            header: "anthropic-version",
            value: "2023-06-01",
        },
        HeaderCase {
            entry: json!({"quirks": {"api_version": "2030-01-01"}}),
            policy: json!({"config": {"lab/m": {"protocol": "anthropic"}}}),
            path: "/v1/messages",
            header: "anthropic-version",
            value: "2030-01-01",
        },
    ];
    for case in cases {
        case.check().await;
    }
}

/// Says whether a request has a key, when `entry` configures a provider whose row names one.
async fn sends_the_catalogs_key(entry: Value) -> bool {
    let overlay = temp_file(json!({"providers": [{
        "id": "acme",
        "dialect": "openai-chat",
        "base_url": "https://acme.invalid",
        "key_variables": ["KEY"],
    }]}));
    let config = json!({"catalog_overlay": overlay.path(), "providers": {"acme": entry}});
    let harness = Harness::with_config(json!({"model": {"allow": ["acme/m"]}}), config).await;
    harness.provider.script([say("Hello.")]);
    harness.turn(&ask("Hi")).await;

    let sent = harness.provider.requests().remove(0);
    sent.headers.contains_key("authorization")
}

#[tokio::test]
async fn a_catalog_key_never_goes_to_an_endpoint_that_only_shares_the_id() {
    let moved_provider = json!({"base_url": "URL"});
    assert!(sends_the_catalogs_key(moved_provider).await);

    let own_endpoint = json!({"base_url": "URL", "dialect": "openai-chat"});
    assert!(!sends_the_catalogs_key(own_endpoint).await);
}

#[tokio::test]
async fn two_entries_for_one_provider_are_refused() {
    let error = config_error(json!({"providers": {"gemini": {}, "google": {}}})).await;
    assert_contains(error, "another entry is for google");
}

#[tokio::test]
async fn a_deployment_keeps_its_models_row() {
    let deployed_as_prod =
        |model: &str| merged(mock_entry(), json!({"model_map": {model: "prod"}}));
    let config = json!({"providers": {
        "azure": deployed_as_prod("gpt-5.6-terra"),
        "bedrock": deployed_as_prod("anthropic.claude-opus-5"),
    }});
    let models = ["azure/gpt-5.6-terra", "bedrock/anthropic.claude-opus-5"];
    let harness = Harness::with_config(json!({"model": {"allow": models}}), config).await;

    for model in models {
        let request = merged(ask("Hi"), json!({"model": model}));
        let preview = rpc!(harness, Turns.preview_turn, {"request": request}).unwrap();
        assert_eq!(preview["wireId"], "prod", "{preview}");
        assert!(preview["cost"]["totalUsd"].is_string(), "{preview}");
    }
}

/// Runs a turn that leaves signed state, and then returns a second turn that meets a rate limit.
async fn turn_with_a_rate_limit(harness: &Harness) -> TurnEvents {
    harness.provider.script([
        say_after_thinking("Hello."),
        Reply::status(429, ""),
        say("More."),
    ]);
    let mut history = Vec::new();
    harness.chat(ask("Hi"), &mut history).await;
    harness.chat(ask("And?"), &mut history).await
}

async fn harness_with_overflow_key(overflow_on_rate_limit: bool) -> Harness {
    let entry = json!({
        "keys": {"spare": {"api_key_env": "SPARE_KEY"}},
        "overflow_key": "spare",
        "overflow_on_rate_limit": overflow_on_rate_limit,
    });
    Harness::with_config(json!({}), json!({"providers": {"lab": entry}})).await
}

#[tokio::test]
async fn a_rate_limit_does_not_use_the_overflow_key_unless_the_entry_says_so() {
    let harness = harness_with_overflow_key(false).await;
    let answer = turn_with_a_rate_limit(&harness).await;

    let retry = harness.provider.requests().remove(2);
    assert_ne!(retry.headers["authorization"], "Bearer the-spare-key");
    assert_contains(retry.body.to_string(), "signed-by");
    assert!(!answer.notice_kinds().contains(&"STATE_DROPPED".into()));
}

#[tokio::test]
async fn the_overflow_key_is_sent_no_state_of_the_first_key() {
    let harness = harness_with_overflow_key(true).await;
    let answer = turn_with_a_rate_limit(&harness).await;

    let retry = harness.provider.requests().remove(2);
    assert_eq!(retry.headers["authorization"], "Bearer the-spare-key");
    assert_lacks(retry.body.to_string(), "signed-by");
    assert!(answer.notice_kinds().contains(&"STATE_DROPPED".into()));
}
