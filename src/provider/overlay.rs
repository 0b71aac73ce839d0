//! Reads the operator's overlay file.

use crate::catalog::Catalog;
use crate::config::Environment;
use crate::config::yaml;
use crate::guard::{DEFAULT_KINDS, Findings, InputGuard};

/// The catalog, under the file at `path` if that is not empty.
pub fn load(path: &str, environment: &Environment) -> Result<Catalog, String> {
    if path.is_empty() {
        return Ok(Catalog::default());
    }
    let path = environment.path(path);
    let text = yaml::read_file(&path).map_err(|failure| failure.to_string())?;
    let (overlay, places) =
        yaml::parse_located(&text, Some(&path)).map_err(|failure| failure.to_string())?;
    Catalog::overlaid(overlay, holds_secret).map_err(|failure| places.locate(&failure))
}

fn holds_secret(text: &str) -> bool {
    let mut findings = Findings::default();
    InputGuard::new(false, &DEFAULT_KINDS).scrub(text, &mut findings);
    !findings.redactions.is_empty()
}
