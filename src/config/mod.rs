//! The config file and the environment, as the settings that everything else is built from.

mod environment;
pub mod folders;
#[cfg(test)]
mod reference;
pub mod yaml;

use std::path::{Path, PathBuf};

pub use environment::Environment;

use crate::failure::Failure;
use crate::proto::ErrorReason;
use crate::proto::config::Config;
use yaml::Places;

/// The one version of the file's format.
const VERSION: u32 = 1;

/// A config of the right shape and a known version, and the environment that it is read in. The
/// parts that use its values check what they mean.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The file's content.
    pub config: Config,
    /// Where keys and relative paths are looked up.
    pub environment: Environment,
    path: Option<PathBuf>,
    places: Places,
}

impl Settings {
    /// Settings that come from no file.
    pub fn new(config: Config, environment: Environment) -> Self {
        Self {
            config,
            environment,
            path: None,
            places: Places::default(),
        }
    }

    /// Reads a YAML or JSON file. Relative paths in it start from its folder.
    pub fn load(path: &Path, environment: Environment) -> Result<Self, Failure> {
        let folder = path.parent().unwrap_or(Path::new(""));
        let text = yaml::read_file(path)?;
        Self::read(&text, Some(path), environment.in_folder(folder))
    }

    /// Reads YAML or JSON text.
    pub fn from_yaml(text: &str, environment: Environment) -> Result<Self, Failure> {
        Self::read(text, None, environment)
    }

    /// The file that these settings were loaded from.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// A line for each fault of `failure`, led by its file, line and column.
    pub fn locate(&self, failure: &Failure) -> String {
        self.places.locate(failure)
    }

    /// The same settings without their path, so that a change to the file does not reload them.
    pub(crate) fn without_reload(self) -> Self {
        Self { path: None, ..self }
    }

    fn read(text: &str, path: Option<&Path>, environment: Environment) -> Result<Self, Failure> {
        let (config, places) = yaml::parse_located::<Config>(text, path)?;
        if let Err(failure) = check_version(&config) {
            let message = places.locate(&failure);
            return Err(Failure::new(ErrorReason::InvalidConfig, message));
        }

        Ok(Self {
            config,
            environment,
            path: path.map(Path::to_owned),
            places,
        })
    }
}

fn check_version(config: &Config) -> Result<(), Failure> {
    match config.version {
        None | Some(VERSION) => Ok(()),
        Some(version) => Err(Failure::at(
            ErrorReason::InvalidConfig,
            "version",
            format!("this Turnpike reads version {VERSION} of the format, not {version}"),
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_current_version_loads() {
        assert!(Settings::from_yaml("version: 1", Environment::default()).is_ok());
    }

    #[test]
    fn another_version_is_refused() {
        let failure = Settings::from_yaml("version: 2", Environment::default()).unwrap_err();

        assert_eq!(
            failure.message,
            "1:1: version: this Turnpike reads version 1 of the format, not 2"
        );
    }
}
