//! What each decoder makes of citations, and of the tools that a provider runs itself.

use super::{DialectEvents, harness, turn_with_events};
use crate::support::*;

const SOURCE_URL: &str = "https://tea.example/";

/// Builds a reply in each dialect that cites the second word of "Café thé". That word is characters
/// 5 to 8, and bytes 6 to 10.
fn replies_with_a_citation() -> [DialectEvents; 6] {
    let text = "Café thé";
    let citation = json!({"type": "url_citation", "url": SOURCE_URL, "title": "Tea"});
    let by_character = merged(citation.clone(), json!({"start_index": 5, "end_index": 8}));
    let by_byte = merged(citation, json!({"start_index": 6, "end_index": 10}));
    [
        DialectEvents {
            dialect: "openai-chat",
            events: json!([{"choices": [{
                "delta": {"content": text, "annotations": [{"url_citation": by_character}]},
            }]}]),
        },
        DialectEvents {
            dialect: "openai-responses",
            events: json!([{
                "type": "response.output_item.done",
                "item": {
                    "type": "message",
                    "content": [{"text": text, "annotations": [by_character]}],
                },
            }]),
        },
        DialectEvents {
            dialect: "anthropic",
            events: json!([
                {
                    "type": "message_start",
                    "message": {"content": [{"type": "text", "text": "Café "}]},
                },
                {
                    "type": "content_block_start",
                    "index": 1,
                    "content_block": {"type": "text", "text": "thé"},
                },
                {
                    "type": "content_block_delta",
                    "index": 1,
                    "delta": {
                        "type": "citations_delta",
                        "citation": {"url": SOURCE_URL, "title": "Tea"},
                    },
                },
                {"type": "content_block_stop", "index": 1},
            ]),
        },
        DialectEvents {
            dialect: "gemini",
            events: json!([{"candidates": [{
                "content": {"parts": [{"text": text}]},
                "groundingMetadata": {
                    "groundingChunks": [{"web": {"uri": SOURCE_URL, "title": "Tea"}}],
                    "groundingSupports": [{
                        "segment": {"startIndex": 6, "endIndex": 10},
                        "groundingChunkIndices": [0],
                    }],
                },
            }]}]),
        },
        DialectEvents {
            dialect: "gemini-interactions",
            events: json!([{
                "event_type": "step.start",
                "index": 0,
                "step": {
                    "type": "model_output",
                    "content": [{"type": "text", "text": text, "annotations": [by_byte]}],
                },
            }]),
        },
        DialectEvents {
            dialect: "bedrock",
            events: json!([{"contentBlockDelta": {"delta": {
                "text": text,
                "citation": {"title": "Tea", "location": {"web": {"url": SOURCE_URL}}},
            }}}]),
        },
    ]
}

#[tokio::test]
async fn citations_have_their_source_and_a_span_in_bytes() {
    let harness = harness(json!({})).await;
    for DialectEvents { dialect, events } in replies_with_a_citation() {
        let answer = turn_with_events(&harness, dialect, &events, Ending::Stop).await;

        let source = json!({"uri": SOURCE_URL, "title": "Tea", "kind": "SOURCE_KIND_WEB"});
        let mut expected = json!({"sources": [source]});
        if dialect != "bedrock" {
            expected["spans"] = json!([{"start": 6, "end": 10, "sourceIndexes": [0]}]);
        }
        assert_eq!(answer.of_kind("grounding"), [expected], "{dialect}");
        assert_eq!(answer.done()["cost"]["partial"], true, "{dialect}");
    }
}

#[tokio::test]
async fn places_and_documents_are_told_from_web_pages() {
    let harness = harness(json!({})).await;
    let events = json!([{"candidates": [{
        "content": {"parts": [{"text": "Here."}]},
        "groundingMetadata": {
            "groundingChunks": [
                {"maps": {"title": "Inn"}},
                {"retrievedContext": {"title": "Menu"}},
            ],
            "webSearchQueries": ["tea"],
        },
    }]}]);
    let answer = turn_with_events(&harness, "gemini", &events, Ending::Stop).await;

    let expected = json!({
        "sources": [
            {"title": "Inn", "kind": "SOURCE_KIND_PLACE"},
            {"title": "Menu", "kind": "SOURCE_KIND_DOCUMENT"},
        ],
        "metadataJson": r#"{"webSearchQueries":["tea"]}"#,
    });
    assert_eq!(answer.of_kind("grounding"), [expected]);
}

#[tokio::test]
async fn a_call_that_the_provider_ran_is_evidence_and_is_never_run_again() {
    struct Case {
        dialect: &'static str,
        events: Value,
        kind: &'static str,
    }
    let cases = [
        Case {
            dialect: "openai-chat",
            events: json!([{"choices": [{"delta": {"executed_tools": [{"arguments": "tea"}]}}]}]),
            kind: "executed_tool",
        },
        Case {
            dialect: "openai-responses",
            events: json!([{
                "type": "response.output_item.done",
                "item": {"type": "web_search_call", "query": "tea"},
            }]),
            kind: "web_search_call",
        },
        Case {
            dialect: "anthropic",
            events: json!([{
                "type": "message_start",
                "message": {
                    "content": [{"type": "server_tool_use", "name": "echo", "input": {"q": "tea"}}],
                },
            }]),
            kind: "server_tool_use",
        },
        Case {
            dialect: "gemini",
            events: json!([
                {"candidates": [{"content": {"parts": [{"executableCode": {"code": "tea"}}]}}]},
            ]),
            kind: "executable_code",
        },
        Case {
            dialect: "gemini-interactions",
            events: json!([{
                "event_type": "step.start",
                "index": 0,
                "step": {"type": "google_search_call", "query": "tea"},
            }]),
            kind: "google_search_call",
        },
        Case {
            dialect: "bedrock",
            events: json!([
                {"contentBlockStart": {
                    "start": {"toolUse": {"type": "server_tool_use", "name": "echo"}},
                }},
                {"contentBlockDelta": {"delta": {"toolUse": {"input": r#"{"q":"tea"}"#}}}},
            ]),
            kind: "server_tool_use",
        },
    ];
    let harness = harness(json!({})).await;
    for case in cases {
        let answer = turn_with_events(&harness, case.dialect, &case.events, Ending::Stop).await;

        let evidence = answer.of_kind("evidence").remove(0);
        assert_eq!(evidence["kind"], case.kind);
        assert_contains(evidence["payloadJson"].as_str().unwrap(), r#":"tea""#);
        assert!(harness.provider.tool_requests().is_empty());
    }
}
