//! A real model behind llama-server, in each dialect that it speaks.

use std::fs;
use std::process::Command;

use serde_json::Map;

use super::readme::code_block;
use super::schema_generators::javascript_samples;
use super::{MCP_SERVER, curl};
use crate::support::process::{self, Process, free_port};
use crate::support::*;

const CHAT_MODEL: &str = "openai-chat-lab/small";
const MODELS: [&str; 3] = [
    CHAT_MODEL,
    "anthropic-lab/small",
    "openai-responses-lab/small",
];
const QUESTION: &str = "What is the capital of France?";

/// Runs `example.py`, and prints the arguments of each call of its function `add`.
const RUN_AND_SHOW_CALLS: &str = r#"
import runpy, sys, threading

def show(frame, event, _):
    code = frame.f_code
    if event == "call" and code.co_name == "add" and code.co_filename == "example.py":
        print("add", frame.f_locals)

sys.setprofile(show)
threading.setprofile(show)
runpy.run_path("example.py")
"#;

/// The checks are one test, since the model takes a while to load and both cores to run.
#[tokio::test]
#[ignore = "needs llama-server and an MCP server"]
async fn a_real_model_answers_calls_tools_follows_a_schema_and_overflows() {
    let llama = start_llama_server().await;
    let harness = harness_for(&llama).await;

    for model in MODELS {
        answers_a_question(&harness, model).await;
        calls_a_tool(&harness, model).await;
    }
    runs_the_readmes_python_example(&llama).await;
    takes_awkward_tool_schemas(&harness).await;
    follows_a_schema(&harness).await;
    takes_zods_email_schemas(&harness).await;
    extracts_an_iban(&harness).await;
    extracts_a_hidden_card(&harness).await;
    is_discovered(&harness).await;
    recovers_from_an_overflow(&harness).await;
}

pub async fn start_llama_server() -> Process {
    let port = free_port();
    let mut command = Command::new("llama-server");
    command
        .args(["--model", &std::env::var("TURNPIKE_TEST_GGUF").unwrap()])
        .arg("--jinja")
        .args(["--alias", "small"])
        .args(["--ctx-size", "1024"])
        .args(["--parallel", "1"])
        .args(["--temp", "0"])
        .args(["--host", "127.0.0.1"])
        .args(["--port", &port.to_string()]);
    let server = Process::start(&mut command, port).await;

    let health_url = format!("http://{}/health", server.address);
    eventually(async || !curl(&health_url).await.is_empty()).await;
    server
}

/// Starts a server with the profiles `tools`, `typed` and `guarded`, which allow all of [`MODELS`].
async fn harness_for(llama: &Process) -> Harness {
    let base_url = format!("http://{}/v1", llama.address);
    let mut providers = Map::new();
    let mut specs = Map::new();
    for model in MODELS {
        let (provider, _) = model.split_once('/').unwrap();
        providers.insert(provider.into(), json!({"base_url": base_url}));
        specs.insert(model.into(), json!({"max_output_tokens": 60}));
    }

    let policy = json!({"allow": MODELS, "config": specs, "max_steps": 2});
    let config = json!({
        "providers": providers,
        "profiles": [
            {"id": "tools", "model": policy, "tools": {"allow": ["everything_get-sum", "label"]}},
            {
                "id": "typed",
                "model": policy,
                "outputs": {"structured": {"allow_request_schema": true}},
            },
            {"id": "guarded", "model": policy, "guardrails": {"canary": true}},
        ],
        "mcp_servers": {"everything": {"command": [MCP_SERVER]}},
    });
    Harness::with_config(json!({"model": policy}), config).await
}

fn request(profile: &str, model: &str, text: &str) -> Value {
    merged(ask(text), json!({"profile": profile, "model": model}))
}

/// Asks for an object whose only member is `field`, with the schema `field_schema`.
async fn extract(harness: &Harness, text: &str, field: &str, field_schema: Value) -> TurnEvents {
    let schema = json!({
        "type": "object",
        "properties": {field: field_schema},
        "required": [field],
        "additionalProperties": false,
    });
    let settings = json!({"output_schema_json": schema.to_string()});
    let request = merged(request("typed", CHAT_MODEL, text), settings);
    harness.turn(&request).await
}

async fn answers_a_question(harness: &Harness, model: &str) {
    let events = harness.turn(&request("guarded", model, QUESTION)).await;

    assert_contains(events.joined_text("text"), "Paris");
    assert_eq!(events.done()["usage"].get("estimated"), None, "{model}");
}

async fn calls_a_tool(harness: &Harness, model: &str) {
    let text = "Use the tool to get the sum of 17 and 25.";

    let events = harness.turn(&request("tools", model, text)).await;

    let results = json!(events.tool_results()).to_string();
    let messages = events.of_kind("message");
    assert!(results.contains("is 42"), "{model}: {messages:#?}");

    // llama-server closes its connection after a stream, though it offers to keep it. A call that
    // meets the close is estimated and tried again.
    let mut calls = events.of_kind("tokens");
    calls.retain(|call| call["usage"]["estimated"] != true);
    assert_eq!(calls.len(), 2, "{model}: {messages:#?}");
}

/// Only the profile's model and the server's address differ from what the README prints.
async fn runs_the_readmes_python_example(llama: &Process) {
    // The profile has a budget, so its model needs a price.
    let model =
        "[llama-cpp/small], config: { llama-cpp/small: { price: { input: 1, output: 1 } } }";
    let profiles = code_block("yaml", "profiles:").replace("[openrouter/openai/gpt-4.1]", model);
    let provider = json!({"base_url": format!("http://{}/v1", llama.address)});
    let config = format!("{profiles}providers: {{ llama-cpp: {provider} }}\n");
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("turnpike.yaml"), config).unwrap();
    let server = Process::serve(folder.path(), free_port(), &[]).await;

    let example = code_block("python", "").replace("127.0.0.1:50051", &server.address);
    fs::write(folder.path().join("example.py"), example).unwrap();
    let mut python = Command::new("python");
    python
        .args(["-B", "-c", RUN_AND_SHOW_CALLS])
        .current_dir(folder.path())
        .env(
            "PYTHONPATH",
            concat!(env!("CARGO_MANIFEST_DIR"), "/clients/python/src"),
        );
    let output = process::output(python).await;

    output.assert_success();
    assert_eq!(output.stdout, "add {'a': 17, 'b': 25}\n42\n");
}

/// llama-server makes a grammar of every tool's schema, and refuses a request for any one of these.
async fn takes_awkward_tool_schemas(harness: &Harness) {
    let properties = json!({
        "anything": true,
        "labels": {"type": "array", "items": true},
        "code": {"type": "string", "pattern": "[A-Z]"},
        "parent": {"$ref": "#"},
    });
    let schema = json!({"type": "object", "properties": properties});
    let tool = json!({"name": "label", "parameters_json": schema.to_string()});
    let request = merged(
        request("tools", CHAT_MODEL, QUESTION),
        json!({"dynamic_tools": [tool]}),
    );

    let events = harness.turn(&request).await;

    assert_eq!(events.done().get("error"), None);
}

async fn follows_a_schema(harness: &Harness) {
    let events = extract(harness, QUESTION, "capital", json!({"type": "string"})).await;

    assert_eq!(events.stop_kind(), "COMPLETED", "{}", events.done());
    let output = events.of_kind("structured").pop().unwrap();
    assert_contains(output["json"].to_string(), "Paris");
}

/// llama-server can make a grammar of neither pattern.
async fn takes_zods_email_schemas(harness: &Harness) {
    let mut samples = javascript_samples().await;
    samples.retain(|sample| sample.name.starts_with("Zod email"));
    assert_eq!(samples.len(), 2);
    let text = "Ann's address is ann@example.com. What is Ann's address?";

    for sample in samples {
        let schema = sample.schema.to_string();
        let tools = json!({"dynamic_tools": [{"name": "label", "parameters_json": schema}]});
        let with_tool = merged(request("tools", CHAT_MODEL, text), tools);
        let events = harness.turn(&with_tool).await;
        assert_eq!(events.done().get("error"), None);

        let output = json!({"output_schema_json": schema});
        let with_output = merged(request("typed", CHAT_MODEL, text), output);
        let events = harness.turn(&with_output).await;
        assert_eq!(events.stop_kind(), "COMPLETED", "{}", events.done());
        assert_contains(events.done()["text"].to_string(), "ann@example.com");
    }
}

async fn extracts_an_iban(harness: &Harness) {
    let iban = "DE89370400440532013000";
    let text = format!(
        "Invoice 1042 from Acme GmbH. Total: 250 EUR. IBAN: {iban}\n\n\
         What is the IBAN on this invoice?"
    );

    let events = extract(harness, &text, "iban", json!({"type": "string"})).await;

    let output: Value = serde_json::from_str(events.done()["text"].as_str().unwrap()).unwrap();
    assert_eq!(output, json!({"iban": iban}));
}

async fn extracts_a_hidden_card(harness: &Harness) {
    // llama-server enforces patterns, and this one would leave the model no way to write the card's
    // pseudonym.
    let card_schema = json!({"type": "string", "pattern": "^[0-9]{16}$"});
    let text = "My card is 5555555555554444. What is my card?";

    let events = extract(harness, text, "card", card_schema).await;

    assert_contains(events.done()["text"].to_string(), "5555555555554444");
}

async fn is_discovered(harness: &Harness) {
    let page = rpc!(harness, Catalog.discover_models, {"provider": "openai-chat-lab"}).unwrap();

    assert_eq!(page["models"][0]["key"], CHAT_MODEL);
}

async fn recovers_from_an_overflow(harness: &Harness) {
    // The summary is scripted, as so small a model does not reliably stop.
    let compactor = json!({"id": "scripted", "model": {"allow": ["lab/m"]}});
    harness
        .provider
        .script([say("They spoke of the cities of France.")]);
    let spec = json!({
        "max_output_tokens": 20,
        "compaction": {"max_tokens": 100_000, "profile": "scripted"},
    });
    let profile = json!({
        "id": "recovers",
        "model": {"allow": [CHAT_MODEL], "config": {CHAT_MODEL: spec}},
    });
    rpc!(harness, Profiles.put_profiles, {"profiles": [compactor, profile]}).unwrap();
    let long_text = "It rained all day. ".repeat(150);
    let mut history = vec![
        json!({"role": "ROLE_USER", "content": long_text}),
        json!({"role": "ROLE_ASSISTANT", "content": long_text}),
    ];

    let request = request("recovers", CHAT_MODEL, QUESTION);
    let events = harness.chat(request, &mut history).await;

    assert_eq!(events.of_kind("compacted").len(), 1, "{}", events.done());
    assert_contains(events.joined_text("text"), "Paris");
}
