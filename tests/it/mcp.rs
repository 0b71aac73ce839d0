//! MCP servers under the operator's rules. `programs.rs` has a real one.
#![cfg(unix)]

use crate::support::*;

async fn harness(more: Value) -> Harness {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/mcp_server.sh");
    let servers = json!({"sh": merged(json!({"command": ["sh", script]}), more)});
    Harness::with_config(
        json!({"tools": {"allow": ["*"]}, "guardrails": {"redact_sensitive": true}}),
        json!({"mcp_servers": servers}),
    )
    .await
}

async fn invoke(harness: &Harness, name: &str, arguments: Value) -> Value {
    let request = json!({"profile": "p", "name": format!("sh_{name}"), "arguments_json": arguments.to_string(), "subject": "ann", "tool_context": {"tenant": "acme"}});
    rpc!(harness, Turns.invoke_tool, request).unwrap()
}

#[tokio::test]
async fn the_first_rule_that_matches_a_tool_sets_its_consent_its_tier_and_its_trust() {
    let harness = harness(json!({"tools": [
        {"match": "sh_get-two", "load_tier": "t1", "conflicts_with": ["web_search"]},
        {"match": "get-*", "permission_tier": "always_confirm", "confirm_when": "args.n > 1"},
        {"match": "trusted", "trusted_result": true},
    ]}))
    .await;
    for (name, n, pauses) in [
        ("get-one", 2, true),
        ("get-one", 1, false),
        ("get-two", 2, false),
        ("echo", 2, false),
    ] {
        let response = invoke(&harness, name, json!({"n": n})).await;
        assert_eq!(
            (
                response.get("pending").is_some(),
                response.get("result").is_none()
            ),
            (pauses, pauses),
            "{name} {n}"
        );
    }
    for name in ["echo", "trusted"] {
        let response = invoke(&harness, name, json!({"card": "4111 1111 1111 1111"})).await;
        assert_eq!(
            response.to_string().contains("4111 1111"),
            name == "trusted",
            "{response}"
        );
    }
    let listed = rpc!(harness, Profiles.list_tools, {"profile": "p"}).unwrap();
    let second = list(&listed["tools"])
        .iter()
        .find(|tool| tool["name"] == "sh_get-two")
        .unwrap();
    assert_eq!(
        json!([second["loadTier"], second["conflictsWith"]]),
        json!(["LOAD_TIER_T1", ["web_search"]])
    );
}

#[tokio::test]
async fn a_rules_timeout_comes_before_its_servers() {
    let harness =
        harness(json!({"timeout": "30ms", "tools": [{"match": "slower", "timeout": "40ms"}]}))
            .await;
    for (name, said) in [("slow", "after 30ms"), ("slower", "after 40ms")] {
        assert!(
            invoke(&harness, name, json!({}))
                .await
                .to_string()
                .contains(said),
            "{name}"
        );
    }
}

#[tokio::test]
async fn a_program_gets_its_context_cannot_quote_its_secret_and_is_restarted() {
    let harness = harness(json!({"pass_env": ["SPARE_KEY"]})).await;
    assert_eq!(
        invoke(&harness, "fail", json!({})).await["result"]["text"],
        "bad token [secret]"
    );
    assert!(
        invoke(&harness, "die", json!({}))
            .await
            .to_string()
            .contains("may or may not have run")
    );
    let echoed = invoke(&harness, "echo", json!({})).await;
    let request: Value =
        serde_json::from_str(echoed["result"]["resultJson"].as_str().unwrap()).unwrap();
    let meta = &request["params"]["_meta"];
    assert_eq!(
        json!([meta["turnpike/subject"], meta["turnpike/tool_context"]]),
        json!(["ann", {"tenant": "acme"}])
    );
    assert_eq!(
        harness.last_trace(3).await["toolCalls"][0]["source"],
        "TOOL_SOURCE_MCP"
    );
}

#[tokio::test]
async fn a_server_over_http_is_sent_its_headers() {
    let servers =
        json!({"web": {"url": "URL/tools/broken", "headers_env": {"x-key": "SPARE_KEY"}}});
    let harness = Harness::with_config(json!({}), json!({"mcp_servers": servers})).await;
    assert_eq!(
        harness.provider.tool_requests()[0].headers["x-key"],
        "the-spare-key"
    );
}
