//! A server under test, and the config with which Turnpike is one.

use std::env;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::time::sleep;

use crate::client::{API_KEY, Client};
use crate::mock::{MODEL, Mock};
use crate::net::free_address;
use crate::process::Process;
use crate::scenario::SHORT;
use crate::turn::PROFILE;
use crate::{BenchResult, dialects};

const START_TIMEOUT: Duration = Duration::from_secs(60);
const CERT_FILE: &str = "cert";
const KEY_FILE: &str = "key";
const STORE_VARIABLE: &str = "STORE";

/// A server that has given one whole reply, and a client for it. Dropping it kills the server.
pub struct Subject {
    pub process: Process,
    pub client: Client,
    /// The time from starting the process to its first whole reply.
    start_up: Duration,
}

impl Subject {
    /// Waits for the server's first whole reply.
    pub async fn ready(process: Process, client: Client, started: Instant) -> BenchResult<Self> {
        let turn = client.turn(SHORT);
        while let Err(error) = client.run(&turn).await {
            if started.elapsed() > START_TIMEOUT {
                return Err(format!("{error}\n{}", process.log()?).into());
            }
            sleep(Duration::from_millis(1)).await;
        }
        Ok(Self {
            process,
            client,
            start_up: started.elapsed(),
        })
    }

    pub fn start_up_ms(&self) -> f64 {
        self.start_up.as_secs_f64() * 1000.0
    }
}

/// Turnpike with one profile on the mock. A workload adjusts it, and then starts it.
pub struct TurnpikeSetup<'a> {
    mock: &'a Mock,
    pub address: SocketAddr,
    pub config: Value,
}

impl<'a> TurnpikeSetup<'a> {
    pub fn new(mock: &'a Mock) -> BenchResult<Self> {
        let address = free_address()?;
        let provider = json!({
            "dialect": "openai-chat",
            "base_url": mock.base_url(),
            "api_key_env": "OPENAI_API_KEY",
        });
        let profile = json!({
            "id": PROFILE,
            "identity": {"system": "You are helpful."},
            "model": {"allow": [format!("openai/{MODEL}")], "max_steps": 4},
            "tools": {"allow": ["*"]},
        });
        let config =
            json!({"listen": address, "providers": {"openai": provider}, "profiles": [profile]});
        Ok(Self {
            mock,
            address,
            config,
        })
    }

    pub fn provider(&mut self) -> &mut Value {
        &mut self.config["providers"]["openai"]
    }

    pub fn profile(&mut self) -> &mut Value {
        &mut self.config["profiles"][0]
    }

    /// Uses TLS from the host and to the provider.
    pub fn add_tls(&mut self) {
        let base_url = format!("https://{}/v1", self.mock.tls_address);
        self.config["tls"] = json!({"cert": CERT_FILE, "key": KEY_FILE});
        self.provider()["base_url"] = base_url.into();
        self.provider()["ca"] = CERT_FILE.into();
    }

    /// Declares the mock's HTTP tool.
    pub fn add_tool(&mut self) {
        let parameters = json!({"type": "object", "properties": {"query": {"type": "string"}}});
        self.config["tools"] = json!([{
            "name": dialects::TOOL,
            "parameters_json": parameters.to_string(),
            "http": {"url": format!("http://{}/tool", self.mock.address)},
        }]);
    }

    pub fn add_traces(&mut self) {
        self.config["traces"] = json!({"dir": "traces"});
    }

    /// Serves metrics, and returns their address.
    pub fn add_metrics(&mut self) -> BenchResult<SocketAddr> {
        let address = free_address()?;
        self.config["metrics"] = json!({"listen": address});
        Ok(address)
    }

    /// Uses the store that the caller has started on the mock's `store_address`.
    pub fn add_store(&mut self) {
        self.config["store"] = json!({"url_env": STORE_VARIABLE});
    }

    /// Starts the `turnpike` that was built beside this program.
    pub async fn start(self) -> BenchResult<Subject> {
        let certificate = &self.mock.certificate;
        let client = match self.config.get("tls") {
            Some(_) => Client::grpc(self.address, Some(&certificate.pem))?,
            None => Client::grpc(self.address, None)?,
        };

        let config = self.config.to_string();
        let files = [
            ("config", config.as_str()),
            (CERT_FILE, &certificate.pem),
            (KEY_FILE, &certificate.key_pem),
        ];
        let secret = "s".repeat(32);
        let store_url = format!("redis://{}", self.mock.store_address);
        let variables = [
            ("OPENAI_API_KEY", API_KEY),
            ("TURNPIKE_SECRET", &secret),
            (STORE_VARIABLE, &store_url),
        ];
        let program = env::current_exe()?.with_file_name("turnpike");

        let started = Instant::now();
        let process = Process::start(program, "serve --config config", &files, &variables)?;
        Subject::ready(process, client, started).await
    }
}
