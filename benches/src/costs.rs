//! What each feature adds to a short turn.

use serde_json::{Value, json};

use crate::measure::{SPELL, cpu_per_turn, medians};
use crate::mock::{LOOP, Mock, TOGETHER};
use crate::report::{head, rounded, row};
use crate::subject::{Process, Subject, free_address};
use crate::{Outcome, dialects};

const TLS: &str = "TLS from the host and to the provider";
const TRACES: &str = "Trace files";
const METRICS: &str = "Metrics";
const TOOLS: &str = "Three steps, with two calls of an HTTP tool";
const QUOTAS: &str = "All three quotas, in Valkey";
const DETACHABLE: &str = "A detachable turn, in Valkey";

pub async fn run(mock: &Mock, rounds: u8) -> Outcome<String> {
    let dialects = dialects::scripts()?.map(|script| script.dialect);
    let cases = [
        &dialects[..],
        &[TLS, TRACES, METRICS, TOOLS, QUOTAS, DETACHABLE],
    ]
    .concat();
    let port = mock.store_address.trim_start_matches("127.0.0.1:");
    let arguments = format!("--bind 127.0.0.1 --port {port} --save ");
    let valkey = Process::start("valkey-server".as_ref(), &arguments, &[], &[])?;
    let results = medians(&cases, rounds, async |case| {
        measure(case, mock, &valkey).await
    })
    .await?;
    let [plain, _] = results[0].1;
    let rows = results.iter().map(|(case, [ours, store])| {
        let store = if [QUOTAS, DETACHABLE].contains(case) {
            rounded(*store)
        } else {
            String::new()
        };
        row(
            case,
            [rounded(*ours), format!("{:.2}", ours / plain), store],
        )
    });
    let head = head([
        "CPU per turn, µs",
        "÷ the first row",
        "Valkey's CPU per turn, µs",
    ]);
    Ok(format!(
        "The median of {rounds} rounds.\n\n{head}{}",
        rows.collect::<String>()
    ))
}

async fn measure(case: &str, mock: &Mock, valkey: &Process) -> Outcome<[f64; 2]> {
    let spare = free_address()?;
    let subject = Subject::turnpike(mock, |config| configure(config, case, mock, &spare)).await?;
    let mut turn = subject
        .client
        .turn(if case == TOOLS { LOOP } else { TOGETHER }, 0);
    turn.grpc.detachable = case == DETACHABLE;
    let ours = cpu_per_turn(&subject, &turn, 32).await?;
    if ![QUOTAS, DETACHABLE].contains(&case) {
        return Ok([ours, 0.0]);
    }
    let before = valkey.cpu_micros()?;
    let turns = subject.client.sustain(&turn, 32, SPELL).await?.len();
    Ok([ours, (valkey.cpu_micros()? - before) / turns as f64])
}

pub fn add_tool(config: &mut Value, mock: &Mock) {
    let parameters =
        json!({"type": "object", "properties": {"query": {"type": "string"}}}).to_string();
    let http = json!({"url": format!("http://{}/tool", mock.address)});
    config["tools"] = json!([{"name": "lookup", "parameters_json": parameters, "http": http}]);
}

fn configure(config: &mut Value, case: &str, mock: &Mock, spare: &str) {
    match case {
        TLS => {
            config["tls"] = json!({"cert": "cert", "key": "key"});
            config["providers"]["openai"]["base_url"] =
                format!("https://{}/v1", mock.tls_address).into();
            config["providers"]["openai"]["ca"] = "cert".into();
        }
        TRACES => config["traces"] = json!({"dir": "traces"}),
        METRICS => config["metrics"] = json!({"listen": spare}),
        TOOLS => add_tool(config, mock),
        QUOTAS => {
            config["store"] = json!({"url_env": "STORE"});
            let quota =
                json!({"per_day": 1_000_000_000, "in_flight": 1000, "usd_per_day": "1000000"});
            config["profiles"][0]["guardrails"] = json!({"quota": quota});
        }
        DETACHABLE => config["store"] = json!({"url_env": "STORE"}),
        dialect => config["providers"]["openai"]["dialect"] = dialect.into(),
    }
}
