//! Serves schemas as tools and as output schemas, in every dialect.

use serde::Deserialize;

use super::{harness_for, host_tool, model_in, pending_arguments};
use crate::support::schema_rules::{self, tool_schemas};
use crate::support::*;

/// The schema of an object, with a value that its generator takes and one that it refuses.
#[derive(Deserialize)]
pub struct Sample {
    pub name: String,
    pub schema: Value,
    pub valid: Value,
    pub invalid: Value,
}

/// The mock provider refuses each request that the dialect's vendor would.
pub async fn assert_all_serve(samples: &[Sample]) {
    for subset in ["full", "portable"] {
        let quirks = json!({"schema_subset": subset});
        let only_the_hosts = json!({"tools": {"allow": ["t*"]}});
        let harness = harness_for(&DIALECTS.map(model_in), quirks, only_the_hosts).await;

        for dialect in DIALECTS {
            for sample in samples {
                let label = format!("{} in {dialect}, {subset}", sample.name);
                assert_serves_as_tool(&harness, dialect, sample, &label).await;
                if subset == "portable" && !dialect.starts_with("gemini") {
                    let body = harness.provider.last_body();
                    let verdict = schema_rules::check_portable(tool_schemas(&body)[0]);
                    assert_eq!(verdict, Ok(()), "{label}");
                }
                assert_serves_as_output(&harness, dialect, sample, &label).await;
            }
        }
    }
}

/// The invalid call goes back to the model, and the valid one on to the host.
async fn assert_serves_as_tool(harness: &Harness, dialect: &str, sample: &Sample, label: &str) {
    let valid = sample.valid.to_string();
    let invalid = sample.invalid.to_string();
    let replies = [call("tool", &invalid), call("tool", &valid)];
    harness.provider.script(replies);
    let tools = [host_tool("tool", &sample.schema)];
    let settings = json!({"model": model_in(dialect), "dynamic_tools": tools});

    let events = harness.turn(&merged(ask("Go."), settings)).await;

    let done = events.done();
    assert_eq!(pending_arguments(&events), [valid], "{label}: {done}");
    assert!(events.mentions("do not fit the tool's schema"), "{label}");
}

/// The invalid answer is repaired with the valid one.
async fn assert_serves_as_output(harness: &Harness, dialect: &str, sample: &Sample, label: &str) {
    let valid = sample.valid.to_string();
    let invalid = sample.invalid.to_string();
    harness.provider.script([say(&invalid), say(&valid)]);
    let schema = sample.schema.to_string();
    let settings = json!({"model": model_in(dialect), "output_schema_json": schema});

    let events = harness.turn(&merged(ask("Go."), settings)).await;

    let done = events.done();
    assert_eq!(events.stop_kind(), "COMPLETED", "{label}: {done}");
    assert_eq!(done["text"], valid, "{label}");
}
