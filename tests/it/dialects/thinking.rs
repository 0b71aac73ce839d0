//! How thinking is asked for, on the catalog's own rows and on the operator's endpoints.

use super::table::check;
use crate::support::*;

#[tokio::test]
async fn each_claude_thinks_in_its_own_way_and_can_be_told_not_to() {
    let (off, bedrock) = (
        json!({"thinking": "none"}),
        "/additionalModelRequestFields/thinking",
    );
    let disabled = json!({"/thinking": {"type": "disabled"}});
    check(json!([
        ["anthropic/claude-haiku-4-5", {}, {"/thinking": null, "/max_tokens": 64000}],
        ["anthropic/claude-haiku-4-5", off, disabled],
        ["anthropic/claude-opus-4-8", off, disabled],
        ["anthropic/claude-opus-5", off, disabled],
        ["vertex/claude-opus-5@default", off, {"/thinking/type": "disabled", "/model": null, "/anthropic_version": "2026-10-21"}],
        ["anthropic/claude-sonnet-5-5", off, {"/thinking": {"type": "between_tools"}}],
        ["bedrock/anthropic.claude-sonnet-5-5", off, {bedrock: {"type": "between_tools"}}],
        ["anthropic/claude-opus-5-5", off, {"/thinking/type": "adaptive", "/output_config/effort": "low", "notice": "none to low"}],
        ["anthropic/claude-opus-5-5", {"thinking": "max"}, {"/output_config/effort": "max"}],
        ["bedrock/anthropic.claude-opus-5", {"thinking": "xhigh"}, {bedrock: {"type": "adaptive"}, "/outputConfig/effort": "xhigh"}],
        ["anthropic/claude-haiku-4-5", {"thinking": "minimal"}, {"/thinking": {"type": "enabled", "budget_tokens": 1024}}],
        ["anthropic/claude-haiku-4-5", {"thinking": "xhigh"}, {"/thinking/budget_tokens": 24576}],
        ["opencode/claude-opus-4-5", {"thinking": "medium"}, {"/thinking/budget_tokens": 8192}],
        ["anthropic/claude-haiku-4-5", {"thinking": "high", "spec": {"max_output_tokens": 4000}}, {"/thinking/budget_tokens": 3000}],
        ["anthropic/claude-haiku-4-5", {"thinking": "low", "spec": {"max_output_tokens": 1024}}, "thinking within 1024"],
    ]))
    .await;
}

#[tokio::test]
async fn other_models_take_a_level_a_budget_or_a_switch() {
    let gemini = "/generationConfig/thinkingConfig";
    check(json!([
        ["google/gemini-2.5-flash", {"thinking": "low"}, {gemini: {"thinkingBudget": 2048}}],
        ["google/gemini-2.5-flash", {"thinking": "none"}, {gemini: {"thinkingBudget": 0}}],
        ["google/gemini-3.8-flash", {"thinking": "high"}, {gemini: {"thinkingLevel": "HIGH"}}],
        ["deepseek/deepseek-v4-pro", {"thinking": "none"}, {"/thinking/type": "disabled", "/reasoning_effort": null}],
        ["deepseek/deepseek-v4-pro", {"thinking": "max"}, {"/thinking/type": "enabled", "/reasoning_effort": "max"}],
        ["openrouter/google/gemini-2.5-pro", {"thinking": "high"}, {"/reasoning": {"max_tokens": 16384}}],
        ["openrouter/anthropic/claude-opus-5", {"thinking": "high"}, {"/reasoning": {"effort": "high"}}],
        ["openai/gpt-5.6-terra", {"thinking": "xhigh"}, {"/reasoning": {"effort": "xhigh"}}],
        ["lab/m", {"thinking": "minimal"}, {"/reasoning_effort": "minimal"}],
    ]))
    .await;
}

#[tokio::test]
async fn a_level_that_changes_gives_a_notice_and_never_becomes_off() {
    let interactions = "/generation_config/thinking_level";
    check(json!([
        ["zai/glm-5", {"thinking": "low"}, {"/thinking/type": "enabled", "notice": "low to high"}],
        ["groq/qwen/qwen3.6-27b", {"thinking": "high"}, {"/reasoning_effort": null, "notice": "high to unspecified"}],
        ["openai/gpt-4.1", {"thinking": "low"}, {"/reasoning": null, "notice": "low to unspecified"}],
        ["anthropic-lab/m", {"thinking": "minimal"}, {"/output_config/effort": "low", "notice": "minimal to low"}],
        ["gemini-lab/m", {"thinking": "max"}, {"/generationConfig/thinkingConfig/thinkingLevel": "XHIGH", "notice": "max to xhigh"}],
        ["gemini-interactions-lab/m", {"thinking": "none"}, {interactions: "minimal", "notice": "none to minimal"}],
        ["gemini-interactions-lab/m", {"thinking": "max"}, {interactions: "xhigh", "notice": "max to xhigh"}],
        ["bedrock-lab/m", {"thinking": "minimal"}, {"/outputConfig/effort": "low", "notice": "minimal to low"}],
        ["bedrock/us.openai.gpt-5.6-sol", {"thinking": "none"}, {"/outputConfig": null, "notice": "none to unspecified"}],
    ]))
    .await;
}

#[tokio::test]
async fn the_toggle_picks_the_level_and_the_summaries() {
    let toggled = |on: bool| {
        let spec = json!({"thinking": {"on": "high", "off": "low"}, "summaries": {"on": true, "off": false}});
        json!({"spec": spec, "profile": {"model": {"controls": ["thinking"]}}, "request": {"thinking": on}})
    };
    let gemini = "/generationConfig/thinkingConfig";
    check(json!([
        ["gemini-lab/m", toggled(true), {gemini: {"includeThoughts": true, "thinkingLevel": "HIGH"}}],
        ["gemini-lab/m", toggled(false), {gemini: {"includeThoughts": false, "thinkingLevel": "LOW"}}],
        ["gemini-interactions-lab/m", toggled(false), {"/generation_config/thinking_summaries": "none"}],
        ["anthropic-lab/m", toggled(true), {"/thinking/display": "summarized"}],
        ["anthropic-lab/m", toggled(false), {"/thinking/display": "omitted"}],
        ["openai-responses-lab/m", toggled(true), {"/reasoning": {"effort": "high", "summary": "auto"}}],
        ["openai-responses-lab/m", toggled(false), {"/reasoning": {"effort": "low"}}],
        ["openrouter/anthropic/claude-opus-5", toggled(true), {"/reasoning/summary": "auto"}],
    ]))
    .await;
}

#[tokio::test]
async fn what_cannot_go_beside_thinking_is_refused() {
    let (warm, chat) = (
        json!({"temperature": 0.5}),
        json!({"protocol": "openai-chat"}),
    );
    check(json!([
        ["anthropic/claude-haiku-4-5", {"spec": warm}, {"/temperature": 0.5}],
        ["anthropic/claude-haiku-4-5", {"spec": warm, "thinking": "none"}, {"/temperature": 0.5}],
        ["anthropic/claude-sonnet-4-6", {"spec": warm, "thinking": "low"}, "`temperature` unless"],
        ["vertex/claude-haiku-4-5@20251001", {"spec": warm}, {"/anthropic_version": "vertex-2023-10-16"}],
        ["openai/gpt-5.6-terra", {"spec": warm}, "`temperature` unless"],
        ["openai/gpt-5.6-terra", {"spec": warm, "thinking": "none"}, {"/temperature": 0.5}],
        ["openai/gpt-5.6-terra", {"tools": true, "thinking": "low"}, {"/tools/0/name": "echo"}],
        ["openai/gpt-5.6-terra", {"spec": chat, "tools": true}, "tools in `openai-chat` unless"],
        ["openai/gpt-5.6-terra", {"spec": chat, "tools": true, "thinking": "none"}, {"/tools/0/function/name": "echo"}],
    ]))
    .await;
}
