//! The one profile that there is with no config file.

use super::Outcome;
use super::source::ModelFlags;
use crate::catalog::Catalog;
use crate::config::Environment;
use crate::config::Settings;
use crate::failure::Faults;
use crate::limits::Limits;
use crate::proto as pb;
use crate::provider::{ProviderRegistry, embedded};
use crate::server::Server;

pub const ID: &str = "default";
/// Tried first, in this order. The rest of the catalog follows.
const USUAL_PROVIDERS: [&str; 4] = ["openrouter", "anthropic", "openai", "google"];
const FILE_BYTES: i32 = 24 * 1024 * 1024;

/// Says which model it chose, and why.
pub fn add(settings: &mut Settings, choice: &ModelFlags) -> Outcome<String> {
    let (model, why) = match (&choice.model, &choice.model_dir) {
        (Some(model), _) => (model.clone(), String::new()),
        (_, Some(folder)) => {
            settings.config.embedded_models.insert("own".to_owned(), folder.display().to_string());
            (format!("{}/own", embedded::PROVIDER), format!(", from {}", folder.display()))
        }
        _ => by_key(&settings.environment).or_else(built_in).ok_or(
            "there is no model to use: set a provider's key, such as OPENROUTER_API_KEY or OPENAI_API_KEY; \
             or pass --model, such as --model ollama/llama3.2; or pass --config; or build with --features embedded-model",
        )?,
    };
    let providers = ProviderRegistry::new(
        &settings.config,
        &settings.environment,
        &Limits::default(),
        &mut Faults::default(),
    );
    let makes = providers
        .resolve(&model, &pb::ModelSpec::default(), false)?
        .output_modalities
        .unwrap_or_default();
    let outputs = pb::Outputs {
        image: makes.contains(&pb::Modality::Image).then(Default::default),
        speech: (makes == [pb::Modality::Audio]).then(Default::default),
        ..Default::default()
    };
    let any_file = Some(pb::MimeTypes {
        accept: vec!["*/*".to_owned()],
    });
    settings.config.profiles.push(pb::Profile {
        id: ID.to_owned(),
        identity: Some(pb::Identity {
            chat: true,
            ..Default::default()
        }),
        model: Some(pb::ModelPolicy {
            allow: vec![model.clone()],
            controls: vec![pb::Control::Thinking.into()],
            ..Default::default()
        }),
        inputs: Some(pb::Inputs {
            attachments: any_file,
            max_files: 16,
            max_bytes: FILE_BYTES,
            max_turn_bytes: FILE_BYTES,
            ..Default::default()
        }),
        outputs: Some(outputs),
        ..Default::default()
    });
    Ok(format!("The profile `{ID}` uses {model}{why}."))
}

/// Downloads its model, if that is an embedded one, before any turn's clock runs.
pub async fn fetch(server: &Server) -> Outcome {
    let profiles = server.kernel().profiles().current();
    for choice in profiles.profile(ID)?.models.choices.values() {
        choice.model.fetch().await?;
    }
    Ok(())
}

fn by_key(environment: &Environment) -> Option<(String, String)> {
    let mut providers = Catalog::default().providers();
    let rank = |id: &str| {
        USUAL_PROVIDERS
            .iter()
            .position(|usual| *usual == id)
            .unwrap_or(USUAL_PROVIDERS.len())
    };
    // Several rows can share a variable. The plain one has the shortest id.
    providers
        .sort_by_key(|provider| (rank(&provider.id), provider.subscription, provider.id.len()));
    providers
        .into_iter()
        .filter(|provider| !provider.default_model.is_empty() && !provider.base_url.is_empty())
        .find_map(|provider| {
            // A general token, such as HF_TOKEN, is no sign that its owner wants to spend it on a model.
            let variable = provider
                .key_variables
                .iter()
                .find(|name| name.ends_with("_KEY") && environment.var(name).is_some())?;
            Some((
                format!("{}/{}", provider.id, provider.default_model),
                format!(", as {variable} is set"),
            ))
        })
}

fn built_in() -> Option<(String, String)> {
    let why = ", a small model in this process that is only for trying Turnpike out";
    cfg!(feature = "embedded-model").then(|| {
        (
            format!("{}/{}", embedded::PROVIDER, embedded::DEFAULT_MODEL),
            why.to_owned(),
        )
    })
}
