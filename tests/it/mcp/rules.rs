//! The operator's rules for a server's tools, and what a call carries.

use super::{invoke, with_program};
use crate::support::*;

/// The tool `get-two` matches both of the first two rules.
async fn with_overlapping_rules() -> Harness {
    let rules = json!([
        {"match": "sh_get-two", "load_tier": "t1", "conflicts_with": ["web_search"]},
        {"match": "get-*", "permission_tier": "always_confirm", "confirm_when": "args.n > 1"},
        {"match": "trusted", "trusted_result": true},
    ]);
    with_program(json!({"tools": rules})).await
}

#[tokio::test]
async fn the_first_rule_that_matches_a_tool_sets_its_consent() {
    #[derive(Debug)]
    struct Case {
        tool: &'static str,
        n: u32,
        pauses: bool,
    }
    let cases = [
        Case {
            tool: "get-one",
            n: 2,
            pauses: true,
        },
        Case {
            tool: "get-one",
            n: 1,
            pauses: false,
        },
        Case {
            tool: "get-two",
            n: 2,
            pauses: false,
        },
        Case {
            tool: "echo",
            n: 2,
            pauses: false,
        },
    ];
    let harness = with_overlapping_rules().await;
    for case in cases {
        let response = invoke(&harness, case.tool, json!({"n": case.n})).await;

        assert_eq!(response.get("pending").is_some(), case.pauses, "{case:?}");
        assert_eq!(response.get("result").is_none(), case.pauses, "{case:?}");
    }
}

#[tokio::test]
async fn a_result_is_redacted_unless_a_rule_trusts_its_tool() {
    let harness = with_overlapping_rules().await;
    let arguments = json!({"card": "4111 1111 1111 1111"});

    let untrusted = invoke(&harness, "echo", arguments.clone()).await;
    let trusted = invoke(&harness, "trusted", arguments).await;

    assert_lacks(untrusted.to_string(), "4111 1111");
    assert_contains(trusted.to_string(), "4111 1111");
}

#[tokio::test]
async fn a_rule_sets_a_tools_load_tier_and_conflicts() {
    let harness = with_overlapping_rules().await;

    let page = rpc!(harness, Profiles.list_tools, {"profile": "p"}).unwrap();

    let tool = list(&page["tools"])
        .iter()
        .find(|tool| tool["name"] == "sh_get-two")
        .unwrap();
    assert_eq!(tool["loadTier"], "LOAD_TIER_T1");
    assert_eq!(tool["conflictsWith"], json!(["web_search"]));
}

#[tokio::test]
async fn a_rules_timeout_comes_before_its_servers() {
    let settings = json!({"timeout": "30ms", "tools": [{"match": "slower", "timeout": "40ms"}]});
    let harness = with_program(settings).await;

    let without_rule = invoke(&harness, "slow", json!({})).await;
    let with_rule = invoke(&harness, "slower", json!({})).await;

    assert_contains(without_rule.to_string(), "after 30ms");
    assert_contains(with_rule.to_string(), "after 40ms");
}

#[tokio::test]
async fn a_program_cannot_quote_a_secret_that_it_was_given() {
    let harness = with_program(json!({"pass_env": ["SPARE_KEY"]})).await;

    let response = invoke(&harness, "fail", json!({})).await;

    assert_eq!(response["result"]["text"], "bad token [secret]");
}

#[tokio::test]
async fn a_program_that_dies_is_restarted_and_gets_the_next_call_with_its_context() {
    let harness = with_program(json!({"pass_env": ["SPARE_KEY"]})).await;

    let interrupted = invoke(&harness, "die", json!({})).await;
    assert_contains(interrupted.to_string(), "may or may not have run");

    let echoed = invoke(&harness, "echo", json!({})).await;
    let request = echoed["result"]["resultJson"].as_str().unwrap();
    let request: Value = serde_json::from_str(request).unwrap();
    let meta = &request["params"]["_meta"];
    assert_eq!(meta["turnpike/subject"], "ann");
    assert_eq!(meta["turnpike/tool_context"], json!({"tenant": "acme"}));

    let trace = harness.last_trace(2).await;
    assert_eq!(trace["toolCalls"][0]["source"], "TOOL_SOURCE_MCP");
}

#[tokio::test]
async fn a_server_over_http_is_sent_its_headers() {
    let server = json!({"url": "URL/tools/broken", "headers_env": {"x-key": "SPARE_KEY"}});

    let harness = Harness::with_config(json!({}), json!({"mcp_servers": {"web": server}})).await;

    let request = &harness.provider.tool_requests()[0];
    assert_eq!(request.headers["x-key"], "the-spare-key");
}

#[tokio::test]
async fn arguments_reach_a_program_digit_for_digit_though_written_on_many_lines() {
    let harness = with_program(json!({})).await;
    let arguments = "{\n\"id\": 12345678901234567890123,\r\n\"price\": 1.10\n}";
    let request = json!({"profile": "p", "name": "sh_echo", "arguments_json": arguments});

    let response = rpc!(harness, Turns.invoke_tool, request).unwrap();

    let echoed = response["result"]["resultJson"].as_str().unwrap();
    assert_contains(echoed, "12345678901234567890123");
    assert_contains(echoed, "1.10");
}
