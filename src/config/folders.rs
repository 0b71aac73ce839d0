//! Where Turnpike keeps files between runs. `None` means that the environment names no such place.

use std::path::PathBuf;

use crate::config::Environment;

/// For what must not be lost: the default secret.
pub fn state(environment: &Environment) -> Option<PathBuf> {
    folder(
        environment,
        "TURNPIKE_STATE_DIR",
        "XDG_STATE_HOME",
        ".local/state",
    )
}

/// For what can be fetched again: the embedded model.
#[cfg(feature = "embedded-model")]
pub fn cache(environment: &Environment) -> Option<PathBuf> {
    folder(
        environment,
        "TURNPIKE_CACHE_DIR",
        "XDG_CACHE_HOME",
        ".cache",
    )
}

fn folder(environment: &Environment, own: &str, xdg: &str, under_home: &str) -> Option<PathBuf> {
    let path = |name| environment.var(name).map(PathBuf::from);
    path(own).or_else(|| {
        let base = path(xdg)
            .or_else(|| Some(path("HOME")?.join(under_home)))
            .or_else(|| path("LOCALAPPDATA"));
        Some(base?.join("turnpike"))
    })
}
