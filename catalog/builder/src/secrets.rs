//! Keeps secrets out of the catalog, with the detectors that Turnpike's own guards use.

use turnpike::internal::{Findings, InputGuard, REDACTED_KINDS};

use crate::Result;

/// Fails if `text` holds what looks like a secret. The error calls the text `name`.
pub fn scan(name: &str, text: &str) -> Result {
    let mut findings = Findings::default();
    InputGuard::new(false, &REDACTED_KINDS).scrub(text, &mut findings);

    let found = findings.redactions;
    if !found.is_empty() {
        return Err(format!("{name} holds what looks like a secret: {found:?}").into());
    }
    Ok(())
}

pub fn holds_secret(text: &str) -> bool {
    scan("a row", text).is_err()
}
