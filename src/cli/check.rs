//! `turnpike check`.

use std::fs;
use std::time::Duration;

use super::output::{note, print, table};
use super::source::{self, ModelFlags};
use super::{Outcome, Source};
use crate::profile::{ModelChoice, Profile};
use crate::server::listen_address;

/// The name that a config usually has. No command reads such a file unless it is told to.
const USUAL_FILE: &str = "turnpike.yaml";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    /// Fail on warnings too, such as a missing key
    #[arg(long)]
    strict: bool,
}

pub async fn run(args: Args) -> Outcome {
    let checked = match &args.source.config {
        Some(path) => path.display().to_string(),
        None => "the built-in default".to_owned(),
    };
    if passes_over_usual_file(&args.source) {
        note(format_args!(
            "Checking {checked}, not the {USUAL_FILE} in this folder. \
             To check that, run `turnpike check --config {USUAL_FILE}`."
        ));
    }
    let settings = args.source.load_or_default(&ModelFlags {
        model: None,
        model_dir: None,
    })?;
    let server = source::server(&settings).await?;
    let (kernel, exposure) = (
        server.kernel(),
        server.check_exposure(listen_address(&settings.config.listen)?),
    );
    let (profiles, warnings) = (kernel.profiles().current(), kernel.warnings());
    kernel.drain(Duration::ZERO).await;
    exposure.map_err(|failure| settings.locate(&failure))?;

    let rows = profiles.profiles.values().flat_map(|profile| {
        let choices = profile
            .models
            .policy
            .allow
            .iter()
            .filter_map(|id| profile.models.choices.get(id));
        choices.map(|choice| row(profile, choice))
    });
    table(
        ["PROFILE", "MODEL", "WIRE ID", "DIALECT", "ROOT", "KEY"],
        rows,
    )?;
    warnings
        .iter()
        .for_each(|warning| note(format_args!("warning: {warning}")));
    if args.strict && !warnings.is_empty() {
        return Err("there are warnings".into());
    }
    print(format_args!("Checked {checked}. The config is valid."))
}

fn passes_over_usual_file(source: &Source) -> bool {
    let Ok(usual) = fs::canonicalize(USUAL_FILE) else {
        return false;
    };
    let given = source
        .config
        .as_ref()
        .and_then(|path| fs::canonicalize(path).ok());
    given != Some(usual)
}

fn row(profile: &Profile, ModelChoice { model, spec, .. }: &ModelChoice) -> [String; 6] {
    let key = match model.provider.credential(&spec.key) {
        _ if profile.models.policy.caller_credentials => "the caller's",
        Ok(credential) if credential.fingerprint().is_empty() => "none needed",
        Ok(_) => "set",
        Err(_) => "MISSING",
    };
    let dialect = model
        .dialect
        .word()
        .replace('_', "-")
        .replace("unspecified", "in process");
    [
        profile.id(),
        &model.id,
        &model.target.wire_id,
        &dialect,
        &model.root,
        key,
    ]
    .map(str::to_owned)
}
