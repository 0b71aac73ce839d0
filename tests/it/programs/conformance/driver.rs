//! Plays the operator, the host and the model around the built binary, for one scenario.
//!
//! The operator writes a config for the scenario's server. The host runs one turn over gRPC, in
//! which the model calls the server's tools, and accepts each form with its defaults.

use std::fs::{self, File};
use std::path::Path;

use url::Url;

use super::super::curl;
use crate::support::process::{Process, free_port, turnpike};
use crate::support::*;

const SERVER: &str = "suite";

/// What the host and the operator saw.
#[derive(Debug)]
pub struct Outcome {
    stop_kind: String,
    tool_results: Vec<Value>,
    log: String,
}

pub async fn drive(scenario: &str, server_url: &str, context: &Value) -> Outcome {
    let secrets = tempfile::tempdir().unwrap();
    let mut server = json!({"url": server_url});
    if scenario.starts_with("auth/") {
        server["oauth"] = oauth_client(scenario, server_url, context, secrets.path()).await;
        server["caller_credentials"] = context["idp_id_token"].is_string().into();
    }
    let profile = json!({"tools": {"allow": ["*"]}});
    let (provider, folder) = config_folder(profile, json!({"mcp_servers": {SERVER: server}})).await;

    let port = free_port();
    let log_path = folder.path().join("log");
    let mut command = turnpike(folder.path());
    command
        .args(["serve", "--config", "turnpike.yaml"])
        .args(["--listen", &format!("127.0.0.1:{port}")]);
    let log_file = File::create(&log_path).unwrap();
    let mut process = Process::start_logging(&mut command, port, log_file).await;

    let events = run_turn(&Client::new(&process.address), &provider, scenario, context).await;
    process.terminate().await;
    Outcome {
        stop_kind: events.stop_kind().to_owned(),
        tool_results: events.tool_results(),
        log: fs::read_to_string(log_path).unwrap(),
    }
}

impl Outcome {
    /// Checks what the suite cannot see: that calls succeeded, or why metadata was refused.
    pub fn check(&self, scenario: &str) -> Result<(), &'static str> {
        let expected_cause = match scenario {
            "auth/resource-mismatch" => Some("its metadata is for another resource"),
            "auth/metadata-issuer-mismatch" => Some("its metadata is for the issuer"),
            "auth/authorization-server-migration" => Some("it takes tokens from"),
            _ => None,
        };
        if let Some(cause) = expected_cause {
            if !self.log.contains(cause) || !self.tool_results.is_empty() {
                return Err("the metadata was not refused");
            }
            return Ok(());
        }

        // The suite's tokens have the scopes of the browser's request, and so here they have none.
        if scenario.starts_with("auth/scope-") {
            return Ok(());
        }

        if self.stop_kind != "COMPLETED" {
            return Err("the turn did not complete");
        }
        if self
            .tool_results
            .iter()
            .any(|result| result["isError"] == true)
        {
            return Err("a call failed");
        }
        if scenario.starts_with("auth/") && self.tool_results.is_empty() {
            return Err("no tool was called with the token");
        }
        Ok(())
    }
}

/// A scenario that expects a browser gives no credentials, so the client then has made-up ones.
async fn oauth_client(scenario: &str, server_url: &str, context: &Value, folder: &Path) -> Value {
    let write = |name: &str, secret: &str| {
        let path = folder.join(name);
        fs::write(&path, secret).unwrap();
        json!(path)
    };

    let mut oauth = json!({
        "issuer": look_up_issuer(server_url).await,
        "client_id": context["client_id"].as_str().unwrap_or("turnpike"),
    });
    if let Some(key) = context["private_key_pem"].as_str() {
        oauth["private_key_file"] = write("key.pem", key);
    } else if let Some(assertion) = context["valid_jwt"].as_str() {
        oauth["assertion_file"] = write("assertion", assertion);
    } else if scenario == "auth/token-endpoint-auth-none" {
        oauth["assertion_file"] = write("assertion", "made-up");
    } else {
        let secret = context["client_secret"].as_str().unwrap_or("made-up");
        oauth["client_secret_file"] = write("secret", secret);
    }

    if scenario == "auth/2025-03-26-oauth-endpoint-fallback" {
        // Its server has no metadata of any kind.
        let issuer = oauth["issuer"].as_str().unwrap();
        oauth["token_url"] = format!("{issuer}/token").into();
    }
    if context["idp_id_token"].is_string() {
        oauth["identity_provider"] = json!({
            "token_url": context["idp_token_endpoint"],
            "client_id": context["idp_client_id"],
        });
    }
    oauth
}

/// An operator knows where the client is registered, but most scenarios say that only in their
/// server's metadata. A server that has none is its own issuer.
async fn look_up_issuer(server_url: &str) -> Value {
    let origin = Url::parse(server_url)
        .unwrap()
        .origin()
        .ascii_serialization();
    for path in [
        "/.well-known/oauth-protected-resource/mcp",
        "/.well-known/oauth-protected-resource",
        "/custom/metadata/location.json",
    ] {
        let body = curl(&format!("{origin}{path}")).await;
        if let Ok(metadata) = serde_json::from_str::<Value>(&body) {
            return metadata["authorization_servers"][0].clone();
        }
    }
    origin.into()
}

async fn run_turn(
    client: &Client,
    provider: &MockProvider,
    scenario: &str,
    context: &Value,
) -> TurnEvents {
    let mut given_calls = calls_in_context(context);
    if scenario == "json-schema-2020-12-preservation" {
        given_calls.push(call_with_listed_schema(client).await);
    }
    provider.respond_with(move |body| {
        let has_called = conversation(body)
            .iter()
            .any(|message| message["role"] == "tool");
        let mut calls = given_calls.clone();
        if calls.is_empty() {
            calls = list(&body["tools"])
                .iter()
                .map(call_of_declared_tool)
                .collect();
        }
        if has_called || calls.is_empty() {
            return say("Done.");
        }
        Reply::Stream(calls, Ending::Stop)
    });

    let mut request = ask("Use the tools.");
    if context["idp_id_token"].is_string() {
        request["tool_credentials"] = json!({SERVER: context["idp_id_token"]});
    }
    let accept = |_: &Value| json!({"elicit": {"action": "ELICITATION_ACTION_ACCEPT"}});
    client
        .hosted_turn(request, &["ELICIT"], accept)
        .await
        .unwrap()
}

/// The suite gives a null for a boolean, which breaks its own tool's schema and so would never be
/// sent. The argument is left out instead, for which the specification has the same rule.
fn calls_in_context(context: &Value) -> Vec<Piece> {
    let mut calls = Vec::new();
    for call in list(&context["toolCalls"]) {
        let name = format!("{SERVER}_{}", call["name"].as_str().unwrap());
        let mut arguments = call["arguments"].as_object().unwrap().clone();
        arguments.retain(|_, value| !value.is_null());
        calls.push(Piece::Call(name, json!(arguments).to_string()));
    }
    calls
}

/// Sends one tool's schema, as `ListTools` shows it, to the tool that the suite reads it from.
async fn call_with_listed_schema(client: &Client) -> Piece {
    let listing = rpc!(client, Profiles.list_tools, {"profile": "p"}).unwrap();
    let name = format!("{SERVER}_json_schema_2020_12_tool");
    let tool = list(&listing["tools"])
        .iter()
        .find(|tool| tool["name"] == name);
    let schema = tool.unwrap()["parametersJson"].as_str().unwrap();
    Piece::Call(
        format!("{SERVER}_json_schema_echo"),
        format!(r#"{{"schema":{schema}}}"#),
    )
}

/// Gives each required argument a value of its type.
fn call_of_declared_tool(tool: &Value) -> Piece {
    let schema = &tool["function"]["parameters"];
    let mut arguments = json!({});
    for name in list(&schema["required"]) {
        let name = name.as_str().unwrap();
        arguments[name] = match schema["properties"][name]["type"].as_str() {
            Some("number" | "integer") => json!(2),
            Some("object") => json!({}),
            Some("array") => json!([]),
            Some("null") => Value::Null,
            _ => json!("text"),
        };
    }
    let name = tool["function"]["name"].as_str().unwrap();
    Piece::Call(name.to_owned(), arguments.to_string())
}
