//! Approvals, and the tokens that resume them.

mod invocations;
mod turns;

use crate::support::*;

/// Starts a server with two tools that echo. `refund` needs approval for an amount above 10, and
/// `mail` needs it once in a session.
async fn harness() -> Harness {
    harness_with_limits(json!({})).await
}

async fn harness_with_limits(limits: Value) -> Harness {
    let profile = json!({"model": {"max_steps": 3}, "tools": {"allow": ["*"]}});
    let tools = json!([
        {
            "name": "refund",
            "permission_tier": "always_confirm",
            "confirm_when": "args.amount > 10",
            "http": {"url": "URL/tools/echo"},
        },
        {
            "name": "mail",
            "permission_tier": "session_consent",
            "confirm_when": "",
            "http": {"url": "URL/tools/echo"},
        },
    ]);
    Harness::with_config(profile, json!({"tools": tools, "limits": limits})).await
}
