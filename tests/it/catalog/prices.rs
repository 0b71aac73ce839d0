//! The built-in catalog's prices, as `EstimateCost` gives them.

use super::rates;
use crate::support::*;

/// A model's list prices on 2026-09-06, in USD per million tokens.
struct ListPrice {
    model: &'static str,
    input: &'static str,
    cache_read: &'static str,
    output: &'static str,
}

const LIST_PRICES: &[ListPrice] = &[
    ListPrice {
        model: "anthropic/claude-fable-5-1",
        input: "10",
        cache_read: "0.25",
        output: "50",
    },
    ListPrice {
        model: "anthropic/claude-haiku-4-5-20251001",
        input: "1",
        cache_read: "0.1",
        output: "5",
    },
    ListPrice {
        model: "anthropic/claude-opus-5",
        input: "5",
        cache_read: "0.5",
        output: "25",
    },
    ListPrice {
        model: "anthropic/claude-sonnet-5",
        input: "2",
        cache_read: "0.2",
        output: "10",
    },
    ListPrice {
        model: "google/gemini-2.5-pro",
        input: "1.25",
        cache_read: "0.125",
        output: "10",
    },
    ListPrice {
        model: "google/gemini-3.5-flash-lite",
        input: "0.3",
        cache_read: "0.03",
        output: "2.5",
    },
    ListPrice {
        model: "google/gemini-3.8-flash",
        input: "0.75",
        cache_read: "0.075",
        output: "3.75",
    },
    ListPrice {
        model: "openai/gpt-4.1",
        input: "2",
        cache_read: "0.5",
        output: "8",
    },
    ListPrice {
        model: "openai/gpt-5.6-luna",
        input: "0.2",
        cache_read: "0.02",
        output: "1.2",
    },
    ListPrice {
        model: "openai/gpt-5.6-sol",
        input: "4",
        cache_read: "0.4",
        output: "20",
    },
    ListPrice {
        model: "openai/gpt-5.6-terra",
        input: "2",
        cache_read: "0.2",
        output: "12",
    },
    ListPrice {
        model: "openai/gpt-6-astra",
        input: "10",
        cache_read: "1",
        output: "50",
    },
    ListPrice {
        model: "openai/o4-mini",
        input: "1.1",
        cache_read: "0.275",
        output: "4.4",
    },
    ListPrice {
        model: "xai/grok-4.6",
        input: "2",
        cache_read: "0.5",
        output: "6",
    },
];

#[tokio::test]
async fn list_prices_are_exact() {
    let harness = Harness::with_profile(json!({})).await;
    let usage = json!({"input_tokens": 2, "cache_read_tokens": 1, "output_tokens": 1});
    for price in LIST_PRICES {
        let found = rates(&harness, price.model, "2026-09-06", &usage).await;
        let expected = [price.input, price.cache_read, price.output];
        assert_eq!(found, expected, "{}", price.model);
    }
}

#[tokio::test]
async fn a_price_follows_the_date() {
    let harness = Harness::with_profile(json!({})).await;
    let usage = json!({"input_tokens": 1, "output_tokens": 1});

    let before = rates(&harness, "google/gemini-3.8-flash", "2026-12-31", &usage).await;
    assert_eq!(before, ["0.75", "3.75"]);
    let after = rates(&harness, "gemini/gemini-3.8-flash", "2027-01-01", &usage).await;
    assert_eq!(after, ["1.5", "7.5"]);
}

#[tokio::test]
async fn a_higher_tier_starts_above_its_threshold() {
    let harness = Harness::with_profile(json!({})).await;
    let output_rate = async |input_tokens: u32| {
        let usage = json!({
            "input_tokens": input_tokens,
            "cache_write_tokens": 199_000,
            "output_tokens": 1,
        });
        rates(&harness, "google/gemini-2.5-pro", "2026-09-06", &usage)
            .await
            .remove(2)
    };

    assert_eq!(output_rate(199_999).await, "10");
    assert_eq!(output_rate(200_000).await, "10");
    assert_eq!(output_rate(200_001).await, "15");
}

#[tokio::test]
async fn a_cache_write_with_a_long_ttl_has_its_own_rate() {
    let harness = Harness::with_profile(json!({})).await;
    let usage = json!({"input_tokens": 2, "cache_write_tokens": 2, "cache_write_long_tokens": 1});

    let found = rates(&harness, "anthropic/claude-fable-5-1", "2026-09-06", &usage).await;
    assert_eq!(found, ["12.5", "20"]);
}

/// Estimates the cost of a million input tokens.
async fn estimate(harness: &Harness, model: &str, service_class: Value) -> Result<Value, Refusal> {
    let request = json!({
        "model": model,
        "usage": {"input_tokens": 1_000_000},
        "at": "2027-01-01T00:00:00Z",
        "service_class": service_class,
    });
    let reply = rpc!(harness, Catalog.estimate_cost, request)?;
    Ok(reply["cost"].clone())
}

#[tokio::test]
async fn an_estimate_is_for_its_service_class_and_states_its_basis() {
    struct Case {
        model: &'static str,
        service_class: &'static str,
        total_usd: Option<&'static str>,
        basis: &'static str,
    }
    let cases = [
        Case {
            model: "google/gemini-3.8-flash",
            service_class: "SERVICE_CLASS_BATCH",
            total_usd: Some("0.75"),
            basis: "PRICE_BASIS_CORROBORATED",
        },
        Case {
            model: "openai/gpt-5.6-sol",
            service_class: "SERVICE_CLASS_FLEX",
            total_usd: Some("5"),
            basis: "PRICE_BASIS_DISPUTED",
        },
        Case {
            model: "openai/gpt-5.6-sol",
            service_class: "SERVICE_CLASS_PRIORITY",
            total_usd: Some("20"),
            basis: "PRICE_BASIS_DISPUTED",
        },
        Case {
            model: "alibaba-coding-plan-cn/glm-5",
            service_class: "SERVICE_CLASS_STANDARD",
            total_usd: None,
            basis: "PRICE_BASIS_SUBSCRIPTION",
        },
        Case {
            model: "agentrouter/claude-opus-5",
            service_class: "SERVICE_CLASS_STANDARD",
            total_usd: None,
            basis: "PRICE_BASIS_UNKNOWN",
        },
    ];
    let harness = Harness::with_profile(json!({})).await;
    for case in cases {
        let service_class = json!(case.service_class);
        let cost = estimate(&harness, case.model, service_class).await.unwrap();
        assert_eq!(cost["totalUsd"], json!(case.total_usd), "{}", case.model);
        assert_eq!(cost["basis"], case.basis, "{}", case.model);
    }
}

#[tokio::test]
async fn an_estimate_has_a_line_for_each_charge() {
    let harness = Harness::with_profile(json!({})).await;
    let batch = json!("SERVICE_CLASS_BATCH");
    let cost = estimate(&harness, "google/gemini-3.8-flash", batch).await;

    let line = json!({
        "charge": "CHARGE_INPUT",
        "tokens": 1_000_000,
        "usdPerMillion": "0.75",
        "usd": "0.75",
    });
    assert_eq!(cost.unwrap()["lineItems"], json!([line]));
}

#[tokio::test]
async fn an_unknown_service_class_is_refused() {
    let harness = Harness::with_profile(json!({})).await;
    let cost = estimate(&harness, "google/gemini-3.8-flash", json!(99)).await;
    assert_eq!(cost.unwrap_err().paths, ["service_class"]);
}
