//! Loads the catalog with the operator's overlay file.

use crate::catalog::Catalog;
use crate::config::{Environment, yaml};
use crate::guard::{Findings, InputGuard, REDACTED_KINDS};

/// The shipped catalog, with the file at `path` laid over it. An empty path means no overlay.
pub fn load(path: &str, environment: &Environment) -> Result<Catalog, String> {
    if path.is_empty() {
        return Ok(Catalog::default());
    }
    let path = environment.path(path);
    let text = yaml::read_file(&path).map_err(|failure| failure.to_string())?;
    let (overlay, places) =
        yaml::parse_located(&text, Some(&path)).map_err(|failure| failure.to_string())?;
    Catalog::with_overlay(overlay, holds_secret).map_err(|failure| places.locate(&failure))
}

fn holds_secret(text: &str) -> bool {
    let mut findings = Findings::default();
    InputGuard::new(false, &REDACTED_KINDS).scrub(text, &mut findings);
    !findings.redactions.is_empty()
}
