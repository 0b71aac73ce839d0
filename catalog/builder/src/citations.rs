//! Checks that each provider's citation still answers. No row claims to have passed this.

use std::process::Command;

use turnpike::json;
use turnpike::proto::CatalogProvider;

use crate::Result;

/// Fails with a list of the dead citations. `rows` has one provider's JSON on each line.
pub fn check(rows: &str) -> Result {
    let mut dead = Vec::new();
    for row in rows.lines() {
        let provider: CatalogProvider = json::from_str(row)?;
        if provider.citation.starts_with("http") && !answers(&provider.citation)? {
            dead.push(format!("{}: {}", provider.id, provider.citation));
        }
    }

    if !dead.is_empty() {
        return Err(format!("these do not answer:\n{}", dead.join("\n")).into());
    }
    Ok(())
}

fn answers(url: &str) -> Result<bool> {
    let output = Command::new("curl")
        .args(["--silent", "--fail", "--location", "--globoff"])
        .args(["--retry", "1"])
        .args(["--max-time", "20"])
        .args(["--url", url])
        .output()?;
    Ok(output.status.success())
}
