//! Bodies that an HTTP tool answers with.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{JPEG, ZIP};
use crate::support::*;

/// Starts a server whose tool `look` answers with `reply`, and whose model calls that tool once.
async fn harness_with_tool(reply: Reply) -> Harness {
    let tool_server = MockProvider::start().await;
    tool_server.respond_with(move |_| reply.clone());

    let profile = json!({"tools": {"allow": ["*"]}});
    let config = json!({"tools": [{"name": "look", "http": {"url": tool_server.url}}]});
    let harness = Harness::with_config(profile, config).await;
    harness.provider.script([call("look", "{}"), say("Seen.")]);
    harness
}

#[tokio::test]
async fn a_body_is_decoded_or_left_out_and_never_garbled() {
    struct Case {
        content_type: &'static str,
        body: &'static [u8],
        model_reads: &'static str,
    }
    let cases = [
        Case {
            content_type: "text/plain; charset=ISO-8859-1",
            body: b"K\xf6ln",
            model_reads: "Köln",
        },
        Case {
            content_type: "application/json",
            body: b"\xef\xbb\xbf{\"a\":1}",
            model_reads: r#"{"a":1}"#,
        },
        Case {
            content_type: "application/octet-stream",
            body: "Köln".as_bytes(),
            model_reads: "Köln",
        },
        Case {
            content_type: "text/plain",
            body: ZIP,
            model_reads: "[Left out: a file of type application/zip.]",
        },
        Case {
            content_type: "text/plain",
            body: b"K\xf6ln",
            model_reads: "Error: The tool answered HTTP 200 OK. \
                          Its body is not valid UTF-8 text, and was left out.",
        },
    ];
    for case in cases {
        let harness = harness_with_tool(Reply::Bytes(case.content_type, case.body.to_vec())).await;
        harness.turn(&ask("Look.")).await;

        let sent = harness.provider.last_body();
        assert_eq!(sent["messages"][2]["content"], case.model_reads);
    }
}

#[tokio::test]
async fn a_body_that_is_cut_in_the_middle_of_a_character_keeps_its_start() {
    let harness = harness_with_tool(Reply::Endless("€".repeat(10_001))).await;
    let results = harness.turn(&ask("Look.")).await.tool_results();

    let text = results[0]["text"].as_str().unwrap();
    assert!(text.starts_with("€€€"));
    assert!(text.contains("was cut at the limit"));
}

#[tokio::test]
async fn a_picture_is_a_file_whatever_its_label() {
    let harness = harness_with_tool(Reply::Bytes("text/plain", JPEG.to_vec())).await;
    let results = harness.turn(&ask("Look.")).await.tool_results();
    assert_eq!(results[0]["media"][0]["mimeType"], "image/jpeg");
}

#[tokio::test]
async fn invoke_tool_returns_a_file_of_any_type() {
    let harness = harness_with_tool(Reply::Bytes("text/plain", ZIP.to_vec())).await;
    let response = rpc!(harness, Turns.invoke_tool, {"profile": "p", "name": "look"}).unwrap();
    assert_eq!(response["result"]["media"][0]["data"], STANDARD.encode(ZIP));
}
