//! Spans, as a collector receives them.

use opentelemetry_proto::tonic::collector::trace::v1::trace_service_server::{
    TraceService, TraceServiceServer,
};
use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTraceServiceRequest, ExportTraceServiceResponse,
};
use prost::Message;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Response, Status};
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
}

/// A gRPC collector that passes each export on to the test.
struct Collector {
    exports: UnboundedSender<Request<ExportTraceServiceRequest>>,
}

#[tonic::async_trait]
impl TraceService for Collector {
    async fn export(
        &self,
        request: Request<ExportTraceServiceRequest>,
    ) -> Result<Response<ExportTraceServiceResponse>, Status> {
        self.exports.send(request).unwrap();
        Ok(Response::new(ExportTraceServiceResponse::default()))
    }
}

#[tokio::test]
async fn a_collector_over_grpc_gets_the_headers_and_the_services_name() {
    let incoming = TcpIncoming::bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let otlp = json!({
        "url": format!("http://{}", incoming.local_addr().unwrap()),
        "protocol": "grpc",
        "headers_env": {"x-key": "SPARE_KEY"},
        "service_name": "shop",
    });
    let (sender, mut exports) = unbounded_channel();
    let collector = TraceServiceServer::new(Collector { exports: sender });
    tokio::spawn(Server::builder().serve_with_incoming(collector, incoming));
    let harness = Harness::with_config(json!({}), json!({"otlp": otlp})).await;

    harness.turn(&ask("Hi")).await;

    eventually(async || !exports.is_empty()).await;
    let export = exports.recv().await.unwrap();
    assert_eq!(export.metadata().get("x-key").unwrap(), "the-spare-key");
    let resource = &export.get_ref().resource_spans[0].resource;
    assert_contains(format!("{resource:?}"), r#""shop""#);
}
