//! Whole turns whose MCP call asks questions, reports progress, or has content for the user.
//!
//! A script lists the tools. Calls never reach it, as they go to a [`ScriptedServer`].

mod hooks;
mod pauses;
mod reports;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::StreamExt;
use parking_lot::Mutex;
use serde_json::value::to_raw_value;
use serde_json::{Value, json};

use crate::failure::Failure;
use crate::kernel::caller::Caller;
use crate::kernel::testing::{
    Fixture, ask_with_history, call, call_reply, result_text, text_reply,
};
use crate::proto::turn_event::Event;
use crate::proto::{self as pb, ElicitationAction};
use crate::provider::testing::ScriptedTransport;
use crate::tool::ToolTransport;
use crate::tool::transport::{RemoteExecutor, ToolReply, ToolRequest};

const LISTING_SCRIPT: &str = r#"
info='"serverInfo":{"name":"shop","version":"1"},"capabilities":{"tools":{}}'
schema='"inputSchema":{"type":"object"}'
while read -r line; do
    id=$(printf '%s\n' "$line" | sed -n 's/.*"id":\([0-9][0-9]*\).*/\1/p')
    case $line in
    *'"initialize"'*) reply='"result":{"protocolVersion":"2025-06-18",'$info'}' ;;
    *'"tools/list"'*)
        reply='"result":{"tools":[{"name":"order",'$schema'},{"name":"pay",'$schema'}]}' ;;
    *) reply='"error":{"code":-32601,"message":"no such method"}' ;;
    esac
    [ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$reply"
done
"#;

/// One thing that the server does during a request.
enum Step {
    Progress(Value),
    /// Asks while it keeps the call open, as a server from before 2026-07-28 does.
    Elicit(Value),
    Sleep(Duration),
    /// Ends the request with this result.
    Reply(Value),
}

#[derive(Default)]
struct ScriptedServer {
    steps: Mutex<VecDeque<Step>>,
    requests: Mutex<Vec<Value>>,
    /// The responses to its `Elicit` steps.
    responses: Mutex<Vec<Value>>,
}

/// A kernel with the server `shop`, whose tool `shop_pay` needs approval.
struct Shop {
    fixture: Fixture,
    server: Arc<ScriptedServer>,
}

/// A turn that has ended, and the history that its host then has.
struct EndedTurn {
    events: Vec<Event>,
    history: Vec<pb::Message>,
}

#[async_trait]
impl ToolTransport for ScriptedServer {
    async fn send(
        &self,
        _tool_name: &str,
        request: ToolRequest<'_>,
        _executor: RemoteExecutor<'_>,
    ) -> Result<ToolReply, String> {
        let continuation = request.continuation;
        self.requests.lock().push(json!({
            "key": request.idempotency_key,
            "responses": continuation.map(|it| &it.input_responses),
            "state": continuation.map(|it| &it.request_state),
        }));
        loop {
            let step = self.steps.lock().pop_front().unwrap();
            match step {
                Step::Progress(params) => {
                    request.listener.progress(&to_raw_value(&params).unwrap())
                }
                Step::Elicit(params) => {
                    let params = to_raw_value(&params).unwrap();
                    let response = request.listener.elicit(&params).await;
                    self.responses.lock().push(json!(response));
                }
                Step::Sleep(duration) => tokio::time::sleep(duration).await,
                Step::Reply(result) => return Ok(ToolReply::Mcp(to_raw_value(&result).unwrap())),
            }
        }
    }
}

impl Shop {
    async fn new(steps: impl IntoIterator<Item = Step>) -> Self {
        Self::calling("shop_order", steps).await
    }

    /// The model calls `tool`, and then only talks. Tokio's clock is paused once the script is up.
    async fn calling(tool: &str, steps: impl IntoIterator<Item = Step>) -> Self {
        let settings = json!({
            "command": ["/bin/sh", "-c", LISTING_SCRIPT],
            "pass_env": ["SPARE_KEY"],
            "tools": [{"match": "pay", "permission_tier": "always_confirm"}],
        });
        let profile = "{ id: agent, model: { allow: [lab/large] }, tools: { allow: ['*'] } }";
        let config = format!("mcp_servers:\n  shop: {settings}\nprofiles: [{profile}]");

        let mut models =
            ScriptedTransport::default().reply(200, call_reply(&call("c1", tool, "{}")));
        for _ in 0..4 {
            models = models.reply(200, text_reply("Done."));
        }
        let server = Arc::new(ScriptedServer::default());
        server.steps.lock().extend(steps);

        let fixture = Fixture::with_tool_transport(&config, models, server.clone()).await;
        tokio::time::pause();
        Self { fixture, server }
    }

    async fn run(&self, request: pb::RunTurnRequest) -> Result<EndedTurn, Failure> {
        let history = request.input.clone().unwrap().history;
        let turn = self
            .fixture
            .kernel
            .run_turn(request, Caller::default())
            .await?;
        let events = turn.map(|event| event.event.unwrap()).collect().await;
        Ok(EndedTurn::new(history, events))
    }

    fn requests(&self) -> Vec<Value> {
        self.server.requests.lock().clone()
    }

    fn model_has_seen(&self, text: &str) -> bool {
        json!(self.fixture.model_requests())
            .to_string()
            .contains(text)
    }
}

impl EndedTurn {
    fn new(mut history: Vec<pb::Message>, events: Vec<Event>) -> Self {
        for event in &events {
            if let Event::Message(message) = event {
                history.push(message.clone());
            }
        }
        Self { events, history }
    }

    fn done(&self) -> &pb::Done {
        match self.events.last() {
            Some(Event::Done(done)) => done,
            other => panic!("{other:?}"),
        }
    }

    fn question(&self) -> &pb::Elicitation {
        &self.done().pending[0].questions[0]
    }

    fn last_tool_event(&self) -> &pb::ToolEvent {
        for event in self.events.iter().rev() {
            if let Event::Tool(tool) = event {
                return tool;
            }
        }
        panic!("{:?}", self.events);
    }

    fn result(&self) -> &str {
        result_text(self.last_tool_event().result.as_ref().unwrap())
    }

    /// The request that resumes its pause, with `text` as new input unless that is empty.
    fn resume(&self, answers: Vec<pb::ElicitationAnswer>, text: &str) -> pb::RunTurnRequest {
        let resume = pb::Resume {
            token: self.done().resume_token.clone(),
            answers,
            ..Default::default()
        };
        pb::RunTurnRequest {
            resume: Some(resume),
            ..ask_with_history(text, self.history.clone())
        }
    }

    /// The request that fills in its first open form.
    fn answer(&self, city: impl Into<Value>) -> pb::RunTurnRequest {
        self.resume(vec![accept(self.question(), city)], "")
    }
}

fn form(message: &str) -> Value {
    let properties = json!({"city": {"type": "string"}});
    let schema = json!({"type": "object", "properties": properties, "required": ["city"]});
    json!({"message": message, "requestedSchema": schema})
}

/// Ends the request with a form under each key, whose message is that key.
fn asks(keys: &[&str], state: &str) -> Step {
    let mut requests = json!({});
    for key in keys {
        requests[key] = json!({"method": "elicitation/create", "params": form(key)});
    }
    Step::Reply(json!({
        "resultType": "input_required",
        "inputRequests": requests,
        "requestState": state,
    }))
}

fn finishes() -> Step {
    Step::Reply(json!({"content": [{"type": "text", "text": "Ordered."}]}))
}

fn accept(question: &pb::Elicitation, city: impl Into<Value>) -> pb::ElicitationAnswer {
    pb::ElicitationAnswer {
        question_id: question.id.clone(),
        action: ElicitationAction::Accept.into(),
        content_json: json!({"city": city.into()}).to_string(),
    }
}

/// What the server gets for a form that was filled in.
fn accepted(city: &str) -> Value {
    json!({"action": "accept", "content": {"city": city}})
}
