//! What the kernel's unit tests are built on: a kernel whose clock, ids, models and tools are all
//! fixed, so that no test opens a socket.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::{FutureExt, StreamExt};
use http::StatusCode;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::api::Kernel;
use super::caller::Caller;
use super::context::TurnContext;
use super::engine::Engine;
use super::events::{Host, Turn};
use super::history::{self, part};
use super::request::{CheckedRequest, InputFields};
use super::seams::{Clock, Ids, Seams};
use crate::config::Settings;
use crate::failure::{Failure, Faults};
use crate::proto::part::Kind;
use crate::proto::tool_result;
use crate::proto::turn_event::Event;
use crate::proto::{self as pb, Role};
use crate::provider::testing::ScriptedTransport;
use crate::tool::ToolTransport;
use crate::tool::transport::{HttpReply, RemoteExecutor, ToolReply, ToolRequest};

/// The config of a profile with one model, and every other setting at its default.
pub const PLAIN_PROFILE: &str = "
profiles:
  - id: agent
    model: { allow: [lab/large] }
";

/// A text with a secret that the default guards hide, and how it starts once they have.
pub const CARD: &str = "My card is 4111 1111 1111 1111";
pub const HIDDEN_CARD_START: &str = "My card is tpk_card_";

const PROVIDERS: &str = "
providers:
  lab: { dialect: openai-chat, base_url: 'https://lab.invalid/v1', api_key_env: LAB_KEY }
";

pub struct Fixture {
    pub kernel: Kernel,
    pub clock: Arc<TestClock>,
    pub models: Arc<ScriptedTransport>,
    pub tools: Arc<RecordingTools>,
}

/// A clock that starts at noon, UTC, and moves only when it is told to.
#[derive(Debug)]
pub struct TestClock(Mutex<Timestamp>);

/// Gives the ids 1, 2, 3 and so on, in the form of real ones.
#[derive(Debug, Default)]
struct SequentialIds(AtomicU64);

/// Answers every HTTP tool with "done", and records the calls' arguments.
#[derive(Default)]
pub struct RecordingTools(Mutex<Vec<String>>);

impl Fixture {
    /// `config` is YAML. It can use the provider `lab`, and must have the profile `agent`.
    pub async fn new(config: &str) -> Self {
        Self::with_models(config, ScriptedTransport::default()).await
    }

    pub async fn with_models(config: &str, models: ScriptedTransport) -> Self {
        let tools = Arc::new(RecordingTools::default());
        Self::build(config, models, tools.clone(), tools).await
    }

    /// Calls to tools go to `transport`, so the fixture's own `tools` record none.
    pub async fn with_tool_transport(
        config: &str,
        models: ScriptedTransport,
        transport: Arc<dyn ToolTransport>,
    ) -> Self {
        Self::build(config, models, Arc::default(), transport).await
    }

    async fn build(
        config: &str,
        models: ScriptedTransport,
        tools: Arc<RecordingTools>,
        tool_transport: Arc<dyn ToolTransport>,
    ) -> Self {
        let settings = settings(config);

        let noon = "2030-01-01T12:00:00Z".parse().unwrap();
        let clock = Arc::new(TestClock(Mutex::new(noon)));
        let models = Arc::new(models);
        let seams = Seams {
            clock: clock.clone(),
            ids: Arc::new(SequentialIds::default()),
            model_transport: models.clone(),
            tool_transport,
        };
        let kernel = Kernel::with_seams(&settings, seams, Faults::default()).await;
        Self {
            kernel: kernel.unwrap(),
            clock,
            models,
            tools,
        }
    }

    pub fn engine(&self) -> &Arc<Engine> {
        self.kernel.engine()
    }

    pub fn check(
        &self,
        request: pb::RunTurnRequest,
    ) -> Result<(CheckedRequest, InputFields), Failure> {
        let checker = self.engine().request_checker();
        checker.check_turn(request, Caller::default())
    }

    /// The context of a plain turn on the profile `agent`, and the stream of its events.
    pub fn context(&self) -> (TurnContext, Turn) {
        self.context_for(ask(""), Host::absent())
    }

    pub fn context_for(&self, request: pb::RunTurnRequest, host: Host) -> (TurnContext, Turn) {
        let (checked, _) = self.check(request).unwrap();
        let engine = self.engine();
        engine.open_context(checked.spec, Arc::new(host), engine.toolbox.tools())
    }

    /// The bodies of the requests that models were sent.
    pub fn model_requests(&self) -> Vec<Value> {
        let requests = self.models.requests();
        let bodies = requests.iter().map(|request| &request.body);
        bodies
            .map(|body| serde_json::from_slice(body).unwrap())
            .collect()
    }
}

/// The settings for a config that can use the provider `lab`.
pub fn settings(config: &str) -> Settings {
    let environment = [
        ("LAB_KEY", "the-labs-key"),
        ("SPARE_KEY", "the-spare-key"),
        ("TURNPIKE_SECRET", "a secret of more than thirty-two bytes"),
    ];
    let yaml = format!("{PROVIDERS}{config}");
    Settings::from_yaml(&yaml, environment.into_iter().collect()).unwrap()
}

impl TestClock {
    pub fn advance(&self, duration: Duration) {
        *self.0.lock() += duration;
    }
}

impl Clock for TestClock {
    fn now(&self) -> Timestamp {
        *self.0.lock()
    }
}

impl SequentialIds {
    fn next(&self) -> u64 {
        self.0.fetch_add(1, Ordering::Relaxed) + 1
    }
}

impl Ids for SequentialIds {
    fn new_id(&self) -> String {
        format!("00000000-0000-7000-8000-{:012}", self.next())
    }

    fn new_call_id(&self) -> String {
        format!("call_{}", self.next())
    }
}

impl RecordingTools {
    pub fn arguments(&self) -> Vec<String> {
        self.0.lock().clone()
    }
}

#[async_trait]
impl ToolTransport for RecordingTools {
    async fn send(
        &self,
        _tool_name: &str,
        request: ToolRequest<'_>,
        _executor: RemoteExecutor<'_>,
    ) -> Result<ToolReply, String> {
        self.0.lock().push(request.arguments.to_owned());
        Ok(ToolReply::Http(HttpReply {
            status: StatusCode::OK,
            content_type: "text/plain".to_owned(),
            body: b"done".to_vec(),
        }))
    }
}

// Requests and messages.

/// A request for the profile `agent`.
pub fn ask(text: &str) -> pb::RunTurnRequest {
    ask_with_history(text, Vec::new())
}

pub fn ask_with_history(text: &str, history: Vec<pb::Message>) -> pb::RunTurnRequest {
    pb::RunTurnRequest {
        profile: "agent".to_owned(),
        input: Some(pb::TurnInput {
            text: text.to_owned(),
            history,
            ..Default::default()
        }),
        ..Default::default()
    }
}

pub fn user(text: &str) -> pb::Message {
    message(Role::User, Kind::Text(text.to_owned()))
}

pub fn assistant(text: &str) -> pb::Message {
    message(Role::Assistant, Kind::Text(text.to_owned()))
}

pub fn assistant_calls(calls: &[pb::ToolCall]) -> pb::Message {
    let kinds = calls.iter().cloned().map(Kind::ToolCall);
    pb::Message {
        role: Role::Assistant.into(),
        parts: kinds.map(part).collect(),
        ..Default::default()
    }
}

pub fn tool_result(call_id: &str, text: &str) -> pb::Message {
    let result = pb::ToolResult {
        call_id: call_id.to_owned(),
        value: Some(tool_result::Value::Text(text.to_owned())),
        ..Default::default()
    };
    message(Role::Tool, Kind::ToolResult(result))
}

pub fn call(id: &str, name: &str, arguments_json: &str) -> pb::ToolCall {
    pb::ToolCall {
        id: id.to_owned(),
        name: name.to_owned(),
        arguments_json: arguments_json.to_owned(),
    }
}

pub fn message(role: Role, kind: Kind) -> pb::Message {
    pb::Message {
        role: role.into(),
        parts: vec![part(kind)],
        ..Default::default()
    }
}

pub fn result_text(result: &pb::ToolResult) -> &str {
    match &result.value {
        Some(tool_result::Value::Text(text) | tool_result::Value::ResultJson(text)) => text,
        None => "",
    }
}

// Replies of the provider `lab`. Each uses 10 tokens of input and 5 of output.

pub fn text_reply(text: &str) -> String {
    chat_stream(json!({ "content": text }), "stop")
}

pub fn call_reply(call: &pb::ToolCall) -> String {
    let function = json!({ "name": call.name, "arguments": call.arguments_json });
    let call = json!({ "index": 0, "id": call.id, "function": function });
    chat_stream(json!({ "tool_calls": [call] }), "tool_calls")
}

fn chat_stream(delta: Value, finish_reason: &str) -> String {
    let chunk = json!({
        "choices": [{ "index": 0, "delta": delta, "finish_reason": finish_reason }],
        "usage": { "prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15 },
    });
    format!("data: {chunk}\n\ndata: [DONE]\n\n")
}

// Events.

/// Takes the events that have been sent so far.
pub fn sent_events(stream: &mut Turn) -> Vec<Event> {
    let mut events = Vec::new();
    while let Some(Some(numbered)) = stream.next().now_or_never() {
        events.extend(numbered.event);
    }
    events
}

/// Takes the events that have been sent so far, as one line for each.
pub fn sent_lines(stream: &mut Turn) -> Vec<String> {
    sent_events(stream).iter().map(describe_event).collect()
}

pub fn describe_event(event: &Event) -> String {
    match event {
        Event::Started(started) => format!("started on {}", started.model),
        Event::Text(delta) => format!("text {:?}", delta.text),
        Event::Thought(delta) => format!("thought {:?}", delta.text),
        Event::Structured(structured) if structured.partial => {
            format!("partial {}", structured.json)
        }
        Event::Structured(structured) => format!("structured {}", structured.json),
        Event::Message(message) => describe_message(message),
        Event::Tool(tool) => {
            let name = &tool.call.as_ref().unwrap().name;
            format!("tool {name} {:?}", tool.status())
        }
        Event::Tokens(tokens) => format!("tokens of {} for {:?}", tokens.model, tokens.purpose()),
        Event::Notice(notice) => {
            let line = format!("notice {:?} {}", notice.kind(), notice.detail);
            line.trim_end().to_owned()
        }
        Event::Reset(reset) => format!("reset for {:?}", reset.reason()),
        Event::Compacted(compacted) => format!("compacted {} messages", compacted.drop_count),
        Event::Error(error) => format!("error {:?}", error.reason()),
        Event::Done(done) => {
            let stop = done.stop.as_ref().unwrap();
            format!("done {:?} {:?}", stop.kind(), done.text)
        }
        other => format!("{other:?}"),
    }
}

fn describe_message(message: &pb::Message) -> String {
    let mut line = format!("message {:?}", message.role());
    for kind in history::kinds(message) {
        let content = match kind {
            Kind::Text(text) => format!(" {text:?}"),
            Kind::ToolCall(call) => format!(" calls {}", call.name),
            Kind::ToolResult(result) => format!(" {:?}", result_text(result)),
            other => format!(" {other:?}"),
        };
        line.push_str(&content);
    }
    line
}
