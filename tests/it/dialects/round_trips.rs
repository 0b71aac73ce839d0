//! What one step's reply becomes in the next step's request.

use super::{ask_in, harness};
use crate::support::*;

/// Returns the request that follows a reply of these events.
async fn request_after(harness: &Harness, dialect: &str, events: Vec<Value>) -> Value {
    let reply = Reply::events(&events.into(), Ending::Stop);
    harness.provider.script([reply, say("Done.")]);
    harness.turn(&ask_in(dialect, "Go.")).await;
    harness.provider.requests().remove(1).body
}

fn chat_delta(delta: Value) -> Value {
    json!({"choices": [{"delta": delta}]})
}

fn responses_item(item: Value) -> Value {
    json!({"type": "response.output_item.done", "item": item})
}

fn anthropic_content(blocks: Value) -> Value {
    json!({"type": "message_start", "message": {"content": blocks}})
}

fn gemini_parts(parts: Value) -> Value {
    json!({"candidates": [{"content": {"parts": parts}}]})
}

/// Builds the event that calls `echo` with this call id.
fn call_event(dialect: &str, id: &str) -> Value {
    match dialect {
        "openai-chat" => chat_delta(json!({
            "tool_calls": [{"id": id, "function": {"name": "echo", "arguments": "{}"}}],
        })),
        "openai-responses" => responses_item(json!({
            "type": "function_call",
            "call_id": id,
            "name": "echo",
            "arguments": "{}",
        })),
        "anthropic" => {
            anthropic_content(json!([{"type": "tool_use", "id": id, "name": "echo", "input": {}}]))
        }
        "gemini" => gemini_parts(json!([{"functionCall": {"id": id, "name": "echo"}}])),
        "gemini-interactions" => json!({
            "event_type": "step.start",
            "step": {"type": "function_call", "id": id, "name": "echo"},
        }),
        "bedrock" => json!({
            "contentBlockStart": {"start": {"toolUse": {"toolUseId": id, "name": "echo"}}},
        }),
        _ => panic!("no call event for {dialect}"),
    }
}

#[tokio::test]
async fn an_unportable_call_id_goes_back_only_to_the_provider_that_made_it() {
    let harness = harness(json!({})).await;
    for id in ["functions.echo:0", &"x".repeat(64)] {
        for (index, dialect) in DIALECTS.into_iter().enumerate() {
            let reply = Reply::events(&json!([call_event(dialect, id)]), Ending::Stop);
            harness.provider.script([reply]);
            let mut history = Vec::new();
            harness.chat(ask_in(dialect, "Go."), &mut history).await;
            let sent = harness.provider.requests()[1].body.to_string();
            assert_eq!(sent.matches(id).count(), 2, "{sent}");
            assert_lacks(sent, "own_id");

            let other = DIALECTS[(index + 1) % DIALECTS.len()];
            harness.provider.script([say("More.")]);
            let answer = harness.chat(ask_in(other, "And?"), &mut history).await;
            assert_eq!(answer.stop_kind(), "COMPLETED");
            assert_lacks(harness.provider.last_body().to_string(), id);
        }
    }
}

#[tokio::test]
async fn fragments_of_chat_calls_are_joined_however_they_are_numbered() {
    let start = |id: &str, index: Option<u8>| {
        let function = json!({"name": "echo", "arguments": r#"{"n":"#});
        json!({"index": index, "id": id, "function": function})
    };
    let end =
        |text: &str, index: Option<u8>| json!({"index": index, "function": {"arguments": text}});
    let interleaved = [
        start("a", Some(0)),
        start("b", Some(1)),
        end("1}", Some(0)),
        end("2}", Some(1)),
    ];
    let same_index = [
        start("a", Some(0)),
        end("1}", Some(0)),
        start("b", Some(0)),
        end("2}", Some(0)),
    ];
    let no_index = [
        start("a", None),
        end("1}", None),
        start("b", None),
        end("2}", None),
    ];
    let harness = harness(json!({})).await;

    for fragments in [interleaved, same_index, no_index] {
        let chunks = fragments.map(|fragment| chat_delta(json!({"tool_calls": [fragment]})));
        let sent = request_after(&harness, "openai-chat", chunks.into()).await;

        let calls = list(&sent["messages"][2]["tool_calls"]);
        assert_eq!(field_of_each(calls, "/id"), ["a", "b"]);
        let arguments = field_of_each(calls, "/function/arguments");
        assert_eq!(arguments, [r#"{"n":1}"#, r#"{"n":2}"#]);
    }
}

#[tokio::test]
async fn geminis_partial_arguments_are_joined_by_their_path() {
    let city = |text: &str| {
        json!({
            "partialArgs": [{"jsonPath": "$.stops[0].city", "stringValue": text}],
            "willContinue": true,
        })
    };
    let fragments = [
        json!({"name": "echo", "willContinue": true}),
        city("Os"),
        city("lo"),
        json!({}),
    ];
    let chunks = fragments.map(|fragment| gemini_parts(json!([{"functionCall": fragment}])));
    let harness = harness(json!({})).await;
    let sent = request_after(&harness, "gemini", chunks.into()).await;

    let call = &sent["contents"][1]["parts"][0]["functionCall"];
    assert_eq!(call["args"], json!({"stops": [{"city": "Oslo"}]}));
}

/// Events that come before a tool call, and what the next request holds because of them.
struct ReasoningCase {
    dialect: &'static str,
    events: Vec<Value>,
    /// Values of the body, by JSON pointer.
    sent: Value,
}

fn chat_reasoning_cases() -> Vec<ReasoningCase> {
    let detail = |detail: Value| chat_delta(json!({"reasoning_details": [detail]}));
    let encrypted = json!({"type": "reasoning.encrypted", "data": "e"});
    let thinking = json!({"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]});
    vec![
        ReasoningCase {
            dialect: "openai-chat",
            events: vec![
                detail(json!({"type": "reasoning.text", "text": "a"})),
                detail(json!({"type": "reasoning.text", "text": "b"})),
                detail(json!({"type": "reasoning.text", "signature": "s"})),
                detail(encrypted.clone()),
            ],
            sent: json!({"/messages/2/reasoning_details": [
                {"type": "reasoning.text", "text": "ab", "signature": "s"},
                encrypted,
            ]}),
        },
        ReasoningCase {
            dialect: "openai-chat",
            events: vec![chat_delta(json!({"reasoning_content": "Hm."}))],
            sent: json!({"/messages/2/reasoning_content": "Hm."}),
        },
        ReasoningCase {
            dialect: "openai-chat",
            events: vec![chat_delta(json!({"content": [thinking]}))],
            sent: json!({"/messages/2/content": [thinking]}),
        },
        ReasoningCase {
            dialect: "openai-chat",
            events: vec![chat_delta(json!({"tool_calls": [
                {"id": "c0", "function": {"name": "echo"}, "extra_content": {"a": 1}},
            ]}))],
            sent: json!({"/messages/2/tool_calls/0/extra_content": {"a": 1}}),
        },
    ]
}

fn other_reasoning_cases() -> Vec<ReasoningCase> {
    let commentary = responses_item(json!({
        "type": "message",
        "id": "msg_1",
        "phase": "commentary",
        "content": [{"text": "Looking."}],
    }));
    let unsigned_reasoning = responses_item(json!({"type": "reasoning", "id": "rs_1"}));
    let redacted = json!({"type": "redacted_thinking", "data": "r"});
    let empty_thinking = json!({"type": "thinking", "thinking": "", "signature": "s"});
    let signed_part = json!({"text": "", "thoughtSignature": "s"});
    let bedrock_redacted = json!({"reasoningContent": {"redactedContent": "r"}});
    vec![
        ReasoningCase {
            dialect: "openai-responses",
            events: vec![commentary.clone()],
            sent: json!({"/input/1/id": "msg_1", "/input/1/phase": "commentary"}),
        },
        ReasoningCase {
            dialect: "openai-responses",
            events: vec![unsigned_reasoning, commentary],
            sent: json!({"/input/1/id": null, "/input/1/content": "Looking."}),
        },
        ReasoningCase {
            dialect: "anthropic",
            events: vec![anthropic_content(json!([redacted, empty_thinking]))],
            sent: json!({
                "/messages/1/content/0": redacted,
                "/messages/1/content/1": empty_thinking,
            }),
        },
        ReasoningCase {
            dialect: "gemini",
            events: vec![gemini_parts(json!([{"text": "Hi"}, signed_part]))],
            sent: json!({"/contents/1/parts/1": signed_part}),
        },
        ReasoningCase {
            dialect: "gemini-interactions",
            events: vec![json!({
                "event_type": "step.start",
                "index": 0,
                "step": {"type": "thought", "summary": [{"type": "text", "text": "Unsigned."}]},
            })],
            sent: json!({"/input/1/type": "function_call"}),
        },
        ReasoningCase {
            dialect: "bedrock",
            events: vec![json!({
                "contentBlockDelta": {"contentBlockIndex": 0, "delta": bedrock_redacted},
            })],
            sent: json!({"/messages/1/content/0": bedrock_redacted}),
        },
    ]
}

#[tokio::test]
async fn reasoning_goes_back_in_the_form_in_which_it_came() {
    let harness = harness(json!({})).await;
    for case in chat_reasoning_cases()
        .into_iter()
        .chain(other_reasoning_cases())
    {
        let mut events = case.events;
        events.push(call_event(case.dialect, "c1"));
        let sent = request_after(&harness, case.dialect, events).await;

        for (pointer, expected) in case.sent.as_object().unwrap() {
            let found = sent.pointer(pointer).unwrap_or(&Value::Null);
            assert_eq!(found, expected, "{pointer} in {sent}");
        }
    }
}
