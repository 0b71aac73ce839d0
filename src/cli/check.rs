//! `turnpike check`: validates a config, and shows the models that each profile resolves to.

use std::fs;
use std::path::Path;
use std::time::Duration;

use super::CommandResult;
use super::config_source::{ConfigSource, build_server};
use super::default_profile::ModelFlags;
use super::output::{note, print, print_table};
use crate::profile::{ModelChoice, Profile};
use crate::proto::Dialect;
use crate::server::listen_address;

/// The name that a config usually has. No command reads such a file unless it is told to.
const USUAL_FILE: &str = "turnpike.yaml";
const HEADER: [&str; 6] = ["PROFILE", "MODEL", "WIRE ID", "DIALECT", "ROOT", "KEY"];

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: ConfigSource,
    /// Fail on warnings too, such as a missing key or a store that cannot be used
    #[arg(long)]
    strict: bool,
}

pub async fn run(args: Args) -> CommandResult {
    let path = args.source.config.as_deref();
    let config_name = match path {
        Some(path) => path.display().to_string(),
        None => "the built-in default".to_owned(),
    };
    if passes_over_usual_file(path) {
        note(format_args!(
            "Checking {config_name}, not the {USUAL_FILE} in this folder. \
             To check that, run `turnpike check --config {USUAL_FILE}`."
        ));
    }

    let settings = args.source.load_or_default(&ModelFlags::default())?;
    let server = build_server(&settings).await?;
    let exposure = server.check_exposure(listen_address(&settings.config.listen)?);
    let kernel = server.kernel();
    let profiles = kernel.profiles().current();
    let notes = kernel.notes();
    let mut warnings = kernel.warnings();
    warnings.extend(kernel.store_warnings().await);
    // The kernel is stopped before a fault is reported, so that its MCP servers exit.
    kernel.drain(Duration::ZERO).await;
    exposure.map_err(|failure| settings.locate(&failure))?;

    let mut rows = Vec::new();
    for profile in profiles.profiles.values() {
        for id in &profile.models.policy.allow {
            if let Some(choice) = profile.models.choices.get(id) {
                rows.push(row(profile, choice));
            }
        }
    }
    print_table(HEADER, rows)?;

    for text in &notes {
        note(format_args!("note: {text}"));
    }
    for warning in &warnings {
        note(format_args!("warning: {warning}"));
    }
    if args.strict && !warnings.is_empty() {
        return Err("there are warnings".into());
    }
    print(format_args!("Checked {config_name}. The config is valid."))
}

/// Whether this folder has a file of the usual name that is not the one being checked.
fn passes_over_usual_file(checked: Option<&Path>) -> bool {
    let Ok(usual) = fs::canonicalize(USUAL_FILE) else {
        return false;
    };
    let checked = checked.and_then(|path| fs::canonicalize(path).ok());
    checked != Some(usual)
}

fn row(profile: &Profile, choice: &ModelChoice) -> [String; 6] {
    let model = &choice.model;
    let dialect = match model.dialect {
        Dialect::Unspecified => "in process".to_owned(),
        dialect => dialect.word().replace('_', "-"),
    };
    let cells = [
        profile.id(),
        &model.id,
        &model.target.wire_id,
        &dialect,
        &model.base_url,
        key_status(profile, choice),
    ];
    cells.map(str::to_owned)
}

fn key_status(profile: &Profile, choice: &ModelChoice) -> &'static str {
    if profile.models.policy.caller_credentials {
        return "the caller's";
    }
    match choice.model.provider.credential(&choice.spec.key) {
        Ok(credential) if credential.fingerprint().is_empty() => "none needed",
        Ok(credential) if credential.is_cloud_identity() => "the cloud's, not tried",
        Ok(_) => "set",
        Err(_) => "MISSING",
    }
}
