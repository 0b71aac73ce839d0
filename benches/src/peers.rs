//! Starts each server as its makers advise for a plain proxy, on loopback and with telemetry off.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::Outcome;
use crate::load::Client;
use crate::mock::Mock;
use crate::subject::{Process, Subject, free_address};

pub const NAMES: [&str; 6] = [
    "nginx",
    "Turnpike",
    "Turnpike, guards off",
    "SMG",
    "TensorZero",
    "LiteLLM",
];
const QUIET: [&str; 9] = [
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
const TENSORZERO: &str = "import time, tensorzero.tensorzero as t
gateway = t._start_http_gateway(config_file='config', clickhouse_url=None, postgres_url=None, valkey_url=None, async_setup=False)
open('url', 'w').write(gateway.base_url + '\\n')
time.sleep(3600)";

pub async fn start(name: &str, mock: &Mock, environments: &Path) -> Outcome<Subject> {
    let ([address, spare], root, started) = (
        [free_address()?, free_address()?],
        mock.root(),
        Instant::now(),
    );
    let [port, spare_port] =
        [&address, &spare].map(|address| address.trim_start_matches("127.0.0.1:"));
    let launch = |program: &Path, arguments: &str, files: &[(&str, &str)]| {
        Process::start(program, arguments, files, &QUIET.map(|name| (name, "true")))
    };
    let process = match name {
        "Turnpike" => return Subject::turnpike(mock, |_| {}).await,
        "Turnpike, guards off" => {
            let off = json!({"canary": false, "sanitize_input": false, "redact_sensitive": false});
            return Subject::turnpike(mock, |config| config["profiles"][0]["guardrails"] = off)
                .await;
        }
        "nginx" => launch(
            "nginx".as_ref(),
            "-e stderr -p . -c config",
            &[("config", &nginx(&address, &mock.address))],
        )?,
        "SMG" => {
            let arguments = format!(
                "-m smg.launch_router --host 127.0.0.1 --port {port} --prometheus-host 127.0.0.1 \
                 --prometheus-port {spare_port} --backend openai --worker-urls http://{} --history-backend none \
                 --disable-tokenizer-autoload --disable-health-check --log-level warn --max-concurrent-requests 4000",
                mock.address
            );
            launch(&environments.join("smg/bin/python"), &arguments, &[])?
        }
        "TensorZero" => {
            let config = format!(
                "[gateway]\nobservability.enabled = false\ndisable_pseudonymous_usage_analytics = true\n\
                 [models.mock]\nrouting = ['mock']\n[models.mock.providers.mock]\ntype = 'openai'\n\
                 model_name = 'gpt-4o-mini'\napi_base = '{root}/'\napi_key_location = 'none'\n"
            );
            let files = [("start.py", TENSORZERO), ("config", &config)];
            let process = launch(
                &environments.join("tensorzero/bin/python"),
                "start.py",
                &files,
            )?;
            let url = announced_url(process.folder.path()).await? + "/chat/completions";
            return Subject::ready(
                process,
                Client::http(url, "tensorzero::model_name::mock")?,
                started,
            )
            .await;
        }
        _ => {
            let parameters =
                json!({"model": "openai/gpt-4o-mini", "api_base": root, "api_key": "none"});
            let config = json!({
                "model_list": [{"model_name": "gpt-4o-mini", "litellm_params": parameters}],
                // It would take the mock's 200 equal chunks for a model in a loop.
                "litellm_settings": {"REPEATED_STREAMING_CHUNK_LIMIT": 1000},
                "general_settings": {"master_key": "sk-bench"},
            });
            let arguments = format!("--config config.yaml --host 127.0.0.1 --port {port}");
            launch(
                &environments.join("litellm/bin/litellm"),
                &arguments,
                &[("config.yaml", &config.to_string())],
            )?
        }
    };
    let client = Client::http(
        format!("http://{address}/v1/chat/completions"),
        "gpt-4o-mini",
    )?;
    Subject::ready(process, client, started).await
}

fn nginx(address: &str, mock: &str) -> String {
    format!(
        "daemon off; master_process off; user root; pid pid; events {{ worker_connections 16384; }}
         http {{ access_log off; client_max_body_size 0; keepalive_requests 1000000;
           client_body_temp_path t1; proxy_temp_path t2; fastcgi_temp_path t3; uwsgi_temp_path t4; scgi_temp_path t5;
           upstream mock {{ server {mock}; keepalive 256; keepalive_requests 1000000; }}
           server {{ listen {address} backlog=4096; location / {{ proxy_pass http://mock; proxy_http_version 1.1; proxy_set_header Connection '';
             proxy_buffering off; proxy_request_buffering off; }} }} }}"
    )
}

async fn announced_url(folder: &Path) -> Outcome<String> {
    for _ in 0..6_000 {
        if let Some(url) = fs::read_to_string(folder.join("url"))
            .unwrap_or_default()
            .strip_suffix('\n')
        {
            return Ok(url.trim_end_matches('/').to_owned());
        }
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    Err("it gave no address".into())
}
