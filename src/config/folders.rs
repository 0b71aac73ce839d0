//! Where Turnpike keeps files between runs. `None` means that the environment names no such place.

use std::path::PathBuf;

use super::environment::Environment;

/// The ways to find one folder, in order of preference.
struct Folder {
    /// Turnpike's own variable, which names the folder itself.
    variable: &'static str,
    /// The XDG variable, which names the folder's parent.
    xdg_variable: &'static str,
    /// The parent under `HOME` that the XDG variable defaults to.
    xdg_default: &'static str,
}

/// The folder for what must not be lost, which is the default secret.
pub fn state(environment: &Environment) -> Option<PathBuf> {
    let folder = Folder {
        variable: "TURNPIKE_STATE_DIR",
        xdg_variable: "XDG_STATE_HOME",
        xdg_default: ".local/state",
    };
    folder.resolve(environment)
}

/// The folder for what can be fetched again, which is the embedded model.
#[cfg(feature = "embedded-model")]
pub fn cache(environment: &Environment) -> Option<PathBuf> {
    let folder = Folder {
        variable: "TURNPIKE_CACHE_DIR",
        xdg_variable: "XDG_CACHE_HOME",
        xdg_default: ".cache",
    };
    folder.resolve(environment)
}

impl Folder {
    fn resolve(&self, environment: &Environment) -> Option<PathBuf> {
        let path_in = |variable| environment.var(variable).map(PathBuf::from);
        if let Some(folder) = path_in(self.variable) {
            return Some(folder);
        }

        let parent = if let Some(parent) = path_in(self.xdg_variable) {
            parent
        } else if let Some(home) = path_in("HOME") {
            home.join(self.xdg_default)
        } else {
            path_in("LOCALAPPDATA")?
        };
        Some(parent.join("turnpike"))
    }
}
