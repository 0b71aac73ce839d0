//! What a turn costs, and the budgets that cap it.

mod budgets;
mod costs;
mod estimates;

use crate::support::*;

/// Builds a profile on which each scripted reply of `lab/m` costs $0.01: an output token costs a
/// thousandth of a dollar, and input is free. The profile also allows `lab/unpriced`.
pub fn priced_profile(overrides: Value) -> Value {
    let spec = json!({"price": {"input": "0", "output": "1000"}, "max_output_tokens": 10});
    let model = json!({"allow": ["lab/m", "lab/unpriced"], "config": {"lab/m": spec}});
    merged(json!({"model": model}), overrides)
}

fn ask_unpriced_model() -> Value {
    merged(ask("Hi"), json!({"model": "lab/unpriced"}))
}
