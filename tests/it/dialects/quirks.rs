//! What quirks and a profile's settings change in a request.

use super::table::check;
use crate::support::*;

#[tokio::test]
async fn a_request_has_only_the_parameters_that_its_model_takes() {
    let (encrypted, limited) = (
        json!(["reasoning.encrypted_content"]),
        json!({"max_output_tokens": 50}),
    );
    let lacks = |name: &str| json!({"quirks": {"unsupported_parameters": [name]}});
    check(json!([
        ["openai/gpt-4.1", {}, {"/include": null, "/store": false}],
        ["azure/my-deployment", {}, {"/include": null}],
        ["azure/my-deployment", {"thinking": "low"}, {"/include": encrypted}],
        ["openai/gpt-5.6-terra", {}, {"/include": encrypted}],
        ["lab/m", {"spec": limited}, {"/max_tokens": 50, "/store": null, "/stream_options/include_usage": true}],
        ["openai/gpt-4.1", {"spec": limited, "profile": {"model": {"protocol": "openai-chat"}}}, {"/max_completion_tokens": 50, "/store": false}],
        ["mistral/mistral-medium-latest", {}, {"/stream_options": null}],
        ["lab/m", {"spec": limited, "provider": lacks("max_tokens")}, "`max_tokens`"],
        ["lab/m", {"tools": true, "spec": lacks("tools")}, "`tools`"],
        ["lab/m", {"spec": lacks("tools")}, {"/model": "m"}],
        ["openai/o3", {"spec": {"temperature": 0.5}}, "a `temperature`"],
        ["openai/o3", {"spec": {"temperature": 0.5, "quirks": {"supported_parameters": ["temperature"]}}}, {"/temperature": 0.5}],
        ["gemini-interactions-lab/m", {}, {"/store": false}],
        ["gemini-interactions-lab/m", {"request": {"store": true}}, {"/store": true}],
    ]))
    .await;
}

#[tokio::test]
async fn a_profiles_quirks_beat_the_operators_which_beat_the_catalogs() {
    let stores = |it: bool| json!({"quirks": {"stores_by_default": it}});
    let chat = json!({"model": {"protocol": "openai-chat"}});
    check(json!([
        ["openai/gpt-4.1", {"profile": chat, "provider": stores(false)}, {"/store": null}],
        ["openai/gpt-4.1", {"profile": chat, "provider": stores(false), "spec": stores(true)}, {"/store": false}],
    ]))
    .await;
}

#[tokio::test]
async fn an_output_limit_of_the_whole_window_is_not_sent() {
    let claude = json!({"spec": {"protocol": "anthropic"}});
    check(json!([
        ["mistral/mistral-medium-latest", claude, {"/max_tokens": 32000}],
        ["openai/gpt-4", claude, {"/max_tokens": 4096}],
    ]))
    .await;
}

#[tokio::test]
async fn a_cap_on_money_does_not_ask_for_the_whole_window() {
    let model = json!({"allow": ["mistral/mistral-medium-latest"], "max_budget_usd": "100"});
    let config = json!({"providers": {"mistral": {"base_url": "URL", "api_key_env": "KEY"}}});
    let harness = Harness::with_config(json!({"model": model}), config).await;
    harness.provider.script([say("Hello.")]);
    harness.turn(&ask("Hi")).await;
    assert_eq!(harness.provider.last_body()["max_tokens"], 32_000);
}

#[tokio::test]
async fn claudes_state_is_bound_to_its_prefix_at_a_gateway_too() {
    let config = json!({"providers": {"openrouter": {"base_url": "URL", "api_key_env": "KEY"}}});
    for (model, is_kept) in [("claude-sonnet-5.5", false), ("claude-sonnet-5", true)] {
        let profile = json!({"model": {"allow": [format!("openrouter/anthropic/{model}")]}});
        let (harness, mut history) = (
            Harness::with_config(profile, config.clone()).await,
            Vec::new(),
        );
        harness.provider.respond_with(|_| {
            Reply::Stream(
                vec![Piece::Thought, Piece::Text("Hello.".into())],
                Ending::Stop,
            )
        });
        harness.chat(ask("Hi"), &mut history).await;
        harness
            .chat(
                merged(ask("And?"), json!({"system": "More."})),
                &mut history,
            )
            .await;
        assert_eq!(
            harness
                .provider
                .last_body()
                .to_string()
                .contains("signed-by"),
            is_kept
        );
    }
}

#[tokio::test]
async fn a_schema_goes_natively_only_where_it_is_taken() {
    let (alone, beside_tools) = (
        json!({"schema": true}),
        json!({"schema": true, "tools": true}),
    );
    let gemini = "/generationConfig/responseJsonSchema/type";
    check(json!([
        ["lab/m", beside_tools, {"/response_format/type": "json_schema"}],
        ["deepseek/deepseek-v4-pro", alone, {"/response_format": {"type": "json_object"}}],
        ["groq/openai/gpt-oss-120b", alone, {"/response_format": null}],
        ["vertex/gemini-2.5-flash", alone, {gemini: "object"}],
        ["vertex/gemini-2.5-flash", beside_tools, {gemini: null}],
        ["google/gemini-3.8-flash", beside_tools, {gemini: "object", "/toolConfig": null}],
        ["google/gemini-3.8-flash", {"tools": true, "request": {"tools": {"maps": true}}}, {"/tools/1": {"googleMaps": {}}, "/toolConfig/includeServerSideToolInvocations": true}],
    ]))
    .await;
}

#[tokio::test]
async fn cache_markers_go_where_a_model_needs_them() {
    let (marked, point) = (
        json!({"type": "ephemeral"}),
        json!({"cachePoint": {"type": "default"}}),
    );
    let (system, user) = (
        "/system/0/cache_control",
        "/messages/0/content/0/cache_control",
    );
    check(json!([
        ["anthropic-lab/m", {}, {system: marked, user: marked}],
        ["anthropic-lab/m", {"spec": {"quirks": {"cache_markers": false}}}, {system: null, user: null}],
        ["bedrock/anthropic.claude-opus-5", {}, {"/system/1": point, "/messages/0/content/1": point}],
        ["bedrock-lab/m", {}, {"/system/1": null, "/messages/0/content/1": null}],
        ["openrouter/anthropic/claude-opus-5", {}, {"/cache_control": marked}],
        ["openrouter/auto", {}, {"/cache_control": null, "/model": "openrouter/auto"}],
    ]))
    .await;
}

#[tokio::test]
async fn a_failed_tool_and_a_named_file_are_spelled_in_each_dialect() {
    let history = json!([
        {"role": "ROLE_USER", "parts": [{"media": {"mime_type": "application/pdf", "data": "AAEC", "name": "bill.pdf"}}]},
        {"role": "ROLE_ASSISTANT", "parts": [{"tool_call": {"id": "c1", "name": "echo", "arguments_json": "{}"}}]},
        {"role": "ROLE_TOOL", "parts": [{"tool_result": {"call_id": "c1", "text": "No.", "is_error": true}}]},
    ]);
    let failed = json!({"tools": true, "request": {"input": {"history": history}}});
    let bedrock = "/messages/2/content/0/toolResult";
    check(json!([
        ["lab/m", failed, {"/messages/3/content": "Error: No.", "/messages/1/content/0/file/filename": "bill.pdf", "/messages/2/reasoning_content": null, "/messages/4/role": "user"}],
        ["openai-responses-lab/m", failed, {"/input/2/output": "Error: No.", "/input/0/content/0/filename": "bill.pdf"}],
        ["anthropic-lab/m", failed, {"/messages/2/content/0/is_error": true, "/messages/0/content/0/title": "bill.pdf"}],
        ["gemini-lab/m", failed, {"/contents/2/parts/0/functionResponse/response": {"error": "No."}}],
        ["gemini-interactions-lab/m", failed, {"/input/2/is_error": true}],
        ["bedrock-lab/m", failed, {bedrock: {"toolUseId": "c1", "content": [{"text": "Error: No."}]}}],
        ["bedrock/anthropic.claude-opus-5", failed, {bedrock: {"toolUseId": "c1", "content": [{"text": "No."}], "status": "error"}}],
    ]))
    .await;
}

#[tokio::test]
async fn a_profiles_image_and_speech_settings_reach_the_request() {
    let making = |outputs: Value| json!({"profile": {"outputs": outputs}});
    let wide =
        making(json!({"image": {"aspect_ratio": "16:9", "size": "2K", "mime_type": "image/webp"}}));
    let square = making(json!({"image": {"size": "1024x1024", "mime_type": "image/webp"}}));
    let by_slot = json!({
        "profile": {"inputs": {"slots": {"size": ["4K"]}}, "outputs": {"image": {"size": "2K", "size_by": "size"}}},
        "request": {"input": {"slots": {"size": "4K"}}},
    });
    let (mp3, gemini) = (
        making(json!({"speech": {"format": "mp3"}})),
        "/generationConfig/imageConfig",
    );
    check(json!([
        ["vertex/gemini-2.5-flash-image", wide, {gemini: {"aspectRatio": "16:9", "imageSize": "2K", "imageOutputOptions": {"mimeType": "image/webp"}}}],
        ["gemini-lab/m", wide, "`mime_type`"],
        ["gemini-lab/m", by_slot, {gemini: {"imageSize": "4K"}}],
        ["gemini-interactions-lab/m", wide, {"/response_format": {"type": "image", "aspect_ratio": "16:9", "image_size": "2K", "mime_type": "image/webp"}}],
        ["lab/m", merged(wide.clone(), json!({"spec": {"quirks": {"openrouter_extensions": true}}})), {"/image_config": {"aspect_ratio": "16:9", "image_size": "2K", "output_format": "webp"}}],
        ["lab/m", wide, "`aspect_ratio`"],
        ["lab/m", merged(square.clone(), json!({"spec": {"temperature": 1}})), "`temperature`"],
        ["lab/m", merged(square.clone(), json!({"thinking": "low"})), "thinking"],
        ["azure/gpt-image-2", square, {"/size": "1024x1024", "/output_format": "webp", "/tools": null}],
        ["openai-responses-lab/m", square, {"/tools/0": {"type": "image_generation", "size": "1024x1024", "output_format": "webp"}}],
        ["lab/m", mp3, {"/audio": {"voice": "alloy", "format": "mp3"}}],
        ["gemini-interactions-lab/m", mp3, {"/response_format/mime_type": "audio/mp3"}],
        ["gemini-lab/m", mp3, "MP3"],
        ["anthropic-lab/m", mp3, "speech"],
    ]))
    .await;
}
