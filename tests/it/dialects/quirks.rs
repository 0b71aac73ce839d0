//! What a model's quirks change in a request.

use super::preview::{check, model};
use crate::support::*;

#[tokio::test]
async fn a_request_has_only_the_parameters_that_its_model_takes() {
    let encrypted = ["reasoning.encrypted_content"];
    let limited = json!({"max_output_tokens": 50});
    check([
        model("openai/gpt-4.1")
            .omits("/include")
            .sends("/store", false),
        model("azure/my-deployment").omits("/include"),
        model("azure/my-deployment")
            .thinking("low")
            .sends("/include", encrypted),
        model("openai/gpt-5.6-terra").sends("/include", encrypted),
        model("lab/m")
            .spec(&limited)
            .sends("/max_tokens", 50)
            .omits("/store")
            .sends("/stream_options/include_usage", true),
        model("openai/gpt-4.1")
            .spec(&limited)
            .profile(&json!({"model": {"protocol": "openai-chat"}}))
            .sends("/max_completion_tokens", 50)
            .sends("/store", false),
        model("mistral/mistral-medium-latest").omits("/stream_options"),
        model("gemini-interactions-lab/m").sends("/store", false),
        model("gemini-interactions-lab/m")
            .request(&json!({"store": true}))
            .sends("/store", true),
    ])
    .await;
}

#[tokio::test]
async fn a_setting_that_needs_an_unsupported_parameter_is_refused() {
    let lacks = |name: &str| json!({"quirks": {"unsupported_parameters": [name]}});
    let temperature = json!({"temperature": 0.5});
    check([
        model("lab/m")
            .spec(&json!({"max_output_tokens": 50}))
            .provider(&lacks("max_tokens"))
            .refuses("`max_tokens`"),
        model("lab/m")
            .spec(&lacks("tools"))
            .with_tools()
            .refuses("`tools`"),
        model("lab/m").spec(&lacks("tools")).sends("/model", "m"),
        model("openai/o3")
            .spec(&temperature)
            .refuses("a `temperature`"),
        model("openai/o3")
            .spec(&temperature)
            .spec(&json!({"quirks": {"supported_parameters": ["temperature"]}}))
            .sends("/temperature", 0.5),
    ])
    .await;
}

#[tokio::test]
async fn a_profiles_quirks_override_the_operators_which_override_the_catalogs() {
    let stores_by_default = |value: bool| json!({"quirks": {"stores_by_default": value}});
    let chat = json!({"model": {"protocol": "openai-chat"}});
    check([
        model("openai/gpt-4.1")
            .profile(&chat)
            .provider(&stores_by_default(false))
            .omits("/store"),
        model("openai/gpt-4.1")
            .profile(&chat)
            .provider(&stores_by_default(false))
            .spec(&stores_by_default(true))
            .sends("/store", false),
    ])
    .await;
}

#[tokio::test]
async fn an_output_limit_of_the_whole_window_is_not_sent() {
    let anthropic = json!({"protocol": "anthropic"});
    check([
        model("mistral/mistral-medium-latest")
            .spec(&anthropic)
            .sends("/max_tokens", 32000),
        model("openai/gpt-4")
            .spec(&anthropic)
            .sends("/max_tokens", 4096),
    ])
    .await;
}

#[tokio::test]
async fn a_budget_does_not_ask_for_the_whole_window() {
    let model = json!({"allow": ["mistral/mistral-medium-latest"], "max_budget_usd": "100"});
    let config = json!({"providers": {"mistral": mock_entry()}});
    let harness = Harness::with_config(json!({"model": model}), config).await;
    harness.provider.script([say("Hello.")]);

    harness.turn(&ask("Hi")).await;
    assert_eq!(harness.provider.last_body()["max_tokens"], 32_000);
}

#[tokio::test]
async fn cache_markers_go_where_a_model_needs_them() {
    let marker = json!({"type": "ephemeral"});
    let cache_point = json!({"cachePoint": {"type": "default"}});
    check([
        model("anthropic-lab/m")
            .sends("/system/0/cache_control", &marker)
            .sends("/messages/0/content/0/cache_control", &marker),
        model("anthropic-lab/m")
            .spec(&json!({"quirks": {"cache_markers": false}}))
            .omits("/system/0/cache_control")
            .omits("/messages/0/content/0/cache_control"),
        model("bedrock/anthropic.claude-opus-5")
            .sends("/system/1", &cache_point)
            .sends("/messages/0/content/1", &cache_point),
        model("bedrock-lab/m")
            .omits("/system/1")
            .omits("/messages/0/content/1"),
        model("openrouter/anthropic/claude-opus-5").sends("/cache_control", &marker),
        model("openrouter/auto")
            .omits("/cache_control")
            .sends("/model", "openrouter/auto"),
    ])
    .await;
}

#[tokio::test]
async fn a_failed_tool_and_a_named_file_are_spelled_in_each_dialect() {
    let file = json!({"mime_type": "application/pdf", "data": "AAEC", "name": "bill.pdf"});
    let call = json!({"id": "c1", "name": "echo", "arguments_json": "{}"});
    let result = json!({"call_id": "c1", "text": "No.", "is_error": true});
    let request = json!({"input": {"history": [
        {"role": "ROLE_USER", "parts": [{"media": file}]},
        {"role": "ROLE_ASSISTANT", "parts": [{"tool_call": call}]},
        {"role": "ROLE_TOOL", "parts": [{"tool_result": result}]},
    ]}});

    let cases = [
        model("lab/m")
            .sends("/messages/3/content", "Error: No.")
            .sends("/messages/1/content/0/file/filename", "bill.pdf")
            .omits("/messages/2/reasoning_content")
            .sends("/messages/4/role", "user"),
        model("openai-responses-lab/m")
            .sends("/input/2/output", "Error: No.")
            .sends("/input/0/content/0/filename", "bill.pdf"),
        model("anthropic-lab/m")
            .sends("/messages/2/content/0/is_error", true)
            .sends("/messages/0/content/0/title", "bill.pdf"),
        model("gemini-lab/m").sends(
            "/contents/2/parts/0/functionResponse/response",
            json!({"error": "No."}),
        ),
        model("gemini-interactions-lab/m").sends("/input/2/is_error", true),
        model("bedrock-lab/m").sends(
            "/messages/2/content/0/toolResult",
            json!({"toolUseId": "c1", "content": [{"text": "Error: No."}]}),
        ),
        model("bedrock/anthropic.claude-opus-5").sends(
            "/messages/2/content/0/toolResult",
            json!({"toolUseId": "c1", "content": [{"text": "No."}], "status": "error"}),
        ),
    ];
    check(cases.map(|case| case.with_tools().request(&request))).await;
}

/// Returns the messages that `model` is sent for a history with the call `call_0` and its result.
async fn messages_sent_to(model: &str) -> Value {
    let profile = json!({"model": {"allow": [model]}});
    let config = json!({"providers": {"mistral": mock_entry(), "deepseek": mock_entry()}});
    let harness = Harness::with_config(profile, config).await;
    harness.provider.script([say("More.")]);

    let call = json!({"id": "call_0", "name": "echo", "arguments_json": "{}"});
    let mut history = vec![
        json!({"role": "ROLE_USER", "content": "Go."}),
        json!({"role": "ROLE_ASSISTANT", "parts": [{"tool_call": call}]}),
        tool_message(&call, "Yes."),
    ];
    harness.chat(ask("And?"), &mut history).await;
    harness.provider.last_body()["messages"].clone()
}

#[tokio::test]
async fn mistral_gets_ids_of_nine_characters_and_no_user_message_right_after_a_result() {
    let messages = messages_sent_to("mistral/mistral-medium-latest").await;

    assert_eq!(messages[2]["tool_call_id"].as_str().unwrap().len(), 9);
    assert_eq!(messages[1]["reasoning_content"], Value::Null);
    assert_eq!(messages[3]["role"], "assistant");
}

#[tokio::test]
async fn deepseek_gets_reasoning_content_beside_every_call() {
    let messages = messages_sent_to("deepseek/deepseek-v4-pro").await;

    assert_eq!(messages[2]["tool_call_id"].as_str().unwrap().len(), 6);
    assert_eq!(messages[1]["reasoning_content"], "");
    assert_eq!(messages[3]["role"], "user");
}
