//! Starts each server as its makers advise for a plain proxy, on loopback and with telemetry off.

use std::fmt::{self, Debug};
use std::fs;
use std::net::SocketAddr;
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::json;
use tokio::time::sleep;

use crate::BenchResult;
use crate::client::{API_KEY, Client};
use crate::mock::{MODEL, Mock};
use crate::net::free_address;
use crate::process::Process;
use crate::subject::{Subject, TurnpikeSetup};

/// Each of these variables is set to `true`, so that no peer reaches beyond this machine.
const OFFLINE_VARIABLES: [&str; 9] = [
    "DO_NOT_TRACK",
    "HF_HUB_OFFLINE",
    "AWS_EC2_METADATA_DISABLED",
    "LITELLM_TELEMETRY_DISABLED",
    "LITELLM_LOCAL_MODEL_COST_MAP",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS",
    "LITELLM_LOCAL_AUTOROUTER_PRESETS",
    "LITELLM_LOCAL_BLOG_POSTS",
    "LITELLM_LOCAL_POLICY_TEMPLATES",
];
/// TensorZero's gateway picks its own port, so this script writes its URL to a file.
const TENSORZERO_SCRIPT: &str = "\
import time, tensorzero.tensorzero as t
gateway = t._start_http_gateway(config_file='config', clickhouse_url=None, postgres_url=None, \
    valkey_url=None, async_setup=False)
open('url', 'w').write(gateway.base_url + '\\n')
time.sleep(3600)";
const URL_POLLS: usize = 6_000;
const URL_POLL_INTERVAL: Duration = Duration::from_millis(5);

/// A server in the comparison.
#[derive(Clone, Copy, PartialEq)]
pub enum Peer {
    Nginx,
    Turnpike,
    TurnpikeGuardsOff,
    Smg,
    TensorZero,
    LiteLlm,
}

impl Peer {
    pub const ALL: [Self; 6] = [
        Self::Nginx,
        Self::Turnpike,
        Self::TurnpikeGuardsOff,
        Self::Smg,
        Self::TensorZero,
        Self::LiteLlm,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Nginx => "nginx",
            Self::Turnpike => "Turnpike",
            Self::TurnpikeGuardsOff => "Turnpike, guards off",
            Self::Smg => "SMG",
            Self::TensorZero => "TensorZero",
            Self::LiteLlm => "LiteLLM",
        }
    }

    /// `environments` is the folder of the Python peers' virtual environments.
    pub async fn start(self, mock: &Mock, environments: &Path) -> BenchResult<Subject> {
        match self {
            Self::Nginx => start_nginx(mock).await,
            Self::Turnpike => TurnpikeSetup::new(mock)?.start().await,
            Self::TurnpikeGuardsOff => start_turnpike_with_guards_off(mock).await,
            Self::Smg => start_smg(mock, environments).await,
            Self::TensorZero => start_tensorzero(mock, environments).await,
            Self::LiteLlm => start_litellm(mock, environments).await,
        }
    }
}

/// The log of a run names a peer as the table does.
impl Debug for Peer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name().fmt(formatter)
    }
}

async fn start_turnpike_with_guards_off(mock: &Mock) -> BenchResult<Subject> {
    let mut setup = TurnpikeSetup::new(mock)?;
    setup.profile()["guardrails"] =
        json!({"canary": false, "sanitize_input": false, "redact_sensitive": false});
    setup.start().await
}

async fn start_nginx(mock: &Mock) -> BenchResult<Subject> {
    let address = free_address()?;
    let upstream = mock.address;
    let config = format!(
        "daemon off; master_process off; user root; pid pid;
         events {{ worker_connections 16384; }}
         http {{
           access_log off; client_max_body_size 0; keepalive_requests 1000000;
           client_body_temp_path t1; proxy_temp_path t2; fastcgi_temp_path t3;
           uwsgi_temp_path t4; scgi_temp_path t5;
           upstream mock {{ server {upstream}; keepalive 256; keepalive_requests 1000000; }}
           server {{
             listen {address} backlog=4096;
             location / {{
               proxy_pass http://mock; proxy_http_version 1.1; proxy_set_header Connection '';
               proxy_buffering off; proxy_request_buffering off;
             }}
           }}
         }}"
    );

    let started = Instant::now();
    let process = launch("nginx", "-e stderr -p . -c config", &[("config", &config)])?;
    Subject::ready(process, chat_client(address)?, started).await
}

async fn start_smg(mock: &Mock, environments: &Path) -> BenchResult<Subject> {
    let address = free_address()?;
    let port = address.port();
    let metrics_port = free_address()?.port();
    let upstream = mock.address;
    let arguments = format!(
        "-m smg.launch_router --host 127.0.0.1 --port {port} \
         --prometheus-host 127.0.0.1 --prometheus-port {metrics_port} \
         --backend openai --worker-urls http://{upstream} --history-backend none \
         --disable-tokenizer-autoload --disable-health-check --log-level warn \
         --max-concurrent-requests 4000"
    );

    let started = Instant::now();
    let process = launch(environments.join("smg/bin/python"), &arguments, &[])?;
    Subject::ready(process, chat_client(address)?, started).await
}

async fn start_tensorzero(mock: &Mock, environments: &Path) -> BenchResult<Subject> {
    let base_url = mock.base_url();
    let config = format!(
        "[gateway]\n\
         observability.enabled = false\n\
         disable_pseudonymous_usage_analytics = true\n\
         [models.mock]\n\
         routing = ['mock']\n\
         [models.mock.providers.mock]\n\
         type = 'openai'\n\
         model_name = '{MODEL}'\n\
         api_base = '{base_url}/'\n\
         api_key_location = 'none'\n"
    );
    let files = [("start.py", TENSORZERO_SCRIPT), ("config", &config)];

    let started = Instant::now();
    let process = launch(
        environments.join("tensorzero/bin/python"),
        "start.py",
        &files,
    )?;
    let url = wait_for_url(&process.folder().join("url")).await? + "/chat/completions";
    let client = Client::http(url, "tensorzero::model_name::mock")?;
    Subject::ready(process, client, started).await
}

async fn start_litellm(mock: &Mock, environments: &Path) -> BenchResult<Subject> {
    let address = free_address()?;
    let parameters =
        json!({"model": format!("openai/{MODEL}"), "api_base": mock.base_url(), "api_key": "none"});
    let config = json!({
        "model_list": [{"model_name": MODEL, "litellm_params": parameters}],
        // LiteLLM would take the mock's 200 equal chunks for a model in a loop.
        "litellm_settings": {"REPEATED_STREAMING_CHUNK_LIMIT": 1000},
        "general_settings": {"master_key": API_KEY},
    });
    let config = config.to_string();
    let port = address.port();
    let arguments = format!("--config config.yaml --host 127.0.0.1 --port {port}");
    let program = environments.join("litellm/bin/litellm");

    let started = Instant::now();
    let process = launch(program, &arguments, &[("config.yaml", &config)])?;
    Subject::ready(process, chat_client(address)?, started).await
}

fn launch(
    program: impl AsRef<Path>,
    arguments: &str,
    files: &[(&str, &str)],
) -> BenchResult<Process> {
    let variables = OFFLINE_VARIABLES.map(|name| (name, "true"));
    Process::start(program, arguments, files, &variables)
}

fn chat_client(address: SocketAddr) -> BenchResult<Client> {
    Client::http(format!("http://{address}/v1/chat/completions"), MODEL)
}

/// Waits until the file has a whole line.
async fn wait_for_url(file: &Path) -> BenchResult<String> {
    for _ in 0..URL_POLLS {
        let text = fs::read_to_string(file).unwrap_or_default();
        if let Some(url) = text.strip_suffix('\n') {
            return Ok(url.trim_end_matches('/').to_owned());
        }
        sleep(URL_POLL_INTERVAL).await;
    }
    Err("it gave no address".into())
}
