//! The one profile that there is with no config file, and the choice of its model.

use std::path::PathBuf;

use super::CommandResult;
use crate::catalog::Catalog;
use crate::config::{Environment, Settings};
use crate::failure::Faults;
use crate::limits::Limits;
use crate::proto::{self as pb, Modality};
use crate::provider::{ProviderRegistry, embedded};
use crate::server::Server;

pub const ID: &str = "default";
/// These providers' keys are looked for first, in this order. The rest of the catalog follows.
const PREFERRED_PROVIDERS: [&str; 4] = ["openrouter", "anthropic", "openai", "google"];
/// The name under which the model in `--model-dir` is registered.
const FOLDER_MODEL: &str = "own";
const MAX_FILES: i32 = 16;
const MAX_FILE_BYTES: i32 = 24 * 1024 * 1024;
const NO_MODEL: &str = "there is no model to use: \
    set a provider's key, such as OPENROUTER_API_KEY or OPENAI_API_KEY; \
    or pass --model, such as --model ollama/llama3.2; \
    or pass --config; \
    or build with --features embedded-model";

/// The model of the `default` profile.
#[derive(Default, clap::Args)]
pub struct ModelFlags {
    /// A model's key, such as `openai/gpt-4.1` or `ollama/llama3.2`
    #[arg(long, short, value_name = "KEY")]
    pub model: Option<String>,
    /// A folder with a model to run in this process. Needs a build with the `embedded-model`
    /// feature
    #[arg(long, value_name = "FOLDER", conflicts_with = "model")]
    pub model_dir: Option<PathBuf>,
}

struct ChosenModel {
    key: String,
    /// A clause that tells the user why, unless they named the model themselves.
    reason: Option<String>,
}

/// Adds the profile to the settings. Returns a sentence that says which model it uses, and why.
pub fn add(settings: &mut Settings, flags: &ModelFlags) -> CommandResult<String> {
    let ChosenModel { key, reason } = choose_model(settings, flags).ok_or(NO_MODEL)?;
    if let Some(folder) = &flags.model_dir {
        let models = &mut settings.config.embedded_models;
        models.insert(FOLDER_MODEL.to_owned(), folder.display().to_string());
    }

    let outputs = outputs_of(&key, settings)?;
    settings.config.profiles.push(profile(&key, outputs));
    Ok(match reason {
        Some(reason) => format!("The profile `{ID}` uses {key}, {reason}."),
        None => format!("The profile `{ID}` uses {key}."),
    })
}

/// Downloads the profile's model, if that is an embedded one, before any turn's clock runs.
pub async fn fetch_model(server: &Server) -> CommandResult {
    let profiles = server.kernel().profiles().current();
    for choice in profiles.profile(ID)?.models.choices.values() {
        choice.model.download().await?;
    }
    Ok(())
}

fn choose_model(settings: &Settings, flags: &ModelFlags) -> Option<ChosenModel> {
    if let Some(key) = &flags.model {
        return Some(ChosenModel {
            key: key.clone(),
            reason: None,
        });
    }
    if let Some(folder) = &flags.model_dir {
        return Some(ChosenModel {
            key: format!("{}/{FOLDER_MODEL}", embedded::PROVIDER),
            reason: Some(format!("from {}", folder.display())),
        });
    }
    model_with_api_key(&settings.environment).or_else(built_in_model)
}

/// The default model of the first provider whose API key is set.
fn model_with_api_key(environment: &Environment) -> Option<ChosenModel> {
    let mut providers = Catalog::default().providers();
    // Several providers can share a variable. The plain one has the shortest id.
    providers.sort_by_key(|provider| {
        (
            preference(&provider.id),
            provider.subscription,
            provider.id.len(),
        )
    });

    // A general token, such as HF_TOKEN, is no sign that its owner wants to spend it on a model.
    let is_set_key = |name: &&String| name.ends_with("_KEY") && environment.var(name).is_some();
    for provider in providers {
        if provider.default_model.is_empty() || provider.base_url.is_empty() {
            continue;
        }
        if let Some(variable) = provider.key_variables.iter().find(is_set_key) {
            return Some(ChosenModel {
                key: format!("{}/{}", provider.id, provider.default_model),
                reason: Some(format!("as {variable} is set")),
            });
        }
    }
    None
}

/// A provider with a lower number is tried sooner.
fn preference(provider: &str) -> usize {
    let position = PREFERRED_PROVIDERS.iter().position(|id| *id == provider);
    position.unwrap_or(PREFERRED_PROVIDERS.len())
}

fn built_in_model() -> Option<ChosenModel> {
    if !cfg!(feature = "embedded-model") {
        return None;
    }
    let reason = "a small model in this process that is only for trying Turnpike out";
    Some(ChosenModel {
        key: format!("{}/{}", embedded::PROVIDER, embedded::DEFAULT_MODEL),
        reason: Some(reason.to_owned()),
    })
}

/// Allows images if the model makes them, and speech if that is all that it makes.
fn outputs_of(model_key: &str, settings: &Settings) -> CommandResult<pb::Outputs> {
    let providers = ProviderRegistry::new(
        &settings.config,
        &settings.environment,
        &Limits::default(),
        &mut Faults::default(),
    );
    let model = providers.resolve(model_key, &pb::ModelSpec::default(), false)?;
    let modalities = model.output_modalities.unwrap_or_default();

    let mut outputs = pb::Outputs::default();
    if modalities.contains(&Modality::Image) {
        outputs.image = Some(Default::default());
    }
    if modalities == [Modality::Audio] {
        outputs.speech = Some(Default::default());
    }
    Ok(outputs)
}

fn profile(model_key: &str, outputs: pb::Outputs) -> pb::Profile {
    let any_type = pb::MimeTypes {
        accept: vec!["*/*".to_owned()],
    };
    pb::Profile {
        id: ID.to_owned(),
        identity: Some(pb::Identity {
            chat: true,
            ..Default::default()
        }),
        model: Some(pb::ModelPolicy {
            allow: vec![model_key.to_owned()],
            controls: vec![pb::Control::Thinking.into()],
            ..Default::default()
        }),
        inputs: Some(pb::Inputs {
            attachments: Some(any_type),
            max_files: MAX_FILES,
            max_bytes: MAX_FILE_BYTES,
            max_turn_bytes: MAX_FILE_BYTES,
            ..Default::default()
        }),
        outputs: Some(outputs),
        ..Default::default()
    }
}
