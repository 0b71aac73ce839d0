//! What the server does with a path that it does not serve, and with a host that breaks off.
//!
//! These tests speak HTTP/2 themselves, since a gRPC stub can send neither a reset nor bad bytes.
//!
//! A break wakes both the turn's task and the response's. The tests of a bare break run on the
//! multi-threaded scheduler, as the server does, because there the turn's task runs first.

use bytes::{BufMut, Bytes};
use h2::{Reason, RecvStream, SendStream};
use prost::Message;
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::task::AbortOnDropHandle;
use tonic::Code;
use turnpike::proto::HostMessage;
use turnpike::{MemorySink, Server, Settings};

use crate::support::eventually;

const MAX_REQUEST_BYTES: u32 = 10_000;

/// A server whose model never answers, so that a turn runs until something ends it.
struct FrontDoor {
    address: String,
    traces: MemorySink,
    provider: TcpListener,
    _server: AbortOnDropHandle<()>,
}

/// One request on a connection of its own.
struct Call {
    sender: SendStream<Bytes>,
    response: http::Response<RecvStream>,
    connection: AbortOnDropHandle<()>,
}

impl FrontDoor {
    /// Starts a server with a key for each scope. The key is the scope's name.
    async fn start() -> Self {
        let provider = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let base_url = format!("http://{}", provider.local_addr().unwrap());
        let config = json!({
            "auth": {"keys": [key("run"), key("catalog"), key("admin")]},
            "limits": {"request_bytes": MAX_REQUEST_BYTES},
            "providers": {"lab": {"dialect": "openai-chat", "base_url": base_url}},
            "profiles": [{"id": "p", "model": {"allow": ["lab/m"]}}],
        });
        let settings = Settings::from_yaml(&config.to_string(), Default::default()).unwrap();
        let server = Server::new(settings).await.unwrap();
        let traces = MemorySink::new(10);
        server.kernel().add_trace_sink(traces.clone());

        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let serving = tokio::spawn(async move {
            let shutdown = std::future::pending();
            server.serve(listener, shutdown).await.unwrap();
        });
        Self {
            address,
            traces,
            provider,
            _server: AbortOnDropHandle::new(serving),
        }
    }

    /// Sends one message, leaves the request open, and waits for the response's headers.
    async fn call(&self, path: &str, key: Option<&str>, message: &[u8]) -> Call {
        let socket = TcpStream::connect(&self.address).await.unwrap();
        let (client, connection) = h2::client::handshake(socket).await.unwrap();
        let connection = AbortOnDropHandle::new(tokio::spawn(async move {
            connection.await.ok();
        }));

        let mut request = http::Request::post(format!("http://{}{path}", self.address))
            .header("content-type", "application/grpc");
        if let Some(key) = key {
            request = request.header("authorization", format!("Bearer {key}"));
        }
        let request = request.body(()).unwrap();
        let mut client = client.ready().await.unwrap();
        let (response, mut sender) = client.send_request(request, false).unwrap();
        sender.send_data(framed(message), false).unwrap();

        Call {
            sender,
            response: response.await.unwrap(),
            connection,
        }
    }

    /// Returns once the turn waits for its model, with the socket on which it waits.
    async fn start_hosted_turn(&self) -> (Call, TcpStream) {
        let start = json!({"start": {"request": {"profile": "p", "input": {"text": "Hi"}}}});
        let start: HostMessage = turnpike::json::from_str(&start.to_string()).unwrap();
        let path = "/turnpike.v1.TurnService/RunHostedTurn";
        let call = self.call(path, Some("run"), &start.encode_to_vec()).await;
        assert_eq!(call.refusal(), None);

        let (model, _) = self.provider.accept().await.unwrap();
        model.readable().await.unwrap();
        (call, model)
    }

    /// Waits for the turn's trace, and returns why it says that the turn stopped.
    async fn traced_stop(&self) -> String {
        eventually(async || !self.traces.records().is_empty()).await;
        self.traces.records()[0].stop.clone().unwrap().native
    }
}

impl Call {
    /// Returns the status of a request that was refused before any message was sent back.
    fn refusal(&self) -> Option<Code> {
        let status = self.response.headers().get("grpc-status")?;
        Some(Code::from_bytes(status.as_bytes()))
    }

    fn send(&mut self, bytes: Bytes) {
        self.sender.send_data(bytes, false).unwrap();
    }
}

fn key(scope: &str) -> Value {
    let sha256 = ring::digest::digest(&ring::digest::SHA256, scope.as_bytes());
    json!({"name": scope, "sha256": hex::encode(sha256), "scopes": [scope]})
}

/// Returns the start of an uncompressed gRPC message of `length` bytes.
fn prefix(length: u32) -> Vec<u8> {
    let mut bytes = vec![0];
    bytes.put_u32(length);
    bytes
}

fn framed(message: &[u8]) -> Bytes {
    let mut bytes = prefix(message.len().try_into().unwrap());
    bytes.extend_from_slice(message);
    bytes.into()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_host_whose_connection_closes_is_traced_as_disconnected() {
    let door = FrontDoor::start().await;
    let (call, _model) = door.start_hosted_turn().await;

    call.connection.abort();

    assert_eq!(door.traced_stop().await, "disconnected");
}

/// This runs on one thread, where yielding lets the connection send the bytes before it is cut.
#[tokio::test]
async fn a_host_that_dies_within_a_message_is_traced_as_disconnected() {
    let door = FrontDoor::start().await;
    let (mut call, _model) = door.start_hosted_turn().await;

    call.send(prefix(100).into());
    tokio::task::yield_now().await;
    call.connection.abort();

    assert_eq!(door.traced_stop().await, "disconnected");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_host_that_resets_its_stream_is_traced_as_disconnected() {
    for reason in [Reason::CANCEL, Reason::INTERNAL_ERROR, Reason::NO_ERROR] {
        let door = FrontDoor::start().await;
        let (mut call, _model) = door.start_hosted_turn().await;

        call.sender.send_reset(reason);

        assert_eq!(door.traced_stop().await, "disconnected", "{reason:?}");
    }
}

#[tokio::test]
async fn a_message_that_does_not_decode_is_a_bad_host_message() {
    let door = FrontDoor::start().await;
    let (mut call, _model) = door.start_hosted_turn().await;

    call.send(framed(b"\xff\xff\xff"));

    assert_eq!(door.traced_stop().await, "bad_host_message");
}

#[tokio::test]
async fn a_message_that_is_too_large_is_a_bad_host_message() {
    let door = FrontDoor::start().await;
    let (mut call, _model) = door.start_hosted_turn().await;

    call.send(prefix(MAX_REQUEST_BYTES + 1).into());

    assert_eq!(door.traced_stop().await, "bad_host_message");
}

#[tokio::test]
async fn an_unknown_path_of_the_api_is_unimplemented_only_to_a_key_with_its_scope() {
    struct Case {
        service: &'static str,
        key: Option<&'static str>,
        expected: Code,
    }
    let cases = [
        Case {
            service: "TurnService",
            key: None,
            expected: Code::Unauthenticated,
        },
        Case {
            service: "TurnService",
            key: Some("run"),
            expected: Code::PermissionDenied,
        },
        Case {
            service: "TurnService",
            key: Some("admin"),
            expected: Code::Unimplemented,
        },
        Case {
            service: "CatalogService",
            key: Some("catalog"),
            expected: Code::Unimplemented,
        },
        Case {
            service: "OtherService",
            key: None,
            expected: Code::Unauthenticated,
        },
    ];

    let door = FrontDoor::start().await;
    for case in cases {
        let path = format!("/turnpike.v1.{}/Unknown", case.service);
        let call = door.call(&path, case.key, b"").await;
        assert_eq!(call.refusal(), Some(case.expected), "{path} {:?}", case.key);
    }
}

#[tokio::test]
async fn any_other_unknown_path_is_unimplemented() {
    let door = FrontDoor::start().await;
    for path in [
        "/",
        "/other.Service/Method",
        "/grpc.health.v1.Health/List",
        "//turnpike.v1.ProfileService/ListProfiles",
        "/grpc.health.v1.Health/../turnpike.v1.ProfileService/ListProfiles",
    ] {
        let call = door.call(path, None, b"").await;
        assert_eq!(call.refusal(), Some(Code::Unimplemented), "{path}");
    }
}
