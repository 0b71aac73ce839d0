//! `CatalogService`, and how the catalog shapes a turn.

mod discovery;
mod names;
mod overlays;
mod prices;
mod providers;
mod search;

use tempfile::NamedTempFile;
use turnpike::{Kernel, Settings};

use crate::support::*;

/// Returns the rate, in USD per million tokens, of each line of an estimate for `day`.
async fn rates(harness: &Harness, model: &str, day: &str, usage: &Value) -> Vec<Value> {
    let request = json!({"model": model, "usage": usage, "at": format!("{day}T00:00:00Z")});
    let estimate = rpc!(harness, Catalog.estimate_cost, request).unwrap();
    field_of_each(list(&estimate["cost"]["lineItems"]), "/usdPerMillion")
}

/// Returns the message with which a kernel refuses `config`.
async fn config_error(config: Value) -> String {
    let environment = [("TURNPIKE_SECRET", SECRET)].into_iter().collect();
    let settings = Settings::from_yaml(&config.to_string(), environment).unwrap();
    let Err(failure) = Kernel::new(&settings).await else {
        panic!("the config was accepted: {config}");
    };
    failure.to_string()
}

/// Writes `content` to a file that is deleted when it is dropped.
fn temp_file(content: impl ToString) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, content.to_string()).unwrap();
    file
}

/// A request for `ResolveModel`, with the key that it gives or the reason that it is refused.
struct Resolution {
    request: Value,
    outcome: Result<&'static str, &'static str>,
}

impl Resolution {
    async fn check(&self, harness: &Harness) {
        let reply = rpc!(harness, Catalog.resolve_model, (self.request));
        let outcome = match &reply {
            Ok(resolved) => Ok(resolved["key"].as_str().unwrap()),
            Err(refusal) => Err(refusal.reason.as_str()),
        };
        assert_eq!(outcome, self.outcome, "{}", self.request);
    }
}
