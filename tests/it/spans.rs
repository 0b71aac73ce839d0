//! Spans, as a collector receives them.

use opentelemetry_proto::tonic::collector::trace::v1::trace_service_server::{
    TraceService, TraceServiceServer,
};
use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTraceServiceRequest, ExportTraceServiceResponse,
};
use prost::Message;
use tonic::{Request, Response, Status};
use turnpike::proto::turn_service_client::TurnServiceClient;

use crate::support::*;

#[tokio::test]
async fn a_turns_spans_join_the_callers_trace() {
    let config = json!({"otlp": {"url": "URL/tools/collector"}, "tools": [{"name": "echo", "http": {"url": "URL/tools/echo"}}]});
    let harness = Harness::with_config(
        json!({"model": {"max_steps": 2}, "tools": {"allow": ["*"]}}),
        config,
    )
    .await;
    harness.provider.script([call("echo", "{}"), say("Done.")]);
    let mut request = harness.request(&ask("Go."));
    request.metadata_mut().insert(
        "traceparent",
        format!("00-{}-{}-01", "ab".repeat(16), "cd".repeat(8))
            .parse()
            .unwrap(),
    );
    TurnEvents::default()
        .read_to_end(
            TurnServiceClient::new(harness.channel.clone())
                .run_turn(request)
                .await
                .unwrap()
                .into_inner(),
        )
        .await;

    eventually(async || harness.provider.tool_requests().len() == 2).await;
    let export =
        ExportTraceServiceRequest::decode(harness.provider.tool_requests().remove(1).bytes)
            .unwrap();
    let spans = &export.resource_spans[0].scope_spans[0].spans;
    let mut operations: Vec<_> = spans
        .iter()
        .filter_map(|span| span.name.split(' ').next())
        .collect();
    operations.sort_unstable();
    assert_eq!(operations, ["chat", "chat", "execute_tool", "invoke_agent"]);
    assert!(
        spans.iter().all(|span| span.trace_id == [0xab; 16])
            && spans.iter().any(|span| span.parent_span_id == [0xcd; 8])
    );
}

struct Collector(tokio::sync::mpsc::UnboundedSender<Request<ExportTraceServiceRequest>>);

#[tonic::async_trait]
impl TraceService for Collector {
    async fn export(
        &self,
        request: Request<ExportTraceServiceRequest>,
    ) -> Result<Response<ExportTraceServiceResponse>, Status> {
        self.0.send(request).unwrap();
        Ok(Response::new(ExportTraceServiceResponse::default()))
    }
}

#[tokio::test]
async fn a_collector_over_grpc_gets_the_headers_and_the_services_name() {
    let incoming =
        tonic::transport::server::TcpIncoming::bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}", incoming.local_addr().unwrap());
    let (sender, mut exports) = tokio::sync::mpsc::unbounded_channel();
    tokio::spawn(
        tonic::transport::Server::builder()
            .serve_with_incoming(TraceServiceServer::new(Collector(sender)), incoming),
    );
    let otlp = json!({"url": url, "protocol": "grpc", "headers_env": {"x-key": "SPARE_KEY"}, "service_name": "shop"});
    let harness = Harness::with_config(json!({}), json!({"otlp": otlp})).await;
    harness.turn(&ask("Hi")).await;
    eventually(async || !exports.is_empty()).await;
    let export = exports.recv().await.unwrap();
    assert_eq!(export.metadata().get("x-key").unwrap(), "the-spare-key");
    assert!(format!("{:?}", export.get_ref().resource_spans[0].resource).contains("\"shop\""));
}
