//! Tests of the check of citations, against a server on loopback.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::thread;

use serde_json::json;

use crate::citations;

/// Starts a server that has only the page `/live`, and ends after two requests.
fn start_server() -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for socket in listener.incoming().flatten().take(2) {
            respond(socket);
        }
    });
    address
}

fn respond(mut socket: TcpStream) {
    let mut request = [0; 1024];
    let length = socket.read(&mut request).unwrap();
    let status = if request[..length].starts_with(b"GET /live") {
        200
    } else {
        404
    };
    write!(socket, "HTTP/1.1 {status} X\r\ncontent-length: 0\r\n\r\n").unwrap();
}

#[test]
#[ignore = "needs curl"]
fn only_a_dead_citation_is_named() {
    let address = start_server();
    let row = |id| json!({"id": id, "citation": format!("http://{address}/{id}")});
    let rows = format!("{}\n{}", row("live"), row("dead"));

    let error = citations::check(&rows).unwrap_err();

    let expected = format!("these do not answer:\ndead: http://{address}/dead");
    assert_eq!(error.to_string(), expected);
}
