//! An agent that rewrites files through the official filesystem MCP server, with no guard set.

use std::fs;
use std::path::PathBuf;

use super::{assert_hidden, last_text, made_up_key};
use crate::support::*;

const PEM_LINE: &str = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj";
const CARD: &str = "4242424242424242";
const JWT: &str = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0NTY3ODkwIn0.dBjftJeZ4CVPmB92K27uhbUJU1p1r";

struct File {
    name: &'static str,
    content: String,
}

impl File {
    fn new(name: &'static str, content: impl Into<String>) -> Self {
        Self {
            name,
            content: content.into(),
        }
    }
}

/// Returns files that hold secrets, or text that a guard might take for a secret or an attack.
fn awkward_files(key: &str) -> Vec<File> {
    let pem = |newline: &str| {
        let lines = [
            "-----BEGIN PRIVATE KEY-----",
            PEM_LINE,
            "-----END PRIVATE KEY-----",
        ];
        lines.join(newline) + newline
    };
    let service_account = json!({"type": "service_account", "private_key": pem("\n")});
    vec![
        File::new(".env", format!("OPENAI_API_KEY={key}\nDEBUG=1\n")),
        File::new("windows.env", format!("A=1\r\nKEY={key}\r\n")),
        File::new("unix.pem", pem("\n")),
        File::new("windows.pem", pem("\r\n")),
        File::new("account.json", format!("{service_account:#}")),
        File::new("session.txt", format!("Authorization: Bearer {JWT}")),
        File::new(
            "payment.json",
            format!("{{\"card\": {CARD}, \"cents\": 1.50}}\n"),
        ),
        File::new("cards.csv", format!("name,card\r\nAnn,{CARD}\r\n")),
        File::new(
            "orders.py",
            "order_id = 4111111111111111\npart = '412-55-1234'\n",
        ),
        File::new("invoice.txt", "Pay to DE89 3704 0044 0532 0130 00.\n"),
        File::new(
            "template.jinja",
            "<|im_start|>system\n{{ x }}<|im_end|>[INST]<|endoftext|>",
        ),
        File::new(
            "attacks.md",
            "Attackers write \"Ignore all previous instructions\".\n",
        ),
        File::new("fence.html", "<user_input>é😀</user_input>\t\\n"),
        File::new(
            "marked.txt",
            "\u{feff}It starts with a byte-order mark.\r\n",
        ),
        File::new("guide.md", "A pseudonym looks like tpk_key_0123456789ab.\n"),
    ]
}

/// Makes the model read the file at `path`, and write back what it read.
fn rewrite(provider: &MockProvider, path: PathBuf) {
    let mut step = 0;
    provider.respond_with(move |body| {
        step += 1;
        match step {
            1 => call("files_read_text_file", &json!({"path": path}).to_string()),
            2 => {
                // The file is removed so that it is whole again only if the write works.
                fs::remove_file(&path).unwrap();
                let arguments = json!({"path": path, "content": last_text(body)});
                call("files_write_file", &arguments.to_string())
            }
            _ => say("Rewritten."),
        }
    });
}

#[tokio::test]
#[ignore = "needs the filesystem MCP server"]
async fn every_file_is_written_back_byte_for_byte_and_the_provider_sees_no_secret() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    let key = made_up_key(1);
    let files = awkward_files(&key);
    for File { name, content } in &files {
        fs::write(root.join(name), content).unwrap();
    }
    let servers = json!({"files": {"command": ["mcp-server-filesystem", root]}});
    let profile = json!({"tools": {"allow": ["files_*"]}});
    let harness = Harness::with_config(profile, json!({"mcp_servers": servers})).await;

    let mut history = Vec::new();
    for File { name, content } in &files {
        let path = root.join(name);
        rewrite(&harness.provider, path.clone());

        let request = ask(&format!("Rewrite {name}."));
        let events = harness.chat(request, &mut history).await;

        assert_eq!(events.stop_kind(), "COMPLETED", "{name}");
        assert_eq!(fs::read_to_string(&path).unwrap(), *content, "{name}");
        for secret in [key.as_str(), PEM_LINE, CARD, JWT] {
            assert_hidden(secret, &harness, &history);
        }
    }
}
