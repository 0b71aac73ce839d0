//! A mock MCP server over streamable HTTP. A test replaces its answers to the requests that matter.

use std::convert::Infallible;
use std::sync::Arc;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use http::{HeaderMap, Method, StatusCode};
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;

use crate::support::*;

type Answer = Box<dyn FnMut(&Received) -> Option<Response> + Send>;

/// By itself it is a server of 2025-06-18, with a session for each `initialize`, and a tool `look`.
#[derive(Clone)]
pub struct WebServer {
    pub url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    received: Vec<Received>,
    answer: Option<Answer>,
}

#[derive(Clone, Debug)]
pub struct Received {
    /// The JSON-RPC method of a POST, and otherwise the HTTP method.
    pub method: String,
    pub headers: HeaderMap,
    pub body: Value,
}

impl WebServer {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Self {
            url: format!("http://{}/mcp", listener.local_addr().unwrap()),
            state: Arc::default(),
        };

        let shared = server.clone();
        let handle = async move |method, headers, body| shared.handle(&method, headers, &body);
        let router = Router::new().fallback(handle);
        tokio::spawn(async { axum::serve(listener, router).await });
        server
    }

    /// Starts a server that answers as [`Self::answer_with`] says.
    pub async fn answering(
        answer: impl FnMut(&Received) -> Option<Response> + Send + 'static,
    ) -> Self {
        let server = Self::start().await;
        server.answer_with(answer);
        server
    }

    /// Where `answer` gives `None`, the server answers by itself.
    pub fn answer_with(&self, answer: impl FnMut(&Received) -> Option<Response> + Send + 'static) {
        self.state.lock().answer = Some(Box::new(answer));
    }

    pub fn received(&self, method: &str) -> Vec<Received> {
        let mut received = self.state.lock().received.clone();
        received.retain(|request| request.method == method);
        received
    }

    fn handle(&self, method: &Method, headers: HeaderMap, body: &Bytes) -> Response {
        let body: Value = serde_json::from_slice(body).unwrap_or_default();
        let method = body["method"].as_str().unwrap_or(method.as_str());
        let request = Received {
            method: method.to_owned(),
            headers,
            body: body.clone(),
        };

        let mut state = self.state.lock();
        state.received.push(request.clone());
        let answer = state.answer.as_mut().and_then(|answer| answer(&request));
        answer.unwrap_or_else(|| request.usual_answer(state.received.len()))
    }
}

impl Received {
    pub fn header(&self, name: &str) -> &str {
        let value = self.headers.get(name);
        value.map_or("", |value| value.to_str().unwrap())
    }

    pub fn result(&self, result: Value) -> Response {
        let message = json!({"jsonrpc": "2.0", "id": self.body["id"], "result": result});
        json_response(200, &message)
    }

    pub fn error(&self, status: u16, code: i64, message: &str) -> Response {
        let error = json!({"code": code, "message": message});
        json_response(status, &json!({"id": self.body["id"], "error": error}))
    }

    /// Answers a call.
    pub fn text(&self, text: &str) -> Response {
        self.result(json!({"content": [{"type": "text", "text": text}]}))
    }

    /// Answers `tools/list` with tools that take any object.
    pub fn tools(&self, names: &[&str]) -> Response {
        let tools: Vec<Value> = names.iter().map(|name| tool(name)).collect();
        self.result(json!({"tools": tools}))
    }

    /// Answers `server/discover` as a server of 2026-07-28 does.
    pub fn discovery(&self) -> Response {
        self.result(json!({
            "supportedVersions": ["2026-07-28"],
            "capabilities": {"tools": {"listChanged": true}},
            "instructions": "Look before you leap.",
        }))
    }

    fn usual_answer(&self, request_count: usize) -> Response {
        match self.method.as_str() {
            "initialize" => {
                let result = self.result(json!({"protocolVersion": "2025-06-18"}));
                let session = [("mcp-session-id", format!("session-{request_count}"))];
                (session, result).into_response()
            }
            "tools/list" => self.tools(&["look"]),
            "tools/call" => self.text("It ran."),
            "GET" => status(405),
            _ if self.body["id"].is_null() => status(202),
            _ => self.error(200, -32601, "Method not found"),
        }
    }
}

pub fn tool(name: &str) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}})
}

pub fn status(status: u16) -> Response {
    StatusCode::from_u16(status).unwrap().into_response()
}

pub fn json_response(status: u16, body: &impl ToString) -> Response {
    let status = StatusCode::from_u16(status).unwrap();
    let content_type = [("content-type", "application/json")];
    (status, content_type, body.to_string()).into_response()
}

/// A stream of whatever text is sent to it, which ends when the sender is dropped.
pub fn event_stream() -> (mpsc::UnboundedSender<String>, Response) {
    let (sender, receiver) = mpsc::unbounded_channel();
    let opening = stream::iter([": open\n\n".to_owned()]);
    let texts = opening.chain(UnboundedReceiverStream::new(receiver));
    let body = Body::from_stream(texts.map(Ok::<_, Infallible>));
    let response = ([("content-type", "text/event-stream")], body).into_response();
    (sender, response)
}
