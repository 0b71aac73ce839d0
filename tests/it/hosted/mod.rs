//! Hosted turns, in which the host answers questions on a stream that stays open.

mod hooks;
mod stream;

use crate::support::*;

const HOOKS: [&str; 3] = ["RUN_TOOL", "APPROVE", "LOAD_TOOLS"];

/// Starts a server on which `refund` needs approval, and `clock` and `brief` are the host's tools.
async fn with_limits(limits: Value) -> Harness {
    let profile = json!({
        "model": {"max_steps": 3},
        "tools": {"allow": ["refund", "clock", "brief", "ask_user", "watch", "dial"]},
    });
    let tools = json!([
        {"name": "refund", "permission_tier": "always_confirm", "http": {"url": "URL/tools/echo"}},
        {"name": "clock", "conflicts_with": ["watch"]},
        {"name": "brief", "timeout": "30ms"},
    ]);
    Harness::with_config(profile, json!({"tools": tools, "limits": limits})).await
}
