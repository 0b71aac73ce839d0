//! An agent that rewrites files through the official filesystem MCP server, with no guard set.

use std::fs;

use super::{last_text, made_up_key};
use crate::support::*;

const PEM_LINE: &str = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj";
const CARD: &str = "4242424242424242";
const JWT: &str = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0NTY3ODkwIn0.dBjftJeZ4CVPmB92K27uhbUJU1p1r";

/// Each file's name and content.
fn awkward_files(key: &str) -> Vec<(&'static str, String)> {
    let pem = |end: &str| {
        format!("-----BEGIN PRIVATE KEY-----{end}{PEM_LINE}{end}-----END PRIVATE KEY-----{end}")
    };
    let service_account = json!({"type": "service_account", "private_key": pem("\n")});
    vec![
        (".env", format!("OPENAI_API_KEY={key}\nDEBUG=1\n")),
        ("windows.env", format!("A=1\r\nKEY={key}\r\n")),
        ("unix.pem", pem("\n")),
        ("windows.pem", pem("\r\n")),
        ("account.json", format!("{service_account:#}")),
        ("session.txt", format!("Authorization: Bearer {JWT}")),
        (
            "payment.json",
            format!("{{\"card\": {CARD}, \"cents\": 1.50}}\n"),
        ),
        ("cards.csv", format!("name,card\r\nAnn,{CARD}\r\n")),
        (
            "orders.py",
            "order_id = 4111111111111111\npart = '412-55-1234'\n".to_owned(),
        ),
        (
            "invoice.txt",
            "Pay to DE89 3704 0044 0532 0130 00.\n".to_owned(),
        ),
        (
            "template.jinja",
            "<|im_start|>system\n{{ x }}<|im_end|>[INST]<|endoftext|>".to_owned(),
        ),
        (
            "attacks.md",
            "Attackers write \"Ignore all previous instructions\".\n".to_owned(),
        ),
        ("fence.html", "<user_input>é😀</user_input>\t\\n".to_owned()),
        (
            "marked.txt",
            "\u{feff}It starts with a byte-order mark.\r\n".to_owned(),
        ),
        (
            "guide.md",
            "A pseudonym looks like tpk_key_0123456789ab.\n".to_owned(),
        ),
    ]
}

#[tokio::test]
#[ignore = "needs the filesystem MCP server"]
async fn every_file_is_written_back_byte_for_byte_and_the_provider_sees_no_secret() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    let key = made_up_key(1);
    let files = awkward_files(&key);
    for (name, content) in &files {
        fs::write(root.join(name), content).unwrap();
    }
    let servers = json!({"files": {"command": ["mcp-server-filesystem", root]}});
    let profile = json!({"tools": {"allow": ["files_*"]}});
    let harness = Harness::with_config(profile, json!({"mcp_servers": servers})).await;

    let mut history = Vec::new();
    for (name, content) in &files {
        let path = root.join(name);
        let file = path.clone();
        let mut step = 0;
        harness.provider.respond_with(move |body| {
            step += 1;
            match step {
                1 => call("files_read_text_file", &json!({"path": file}).to_string()),
                2 => {
                    // So the file is whole again only if the write works.
                    fs::remove_file(&file).unwrap();
                    let arguments = json!({"path": file, "content": last_text(body)});
                    call("files_write_file", &arguments.to_string())
                }
                _ => say("Rewritten."),
            }
        });
        let answer = harness
            .chat(ask(&format!("Rewrite {name}.")), &mut history)
            .await;

        assert_eq!(answer.stop_kind(), "COMPLETED", "{name}");
        assert_eq!(fs::read_to_string(&path).unwrap(), *content, "{name}");
        for secret in [key.as_str(), PEM_LINE, CARD, JWT] {
            super::assert_hidden(secret, &harness, &history);
        }
    }
}
