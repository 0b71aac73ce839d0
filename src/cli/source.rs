//! Where a command's config comes from.

use std::path::PathBuf;

use super::{Outcome, default_profile, output};
use crate::config::Environment;
use crate::config::Settings;
use crate::server::Server;

#[derive(clap::Args)]
pub struct Source {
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

/// The model of the `default` profile.
#[derive(clap::Args)]
pub struct ModelFlags {
    /// A model's key, such as `openai/gpt-4.1` or `ollama/llama3.2`
    #[arg(long, short, value_name = "KEY")]
    pub model: Option<String>,
    /// A folder with a model to run in this process. Needs a build with the `embedded-model` feature
    #[arg(long, value_name = "FOLDER", conflicts_with = "model")]
    pub model_dir: Option<PathBuf>,
}

impl Source {
    /// With no file, an empty config.
    pub fn load(&self) -> Outcome<Settings> {
        let environment = Environment::of_process();
        Ok(match &self.config {
            Some(path) => Settings::load(path, environment)?,
            None => Settings::new(Default::default(), environment),
        })
    }

    /// With no file, the `default` profile.
    pub fn load_or_default(&self, choice: &ModelFlags) -> Outcome<Settings> {
        let mut settings = self.load()?;
        match &self.config {
            Some(_) if choice.model_dir.is_some() => {
                return Err(
                    "--model-dir is for use with no config file; in one, set `embedded_models`"
                        .into(),
                );
            }
            Some(_) => {}
            None => output::note(default_profile::add(&mut settings, choice)?),
        }
        Ok(settings)
    }
}

/// A server for the settings. Each fault is shown with its place in the file.
pub async fn server(settings: &Settings) -> Outcome<Server> {
    Ok(Server::new(settings.clone())
        .await
        .map_err(|failure| settings.locate(&failure))?)
}
