//! Runs the examples that open `docs/tools.md`, with a scripted model.
//!
//! A block that starts with `# <name>` is a file. In a `console` block, a line that starts with `$`
//! is a command, and the lines after it are what it prints.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use tempfile::TempDir;

use crate::support::process::{self, Process, free_port};
use crate::support::*;

const PAGE: &str = include_str!("../../../docs/tools.md");

/// One section of the page, with its files in a folder of their own.
struct Example {
    folder: TempDir,
    session: String,
    /// It takes the place of the one port that the section uses.
    port: u16,
}

impl Example {
    fn new(heading: &str, provider: &MockProvider) -> Self {
        let (_, from_section) = PAGE.split_once(&format!("\n## {heading}\n")).unwrap();
        let (section, _) = from_section.split_once("\n## ").unwrap();
        let port = free_port();
        let section = section.replace("8000", &port.to_string());
        let section = section.replace("50051", &port.to_string());

        let folder = tempfile::tempdir().unwrap();
        let mut session = String::new();
        for block in section.split("```").skip(1).step_by(2) {
            let (language, code) = block.split_once('\n').unwrap();
            if language == "console" {
                session.push_str(code);
            } else {
                let name = code.lines().next().unwrap().strip_prefix("# ").unwrap();
                fs::write(folder.path().join(name), code).unwrap();
            }
        }

        let path = folder.path().join("turnpike.yaml");
        let example = fs::read_to_string(&path).unwrap();
        let openai = json!({"dialect": "openai-chat", "base_url": provider.url});
        let config = format!("{example}providers: {}", json!({"openai": openai}));
        fs::write(path, config).unwrap();

        Self {
            folder,
            session,
            port,
        }
    }

    /// Runs each command, and asserts that it prints what the page shows.
    async fn run(&self) {
        let mut servers = Vec::new();
        let session = self.session.strip_prefix("$ ").unwrap();
        for step in session.split("\n$ ") {
            let (line, expected) = step.split_once('\n').unwrap_or((step, ""));
            if let Some(line) = line.strip_suffix(" &") {
                servers.push(Process::start(&mut self.command(line), self.port).await);
                continue;
            }

            let printed = process::output(self.command(line)).await;

            printed.assert_success();
            assert_eq!(printed.stdout.trim_end(), expected.trim_end());
        }
    }

    /// The command sees no variable that could hold a real key.
    fn command(&self, line: &str) -> Command {
        let binaries = Path::new(env!("CARGO_BIN_EXE_turnpike")).parent().unwrap();
        let path = format!("{}:{}", binaries.display(), env::var("PATH").unwrap());
        let client = concat!(env!("CARGO_MANIFEST_DIR"), "/clients/python/src");

        let mut command = Command::new("sh");
        command
            .args(["-c", &format!("exec {line} 2>&1")])
            .current_dir(self.folder.path())
            .stdin(Stdio::null())
            .env_clear()
            .env("PATH", path)
            .env("HOME", self.folder.path())
            .env("PYTHONPATH", client)
            .env("OPENAI_API_KEY", KEY)
            .env("AWS_EC2_METADATA_DISABLED", "true");
        command
    }
}

/// Runs a section with a model that makes `first_reply`'s call and then says `answer`. Returns the
/// result that the model was sent.
async fn run_example(heading: &str, first_reply: Reply, answer: &str) -> Value {
    let provider = MockProvider::start().await;
    provider.script([first_reply, say(answer)]);

    Example::new(heading, &provider).run().await;

    let body = provider.last_body();
    conversation(&body).last().unwrap()["content"].clone()
}

/// Builds a reply with one call and no thought, which `turnpike run` would print.
fn only_call(name: &str, arguments: &str) -> Reply {
    let call = Piece::Call(name.into(), arguments.into());
    Reply::Stream(vec![call], Ending::Stop)
}

#[tokio::test]
#[ignore = "needs Python"]
async fn the_http_tool_works_as_the_page_shows() {
    let reply = only_call("find_order", r#"{"id":1042}"#);

    let result = run_example("An HTTP tool", reply, "Order 1042 has shipped.").await;

    assert_eq!(result, r#"{"id": 1042, "status": "shipped"}"#);
}

#[tokio::test]
#[ignore = "needs the Python SDK"]
async fn the_mcp_server_works_as_the_page_shows() {
    let reply = only_call("stock_count", r#"{"product":"kettle"}"#);

    let result = run_example("An MCP server", reply, "Yes, we have 3 kettles.").await;

    assert_contains(result.to_string(), "3 in stock");
}

#[tokio::test]
#[ignore = "needs Python with gRPC"]
async fn the_pause_and_its_resume_work_as_the_page_shows() {
    let reply = only_call("refund", r#"{"order":1042,"cents":3990}"#);

    let result = run_example("A pause and its resume", reply, "I have refunded $39.90.").await;

    assert_eq!(result, "Refunded 3990 cents for order 1042.");
}
