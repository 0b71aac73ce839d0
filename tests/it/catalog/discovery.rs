//! `DiscoverModels`.

use crate::support::*;

fn page(page: &Value) -> Reply {
    Reply::Raw(200, &[], page.to_string())
}

async fn harness() -> Harness {
    let entry = json!({"base_url": "URL", "api_key_env": "KEY"});
    let providers = json!({
        "openai": entry,
        "azure": entry,
        "oci": entry,
        "vertex": merged(entry.clone(), json!({"project": "shop"})),
        "gemini-lab": {"base_url": "URL/v1alpha"},
    });
    Harness::with_config(json!({}), json!({"providers": providers})).await
}

#[tokio::test]
async fn every_page_is_read() {
    let harness = harness().await;
    let rows = json!([
        ["anthropic-lab", "/v1/models?limit=1000&after_id=a", [{"data": [{"id": "a"}], "has_more": true, "last_id": "a"}, {"data": [{"id": "b"}]}]],
        ["gemini-lab", "/v1alpha/models?pageSize=1000&pageToken=t%26", [{"models": [{"name": "models/a"}], "nextPageToken": "t&"}, {"models": [{"name": "models/b"}]}]],
        ["google-vertex", "/v1beta1/publishers/google/models?pageSize=100", [{"publisherModels": [{"name": "publishers/google/models/a"}, {"name": "publishers/google/models/b"}]}]],
        ["lab", "/models?offset=1", [{"data": [{"id": "a"}], "links": {"next": "/api/v1/models?offset=1"}}, {"data": [{"id": "b"}], "links": {"next": null}}]],
        ["bedrock-lab", "/inference-profiles?maxResults=1000&nextToken=t",
            [{"modelSummaries": [{"modelId": "a"}]}, {"inferenceProfileSummaries": [], "nextToken": "t"}, {"inferenceProfileSummaries": [{"inferenceProfileId": "b"}]}]],
    ]);
    for row in list(&rows) {
        harness.provider.script(list(&row[2]).iter().map(page));
        let found = rpc!(harness, Catalog.discover_models, {"provider": row[0]}).unwrap();
        let names: Vec<_> = list(&found["models"])
            .iter()
            .map(|model| &model["wireId"])
            .collect();
        assert_eq!(
            json!([names, harness.provider.requests().pop().unwrap().path]),
            json!([["a", "b"], row[1]])
        );
    }
}

#[tokio::test]
async fn a_model_is_described_and_marked_if_the_catalog_has_it() {
    let harness = harness().await;
    let live = json!({"data": [{"id": "gpt-4.1"}, {"id": "new", "name": "New", "context_length": 9, "max_tokens": 3}]});
    harness.provider.respond_with(move |_| page(&live));
    let first =
        rpc!(harness, Catalog.discover_models, {"provider": "openai", "page_size": 1}).unwrap();
    assert_eq!(
        first["models"],
        json!([{"key": "openai/gpt-4.1", "wireId": "gpt-4.1", "listed": true}])
    );
    let second = rpc!(harness, Catalog.discover_models, {"provider": "openai", "page_token": first["nextPageToken"]});
    assert_eq!(
        second.unwrap()["models"],
        json!([{"key": "openai/new", "wireId": "new", "displayName": "New", "contextWindow": 9, "maxOutputTokens": 3}])
    );
}

#[tokio::test]
async fn no_list_and_an_endless_one_are_refused() {
    let harness = harness().await;
    harness
        .provider
        .respond_with(|_| page(&json!({"models": [], "nextPageToken": "again"})));
    for (provider, reason) in [
        ("azure", "UNSUPPORTED"),
        ("oci", "UNSUPPORTED"),
        ("gemini-lab", "LIMIT_EXCEEDED"),
    ] {
        assert_eq!(
            rpc!(harness, Catalog.discover_models, {"provider": provider})
                .unwrap_err()
                .reason,
            reason
        );
    }
    assert_eq!(harness.provider.requests().len(), 50);
}
