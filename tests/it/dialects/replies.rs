//! What each decoder makes of citations, evidence, counts and endings.

use super::{harness, on};
use crate::support::*;

#[tokio::test]
async fn citations_have_their_source_and_a_span_in_bytes() {
    let harness = harness(json!({})).await;
    // The cited word is characters 5 to 8, and bytes 6 to 10.
    let (text, url) = ("Café thé", "https://tea.example/");
    let by_letter = json!({"type": "url_citation", "url": url, "title": "Tea", "start_index": 5, "end_index": 8});
    let by_byte = merged(
        by_letter.clone(),
        json!({"start_index": 6, "end_index": 10}),
    );
    let replies = json!([
        [{"choices": [{"delta": {"content": text, "annotations": [{"url_citation": by_letter}]}}]}],
        [{"type": "response.output_item.done", "item": {"type": "message", "content": [{"text": text, "annotations": [by_letter]}]}}],
        [{"type": "message_start", "message": {"content": [{"type": "text", "text": "Café "}]}},
         {"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": "thé"}},
         {"type": "content_block_delta", "index": 1, "delta": {"type": "citations_delta", "citation": {"url": url, "title": "Tea"}}},
         {"type": "content_block_stop", "index": 1}],
        [{"candidates": [{"content": {"parts": [{"text": text}]}, "groundingMetadata": {
            "groundingChunks": [{"web": {"uri": url, "title": "Tea"}}],
            "groundingSupports": [{"segment": {"startIndex": 6, "endIndex": 10}, "groundingChunkIndices": [0]}]}}]}],
        [{"event_type": "step.start", "index": 0, "step": {"type": "model_output", "content": [{"type": "text", "text": text, "annotations": [by_byte]}]}}],
        [{"contentBlockDelta": {"delta": {"text": text, "citation": {"title": "Tea", "location": {"web": {"url": url}}}}}}],
    ]);
    for (dialect, events) in DIALECTS.into_iter().zip(list(&replies)) {
        harness
            .provider
            .script([Reply::events(events, Ending::Stop)]);
        let answer = harness.turn(&on(dialect, "Go.")).await;
        let mut expected =
            json!({"sources": [{"uri": url, "title": "Tea", "kind": "SOURCE_KIND_WEB"}]});
        if dialect != "bedrock" {
            expected["spans"] = json!([{"start": 6, "end": 10, "sourceIndexes": [0]}]);
        }
        assert_eq!(
            (
                answer.of_kind("grounding"),
                &answer.done()["cost"]["partial"]
            ),
            (vec![expected], &json!(true)),
            "{dialect}"
        );
    }
}

#[tokio::test]
async fn places_and_documents_are_told_from_pages() {
    let harness = harness(json!({})).await;
    let chunks = json!([{"maps": {"title": "Inn"}}, {"retrievedContext": {"title": "Menu"}}]);
    let metadata = json!({"groundingChunks": chunks, "webSearchQueries": ["tea"]});
    let reply = json!([{"candidates": [{"content": {"parts": [{"text": "Here."}]}, "groundingMetadata": metadata}]}]);
    harness
        .provider
        .script([Reply::events(&reply, Ending::Stop)]);
    let sources = json!([{"title": "Inn", "kind": "SOURCE_KIND_PLACE"}, {"title": "Menu", "kind": "SOURCE_KIND_DOCUMENT"}]);
    assert_eq!(
        harness
            .turn(&on("gemini", "Go."))
            .await
            .of_kind("grounding"),
        [json!({"sources": sources, "metadataJson": r#"{"webSearchQueries":["tea"]}"#})]
    );
}

#[tokio::test]
async fn the_providers_own_work_is_evidence_and_is_never_run() {
    let harness = harness(json!({})).await;
    let replies = json!([
        ["executed_tool", [{"choices": [{"delta": {"executed_tools": [{"arguments": "tea"}]}}]}]],
        ["web_search_call", [{"type": "response.output_item.done", "item": {"type": "web_search_call", "query": "tea"}}]],
        ["server_tool_use", [{"type": "message_start", "message": {"content": [{"type": "server_tool_use", "name": "echo", "input": {"q": "tea"}}]}}]],
        ["executable_code", [{"candidates": [{"content": {"parts": [{"executableCode": {"code": "tea"}}]}}]}]],
        ["google_search_call", [{"event_type": "step.start", "index": 0, "step": {"type": "google_search_call", "query": "tea"}}]],
        ["server_tool_use", [{"contentBlockStart": {"start": {"toolUse": {"type": "server_tool_use", "name": "echo"}}}},
                             {"contentBlockDelta": {"delta": {"toolUse": {"input": "{\"q\":\"tea\"}"}}}}]],
    ]);
    for (dialect, row) in DIALECTS.into_iter().zip(list(&replies)) {
        harness
            .provider
            .script([Reply::events(&row[1], Ending::Stop)]);
        let evidence = harness
            .turn(&on(dialect, "Go."))
            .await
            .of_kind("evidence")
            .remove(0);
        assert_eq!(evidence["kind"], row[0]);
        assert!(
            evidence["payloadJson"]
                .as_str()
                .unwrap()
                .contains(r#":"tea""#)
                && harness.provider.tool_requests().is_empty()
        );
    }
}

#[tokio::test]
async fn every_way_of_counting_tokens_gives_the_same_kind_of_usage() {
    let harness = harness(json!({})).await;
    let chat = |more: Value| {
        json!([merged(
            json!({"choices": [{"delta": {"content": "Hi"}, "finish_reason": "stop"}]}),
            more
        )])
    };
    let bedrock = |input: u32| {
        json!([{"messageStop": {"stopReason": "end_turn"}}, {"metadata": {"usage": {
        "inputTokens": input, "outputTokens": 30, "totalTokens": 130, "cacheReadInputTokens": 50, "cacheWriteInputTokens": 20,
        "cacheDetails": [{"ttl": "1h", "inputTokens": 5}]}}}])
    };
    let details = json!({"cached_tokens": 50, "cache_write_tokens": 20});
    // Each is 100 in and 30 out. Then come reasoning, cache reads, cache writes and long-lived writes.
    let rows = json!([
        ["openai-chat", chat(json!({"usage": {"prompt_tokens": 100, "completion_tokens": 30, "prompt_tokens_details": details, "completion_tokens_details": {"reasoning_tokens": 8}}})), [8, 50, 20, null]],
        ["openai-chat", chat(json!({"usage": {"prompt_tokens": 100, "completion_tokens": 22, "total_tokens": 130, "reasoning_tokens": 8}})), [8, null, null, null]],
        ["openai-chat", chat(json!({"x_groq": {"usage": {"prompt_tokens": 100, "completion_tokens": 30, "prompt_cache_hit_tokens": 50}}})), [null, 50, null, null]],
        ["openai-responses", [{"type": "response.completed", "response": {"usage": {"input_tokens": 100, "output_tokens": 30, "input_tokens_details": details, "output_tokens_details": {"reasoning_tokens": 8}}}}], [8, 50, 20, null]],
        ["anthropic", [{"type": "message_start", "message": {"usage": {"input_tokens": 30, "output_tokens": 1, "cache_read_input_tokens": 50, "cache_creation_input_tokens": 20, "cache_creation": {"ephemeral_1h_input_tokens": 5}}}},
                       {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"input_tokens": null, "output_tokens": 30, "output_tokens_details": {"thinking_tokens": 8}}},
                       {"type": "message_stop"}], [8, 50, 20, 5]],
        ["gemini", [{"candidates": [{"finishReason": "STOP"}], "usageMetadata": {"promptTokenCount": 90, "toolUsePromptTokenCount": 10, "cachedContentTokenCount": 50, "candidatesTokenCount": 22, "thoughtsTokenCount": 8}}], [8, 50, null, null]],
        ["gemini-interactions", [{"event_type": "interaction.completed", "interaction": {"status": "completed", "usage": {"total_input_tokens": 90, "total_tool_use_tokens": 10, "total_cached_tokens": 50, "total_output_tokens": 22, "total_thought_tokens": 8}}}], [8, 50, null, null]],
        ["bedrock", bedrock(30), [null, 50, 20, 5]],
        ["bedrock", bedrock(100), [null, 50, 20, 5]],
    ]);
    for row in list(&rows) {
        harness
            .provider
            .script([Reply::events(&row[1], Ending::Disconnect)]);
        let usage = harness
            .turn(&on(row[0].as_str().unwrap(), "Go."))
            .await
            .of_kind("tokens")[0]["usage"]
            .clone();
        let parts = [
            "reasoningTokens",
            "cacheReadTokens",
            "cacheWriteTokens",
            "cacheWriteLongTokens",
        ];
        assert_eq!(
            json!([
                usage["inputTokens"],
                usage["outputTokens"],
                parts.map(|name| &usage[name])
            ]),
            json!([100, 30, row[2]]),
            "{row}"
        );
    }

    let own_key = json!({"prompt_tokens": 1, "cost": 0.01, "is_byok": true, "cost_details": {"upstream_inference_cost": 0.2}});
    harness.provider.script([Reply::events(
        &chat(json!({"usage": own_key})),
        Ending::Disconnect,
    )]);
    let answer = harness.turn(&on("openai-chat", "Go.")).await;
    assert_eq!(
        answer.done()["cost"],
        json!({"totalUsd": "0.21", "basis": "PRICE_BASIS_REPORTED"})
    );
}

#[tokio::test]
async fn a_refusal_or_a_failure_inside_a_stream_never_completes() {
    let harness = harness(json!({"model": {"retry": {"max_attempts": 1}}})).await;
    let call = json!({"type": "tool_use", "id": "c1", "name": "echo", "input": {}});
    let rows = json!([
        ["openai-chat", "CONTENT_FILTER", [{"choices": [{"delta": {"refusal": "No."}, "finish_reason": "stop"}]}]],
        ["openai-chat", "UNAVAILABLE", [{"x_groq": {"error": "over capacity"}}]],
        ["openai-chat", "BAD_RESPONSE", [{"choices": [{"finish_reason": "stop", "native_finish_reason": "network_error"}]}]],
        ["openai-responses", "CONTENT_FILTER", [{"type": "response.refusal.delta", "delta": "No."}, {"type": "response.completed"}]],
        ["openai-responses", "RATE_LIMIT", [{"type": "response.failed", "response": {"error": {"code": "rate_limit_exceeded"}}}]],
        ["openai-responses", "CONTEXT_OVERFLOW", [{"type": "error", "error": {"code": "context_length_exceeded"}}]],
        ["anthropic", "UNAVAILABLE", [{"type": "error", "error": {"type": "overloaded_error"}}]],
        ["anthropic", "BAD_RESPONSE", [{"type": "message_start", "message": {"content": [call], "stop_reason": "schema_enforcement_failed"}}, {"type": "message_stop"}]],
        ["gemini", "CONTENT_FILTER", [{"promptFeedback": {"blockReason": "JAILBREAK"}}]],
        ["gemini", "BAD_RESPONSE", [{"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}]],
        ["gemini-interactions", "BILLING", [{"event_type": "error", "error": {"code": "failed_precondition"}}]],
        ["bedrock", "RATE_LIMIT", [{"throttlingException": {"message": "Wait."}}]],
    ]);
    for row in list(&rows) {
        harness
            .provider
            .script([Reply::events(&row[2], Ending::Disconnect)]);
        let answer = harness.turn(&on(row[0].as_str().unwrap(), "Go.")).await;
        assert_eq!(
            (
                answer.error_reason(),
                harness.provider.tool_requests().len()
            ),
            (row[1].as_str().unwrap(), 0),
            "{row}"
        );
    }
}

#[tokio::test]
async fn the_start_of_a_call_counts_as_first_output() {
    let models = DIALECTS.map(|dialect| format!("{dialect}-lab/m"));
    let limits = json!({"limits": {"idle_timeout": "50ms", "first_token_timeout": "60s"}});
    let harness = Harness::with_config(
        json!({"model": {"allow": models, "retry": {"max_attempts": 1}}}),
        limits,
    )
    .await;
    let starts = json!([
        [{"choices": [{"delta": {"tool_calls": [{"id": "c1", "function": {"name": "echo", "arguments": "{"}}]}}]}],
        [{"type": "response.function_call_arguments.delta", "delta": "{"}],
        [{"type": "content_block_start", "content_block": {"type": "tool_use"}}, {"type": "content_block_delta", "delta": {"type": "input_json_delta", "partial_json": "{"}}],
        [{"candidates": [{"content": {"parts": [{"functionCall": {"name": "echo", "willContinue": true}}]}}]}],
        [{"event_type": "step.start", "step": {"type": "function_call"}}, {"event_type": "step.delta", "delta": {"type": "arguments_delta", "arguments": "{"}}],
        [{"contentBlockDelta": {"delta": {"toolUse": {"input": "{"}}}}],
    ]);
    for (dialect, events) in DIALECTS.into_iter().zip(list(&starts)) {
        harness
            .provider
            .script([Reply::events(events, Ending::Hang)]);
        assert!(
            harness
                .turn(&on(dialect, "Go."))
                .await
                .mentions("`idle_timeout`"),
            "{dialect}"
        );
    }
}
