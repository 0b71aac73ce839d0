//! Connections, the capacity of a replica, the services that need no key, and shutdown.

use std::fs;

use prost::Message;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tonic::client::Grpc;
use tonic::{Request, Streaming};
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;
use tonic_health::pb::{HealthCheckRequest, HealthCheckResponse};
use tonic_prost::ProstCodec;
use tonic_reflection::pb::v1::server_reflection_request::MessageRequest;
use tonic_reflection::pb::v1::{ServerReflectionRequest, ServerReflectionResponse};

use crate::support::process::{Process, free_port};
use crate::support::*;

fn profile_with_tools() -> Value {
    json!({"model": {"max_steps": 2}, "tools": {"allow": ["*"]}})
}

fn slow_tool() -> Value {
    json!({"name": "slow", "http": {"url": "URL/tools/slow"}})
}

async fn watch_health(client: &Client) -> Streaming<HealthCheckResponse> {
    let mut service = HealthClient::new(client.channel.clone());
    let response = service.watch(HealthCheckRequest::default()).await.unwrap();
    response.into_inner()
}

#[tokio::test]
async fn a_connection_that_shows_no_key_is_closed_and_one_that_does_is_not() {
    let config = json!({
        "auth": {"keys": [api_key("web", json!({}))]},
        "limits": {"request_timeout": "1s"},
    });
    let (provider, folder) = config_folder(json!({}), config).await;
    let server = Process::serve(folder.path(), free_port(), &[]).await;
    provider.script([Reply::text("Hello.", Ending::Gated)]);

    let with_key = Client::new(&server.address).with_key("web");
    let turn = with_key.start_turn(&ask("Hi")).await.unwrap();
    let without_key = Client::new(&server.address);
    let mut health = watch_health(&without_key).await;
    let mut socket = TcpStream::connect(&server.address).await.unwrap();
    // This is the first byte of the HTTP/2 preface, and the rest never comes.
    socket.write_all(b"P").await.unwrap();

    eventually(async || socket.read(&mut [0; 64]).await.unwrap_or(0) == 0).await;
    eventually(async || health.message().await.is_err()).await;

    provider.gate.add_permits(1);
    let events = TurnEvents::default().read_to_end(turn).await;
    assert_eq!(events.stop_kind(), "COMPLETED");
}

#[tokio::test]
async fn a_turn_keeps_its_place_until_its_tool_ends_and_a_full_server_takes_a_cancel() {
    let config = json!({"tools": [slow_tool()], "limits": {"turns": 1}});
    let harness = Harness::with_config(profile_with_tools(), config).await;
    harness.provider.script([call("slow", "{}")]);
    let mut stream = harness.start_turn(&ask("Go.")).await.unwrap();
    let mut events = TurnEvents::default();
    let started = events.read_until("started", &mut stream).await;
    events.read_until("tool", &mut stream).await;
    drop(stream);

    for _ in 0..5 {
        rpc!(harness, Turns.cancel_turn, {"turn_id": started["turnId"]}).unwrap();
        assert_eq!(harness.refusal(&ask("Hi")).await.reason, "OVERLOADED");
    }

    harness.provider.gate.add_permits(1);
    eventually(async || harness.start_turn(&ask("Hi")).await.is_ok()).await;
}

/// Asks for the file that defines `symbol`. The versions of reflection are the same on the wire.
async fn reflect(client: &Client, version: &str, symbol: &str) -> ServerReflectionResponse {
    let request = Request::new(ServerReflectionRequest {
        message_request: Some(MessageRequest::FileContainingSymbol(symbol.into())),
        ..Default::default()
    });
    let path = format!("/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo");

    let mut grpc = Grpc::new(client.channel.clone());
    grpc.ready().await.unwrap();
    let response = grpc.unary(request, path.parse().unwrap(), ProstCodec::default());
    response.await.unwrap().into_inner()
}

#[tokio::test]
async fn both_versions_of_reflection_need_no_key_and_give_comments() {
    let config = json!({"auth": {"keys": [api_key("web", json!({}))]}});
    let harness = Harness::with_config(json!({}), config).await;
    for version in ["v1", "v1alpha"] {
        let response = reflect(&harness, version, "turnpike.v1.TurnService").await;

        let bytes = response.encode_to_vec();
        let text = String::from_utf8_lossy(&bytes);
        assert!(text.contains("Runs one turn."), "{version}");
    }
}

#[tokio::test]
async fn a_shutdown_fails_health_lets_a_tool_finish_and_writes_its_trace() {
    let config = json!({
        "tools": [slow_tool()],
        "limits": {"drain_timeout": "1ms"},
        "traces": {"dir": "traces"},
    });
    let (provider, folder) = config_folder(profile_with_tools(), config).await;
    let mut server = Process::serve(folder.path(), free_port(), &[]).await;
    let client = Client::new(&server.address);
    let mut health = watch_health(&client).await;

    provider.script([call("slow", "{}"), Reply::Stream(vec![], Ending::Hang)]);
    let mut turn_in_tool = client.start_turn(&ask("Go.")).await.unwrap();
    let mut events = TurnEvents::default();
    events.read_until("tool", &mut turn_in_tool).await;
    let hung_turn = client.start_turn(&ask("Hi")).await.unwrap();

    let observe_shutdown = async {
        eventually(async || {
            let response = health.message().await.unwrap().unwrap();
            response.status() == ServingStatus::NotServing
        })
        .await;

        // The end of this turn shows that the drain has timed out while the tool still runs.
        let hung_events = TurnEvents::default().read_to_end(hung_turn).await;
        assert_eq!(hung_events.error_reason(), "SHUTDOWN");

        provider.gate.add_permits(1);
        events.read_to_end(turn_in_tool).await
    };
    let (exited_cleanly, events) = tokio::join!(server.terminate(), observe_shutdown);

    assert!(exited_cleanly);
    assert_eq!(events.error_reason(), "SHUTDOWN");
    assert_eq!(events.tool_results()[0]["resultJson"], "{}");

    let mut trace_files = fs::read_dir(folder.path().join("traces")).unwrap();
    let trace_file = trace_files.next().unwrap().unwrap().path();
    assert_contains(fs::read_to_string(trace_file).unwrap(), "TOOL_OUTCOME_OK");
}
