//! Connections, the room on a replica, the services that need no key, and shutdown.

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;
use tonic_reflection::pb::v1::ServerReflectionRequest;
use tonic_reflection::pb::v1::server_reflection_request::MessageRequest;

use crate::support::process::{Process, free_port};
use crate::support::*;

fn with_a_slow_tool(more: Value) -> [Value; 2] {
    let tools = json!({"tools": [{"name": "slow", "http": {"url": "URL/tools/slow"}}]});
    [
        json!({"model": {"max_steps": 2}, "tools": {"allow": ["*"]}}),
        merged(tools, more),
    ]
}

async fn serve(
    provider: &MockProvider,
    [profile, config]: [Value; 2],
) -> (Process, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("turnpike.yaml"),
        config_text(provider, profile, config),
    )
    .unwrap();
    (
        Process::serve(folder.path(), free_port(), &[]).await,
        folder,
    )
}

#[tokio::test]
async fn a_connection_that_shows_no_key_is_closed_and_one_that_does_is_not() {
    let provider = MockProvider::start().await;
    let config =
        json!({"auth": {"keys": [api_key("web", json!({}))]}, "limits": {"request_timeout": "1s"}});
    let (server, _folder) = serve(&provider, [json!({}), config]).await;
    let anonymous = Client::new(&server.address);
    provider.script([Reply::Stream(
        vec![Piece::Text("Hello.".into())],
        Ending::Gated,
    )]);
    let turn = anonymous
        .with_key("web")
        .start_turn(&ask("Hi"))
        .await
        .unwrap();

    let mut health = HealthClient::new(Client::new(&server.address).channel);
    let mut watch = health
        .watch(HealthCheckRequest::default())
        .await
        .unwrap()
        .into_inner();
    let mut socket = tokio::net::TcpStream::connect(&server.address)
        .await
        .unwrap();
    socket.write_all(b"P").await.unwrap();
    eventually(async || socket.read(&mut [0; 64]).await.unwrap_or(0) == 0).await;
    eventually(async || watch.message().await.is_err()).await;
    provider.gate.add_permits(1);
    assert_eq!(
        TurnEvents::default().read_to_end(turn).await.stop_kind(),
        "COMPLETED"
    );
}

#[tokio::test]
async fn a_turn_keeps_its_place_until_its_tool_ends_and_a_full_server_takes_a_cancel() {
    let [profile, config] = with_a_slow_tool(json!({"limits": {"turns": 1}}));
    let harness = Harness::with_config(profile, config).await;
    harness.provider.script([call("slow", "{}")]);
    let (mut stream, mut answer) = (
        harness.start_turn(&ask("Go.")).await.unwrap(),
        TurnEvents::default(),
    );
    let id = answer.read_until("started", &mut stream).await["turnId"].clone();
    answer.read_until("tool", &mut stream).await;
    drop(stream);
    for _ in 0..5 {
        rpc!(harness, Turns.cancel_turn, {"turn_id": id}).unwrap();
        assert_eq!(harness.refusal(&ask("Hi")).await.reason, "OVERLOADED");
    }
    harness.provider.gate.add_permits(1);
    eventually(async || harness.start_turn(&ask("Hi")).await.is_ok()).await;
}

#[tokio::test]
async fn both_versions_of_reflection_need_no_key_and_give_comments() {
    let harness = Harness::with_config(
        json!({}),
        json!({"auth": {"keys": [api_key("web", json!({}))]}}),
    )
    .await;
    for version in ["v1", "v1alpha"] {
        let symbol = MessageRequest::FileContainingSymbol("turnpike.v1.TurnService".into());
        let request = ServerReflectionRequest {
            message_request: Some(symbol),
            ..Default::default()
        };
        let path = format!("/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo")
            .parse()
            .unwrap();
        let mut client = tonic::client::Grpc::new(harness.channel.clone());
        client.ready().await.unwrap();
        // The two versions' messages are the same on the wire.
        let codec =
            tonic_prost::ProstCodec::<_, tonic_reflection::pb::v1::ServerReflectionResponse>::default();
        let reply = client
            .unary(tonic::Request::new(request), path, codec)
            .await
            .unwrap()
            .into_inner();
        assert!(
            String::from_utf8_lossy(&prost::Message::encode_to_vec(&reply))
                .contains("Runs one turn."),
            "{version}"
        );
    }
}

#[tokio::test]
async fn a_shutdown_fails_health_lets_a_tool_finish_and_writes_its_trace() {
    let provider = MockProvider::start().await;
    let config =
        with_a_slow_tool(json!({"limits": {"drain_timeout": "1ms"}, "traces": {"dir": "traces"}}));
    let (mut server, folder) = serve(&provider, config).await;
    let client = Client::new(&server.address);
    let mut health = HealthClient::new(client.channel.clone());
    let mut watch = health
        .watch(HealthCheckRequest::default())
        .await
        .unwrap()
        .into_inner();
    provider.script([call("slow", "{}"), Reply::Stream(vec![], Ending::Hang)]);
    let (mut stream, mut answer) = (
        client.start_turn(&ask("Go.")).await.unwrap(),
        TurnEvents::default(),
    );
    answer.read_until("tool", &mut stream).await;
    let witness = client.start_turn(&ask("Hi")).await.unwrap();
    let reading = async {
        eventually(async || {
            watch.message().await.unwrap().unwrap().status() == ServingStatus::NotServing
        })
        .await;
        assert_eq!(
            TurnEvents::default()
                .read_to_end(witness)
                .await
                .error_reason(),
            "SHUTDOWN"
        );
        provider.gate.add_permits(1);
        answer.read_to_end(stream).await
    };
    let (ended_well, answer) = tokio::join!(server.terminate(), reading);
    assert!(
        ended_well
            && answer.error_reason() == "SHUTDOWN"
            && answer.tool_results()[0]["resultJson"] == "{}"
    );
    let file = std::fs::read_dir(folder.path().join("traces"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap();
    assert!(
        std::fs::read_to_string(file.path())
            .unwrap()
            .contains("TOOL_OUTCOME_OK")
    );
}
