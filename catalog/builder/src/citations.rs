//! Checks that each provider's citation still answers. No row claims to have passed this.

use std::process::Command;

use turnpike::proto::CatalogProvider;

use crate::Outcome;

pub fn sweep(rows: &str) -> Outcome {
    let mut dead = Vec::new();
    for row in rows.lines() {
        let provider: CatalogProvider = turnpike::json::from_str(row)?;
        if provider.citation.starts_with("http") && !answers(&provider.citation)? {
            dead.push(format!("{}: {}", provider.id, provider.citation));
        }
    }
    if dead.is_empty() {
        Ok(())
    } else {
        Err(format!("these do not answer:\n{}", dead.join("\n")).into())
    }
}

fn answers(url: &str) -> Outcome<bool> {
    let options = [
        "--silent",
        "--fail",
        "--location",
        "--globoff",
        "--retry",
        "1",
        "--max-time",
        "20",
        "--url",
        url,
    ];
    Ok(Command::new("curl")
        .args(options)
        .output()?
        .status
        .success())
}
