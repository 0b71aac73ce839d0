//! Loads the config that a command runs on.

use std::path::PathBuf;

use super::default_profile::{self, ModelFlags};
use super::{CommandResult, output};
use crate::config::{Environment, Settings};
use crate::server::Server;

/// Where a command's config comes from.
#[derive(clap::Args)]
pub struct ConfigSource {
    /// The config file. With none there is one profile, `default`
    #[arg(
        long,
        short,
        global = true,
        env = "TURNPIKE_CONFIG",
        value_name = "FILE"
    )]
    pub config: Option<PathBuf>,
}

impl ConfigSource {
    /// Loads the file. With no file, the config is empty.
    pub fn load(&self) -> CommandResult<Settings> {
        let environment = Environment::of_process();
        match &self.config {
            Some(path) => Ok(Settings::load(path, environment)?),
            None => Ok(Settings::new(Default::default(), environment)),
        }
    }

    /// Loads the file. With no file, the config has the `default` profile, and the user is told
    /// which model that uses.
    pub fn load_or_default(&self, flags: &ModelFlags) -> CommandResult<Settings> {
        let mut settings = self.load()?;
        if self.config.is_none() {
            let explanation = default_profile::add(&mut settings, flags)?;
            output::note(explanation);
        } else if flags.model_dir.is_some() {
            return Err(
                "--model-dir is for use with no config file; in one, set `embedded_models`".into(),
            );
        }
        Ok(settings)
    }
}

/// Builds a server for the settings. An error shows each fault with its place in the file.
pub async fn build_server(settings: &Settings) -> CommandResult<Server> {
    let server = Server::new(settings.clone()).await;
    server.map_err(|failure| settings.locate(&failure).into())
}
