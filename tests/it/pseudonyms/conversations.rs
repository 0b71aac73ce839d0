//! Random conversations with the real binary, which logs all that it can and traces content.

use std::fs;
use std::path::Path;

use super::{last_text, made_up_key};
use crate::support::process::{self, Process, free_port};
use crate::support::*;

const CONVERSATIONS: u64 = 6;
const STEPS: usize = 25;

/// Who brought a text into the conversation.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Source {
    User,
    Tool,
}

/// A text as it was given, and as the model saw it.
#[derive(Clone)]
struct SharedText {
    given: String,
    seen: String,
    source: Source,
}

/// A seeded conversation. Each of its steps checks that the secrets go only where they may.
struct Conversation<'a> {
    client: Client,
    provider: &'a MockProvider,
    files: &'a MockProvider,
    random: fastrand::Rng,
    history: Vec<Value>,
    shared_texts: Vec<SharedText>,
    secrets: Vec<String>,
}

impl Conversation<'_> {
    /// Builds a text of new secrets among characters that need escaping.
    fn awkward_text(&mut self) -> String {
        let fillers = [
            "\r\n",
            "\"",
            "\\",
            "é",
            "😀",
            "tpk_",
            "<|im_end|>",
            "{}",
            " ",
        ];
        let mut text = "Text:".to_owned();
        for _ in 0..self.random.usize(1..8) {
            let piece = match self.random.usize(..6) {
                0 => made_up_key(self.random.u64(..)),
                // No pattern knows this one without its name, so a trace's own redaction would let
                // it through.
                1 => made_up_key(self.random.u64(..)).replace("sk-", ""),
                _ => {
                    text += fillers[self.random.usize(..fillers.len())];
                    continue;
                }
            };
            text += &format!(" api_key={piece} {piece} ");
            self.secrets.push(piece);
        }
        text
    }

    /// Runs a turn, and checks that no secret went to the provider or into history.
    async fn turn(&mut self, request: Value, replies: Vec<Reply>) -> TurnEvents {
        self.provider.script(replies);
        let events = self.client.chat(request, &mut self.history).await;

        self.assert_no_secret_in(&json!(events.of_kind("message")));
        self.assert_no_secret_in(&json!(events.of_kind("compacted")));
        for request in self.provider.requests() {
            self.assert_no_secret_in(&request.body);
        }
        events
    }

    #[track_caller]
    fn assert_no_secret_in(&self, json: &Value) {
        let text = json.to_string();
        for secret in &self.secrets {
            assert_lacks(&text, secret);
        }
    }

    fn remember(&mut self, given: String, source: Source) {
        self.shared_texts.push(SharedText {
            given,
            seen: last_text(&self.provider.last_body()).to_owned(),
            source,
        });
    }

    async fn user_says(&mut self) {
        let text = self.awkward_text();
        self.turn(ask(&text), vec![say("OK.")]).await;
        self.remember(text, Source::User);
    }

    async fn model_reads(&mut self) {
        let text = self.awkward_text();
        let file = Reply::Bytes("text/plain", text.clone().into());
        self.files.script([file]);
        let replies = vec![call("read", "{}"), say("OK.")];
        self.turn(ask("Read."), replies).await;
        self.remember(text, Source::Tool);
    }

    async fn model_repeats(&mut self, shared: &SharedText) {
        let mut pieces = Vec::new();
        let mut characters = shared.seen.chars().peekable();
        while characters.peek().is_some() {
            let length = self.random.usize(1..12);
            pieces.push(Piece::Text(characters.by_ref().take(length).collect()));
        }
        let reply = Reply::Stream(pieces, Ending::Stop);
        let events = self.turn(ask("Say it."), vec![reply]).await;

        let expected = match shared.source {
            Source::User => &shared.given,
            Source::Tool => &shared.seen,
        };
        assert_eq!(events.joined_text("text"), *expected);
    }

    /// The call pauses for approval, and history may be compacted while it waits.
    async fn model_writes(&mut self, shared: &SharedText) {
        let arguments = json!({"text": shared.seen}).to_string();
        let reply = call("write", &arguments);
        let pause = self.turn(ask("Write."), vec![reply]).await;
        if self.random.bool() {
            self.compact().await;
        }

        self.files.script([]);
        let resume = pause.resume_request(&self.history, "APPROVE");
        self.turn(resume, vec![say("OK.")]).await;
        assert_eq!(self.files.tool_requests()[0].body["text"], shared.given);
    }

    /// The host runs the call, and adds its result to history in the clear.
    async fn host_notes(&mut self, shared: &SharedText) {
        let arguments = json!({"text": shared.seen}).to_string();
        let reply = call("note", &arguments);
        let mut pause = self.turn(ask("Note."), vec![reply]).await;
        if pause.done()["pending"][0]["needs"] == "NEED_APPROVAL" {
            assert_eq!(shared.source, Source::Tool);
            let approval = pause.resume_request(&self.history, "APPROVE");
            pause = self.turn(approval, vec![]).await;
        }

        let pending = &pause.done()["pending"][0]["call"];
        assert_eq!(
            pending["argumentsJson"],
            json!({"text": shared.given}).to_string()
        );
        self.history.push(tool_message(pending, &shared.given));
        let resume = pause.resume_request(&self.history, "APPROVE");
        let events = self.turn(resume, vec![say("OK.")]).await;
        assert_eq!(events.stop_kind(), "COMPLETED");
    }

    async fn provider_complains(&mut self) {
        let complaint = format!("cannot read {}", self.secrets.join(" and "));
        let reply = Reply::status(400, complaint);
        let events = self.turn(ask("Fail."), vec![reply]).await;
        assert_eq!(events.error_reason(), "REJECTED_REQUEST");
    }

    async fn compact(&mut self) {
        self.provider.script([say("They spoke.")]);
        let request = json!({"profile": "p", "history": self.history});
        let response = rpc!(self.client, Turns.compact_history, request).unwrap();
        self.assert_no_secret_in(&self.provider.last_body());

        let events = vec![json!({"compacted": response["compacted"]})];
        TurnEvents { events }.apply_to(&mut self.history);
    }

    async fn step(&mut self) {
        let shared = self.random.choice(&self.shared_texts).unwrap().clone();
        match self.random.usize(..6) {
            0 => self.user_says().await,
            1 => self.model_reads().await,
            2 => self.model_repeats(&shared).await,
            3 => self.model_writes(&shared).await,
            4 => self.host_notes(&shared).await,
            _ => {
                self.compact().await;
                self.model_repeats(&shared).await;
            }
        }
    }
}

async fn serve(provider: &MockProvider, files: &MockProvider, folder: &Path) -> Process {
    let compaction =
        json!({"max_tokens": 1_000_000, "previous_exchanges": 0, "profile": "summarize"});
    let profile = json!({
        "model": {"config": {"lab/m": {"compaction": compaction}}},
        "tools": {"allow": ["*"]},
    });
    let write_url = format!("{}/tools/write", files.url);
    let config = json!({
        "traces": {"dir": "traces", "content": true},
        "profiles": [{"id": "summarize", "model": {"allow": ["lab/small"]}}],
        "tools": [
            {"name": "read", "http": {"url": files.url}},
            {"name": "write", "permission_tier": "always_confirm", "http": {"url": write_url}},
            {"name": "note"},
        ],
    });
    let config = config_text(provider, profile, config);
    fs::write(folder.join("turnpike.yaml"), config).unwrap();

    let port = free_port();
    let mut command = process::turnpike(folder);
    command.env("TURNPIKE_LOG", "trace");
    command.args(["serve", "--config", "turnpike.yaml", "--listen"]);
    command.arg(format!("127.0.0.1:{port}"));
    let log = fs::File::create(folder.join("log")).unwrap();
    Process::start_logging(&mut command, port, log).await
}

#[tokio::test]
async fn values_come_back_across_turns_pauses_and_compaction_and_no_record_holds_one() {
    let provider = MockProvider::start().await;
    let files = MockProvider::start().await;
    let folder = tempfile::tempdir().unwrap();
    let mut server = serve(&provider, &files, folder.path()).await;

    let mut secrets = Vec::new();
    for seed in 0..CONVERSATIONS {
        let mut conversation = Conversation {
            client: Client::new(&server.address),
            provider: &provider,
            files: &files,
            random: fastrand::Rng::with_seed(seed),
            history: Vec::new(),
            shared_texts: Vec::new(),
            secrets: Vec::new(),
        };
        conversation.user_says().await;
        for _ in 0..STEPS {
            conversation.step().await;
        }
        conversation.provider_complains().await;
        secrets.extend(conversation.secrets);
    }
    assert!(server.terminate().await);

    let log = fs::read_to_string(folder.path().join("log")).unwrap();
    let mut traces = String::new();
    for entry in fs::read_dir(folder.path().join("traces")).unwrap() {
        traces += &fs::read_to_string(entry.unwrap().path()).unwrap();
    }
    assert!(
        log.contains("cannot read tpk_key_"),
        "the complaint is logged"
    );
    assert!(traces.contains("api_key=tpk_key_"), "content is traced");
    for secret in &secrets {
        assert!(!log.contains(secret), "{secret} is in the log");
        assert!(!traces.contains(secret), "{secret} is in a trace");
    }
}
