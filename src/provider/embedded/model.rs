//! Finds a model's files, and runs it off the async threads.

use std::collections::BTreeMap;
use std::path::PathBuf;

use tokio::sync::{Mutex, mpsc};

use super::download::{DEFAULT_HUB, RELEASES, Release};
use super::engine::Engine;
use super::request::Request;
use crate::config::{Environment, folders};
use crate::failure::Failure;
use crate::proto::ErrorReason;
use crate::provider::{Ending, ModelEvent, Prompt};

const REQUIRED_FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];

/// One reply already uses every core, so replies wait for this lock. It is static so that the
/// weights outlive a reload of the config.
static LOADED_ENGINE: Mutex<Option<Engine>> = Mutex::const_new(None);

/// A model that runs in this process. Its files are not read until it is called.
#[derive(Clone, Debug)]
pub struct EmbeddedModel {
    folder: PathBuf,
    /// `None` for a folder of the operator's own.
    download: Option<Download>,
}

/// Where the files of a published model come from.
#[derive(Clone, Debug)]
struct Download {
    hub: String,
    release: &'static Release,
}

/// One call to an embedded model, ready to run.
#[derive(Clone, Debug)]
pub struct EmbeddedCall {
    model: EmbeddedModel,
    request: Request,
}

impl EmbeddedModel {
    /// `name` is a key of the operator's `own_folders`, or else a published release.
    pub fn find(
        name: &str,
        own_folders: &BTreeMap<String, String>,
        environment: &Environment,
    ) -> Result<Self, Failure> {
        if let Some(folder) = own_folders.get(name) {
            return Self::in_folder(environment.path(folder));
        }
        if let Some(release) = RELEASES.iter().find(|release| release.name == name) {
            return Self::published(release, environment);
        }

        let mut names: Vec<&str> = RELEASES.iter().map(|release| release.name).collect();
        names.extend(own_folders.keys().map(String::as_str));
        let message = format!("the embedded models are {}", names.join(", "));
        Err(unknown_model(message))
    }

    fn in_folder(folder: PathBuf) -> Result<Self, Failure> {
        for file in REQUIRED_FILES {
            if !folder.join(file).is_file() {
                let message = format!("the model's folder {} has no {file}", folder.display());
                return Err(unknown_model(message));
            }
        }
        Ok(Self {
            folder,
            download: None,
        })
    }

    fn published(release: &'static Release, environment: &Environment) -> Result<Self, Failure> {
        let cache = folders::cache(environment)
            .ok_or_else(|| unknown_model("set TURNPIKE_CACHE_DIR to a folder for the model"))?;
        let hub = environment.var("HF_ENDPOINT").unwrap_or(DEFAULT_HUB);
        Ok(Self {
            folder: cache.join("models").join(release.name),
            download: Some(Download {
                hub: hub.trim_end_matches('/').to_owned(),
                release,
            }),
        })
    }

    /// Downloads whatever is not in the cache yet. A call does so too, but on its turn's time.
    pub async fn fetch(&self) -> Result<(), Failure> {
        let Some(Download { hub, release }) = &self.download else {
            return Ok(());
        };
        release.download(hub, &self.folder).await.map_err(|error| {
            let message = "The embedded model could not be downloaded.";
            Failure::new(ErrorReason::Unavailable, message).with_detail(error.to_string())
        })
    }

    /// Refuses what the model cannot do.
    pub fn encode(&self, prompt: &Prompt<'_>) -> Result<EmbeddedCall, Failure> {
        Ok(EmbeddedCall {
            model: self.clone(),
            request: Request::new(prompt)?,
        })
    }
}

impl EmbeddedCall {
    /// What the model will read, as JSON.
    pub fn body(&self) -> Vec<u8> {
        serde_json::to_vec(&self.request).unwrap_or_default()
    }

    /// Starts the reply once the engine is free. Dropping the receiver stops the model at its next
    /// token.
    pub async fn start(self) -> Result<mpsc::UnboundedReceiver<ModelEvent>, Failure> {
        let mut loaded = LOADED_ENGINE.lock().await;
        self.model.fetch().await?;

        // The context window bounds this queue, and a slow reader must not hold the one engine.
        let (events, receiver) = mpsc::unbounded_channel();
        tokio::task::spawn_blocking(move || {
            let ending = self.run(&mut loaded, &events).unwrap_or_else(|error| {
                let message = "The embedded model could not be run.";
                let failure = Failure::new(ErrorReason::Internal, message);
                Ending::Failed(failure.with_detail(error.to_string()))
            });
            _ = events.send(ModelEvent::End(ending));
        });
        Ok(receiver)
    }

    fn run(
        &self,
        loaded: &mut Option<Engine>,
        events: &mpsc::UnboundedSender<ModelEvent>,
    ) -> tokenizers::Result<Ending> {
        let folder = &self.model.folder;
        // Another model's weights are freed first, so that two are never in memory together.
        loaded.take_if(|engine| engine.folder != *folder);
        let engine = match loaded {
            Some(engine) => engine,
            None => loaded.insert(Engine::load(folder)?),
        };
        engine.reply(&self.request, events)
    }
}

fn unknown_model(message: impl Into<String>) -> Failure {
    Failure::new(ErrorReason::UnknownModel, message)
}
