//! Finds a model's files, and runs it off the async threads.

use std::collections::BTreeMap;
use std::path::PathBuf;

use tokio::sync::{Mutex, mpsc};

use super::download::{DEFAULT_HUB, RELEASES, Release};
use super::engine::Engine;
use super::request::Request;
use crate::config::Environment;
use crate::config::folders;
use crate::failure::Failure;
use crate::proto::ErrorReason;
use crate::provider::{Ending, ModelEvent, Prompt};

/// One reply already uses every core, so replies take turns. The weights outlive a reload of the config.
static LOADED: Mutex<Option<Engine>> = Mutex::const_new(None);

/// A model that runs in this process.
#[derive(Clone, Debug)]
pub struct Embedded {
    folder: PathBuf,
    /// The hub and the release to fill the folder from. `None` for a folder of the operator's own.
    origin: Option<(String, &'static Release)>,
}

/// One call, ready to run.
#[derive(Clone, Debug)]
pub struct EmbeddedCall {
    model: Embedded,
    request: Request,
}

impl Embedded {
    /// `name` is one of the operator's `own` folders, or a published release.
    pub fn find(
        name: &str,
        own: &BTreeMap<String, String>,
        environment: &Environment,
    ) -> Result<Self, Failure> {
        if let Some(folder) = own.get(name).map(|folder| environment.path(folder)) {
            let missing = ["config.json", "tokenizer.json", "model.safetensors"]
                .into_iter()
                .find(|file| !folder.join(file).is_file());
            return match missing {
                Some(file) => Err(unknown(format!(
                    "the model's folder {} has no {file}",
                    folder.display()
                ))),
                None => Ok(Self {
                    folder,
                    origin: None,
                }),
            };
        }
        let release = RELEASES
            .iter()
            .find(|release| release.name == name)
            .ok_or_else(|| {
                let names = RELEASES
                    .iter()
                    .map(|release| release.name)
                    .chain(own.keys().map(String::as_str));
                unknown(format!(
                    "the embedded models are {}",
                    names.collect::<Vec<_>>().join(", ")
                ))
            })?;
        let cache = folders::cache(environment)
            .ok_or_else(|| unknown("set TURNPIKE_CACHE_DIR to a folder for the model"))?;
        let hub = environment
            .var("HF_ENDPOINT")
            .unwrap_or(DEFAULT_HUB)
            .trim_end_matches('/');
        Ok(Self {
            folder: cache.join("models").join(name),
            origin: Some((hub.to_owned(), release)),
        })
    }

    /// Downloads whatever is not in the cache yet. A call does so too, but on its turn's time.
    pub async fn fetch(&self) -> Result<(), Failure> {
        let Some((hub, release)) = &self.origin else {
            return Ok(());
        };
        release.download(hub, &self.folder).await.map_err(|error| {
            Failure::new(
                ErrorReason::Unavailable,
                "The embedded model could not be downloaded.",
            )
            .with_detail(error.to_string())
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

    /// The reply's events. Dropping the receiver stops the model at its next token.
    pub async fn start(&self) -> Result<mpsc::UnboundedReceiver<ModelEvent>, Failure> {
        let mut loaded = LOADED.lock().await;
        self.model.fetch().await?;
        // The context window bounds this queue, and a slow reader must not hold the one engine.
        let (events, receiver) = mpsc::unbounded_channel();
        let job = self.clone();
        tokio::task::spawn_blocking(move || {
            let ending = job.run(&mut loaded, &events).unwrap_or_else(|error| {
                let failure = Failure::new(
                    ErrorReason::Internal,
                    "The embedded model could not be run.",
                );
                Ending::Failed(failure.with_detail(error.to_string()))
            });
            let _ = events.send(ModelEvent::End(ending));
        });
        Ok(receiver)
    }

    fn run(
        &self,
        loaded: &mut Option<Engine>,
        events: &mpsc::UnboundedSender<ModelEvent>,
    ) -> tokenizers::Result<Ending> {
        let folder = &self.model.folder;
        let engine = loaded
            .take()
            .filter(|engine| engine.folder == *folder)
            .map_or_else(|| Engine::load(folder), Ok)?;
        loaded.insert(engine).reply(&self.request, events)
    }
}

fn unknown(message: impl Into<String>) -> Failure {
    Failure::new(ErrorReason::UnknownModel, message)
}
