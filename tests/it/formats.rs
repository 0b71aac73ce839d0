//! What a release stored must keep opening. The samples in `tests/formats/` are never rewritten.

use std::collections::BTreeSet;
use std::path::Path;

use crate::support::process::{self, Process, free_port};
use crate::support::*;

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats");

fn sample(name: &str) -> String {
    std::fs::read_to_string(format!("{SAMPLES}/{name}")).unwrap()
}

async fn serve(
    config: &str,
    provider: &MockProvider,
    folder: &Path,
    variables: &[(&str, &str)],
) -> Process {
    std::fs::write(
        folder.join("turnpike.yaml"),
        sample(config).replace("http://provider.invalid", &provider.url),
    )
    .unwrap();
    std::fs::write(folder.join("overlay.yaml"), sample("overlay.yaml")).unwrap();
    Process::serve(folder, free_port(), variables).await
}

#[tokio::test]
async fn a_stored_config_history_and_resume_token_still_work() {
    let (provider, folder) = (MockProvider::start().await, tempfile::tempdir().unwrap());
    let server = serve("config.yaml", &provider, folder.path(), &[]).await;
    let client = Client::new(&server.address);
    let resumes = sample("resumes.jsonl");
    assert_eq!(resumes.lines().count(), DIALECTS.len());
    for resume in resumes.lines() {
        provider.script([say("Done.")]);
        let answer = client.turn(&serde_json::from_str(resume).unwrap()).await;
        assert_eq!(answer.stop_kind(), "COMPLETED", "{resume}");
        // This model's state is bound to the exact prompt, which had a canary and a fence when it was stored.
        let is_bound_to_prompt = answer.done()["model"] == "anthropic-lab/m";
        let notices: &[&str] = if is_bound_to_prompt {
            &["STATE_DROPPED"]
        } else {
            &[]
        };
        assert_eq!(answer.notice_kinds(), notices, "{resume}");
        assert_eq!(
            provider.last_body().to_string().contains("signed-by"),
            !is_bound_to_prompt
        );
    }
}

#[tokio::test]
async fn stored_traces_still_open() {
    let mut command = process::turnpike(SAMPLES.as_ref());
    command.args(["traces", "--dir", ".", "sum"]);
    let Output {
        success: ok,
        stdout: table,
        stderr: errors,
    } = process::output(command).await;
    assert!(
        ok && errors.is_empty() && table.contains("6000"),
        "{table}{errors}"
    );
}

/// `store.jsonl` has a command for each key that Valkey held, with its values in hex and `DAY` for the UTC day.
#[tokio::test]
#[ignore = "needs valkey-server"]
async fn a_stored_profile_claim_log_and_ledger_still_hold() {
    let (provider, folder) = (MockProvider::start().await, tempfile::tempdir().unwrap());
    let valkey = Process::valkey(folder.path(), free_port()).await;
    let url = format!("redis://{}", valkey.address);
    let mut store = redis::Client::open(&*url)
        .unwrap()
        .get_connection()
        .unwrap();
    let today = jiff::Timestamp::now().as_second() / 86_400;
    for line in sample("store.jsonl").lines() {
        let (command, key, values): (String, String, Vec<String>) =
            serde_json::from_str(line).unwrap();
        let values: Vec<_> = values
            .iter()
            .map(|value| hex::decode(value).unwrap())
            .collect();
        // Tomorrow too, as midnight may pass.
        for key in
            BTreeSet::from([today, today + 1].map(|day| key.replace("DAY", &day.to_string())))
        {
            redis::cmd(&command)
                .arg(key)
                .arg(&values)
                .exec(&mut store)
                .unwrap();
        }
    }
    let server = serve("replica.yaml", &provider, folder.path(), &[("STORE", &url)]).await;
    let client = Client::new(&server.address).with_key("web");
    let requests: Value = serde_json::from_str(&sample("store-requests.json")).unwrap();

    assert_eq!(
        client.turn(&requests["detachable"]).await.done()["text"],
        "Stored."
    );
    assert_eq!(
        client
            .refusal(&merged(ask("Hi"), json!({"profile": "once"})))
            .await
            .reason,
        "QUOTA"
    );
    assert_eq!(
        rpc!(client, Turns.invoke_tool, (requests["claimed"])).unwrap()["result"]["resultJson"],
        r#"{"amount":1}"#
    );
    assert!(provider.requests().is_empty() && provider.tool_requests().is_empty());
    assert_eq!(
        rpc!(client, Turns.invoke_tool, (requests["unclaimed"])).unwrap()["result"]["resultJson"],
        r#"{"amount":2}"#
    );
    provider.script([say("[]")]);
    assert_eq!(
        client
            .turn(&merged(ask("Hi"), json!({"profile": "registered"})))
            .await
            .of_kind("structured")
            .pop()
            .unwrap()["json"],
        "[]"
    );
    assert!(provider.last_body().to_string().contains("Be stored."));
}

#[tokio::test]
async fn stored_hidden_values_still_open() {
    let provider = MockProvider::start().await;
    let folder = tempfile::tempdir().unwrap();
    let server = serve("config.yaml", &provider, folder.path(), &[]).await;
    let mut history: Vec<Value> = serde_json::from_str(&sample("hidden-values.json")).unwrap();
    provider.respond_with(|body| say(&first_pseudonym(body)));

    let request = merged(ask("Which card?"), json!({"subject": "ann"}));
    let answer = Client::new(&server.address)
        .chat(request, &mut history)
        .await;
    assert_eq!(answer.done()["text"], "4111 1111 1111 1111");
}
