//! Spans, as a collector receives them.

use std::collections::VecDeque;
use std::time::Duration;

use opentelemetry_proto::tonic::collector::trace::v1::trace_service_server::{
    TraceService, TraceServiceServer,
};
use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTracePartialSuccess, ExportTraceServiceRequest, ExportTraceServiceResponse,
};
use opentelemetry_proto::tonic::common::v1::any_value;
use opentelemetry_proto::tonic::trace::v1::Span;
use parking_lot::Mutex;
use prost::Message;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;
use tonic::{Code, Request, Response, Status};
use tonic_types::{ErrorDetails, StatusExt};
use turnpike::proto::turn_service_client::TurnServiceClient;

use crate::support::*;

#[tokio::test]
async fn a_turns_spans_join_the_callers_trace() {
    const TRACE_ID: [u8; 16] = [0xab; 16];
    const PARENT_ID: [u8; 8] = [0xcd; 8];
    let profile = json!({"model": {"max_steps": 2}, "tools": {"allow": ["*"]}});
    let config = json!({
        "otlp": {"url": "URL/tools/collector"},
        "tools": [{"name": "echo", "http": {"url": "URL/tools/echo"}}],
    });
    let harness = Harness::with_config(profile, config).await;
    harness.provider.script([call("echo", "{}"), say("Done.")]);
    let traceparent = format!("00-{}-{}-01", hex::encode(TRACE_ID), hex::encode(PARENT_ID));
    let mut request = harness.request(&ask("Go."));
    let metadata = request.metadata_mut();
    metadata.insert("traceparent", traceparent.parse().unwrap());
    metadata.insert("tracestate", "vendor=1".parse().unwrap());

    let mut service = TurnServiceClient::new(harness.channel.clone());
    let stream = service.run_turn(request).await.unwrap().into_inner();
    TurnEvents::default().read_to_end(stream).await;

    // The mock counts the export as a second tool request.
    eventually(async || harness.provider.tool_requests().len() == 2).await;
    let export = harness.provider.tool_requests().remove(1).bytes;
    let export = ExportTraceServiceRequest::decode(export).unwrap();
    let spans = &export.resource_spans[0].scope_spans[0].spans;
    let mut operations: Vec<_> = spans
        .iter()
        .filter_map(|span| span.name.split(' ').next())
        .collect();
    operations.sort_unstable();
    assert_eq!(operations, ["chat", "chat", "execute_tool", "invoke_agent"]);
    for span in spans {
        assert_eq!(span.trace_id, TRACE_ID);
    }
    assert!(spans.iter().any(|span| span.parent_span_id == PARENT_ID));

    let tool_span = spans.iter().find(|span| span.name == "execute_tool echo");
    let span_id = hex::encode(&tool_span.unwrap().span_id);
    let headers = &harness.provider.tool_requests()[0].headers;
    let expected = format!("00-{}-{span_id}-01", hex::encode(TRACE_ID));
    assert_eq!(headers["traceparent"], expected);
    assert_eq!(headers["tracestate"], "vendor=1");
}

type Export = Request<ExportTraceServiceRequest>;

/// A gRPC collector that passes each export on to the test.
struct Collector {
    exports: UnboundedSender<Export>,
    /// It answers its first exports with these.
    refusals: Mutex<VecDeque<Status>>,
}

#[tonic::async_trait]
impl TraceService for Collector {
    async fn export(
        &self,
        request: Export,
    ) -> Result<Response<ExportTraceServiceResponse>, Status> {
        self.exports.send(request).unwrap();
        match self.refusals.lock().pop_front() {
            Some(refusal) => Err(refusal),
            None => Ok(Response::new(ExportTraceServiceResponse::default())),
        }
    }
}

/// A server whose spans go to a [`Collector`].
struct Exporting {
    harness: Harness,
    exports: UnboundedReceiver<Export>,
}

impl Exporting {
    async fn start(profile: Value, refusals: Vec<Status>) -> Self {
        let incoming = TcpIncoming::bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let otlp = json!({
            "url": format!("http://{}", incoming.local_addr().unwrap()),
            "protocol": "grpc",
            "headers_env": {"x-key": "SPARE_KEY"},
            "service_name": "shop",
        });
        let (sender, exports) = unbounded_channel();
        let collector = TraceServiceServer::new(Collector {
            exports: sender,
            refusals: Mutex::new(refusals.into()),
        });
        tokio::spawn(Server::builder().serve_with_incoming(collector, incoming));

        let harness = Harness::with_config(profile, json!({"otlp": otlp})).await;
        Self { harness, exports }
    }

    async fn next_export(&mut self) -> Export {
        eventually(async || !self.exports.is_empty()).await;
        self.exports.recv().await.unwrap()
    }

    /// Returns the attributes of the next export's second span, which is its first `chat`.
    async fn next_chat(&mut self) -> Value {
        let export = self.next_export().await.into_inner();
        attributes(&export.resource_spans[0].scope_spans[0].spans[1])
    }
}

fn attributes(span: &Span) -> Value {
    let mut attributes = json!({});
    for attribute in &span.attributes {
        attributes[&attribute.key] = match attribute.value.clone().unwrap().value.unwrap() {
            any_value::Value::StringValue(text) => text.into(),
            any_value::Value::IntValue(number) => number.into(),
            any_value::Value::DoubleValue(number) => number.into(),
            any_value::Value::BoolValue(flag) => flag.into(),
            other => format!("{other:?}").into(),
        };
    }
    attributes
}

#[tokio::test]
async fn a_collector_over_grpc_gets_the_headers_and_the_services_name() {
    let mut server = Exporting::start(json!({}), vec![]).await;

    server.harness.turn(&ask("Hi")).await;

    let export = server.next_export().await;
    assert_eq!(export.metadata().get("x-key").unwrap(), "the-spare-key");
    let resource = &export.get_ref().resource_spans[0].resource;
    assert_contains(format!("{resource:?}"), r#""shop""#);
}

#[tokio::test]
async fn an_export_over_grpc_is_sent_again_only_if_that_can_help() {
    let wait = ErrorDetails::with_retry_info(Some(Duration::from_millis(1)));
    let busy = Status::with_error_details(Code::ResourceExhausted, "busy", wait);
    let too_large = Status::resource_exhausted("too large");
    let mut server = Exporting::start(json!({}), vec![busy, too_large]).await;

    server.harness.turn(&ask("Hi")).await;
    let first = server.next_export().await.into_inner();
    assert_eq!(server.next_export().await.into_inner(), first);

    server.harness.turn(&ask("Hi")).await;
    assert_ne!(server.next_export().await.into_inner(), first);
}

#[tokio::test]
#[ignore = "needs curl"]
async fn an_export_over_http_is_sent_again_and_its_rejected_spans_are_logged_and_counted() {
    let collector = MockProvider::start().await;
    let partial = ExportTraceServiceResponse {
        partial_success: Some(ExportTracePartialSuccess {
            rejected_spans: 2,
            error_message: "too old for the-collectors-key".into(),
        }),
    };
    collector.script([
        Reply::status(503, ""),
        Reply::Bytes("application/x-protobuf", partial.encode_to_vec()),
    ]);
    let metrics_address = format!("127.0.0.1:{}", process::free_port());
    let config = json!({
        "otlp": {"url": collector.url, "headers_env": {"x-key": "COLLECTOR_KEY"}},
        "metrics": {"listen": metrics_address},
    });
    let (_provider, folder) = config_folder(json!({}), config).await;
    let log_path = folder.path().join("log");
    let port = process::free_port();
    let mut command = process::turnpike(folder.path());
    command.args(["serve", "--config", "turnpike.yaml"]);
    command.args(["--listen", &format!("127.0.0.1:{port}")]);
    command.env("COLLECTOR_KEY", "the-collectors-key");
    let log = std::fs::File::create(&log_path).unwrap();
    let server = process::Process::start_logging(&mut command, port, log).await;

    Client::new(&server.address).turn(&ask("Hi")).await;

    let read_log = || std::fs::read_to_string(&log_path).unwrap();
    eventually(async || read_log().contains("too old for")).await;
    assert_lacks(read_log(), "the-collectors-key");
    let metrics = crate::programs::curl(&format!("http://{metrics_address}/metrics")).await;
    assert_contains(metrics, "turnpike_spans_rejected_total 2\n");
    let exports = collector.requests();
    assert_eq!(exports.len(), 2);
    assert_eq!(exports[0].bytes, exports[1].bytes);
}

#[tokio::test]
async fn a_chat_span_describes_its_request() {
    let mut server = Exporting::start(json!({}), vec![]).await;
    server.harness.provider.script([say("Hello.")]);

    let request = merged(ask("Hi"), json!({"conversation_id": "c1"}));
    server.harness.turn(&request).await;

    let chat = server.next_chat().await;
    let url = format!("http://127.0.0.1:{}", chat["server.port"]);
    assert_eq!(url, server.harness.provider.url);
    assert_eq!(chat["server.address"], "127.0.0.1");
    assert_eq!(chat["gen_ai.conversation.id"], "c1");
    assert_eq!(chat["gen_ai.request.stream"], true);
    assert_eq!(chat["gen_ai.output.type"], "text");
    assert!(chat["gen_ai.response.time_to_first_chunk"].is_f64());
}

#[tokio::test]
async fn a_chat_span_has_the_responses_id_and_model_with_no_key_in_them() {
    let model = format!("m-2026 for {KEY}");
    let named = json!({"id": "r1", "model": model});
    let first_frames = json!({
        "openai-chat": named,
        "openai-responses": {"type": "response.created", "response": named},
        "anthropic": {"type": "message_start", "message": named},
        "gemini": {"responseId": "r1", "modelVersion": model},
        "gemini-interactions": {"event_type": "interaction.created", "interaction": named},
    });

    for (dialect, frame) in first_frames.as_object().unwrap() {
        let profile = json!({"model": {"allow": [format!("{dialect}-lab/m")]}});
        let mut server = Exporting::start(profile, vec![]).await;
        let frames = std::slice::from_ref(frame);
        server.harness.provider.script([Reply::sse(frames)]);

        server.harness.turn(&ask("Hi")).await;

        let chat = server.next_chat().await;
        assert_eq!(chat["gen_ai.response.id"], "r1", "{dialect}");
        let model = &chat["gen_ai.response.model"];
        assert_eq!(model, "m-2026 for [redacted:api_key]", "{dialect}");
    }
}

#[tokio::test]
async fn bedrocks_response_id_is_that_of_its_request() {
    let profile = json!({"model": {"allow": ["bedrock-lab/m"]}});
    let mut server = Exporting::start(profile, vec![]).await;
    let reply = Reply::Raw(200, &[("x-amzn-requestid", "r1")], String::new());
    server.harness.provider.script([reply]);

    server.harness.turn(&ask("Hi")).await;

    assert_eq!(server.next_chat().await["gen_ai.response.id"], "r1");
}
