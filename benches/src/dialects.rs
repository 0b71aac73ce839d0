//! A reply in each dialect: what comes before its words, one word, and what comes after them.

use aws_smithy_eventstream::frame::write_message_to;
use aws_smithy_types::event_stream::{Header, HeaderValue, Message};
use axum::body::Bytes;
use serde_json::{Value, json};

use crate::Outcome;

/// Each chunk's text.
pub const WORD: &str = "tok ";

#[derive(Clone)]
pub struct Script {
    pub dialect: &'static str,
    /// Found in the path of its requests.
    pub sign: &'static str,
    pub start: Bytes,
    pub word: Bytes,
    pub end: Bytes,
}

pub fn scripts() -> Outcome<[Script; 6]> {
    let script = |dialect, sign, start: &[Value], word: Value, end: &[Value]| Script {
        dialect,
        sign,
        start: sse(start),
        word: sse(&[word]),
        end: sse(end),
    };
    let chat = Script {
        end: chat_end("stop"),
        ..script(
            "openai-chat",
            "/chat/",
            &[],
            chat(json!({"content": WORD}), None),
            &[],
        )
    };
    let usage = json!({"input_tokens": 250, "output_tokens": 16});
    let responses = script(
        "openai-responses",
        "/responses",
        &[
            json!({"type": "response.created", "response": {"id": "resp_1", "status": "in_progress"}}),
        ],
        json!({"type": "response.output_text.delta", "sequence_number": 4, "item_id": "msg_1", "output_index": 0,
               "content_index": 0, "delta": WORD, "logprobs": []}),
        &[
            json!({"type": "response.completed", "response": {"status": "completed", "usage": usage}}),
        ],
    );
    let anthropic = script(
        "anthropic",
        "/messages",
        &[
            json!({"type": "message_start", "message": {"id": "msg_1", "content": [], "usage": usage}}),
            json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
        ],
        json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": WORD}}),
        &[
            json!({"type": "content_block_stop", "index": 0}),
            json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage}),
            json!({"type": "message_stop"}),
        ],
    );
    let usage =
        json!({"promptTokenCount": 250, "candidatesTokenCount": 16, "totalTokenCount": 266});
    let gemini = script(
        "gemini",
        ":streamGenerateContent",
        &[],
        json!({"candidates": [{"content": {"role": "model", "parts": [{"text": WORD}]}, "index": 0}],
               "usageMetadata": usage, "modelVersion": "gemini", "responseId": "0123456789abcdefghijkl"}),
        &[json!({"candidates": [{"finishReason": "STOP"}], "usageMetadata": usage})],
    );
    let usage = json!({"total_input_tokens": 250, "total_output_tokens": 16});
    let interactions = script(
        "gemini-interactions",
        "/interactions",
        &[json!({"event_type": "step.start", "index": 0, "step": {"type": "model_output"}})],
        json!({"event_type": "step.delta", "index": 0, "delta": {"type": "text", "text": WORD}}),
        &[
            json!({"event_type": "interaction.completed", "interaction": {"status": "completed", "usage": usage}}),
        ],
    );
    let bedrock = Script {
        dialect: "bedrock",
        sign: "/converse-stream",
        start: event_stream(&[("messageStart", json!({"role": "assistant"}))])?,
        word: event_stream(&[(
            "contentBlockDelta",
            json!({"contentBlockIndex": 0, "delta": {"text": WORD}}),
        )])?,
        end: event_stream(&[
            ("contentBlockStop", json!({"contentBlockIndex": 0})),
            ("messageStop", json!({"stopReason": "end_turn"})),
            (
                "metadata",
                json!({"usage": {"inputTokens": 250, "outputTokens": 16, "totalTokens": 266}}),
            ),
        ])?,
    };
    Ok([chat, responses, anthropic, gemini, interactions, bedrock])
}

/// A whole chat reply that calls the tool `lookup`.
pub fn tool_call() -> Bytes {
    let call = json!({"index": 0, "id": "call_1", "function": {"name": "lookup", "arguments": r#"{"query":"x"}"#}});
    [
        sse(&[chat(json!({"tool_calls": [call]}), None)]),
        chat_end("tool_calls"),
    ]
    .concat()
    .into()
}

fn chat(delta: Value, finish_reason: Option<&str>) -> Value {
    json!({
        "id": "chatcmpl-0123456789abcdefghijklmnopqrs", "object": "chat.completion.chunk", "created": 1_798_000_000,
        "model": "gpt-4o-mini", "service_tier": "default", "system_fingerprint": "fp_0123456789", "usage": null,
        "choices": [{"index": 0, "delta": delta, "logprobs": null, "finish_reason": finish_reason}],
    })
}

fn chat_end(reason: &str) -> Bytes {
    let mut last = chat(Value::Null, None);
    last["choices"] = json!([]);
    last["usage"] = json!({"prompt_tokens": 250, "completion_tokens": 16, "total_tokens": 266});
    [
        &sse(&[chat(json!({}), Some(reason)), last])[..],
        b"data: [DONE]\n\n",
    ]
    .concat()
    .into()
}

fn sse(events: &[Value]) -> Bytes {
    events
        .iter()
        .map(|event| format!("data: {event}\n\n"))
        .collect::<String>()
        .into()
}

fn event_stream(events: &[(&'static str, Value)]) -> Outcome<Bytes> {
    let mut bytes = Vec::new();
    for (name, event) in events {
        let header = Header::new(":event-type", HeaderValue::String((*name).into()));
        write_message_to(
            &Message::new(event.to_string()).add_header(header),
            &mut bytes,
        )?;
    }
    Ok(bytes.into())
}
