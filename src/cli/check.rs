//! `turnpike check`.

use std::time::Duration;

use super::output::{note, print, table};
use super::source::{self, ModelChoice};
use super::{Outcome, Source};
use crate::profile::{Choice, Profile};
use crate::server::listen_address;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    /// Fail on warnings too, such as a missing key
    #[arg(long)]
    strict: bool,
}

pub async fn run(args: Args) -> Outcome {
    let settings = args.source.load_or_default(&ModelChoice {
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
    print("The config is valid.")
}

fn row(profile: &Profile, Choice { model, spec, .. }: &Choice) -> [String; 6] {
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
