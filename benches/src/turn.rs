//! What a workload's turn says, and its request over gRPC and over HTTP.

use axum::body::Bytes;
use serde_json::{Value, json};
use turnpike_client::proto::{self as pb, Role};

use crate::scenario::Scenario;

/// The one profile that Turnpike is started with.
pub const PROFILE: &str = "p";
/// This many messages of history make a request of 400 KB.
pub const LONG_HISTORY: usize = 200;

const PROSE: &str = include_str!("../../LICENSE");
/// A fixed sample of Rust, so that the workload does not change with the source.
const CODE: &str = include_str!("../code.txt");
const MESSAGE_CHARS: usize = 2000;
const USUAL_TOOLS: usize = 10;

/// How much a request has beside its question of 1 KB.
#[derive(Clone, Copy, Default)]
pub struct Size {
    /// The messages of history, which have 2 KB each.
    pub messages: usize,
    pub tools: usize,
}

/// The same turn for each protocol. It is built once, and sent many times.
pub struct Turn {
    pub scenario: Scenario,
    pub grpc: pb::RunTurnRequest,
    /// The body of a request to `/chat/completions`.
    pub http: Bytes,
}

impl Size {
    /// A conversation with history has up to ten tools too.
    pub fn with_history(messages: usize) -> Self {
        let tools = messages.min(USUAL_TOOLS);
        Self { messages, tools }
    }
}

impl Turn {
    /// Only the HTTP request names a model. Over gRPC the profile does.
    pub fn new(scenario: Scenario, size: Size, http_model: &str) -> Self {
        let question = format!("{} {}", scenario.marker(), &PROSE[2000..3000]);
        let history: Vec<_> = (0..size.messages).map(history_message).collect();
        let tools: Vec<_> = (0..size.tools).map(tool).collect();

        let http = chat_request(http_model, &history, &question, &tools);
        let grpc = pb::RunTurnRequest {
            profile: PROFILE.to_owned(),
            input: Some(pb::TurnInput {
                text: question,
                history,
                ..Default::default()
            }),
            dynamic_tools: tools,
            ..Default::default()
        };
        Self {
            scenario,
            grpc,
            http: http.to_string().into(),
        }
    }
}

/// The user and the assistant alternate, and so do exchanges of prose and of code. Each message
/// starts at a different place in its source.
fn history_message(index: usize) -> pb::Message {
    let role = if index.is_multiple_of(2) {
        Role::User
    } else {
        Role::Assistant
    };
    let source = if index % 4 < 2 { PROSE } else { CODE };
    let start = index * 37 % 5000;
    pb::Message {
        role: role.into(),
        content: source
            .chars()
            .cycle()
            .skip(start)
            .take(MESSAGE_CHARS)
            .collect(),
        ..Default::default()
    }
}

fn tool(index: usize) -> pb::ToolDeclaration {
    pb::ToolDeclaration {
        name: format!("tool_{index}"),
        description: PROSE[3000..3200].to_owned(),
        parameters_json: tool_parameters().to_string(),
        ..Default::default()
    }
}

fn tool_parameters() -> Value {
    json!({
        "type": "object",
        "properties": {"query": {"type": "string"}, "limit": {"type": "integer"}},
        "required": ["query"],
    })
}

fn chat_request(
    model: &str,
    history: &[pb::Message],
    question: &str,
    tools: &[pb::ToolDeclaration],
) -> Value {
    let mut messages: Vec<_> = history.iter().map(chat_message).collect();
    messages.push(json!({"role": "user", "content": question}));
    let mut request = json!({
        "model": model,
        "messages": messages,
        "stream": true,
        "stream_options": {"include_usage": true},
    });
    if !tools.is_empty() {
        request["tools"] = tools.iter().map(chat_tool).collect();
    }
    request
}

fn chat_message(message: &pb::Message) -> Value {
    let role = match message.role() {
        Role::User => "user",
        _ => "assistant",
    };
    json!({"role": role, "content": message.content})
}

fn chat_tool(tool: &pb::ToolDeclaration) -> Value {
    let function = json!({
        "name": tool.name,
        "description": tool.description,
        "parameters": tool_parameters(),
    });
    json!({"type": "function", "function": function})
}
