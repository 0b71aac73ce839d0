//! What a release stored must keep opening. The samples in `tests/formats/` are never rewritten.

use std::collections::BTreeSet;
use std::fs;

use jiff::Timestamp;
use tempfile::TempDir;

use crate::support::process::{Process, free_port};
use crate::support::*;

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats");

fn sample(name: &str) -> String {
    fs::read_to_string(format!("{SAMPLES}/{name}")).unwrap()
}

/// The binary, serving a stored config and the stored overlay against a mock provider.
struct SampleServer {
    provider: MockProvider,
    client: Client,
    _process: Process,
    _folder: TempDir,
}

impl SampleServer {
    async fn start(config_name: &str, variables: &[(&str, &str)]) -> Self {
        let provider = MockProvider::start().await;
        let folder = tempfile::tempdir().unwrap();
        let config = sample(config_name).replace("http://provider.invalid", &provider.url);
        fs::write(folder.path().join("turnpike.yaml"), config).unwrap();
        fs::write(folder.path().join("overlay.yaml"), sample("overlay.yaml")).unwrap();

        let process = Process::serve(folder.path(), free_port(), variables).await;
        Self {
            provider,
            client: Client::new(&process.address),
            _process: process,
            _folder: folder,
        }
    }
}

#[tokio::test]
async fn a_stored_config_history_and_resume_token_still_work() {
    let server = SampleServer::start("config.yaml", &[]).await;
    let resumes = sample("resumes.jsonl");
    assert_eq!(resumes.lines().count(), DIALECTS.len());

    for resume in resumes.lines() {
        server.provider.script([say("Done.")]);
        let request = serde_json::from_str(resume).unwrap();
        let answer = server.client.turn(&request).await;
        assert_eq!(answer.stop_kind(), "COMPLETED", "{resume}");

        let sent = server.provider.last_body().to_string();
        if answer.done()["model"] == "anthropic-lab/m" {
            // This model's state is bound to the exact prompt, which had a canary and a fence when
            // it was stored.
            assert_eq!(answer.notice_kinds(), ["STATE_DROPPED"], "{resume}");
            assert_lacks(sent, "signed-by");
        } else {
            assert!(answer.notice_kinds().is_empty(), "{resume}");
            assert_contains(sent, "signed-by");
        }
    }
}

#[tokio::test]
async fn stored_traces_still_open() {
    let mut command = process::turnpike(SAMPLES.as_ref());
    command.args(["traces", "--dir", ".", "sum"]);

    let output = process::output(command).await;
    output.assert_success();
    assert_eq!(output.stderr, "");
    assert_contains(output.stdout, "6000");
}

#[tokio::test]
async fn stored_hidden_values_still_open() {
    let server = SampleServer::start("config.yaml", &[]).await;
    server
        .provider
        .respond_with(|body| say(&first_pseudonym(body)));
    let mut history: Vec<Value> = serde_json::from_str(&sample("hidden-values.json")).unwrap();

    let request = merged(ask("Which card?"), json!({"subject": "ann"}));
    let answer = server.client.chat(request, &mut history).await;
    assert_eq!(answer.done()["text"], "4111 1111 1111 1111");
}

/// Loads `store.jsonl` into Valkey. It has one command for each key that Valkey held, with the
/// values in hex and `DAY` for the UTC day.
fn load_stored_keys(url: &str) {
    let mut store = redis::Client::open(url).unwrap().get_connection().unwrap();
    let today = Timestamp::now().as_second() / 86_400;
    for line in sample("store.jsonl").lines() {
        let (command, key, values): (String, String, Vec<String>) =
            serde_json::from_str(line).unwrap();
        let values: Vec<_> = values
            .iter()
            .map(|value| hex::decode(value).unwrap())
            .collect();

        // Midnight may pass during a test, so a daily key is also written for tomorrow.
        let keys = [today, today + 1].map(|day| key.replace("DAY", &day.to_string()));
        for key in BTreeSet::from(keys) {
            redis::cmd(&command)
                .arg(key)
                .arg(&values)
                .exec(&mut store)
                .unwrap();
        }
    }
}

/// A replica whose Valkey holds the stored keys.
struct SampleReplica {
    server: SampleServer,
    /// It sends the key that made the stored requests.
    client: Client,
    _valkey: Process,
    _valkey_folder: TempDir,
}

impl SampleReplica {
    async fn start() -> Self {
        let valkey_folder = tempfile::tempdir().unwrap();
        let valkey = Process::valkey(valkey_folder.path(), free_port()).await;
        let url = format!("redis://{}", valkey.address);
        load_stored_keys(&url);

        let server = SampleServer::start("replica.yaml", &[("STORE", &url)]).await;
        Self {
            client: server.client.with_key("web"),
            server,
            _valkey: valkey,
            _valkey_folder: valkey_folder,
        }
    }

    #[track_caller]
    fn assert_nothing_was_called(&self) {
        assert!(self.server.provider.requests().is_empty());
        assert!(self.server.provider.tool_requests().is_empty());
    }
}

fn stored_request(name: &str) -> Value {
    let requests: Value = serde_json::from_str(&sample("store-requests.json")).unwrap();
    requests[name].clone()
}

#[tokio::test]
#[ignore = "needs valkey-server"]
async fn a_stored_turn_log_is_still_replayed() {
    let replica = SampleReplica::start().await;

    let answer = replica.client.turn(&stored_request("detachable")).await;
    assert_eq!(answer.done()["text"], "Stored.");
    replica.assert_nothing_was_called();
}

#[tokio::test]
#[ignore = "needs valkey-server"]
async fn a_stored_quota_count_still_holds() {
    let replica = SampleReplica::start().await;

    let request = merged(ask("Hi"), json!({"profile": "once"}));
    assert_eq!(replica.client.refusal(&request).await.reason, "QUOTA");
    replica.assert_nothing_was_called();
}

#[tokio::test]
#[ignore = "needs valkey-server"]
async fn a_stored_claim_still_holds_and_an_unclaimed_approval_still_runs() {
    let replica = SampleReplica::start().await;

    let request = stored_request("claimed");
    let claimed = rpc!(replica.client, Turns.invoke_tool, request).unwrap();
    assert_eq!(claimed["result"]["resultJson"], r#"{"amount":1}"#);
    replica.assert_nothing_was_called();

    let request = stored_request("unclaimed");
    let unclaimed = rpc!(replica.client, Turns.invoke_tool, request).unwrap();
    assert_eq!(unclaimed["result"]["resultJson"], r#"{"amount":2}"#);
}

#[tokio::test]
#[ignore = "needs valkey-server"]
async fn a_stored_profile_and_its_schema_still_run() {
    let replica = SampleReplica::start().await;
    let provider = &replica.server.provider;
    provider.script([say("[]")]);

    let request = merged(ask("Hi"), json!({"profile": "registered"}));
    let answer = replica.client.turn(&request).await;
    assert_eq!(answer.of_kind("structured").pop().unwrap()["json"], "[]");
    assert_contains(provider.last_body().to_string(), "Be stored.");
}
