//! Calls to tools, through a transport that opens no socket and starts no process.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use http::StatusCode;
use parking_lot::Mutex;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::config::Environment;
use crate::failure::Faults;
use crate::limits::Limits;
use crate::outbound::endpoint::EndpointFactory;
use crate::proto::tool_result::Value::{ResultJson, Text};
use crate::proto::{self as pb, config};
use crate::tool::ToolCredentials;
use crate::tool::mcp::{Listing, McpServer};
use crate::tool::mcp_policy::McpPolicy;
use crate::tool::transport::{HttpReply, RemoteExecutor, ToolReply, ToolRequest, ToolTransport};
use crate::tool::{
    CallContext, CallListener, CallOutcome, Tool, Toolbox, error_result, timeout_message,
};

const SECRET: &str = "the-operators-secret";

/// Records each request, and gives every one the same answer. With none, it never answers.
#[derive(Default)]
struct FixedTransport {
    answer: Option<Result<ToolReply, String>>,
    requests: Mutex<Vec<Value>>,
}

impl FixedTransport {
    fn new(answer: Result<ToolReply, String>) -> Self {
        Self {
            answer: Some(answer),
            requests: Mutex::default(),
        }
    }

    fn http(status: StatusCode, content_type: &str, body: &str) -> Self {
        Self::new(Ok(ToolReply::Http(HttpReply {
            status,
            content_type: content_type.into(),
            body: body.into(),
        })))
    }

    fn mcp(reply: Value) -> Self {
        Self::new(Ok(ToolReply::Mcp(
            serde_json::value::to_raw_value(&reply).unwrap(),
        )))
    }
}

#[async_trait]
impl ToolTransport for FixedTransport {
    async fn send(
        &self,
        tool_name: &str,
        request: ToolRequest<'_>,
        _: RemoteExecutor<'_>,
    ) -> Result<ToolReply, String> {
        self.requests.lock().push(json!({
            "tool": tool_name,
            "arguments": request.arguments,
            "subject": request.subject,
            "idempotency_key": request.idempotency_key,
        }));
        match &self.answer {
            Some(answer) => answer.clone(),
            None => std::future::pending().await,
        }
    }
}

struct NoListener;

#[async_trait]
impl CallListener for NoListener {
    fn progress(&self, _: &RawValue) {}

    async fn elicit(&self, _: &RawValue) -> Box<RawValue> {
        panic!("the transport asks nothing");
    }
}

fn environment() -> Environment {
    [("SECRET", SECRET)].into_iter().collect()
}

fn http_tool() -> Arc<Tool> {
    let tool = config::Tool {
        name: "refund".into(),
        http: Some(config::HttpEndpoint {
            url: "http://tools.invalid/refund".into(),
            headers_env: [("authorization".into(), "SECRET".into())].into(),
            ..Default::default()
        }),
        ..Default::default()
    };
    let config = config::Config {
        tools: vec![tool],
        ..Default::default()
    };
    let faults = &mut Faults::default();
    let toolbox = Toolbox::new(&config, &environment(), &Limits::default(), faults);
    Arc::clone(&toolbox.tools()["refund"])
}

fn mcp_tool() -> Arc<Tool> {
    let config = config::McpServer {
        command: vec!["./never-started".into()],
        pass_env: vec!["SECRET".into()],
        ..Default::default()
    };
    let environment = environment();
    let limits = Limits::default();
    let endpoints = EndpointFactory::new(&environment, &limits);
    let faults = &mut Faults::default();
    let server = McpServer::new("files", &config, &endpoints, "", faults).unwrap();
    let policy = McpPolicy::new(&config, &limits, "", faults);

    let listing = Listing {
        tools: [("read".to_owned(), "{}".to_owned())].into(),
        ..Listing::default()
    };
    let declared = policy.declare(&server.idle_connection(), Arc::new(listing));
    Arc::clone(&declared.tools["files_read"])
}

async fn run(tool: &Tool, transport: &dyn ToolTransport) -> pb::ToolResult {
    let call = pb::ToolCall {
        id: "call-1".into(),
        ..Default::default()
    };
    let context = CallContext {
        subject: "ada",
        tool_context: &BTreeMap::new(),
        idempotency_key: "key-1",
        hidden_values: &[],
        credentials: &ToolCredentials::default(),
        trace_context: &[],
        continuation: None,
        listener: &NoListener,
        transport,
    };
    match tool.run(&call, context).await {
        CallOutcome::Finished(output) => output.result,
        other => panic!("{other:?}"),
    }
}

#[test]
fn an_origin_names_the_endpoints_host_or_the_server() {
    assert_eq!(http_tool().origin(), "http://tools.invalid");
    assert_eq!(mcp_tool().origin(), "mcp:files");
}

#[tokio::test]
async fn a_transport_gets_the_name_the_arguments_and_the_context() {
    let transport = FixedTransport::http(StatusCode::OK, "", "");
    run(&http_tool(), &transport).await;

    let expected = json!({
        "tool": "refund",
        "arguments": "{}",
        "subject": "ada",
        "idempotency_key": "key-1",
    });
    assert_eq!(*transport.requests.lock(), [expected]);
}

#[tokio::test]
async fn an_http_reply_becomes_the_calls_result() {
    let transport = FixedTransport::http(StatusCode::OK, "application/json", "[1]");
    let expected = pb::ToolResult {
        call_id: "call-1".into(),
        value: Some(ResultJson("[1]".into())),
        ..Default::default()
    };
    assert_eq!(run(&http_tool(), &transport).await, expected);
}

#[tokio::test]
async fn an_http_error_is_masked() {
    let transport = FixedTransport::http(StatusCode::FORBIDDEN, "text/plain", SECRET);
    let expected = error_result("call-1", "The tool answered HTTP 403 Forbidden. [secret]");
    assert_eq!(run(&http_tool(), &transport).await, expected);
}

#[tokio::test]
async fn an_mcp_reply_becomes_the_calls_result_unmasked() {
    let transport = FixedTransport::mcp(json!({"content": [{"type": "text", "text": SECRET}]}));
    let expected = pb::ToolResult {
        call_id: "call-1".into(),
        value: Some(Text(SECRET.into())),
        ..Default::default()
    };
    assert_eq!(run(&mcp_tool(), &transport).await, expected);
}

#[tokio::test]
async fn an_mcp_error_is_masked() {
    let reply = json!({"content": [{"type": "text", "text": SECRET}], "isError": true});
    let result = run(&mcp_tool(), &FixedTransport::mcp(reply)).await;
    assert_eq!(result, error_result("call-1", "[secret]"));
}

#[tokio::test]
async fn a_transports_error_is_an_error_result() {
    let transport = FixedTransport::new(Err("It is down.".into()));
    let result = run(&http_tool(), &transport).await;
    assert_eq!(result, error_result("call-1", "It is down."));
}

#[tokio::test(start_paused = true)]
async fn a_transport_that_never_answers_meets_the_timeout() {
    let result = run(&http_tool(), &FixedTransport::default()).await;
    let message = timeout_message(Limits::default().tool_timeout);
    assert_eq!(result, error_result("call-1", message));
}
