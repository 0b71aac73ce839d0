//! Against programs that others wrote: llama-server, an MCP server, grpcurl and Prometheus.

use std::process::Command;

use crate::support::process::{self, Process, free_port};
use crate::support::*;

const MCP_SERVER: &str = "mcp-server-everything";

pub async fn get(url: &str) -> String {
    let mut curl = Command::new("curl");
    curl.args(["--silent", "--fail", "--noproxy", "*", url]);
    process::output(curl).await.stdout
}

async fn llama_server() -> Process {
    let (port, model) = (free_port(), std::env::var("TURNPIKE_TEST_GGUF").unwrap());
    let options = [
        "--jinja",
        "--alias",
        "smol",
        "--ctx-size",
        "1024",
        "--parallel",
        "1",
        "--temp",
        "0",
        "--host",
        "127.0.0.1",
        "--port",
        &port.to_string(),
    ];
    let server = Process::start(
        Command::new("llama-server")
            .args(["--model", &model])
            .args(options),
        port,
    )
    .await;
    eventually(async || {
        !get(&format!("http://{}/health", server.address))
            .await
            .is_empty()
    })
    .await;
    server
}

/// One test, since the model takes a while to load and both cores to run.
#[tokio::test]
#[ignore = "needs llama-server and an MCP server"]
async fn a_real_model_answers_calls_tools_follows_a_schema_and_overflows() {
    let llama = llama_server().await;
    let dialects = ["openai-chat", "anthropic", "openai-responses"];
    let providers: Value = dialects
        .map(|it| {
            (
                format!("{it}-lab"),
                json!({"base_url": format!("http://{}/v1", llama.address)}),
            )
        })
        .into_iter()
        .collect();
    let models = dialects.map(|dialect| format!("{dialect}-lab/smol"));
    let brief: Value = models
        .iter()
        .map(|id| (id.clone(), json!({"max_output_tokens": 60})))
        .collect();
    let base = json!({"model": {"allow": models, "config": brief, "max_steps": 2}});
    let profiles = [
        ("tools", json!({"tools": {"allow": ["everything_get-sum"]}})),
        (
            "typed",
            json!({"outputs": {"structured": {"allow_request_schema": true}}}),
        ),
        ("guarded", json!({"guardrails": {"canary": true}})),
    ];
    let profiles = profiles.map(|(id, more)| merged(merged(base.clone(), more), json!({"id": id})));
    let config = json!({"providers": providers, "profiles": profiles, "mcp_servers": {"everything": {"command": [MCP_SERVER]}}});
    let harness = Harness::with_config(base, config).await;
    let on = |profile: &str, model: &str, text: &str| {
        merged(ask(text), json!({"profile": profile, "model": model}))
    };

    for model in &models {
        let answer = harness
            .turn(&on("guarded", model, "What is the capital of France?"))
            .await;
        assert!(
            answer.joined_text("text").contains("Paris")
                && answer.done()["usage"].get("estimated").is_none(),
            "{}",
            answer.done()
        );
        let answer = harness
            .turn(&on(
                "tools",
                model,
                "Use the tool to get the sum of 17 and 25.",
            ))
            .await;
        assert!(
            json!(answer.tool_results()).to_string().contains("is 42")
                && answer.of_kind("tokens").len() == 2,
            "{model}: {:#?}",
            answer.of_kind("message")
        );
    }
    let schema = json!({"type": "object", "properties": {"capital": {"type": "string"}}, "required": ["capital"], "additionalProperties": false});
    let typed = harness
        .turn(&merged(
            on("typed", &models[0], "What is the capital of France?"),
            json!({"output_schema_json": schema.to_string()}),
        ))
        .await;
    assert!(
        typed.stop_kind() == "COMPLETED"
            && typed.of_kind("structured").pop().unwrap()["json"]
                .to_string()
                .contains("Paris"),
        "{}",
        typed.done()
    );
    let iban = "DE89370400440532013000";
    let invoice = format!(
        "Invoice 1042 from Acme GmbH. Total: 250 EUR. IBAN: {iban}\n\nWhat is the IBAN on this invoice?"
    );
    let schema = json!({"type": "object", "properties": {"iban": {"type": "string"}}, "required": ["iban"], "additionalProperties": false});
    let extraction = merged(
        on("typed", &models[0], &invoice),
        json!({"output_schema_json": schema.to_string()}),
    );
    let extracted = harness.turn(&extraction).await;
    let json = extracted.done()["text"].as_str().unwrap();
    assert_eq!(
        serde_json::from_str::<Value>(json).unwrap(),
        json!({"iban": iban})
    );

    // llama-server enforces patterns, and this one would leave the model no way to write the card's pseudonym.
    let card = json!({"type": "string", "pattern": "^[0-9]{16}$"});
    let schema = json!({"type": "object", "properties": {"card": card}, "required": ["card"], "additionalProperties": false});
    let question = "My card is 5555555555554444. What is my card?";
    let extraction = merged(
        on("typed", &models[0], question),
        json!({"output_schema_json": schema.to_string()}),
    );
    let extracted = harness.turn(&extraction).await;
    assert!(
        extracted.done()["text"]
            .to_string()
            .contains("5555555555554444"),
        "{}",
        extracted.done()
    );

    assert_eq!(
        rpc!(harness, Catalog.discover_models, {"provider": "openai-chat-lab"}).unwrap()["models"]
            [0]["key"],
        models[0]
    );

    // The summary is scripted, as so small a model does not reliably stop.
    let compactor = json!({"id": "scripted", "model": {"allow": ["lab/m"]}});
    let long = json!({"id": "recovers", "model": {"allow": [models[0]], "config": {&models[0]: {"max_output_tokens": 20, "compaction": {"max_tokens": 100_000, "profile": "scripted"}}}}});
    rpc!(harness, Profiles.put_profiles, {"profiles": [compactor, long]}).unwrap();
    harness.provider.script([say("They spoke of rain.")]);
    let mut history = ["ROLE_USER", "ROLE_ASSISTANT"]
        .map(|role| json!({"role": role, "content": "It rained all day. ".repeat(150)}))
        .to_vec();
    let answer = harness
        .chat(
            on("recovers", &models[0], "What is the capital of France?"),
            &mut history,
        )
        .await;
    assert!(
        answer.of_kind("compacted").len() == 1 && answer.joined_text("text").contains("Paris"),
        "{}",
        answer.done()
    );
}

#[tokio::test]
#[ignore = "needs an MCP server"]
async fn a_real_mcp_server_works_over_both_transports() {
    let port = free_port();
    let _http = Process::start(
        Command::new(MCP_SERVER)
            .arg("streamableHttp")
            .env("PORT", port.to_string()),
        port,
    )
    .await;
    let servers = json!({"pipe": {"command": [MCP_SERVER], "env": {"GIVEN": "yes"}}, "web": {"url": format!("http://127.0.0.1:{port}/mcp")}});
    let harness = Harness::with_config(
        json!({"model": {"max_steps": 4}, "tools": {"allow": ["*"]}}),
        json!({"mcp_servers": servers}),
    )
    .await;
    for server in ["pipe", "web"] {
        harness.provider.script([
            call(&format!("{server}_get-sum"), r#"{"a":2,"b":3}"#),
            call(&format!("{server}_get-tiny-image"), ""),
            say("Done."),
        ]);
        let answer = harness.turn(&ask("Go.")).await;
        assert!(
            answer.tool_results()[0]["text"]
                .to_string()
                .contains("is 5")
                && answer.of_kind("media").len() == 1,
            "{:#?}",
            answer.tool_results()
        );
    }
    let variables = rpc!(harness, Turns.invoke_tool, {"profile": "p", "name": "pipe_get-env"})
        .unwrap()
        .to_string();
    assert!(
        variables.contains("GIVEN") && !variables.contains(KEY) && !variables.contains("CARGO"),
        "{variables}"
    );
}

#[tokio::test]
#[ignore = "needs grpcurl and Prometheus"]
async fn the_readmes_grpcurl_example_works_and_prometheus_counts_it() {
    let (provider, folder, [metrics, prometheus]) = (
        MockProvider::start().await,
        tempfile::tempdir().unwrap(),
        [free_port(), free_port()],
    );
    let write = |name: &str, text: String| std::fs::write(folder.path().join(name), text).unwrap();
    write(
        "turnpike.yaml",
        config_text(
            &provider,
            json!({"id": "default"}),
            json!({"metrics": {"listen": format!("127.0.0.1:{metrics}")}}),
        ),
    );
    let server = Process::serve(folder.path(), free_port(), &[]).await;
    provider.script([say("Paris.")]);
    let example = include_str!("../../README.md")
        .split("```sh\n")
        .find(|block| block.starts_with("grpcurl"))
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let mut shell = Command::new("sh");
    shell.args(["-c", &example.replace("127.0.0.1:50051", &server.address)]);
    let Output {
        success: ok,
        stdout: events,
        stderr: errors,
    } = process::output(shell).await;
    assert!(
        ok && events.contains("\"Paris.\"") && events.contains("STOP_KIND_COMPLETED"),
        "{events}{errors}"
    );

    let job = json!({"job_name": "turnpike", "scrape_interval": "1s", "static_configs": [{"targets": [format!("127.0.0.1:{metrics}")]}]});
    write(
        "prometheus.yml",
        json!({"scrape_configs": [job]}).to_string(),
    );
    let prometheus = Process::start(
        Command::new("prometheus")
            .current_dir(&folder)
            .arg(format!("--web.listen-address=127.0.0.1:{prometheus}")),
        prometheus,
    )
    .await;
    eventually(async || {
        get(&format!(
            "http://{}/api/v1/query?query=turnpike_turns_total",
            prometheus.address
        ))
        .await
        .contains(",\"1\"]")
    })
    .await;
}

#[cfg(feature = "embedded-model")]
#[tokio::test]
#[ignore = "needs the embedded model's files"]
async fn the_embedded_model_answers_with_no_key_and_no_config() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = process::turnpike(folder.path());
    let network = std::env::vars().filter(|(name, _)| {
        name == "TURNPIKE_CACHE_DIR"
            || name.starts_with("SSL_")
            || name.to_lowercase().ends_with("_proxy")
    });
    command
        .args(["run", "What is the capital of France?"])
        .envs(network);
    let Output {
        success: ok,
        stdout: answer,
        stderr: notes,
    } = process::output(command).await;
    assert!(
        ok && answer.contains("Paris") && notes.contains("only for trying"),
        "{answer}{notes}"
    );
}

#[cfg(feature = "embedded-model")]
#[tokio::test]
#[ignore = "needs the embedded model's files"]
async fn a_folder_in_the_config_is_a_model() {
    let folder = std::env::var("TURNPIKE_CACHE_DIR").unwrap() + "/models/smollm2-360m-instruct";
    let profile = json!({"model": {"allow": ["embedded/mine"]}});
    let harness = Harness::with_config(profile, json!({"embedded_models": {"mine": folder}})).await;
    let answer = harness.turn(&ask("What is the capital of France?")).await;
    assert!(
        answer.joined_text("text").contains("Paris"),
        "{}",
        answer.done()
    );
}
