//! A scripted reply in each dialect. Every one reports 1,000 tokens in, of which 900 cached, and 10 out.

use aws_smithy_eventstream::frame::write_message_to;
use aws_smithy_types::event_stream::{Header, HeaderValue, Message};
use bytes::Bytes;
use serde_json::{Value, json};

use super::{Reply, list};

pub const DIALECTS: [&str; 6] = [
    "openai-chat",
    "openai-responses",
    "anthropic",
    "gemini",
    "gemini-interactions",
    "bedrock",
];
pub const THOUGHT: &str = "Let me think.";

#[derive(Clone, Debug)]
pub enum Piece {
    Text(String),
    /// With a signature that names the dialect.
    Thought,
    Call(String, String),
    /// As it stands. Bedrock's is an object with one member, which has the event's name.
    Event(Value),
}

impl Reply {
    /// A stream of this list of events, and then the ending.
    pub fn events(events: &Value, ending: &'static str) -> Self {
        Self::Stream(
            list(events).iter().cloned().map(Piece::Event).collect(),
            ending,
        )
    }
}

type Events = Vec<(&'static str, Value)>;

pub fn dialect_of(path: &str) -> &'static str {
    let signs = [
        "/chat/completions",
        "/responses",
        "/messages",
        ":streamGenerateContent",
        "/interactions",
        "/converse-stream",
    ];
    DIALECTS[signs
        .iter()
        .position(|sign| path.contains(sign))
        .unwrap_or(2)]
}

/// The content, and the ending.
pub fn encode(dialect: &str, pieces: &[Piece], ending: &str) -> (Bytes, Bytes) {
    let signature = format!("signed-by-{dialect}.");
    let content = pieces
        .iter()
        .enumerate()
        .flat_map(|(index, piece)| events(dialect, index, piece, &signature));
    let word = |words: [&'static str; 3]| {
        words[["length", "filter"]
            .iter()
            .position(|it| *it == ending)
            .map_or(0, |index| index + 1)]
    };
    (
        frames(dialect, content.collect()),
        frames(dialect, end(dialect, word)),
    )
}

fn events(dialect: &str, index: usize, piece: &Piece, signature: &str) -> Events {
    // As with real providers, ids repeat from one reply to the next.
    let id = format!("call_{index}");
    let object = |arguments: &str| serde_json::from_str::<Value>(arguments).unwrap_or(json!({}));
    let plain = |events: Vec<Value>| events.into_iter().map(|event| ("", event)).collect();
    let block =
        |[field, start, delta, stop]: [&str; 4], opening: (&str, Value), deltas: Vec<Value>| {
            let deltas = deltas
                .into_iter()
                .map(|it| json!({field: delta, "index": index, "delta": it}));
            plain(
                [json!({field: start, "index": index, opening.0: opening.1})]
                    .into_iter()
                    .chain(deltas)
                    .chain([json!({field: stop, "index": index})])
                    .collect(),
            )
        };
    let claude = |opening, deltas| {
        block(
            [
                "type",
                "content_block_start",
                "content_block_delta",
                "content_block_stop",
            ],
            ("content_block", opening),
            deltas,
        )
    };
    let step = |opening, deltas| {
        block(
            ["event_type", "step.start", "step.delta", "step.stop"],
            ("step", opening),
            deltas,
        )
    };
    let chat = |delta: Value| plain(vec![json!({"choices": [{"delta": delta}]})]);
    let item = |delta: Value, item: Value| {
        plain(vec![
            delta,
            json!({"type": "response.output_item.done", "item": item}),
        ])
    };
    let gemini = |part: Value| {
        plain(vec![
            json!({"candidates": [{"content": {"role": "model", "parts": [part]}}]}),
        ])
    };
    let bedrock = |start: Value, delta: Value| {
        let event = json!({"contentBlockIndex": index, "start": start, "delta": delta});
        ["contentBlockStart", "contentBlockDelta", "contentBlockStop"]
            .map(|name| (name, event.clone()))
            .to_vec()
    };
    match (dialect, piece) {
        (_, Piece::Event(event)) => plain(vec![event.clone()]),
        ("openai-chat", Piece::Text(text)) => chat(json!({"content": text})),
        ("openai-chat", Piece::Thought) => chat(
            json!({"reasoning": THOUGHT, "reasoning_details": [{"type": "reasoning.text", "text": THOUGHT, "signature": signature}]}),
        ),
        ("openai-chat", Piece::Call(name, arguments)) => chat(
            json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]}),
        ),
        ("openai-responses", Piece::Text(text)) => item(
            json!({"type": "response.output_text.delta", "delta": text}),
            json!({"type": "message", "id": "msg_1", "content": [{"type": "output_text", "text": text}]}),
        ),
        ("openai-responses", Piece::Thought) => item(
            json!({"type": "response.reasoning_summary_text.delta", "delta": THOUGHT}),
            json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": signature}),
        ),
        ("openai-responses", Piece::Call(name, arguments)) => item(
            json!({"type": "keepalive"}),
            json!({"type": "function_call", "id": "fc_1", "call_id": id, "name": name, "arguments": arguments}),
        ),
        ("anthropic", Piece::Text(text)) => claude(
            json!({"type": "text", "text": ""}),
            vec![json!({"type": "text_delta", "text": text})],
        ),
        ("anthropic", Piece::Thought) => claude(
            json!({"type": "thinking", "thinking": ""}),
            vec![
                json!({"type": "thinking_delta", "thinking": THOUGHT}),
                json!({"type": "signature_delta", "signature": signature}),
            ],
        ),
        ("anthropic", Piece::Call(name, arguments)) => claude(
            json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
            vec![json!({"type": "input_json_delta", "partial_json": arguments})],
        ),
        ("gemini", Piece::Text(text)) => gemini(json!({"text": text})),
        ("gemini", Piece::Thought) => gemini(json!({"text": THOUGHT, "thought": true})),
        ("gemini", Piece::Call(name, arguments)) => gemini(
            json!({"functionCall": {"name": name, "args": object(arguments)}, "thoughtSignature": signature}),
        ),
        ("gemini-interactions", Piece::Text(text)) => step(
            json!({"type": "model_output"}),
            vec![json!({"type": "text", "text": text})],
        ),
        ("gemini-interactions", Piece::Thought) => step(
            json!({"type": "thought"}),
            vec![
                json!({"type": "thought_summary", "content": {"text": THOUGHT}}),
                json!({"type": "thought_signature", "signature": signature}),
            ],
        ),
        ("gemini-interactions", Piece::Call(name, arguments)) => step(
            json!({"type": "function_call", "id": id, "name": name, "arguments": {}}),
            vec![json!({"type": "arguments_delta", "arguments": arguments})],
        ),
        (_, Piece::Text(text)) => bedrock(Value::Null, json!({"text": text})),
        (_, Piece::Thought) => bedrock(
            Value::Null,
            json!({"reasoningContent": {"text": THOUGHT, "signature": signature}}),
        ),
        (_, Piece::Call(name, arguments)) => bedrock(
            json!({"toolUse": {"toolUseId": id, "name": name}}),
            json!({"toolUse": {"input": arguments}}),
        ),
    }
}

fn end(dialect: &str, word: impl Fn([&'static str; 3]) -> &'static str) -> Events {
    let last = match dialect {
        "openai-chat" => json!({
            "choices": [{"delta": {}, "finish_reason": word(["stop", "length", "content_filter"])}],
            "usage": {"prompt_tokens": 1000, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 900}},
        }),
        "openai-responses" => {
            json!({"type": word(["response.completed", "response.incomplete", "response.incomplete"]), "response": {
                "incomplete_details": {"reason": word(["", "max_output_tokens", "content_filter"])},
                "usage": {"input_tokens": 1000, "output_tokens": 10, "input_tokens_details": {"cached_tokens": 900}},
            }})
        }
        "anthropic" => {
            let usage =
                json!({"input_tokens": 100, "cache_read_input_tokens": 900, "output_tokens": 10});
            let delta = json!({"type": "message_delta", "delta": {"stop_reason": word(["end_turn", "max_tokens", "refusal"])}, "usage": usage});
            return vec![("", delta), ("", json!({"type": "message_stop"}))];
        }
        "gemini" => json!({
            "candidates": [{"finishReason": word(["STOP", "MAX_TOKENS", "SAFETY"])}],
            "usageMetadata": {"promptTokenCount": 1000, "cachedContentTokenCount": 900, "candidatesTokenCount": 6, "thoughtsTokenCount": 4},
        }),
        "gemini-interactions" if word(["", "", "filter"]) == "filter" => {
            json!({"event_type": "error", "error": {"code": "content_policy", "message": "No."}})
        }
        "gemini-interactions" => json!({"event_type": "interaction.completed", "interaction": {
            "id": "kept-1",
            "status": word(["completed", "incomplete", ""]),
            "usage": {"total_input_tokens": 1000, "total_cached_tokens": 900, "total_output_tokens": 10},
        }}),
        _ => {
            let usage = json!({"usage": {"inputTokens": 100, "cacheReadInputTokens": 900, "outputTokens": 10, "totalTokens": 1010}});
            return vec![
                (
                    "messageStop",
                    json!({"stopReason": word(["end_turn", "max_tokens", "content_filtered"])}),
                ),
                ("metadata", usage),
            ];
        }
    };
    vec![("", last)]
}

fn frames(dialect: &str, events: Events) -> Bytes {
    let mut bytes = Vec::new();
    for (name, event) in events {
        if dialect == "bedrock" {
            let (name, event) = match name {
                "" => event
                    .as_object()
                    .unwrap()
                    .clone()
                    .into_iter()
                    .next()
                    .unwrap(),
                name => (name.to_owned(), event),
            };
            let message = Message::new(event.to_string())
                .add_header(Header::new(":event-type", HeaderValue::String(name.into())));
            write_message_to(&message, &mut bytes).unwrap();
        } else {
            bytes.extend(format!("data: {event}\n\n").bytes());
        }
    }
    bytes.into()
}
