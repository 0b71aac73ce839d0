//! `turnpike catalog`: the catalog that is built in, under the config's overlay.

mod cost;
mod format;
mod search;
mod show;

use super::CommandResult;
use super::config_source::ConfigSource;
use super::output::note;
use crate::catalog::Catalog;
use crate::failure::Faults;
use crate::limits::Limits;
use crate::proto::{self as pb, ErrorReason};
use crate::provider::ProviderRegistry;
use format::Format;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    view: Option<View>,
    #[command(flatten)]
    source: ConfigSource,
    /// Print a line of JSON for each row
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum View {
    /// The catalog's version, sources and size (the default)
    Info,
    /// List the providers
    Providers,
    /// Search the chat models
    Search(search::Query),
    /// Show a model or a provider, with the source of each fact
    Show {
        /// A model's key, such as `openai/gpt-4.1`, or a provider's id
        key: String,
    },
    /// Compare what one call would cost on some models
    #[command(alias = "compare")]
    Cost(cost::Comparison),
    /// Say why a provider or a model was left out
    Why {
        /// A provider's id or a model's key, or a part of one
        name: String,
    },
    /// Ask a provider for its live list of models
    Discover {
        /// The provider's id
        provider: String,
    },
}

pub async fn run(args: Args) -> CommandResult {
    let registry = load_registry(&args.source)?;
    let catalog = registry.catalog();
    let format = if args.json {
        Format::Json
    } else {
        Format::Table
    };
    match args.view.unwrap_or(View::Info) {
        View::Info => show::info(&catalog.info(), format),
        View::Providers => list_providers(catalog, format),
        View::Search(query) => search::run(catalog, &query, format),
        View::Show { key } => show::model_or_provider(catalog, &key, format),
        View::Cost(comparison) => cost::run(catalog, &comparison, format),
        View::Why { name } => list_rejections(catalog, &name, format),
        View::Discover { provider } => discover(&registry, &provider, format).await,
    }
}

fn load_registry(source: &ConfigSource) -> CommandResult<ProviderRegistry> {
    let settings = source.load()?;
    let mut faults = Faults::default();
    let registry = ProviderRegistry::new(
        &settings.config,
        &settings.environment,
        &Limits::default(),
        &mut faults,
    );
    faults
        .finish(ErrorReason::InvalidConfig)
        .map_err(|failure| settings.locate(&failure))?;
    Ok(registry)
}

fn list_providers(catalog: &Catalog, format: Format) -> CommandResult {
    let header = ["PROVIDER", "DIALECT", "KEY", "ROOT"];
    format.print_rows(&catalog.providers(), header, provider_row)
}

fn provider_row(provider: &pb::CatalogProvider) -> [String; 4] {
    [
        provider.id.clone(),
        provider.dialect().word().replace('_', "-"),
        provider.key_variables.first().cloned().unwrap_or_default(),
        format!("{}{}", provider.base_url, provider.endpoint_template),
    ]
}

/// Lists what was left out under exactly this name, or else under any name like it.
fn list_rejections(catalog: &Catalog, name: &str, format: Format) -> CommandResult {
    let mut rejections: Vec<_> = catalog.rejections_containing(name).collect();
    let is_listed = catalog.provider(name).is_ok() || catalog.model(name).is_ok();
    let is_rejected = rejections.iter().any(|rejection| rejection.key == name);
    if is_listed || is_rejected {
        rejections.retain(|rejection| rejection.key == name);
    }

    if is_listed {
        note(format_args!("{name} is in the catalog."));
    } else if rejections.is_empty() {
        return Err(format!("no source has anything like {name:?} that was left out").into());
    }
    let header = ["ROW", "SOURCE", "CLASS", "REASON"];
    format.print_rows(&rejections, header, |row| {
        [&row.key, &row.source, &row.class, &row.reason].map(String::clone)
    })
}

async fn discover(registry: &ProviderRegistry, provider: &str, format: Format) -> CommandResult {
    let models = registry.discover(provider).await?;
    let header = ["MODEL", "CONTEXT", "IN THE CATALOG"];
    format.print_rows(&models, header, |model| {
        [
            model.key.clone(),
            format::token_count(model.context_window),
            format::yes_or_no(Some(model.listed)),
        ]
    })
}
