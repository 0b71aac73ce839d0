//! `turnpike catalog`: the catalog that is built in, under the config's overlay.

mod show;

use jiff::Timestamp;

use super::output::{note, print, print_json, table};
use super::{Outcome, Source};
use crate::catalog::Search;
use crate::catalog::{Catalog, Pricing};
use crate::failure::Faults;
use crate::limits::Limits;
use crate::proto::{self as pb, ErrorReason, ServiceClass};
use crate::provider::ProviderRegistry;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    view: Option<View>,
    #[command(flatten)]
    source: Source,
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
    Search(Query),
    /// Show a model or a provider, with the source of each fact
    Show {
        /// A model's key, such as `openai/gpt-4.1`, or a provider's id
        key: String,
    },
    /// Compare what one call would cost on some models
    #[command(alias = "compare")]
    Cost(Comparison),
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

#[derive(clap::Args)]
struct Query {
    /// Words that the key or the name must all contain
    words: Vec<String>,
    /// Only this provider's models
    #[arg(long, value_name = "ID")]
    provider: Option<String>,
    /// A CEL condition, such as 'tool_calling && context_window >= 1000000 && input_price < 1'
    #[arg(long, value_name = "CEL")]
    filter: Option<String>,
    /// A field, such as input_price or 'context_window desc'
    #[arg(long, default_value = "key", value_name = "FIELD")]
    order_by: String,
    /// The kind of model
    #[arg(long, default_value = "chat", value_parser = ["chat", "image", "speech"])]
    scope: String,
    /// The most rows to show
    #[arg(long, default_value_t = 50, value_name = "N")]
    limit: usize,
}

#[derive(clap::Args)]
struct Comparison {
    /// The models' keys
    #[arg(required = true)]
    keys: Vec<String>,
    /// Input tokens, cached ones included
    #[arg(long, default_value_t = 10_000, value_name = "N", value_parser = clap::value_parser!(i32).range(0..))]
    input: i32,
    /// How many of them are read from the cache
    #[arg(long, default_value_t = 0, value_name = "N", value_parser = clap::value_parser!(i32).range(0..))]
    cached: i32,
    /// Output tokens
    #[arg(long, default_value_t = 1_000, value_name = "N", value_parser = clap::value_parser!(i32).range(0..))]
    output: i32,
    /// The UTC day of the prices, as YYYY-MM-DD [default: today]
    #[arg(long, value_name = "DAY")]
    on: Option<jiff::civil::Date>,
}

pub async fn run(args: Args) -> Outcome {
    let (settings, mut faults) = (args.source.load()?, Faults::default());
    let providers = ProviderRegistry::new(
        &settings.config,
        &settings.environment,
        &Limits::default(),
        &mut faults,
    );
    faults
        .finish(ErrorReason::InvalidConfig)
        .map_err(|failure| settings.locate(&failure))?;
    let (catalog, json) = (providers.catalog(), args.json);
    match args.view.unwrap_or(View::Info) {
        View::Info if json => print_json(&catalog.info()),
        View::Info => show::info(&catalog.info()),
        View::Providers => rows(
            json,
            &catalog.providers(),
            ["PROVIDER", "DIALECT", "KEY", "ROOT"],
            |it| {
                let dialect = it.dialect().word().replace('_', "-");
                [
                    it.id.clone(),
                    dialect,
                    it.key_variables.first().cloned().unwrap_or_default(),
                    format!("{}{}", it.base_url, it.endpoint_template),
                ]
            },
        ),
        View::Search(query) => search(catalog, query, json),
        View::Show { key } => show::row(catalog, &key, json),
        View::Cost(comparison) => compare(catalog, &comparison, json),
        View::Why { name } => why(catalog, &name, json),
        View::Discover { provider } => rows(
            json,
            &providers.discover(&provider).await?,
            ["MODEL", "CONTEXT", "IN THE CATALOG"],
            |it| {
                [
                    it.key.clone(),
                    show::count(it.context_window),
                    show::yes_or_no(it.listed),
                ]
            },
        ),
    }
}

fn rows<M: prost::Message + prost::Name, const N: usize>(
    json: bool,
    rows: &[M],
    header: [&str; N],
    row: impl Fn(&M) -> [String; N],
) -> Outcome {
    if json {
        rows.iter().try_for_each(print_json)
    } else {
        table(header, rows.iter().map(row))
    }
}

fn search(catalog: &Catalog, query: Query, json: bool) -> Outcome {
    let scope =
        pb::ModelScope::from_str_name(&format!("MODEL_SCOPE_{}", query.scope.to_uppercase()))
            .unwrap_or_default()
            .into();
    let (provider, filter) = (
        query.provider.unwrap_or_default(),
        query.filter.unwrap_or_default(),
    );
    let request = pb::ListModelsRequest {
        provider,
        filter,
        order_by: query.order_by,
        scope,
        ..Default::default()
    };
    let (mut found, wanted) = (
        Search::new(&request)?.run(catalog, Timestamp::now())?,
        query.words.join(" ").to_lowercase(),
    );
    found.retain(|model| {
        wanted.split_whitespace().all(|word| {
            format!("{} {}", model.key, model.display_name)
                .to_lowercase()
                .contains(word)
        })
    });
    let shown = &found[..query.limit.min(found.len())];
    rows(
        json,
        shown,
        [
            "MODEL",
            "CONTEXT",
            "TOOLS",
            "USD/M IN",
            "USD/M OUT",
            "BASIS",
        ],
        |model| {
            let card = Pricing::card(&model.prices, Timestamp::now(), ServiceClass::Standard);
            let [input, output] = card
                .map_or(["?"; 2], |card| [&card.input, &card.output])
                .map(str::to_owned);
            [
                model.key.clone(),
                show::count(model.context_window),
                model.tool_calling.map_or("?".to_owned(), show::yes_or_no),
                input,
                output,
                show::basis(model.price_basis()),
            ]
        },
    )?;
    note(format_args!("{} of {} models", shown.len(), found.len()));
    Ok(())
}

fn compare(catalog: &Catalog, comparison: &Comparison, json: bool) -> Outcome {
    if comparison.cached > comparison.input {
        return Err("--cached is a part of --input, so it cannot be more".into());
    }
    let usage = pb::Usage {
        input_tokens: comparison.input,
        cache_read_tokens: comparison.cached,
        output_tokens: comparison.output,
        ..Default::default()
    };
    let at = comparison.on.map_or(Ok(Timestamp::now()), |day| {
        jiff::tz::TimeZone::UTC.to_timestamp(day.into())
    })?;
    let cost = |key: &String| {
        catalog.model(key).map(|model| {
            (
                Pricing::of(&model).cost(&usage, at, ServiceClass::Standard),
                model.key,
            )
        })
    };
    let mut costs = comparison
        .keys
        .iter()
        .map(cost)
        .collect::<Result<Vec<_>, _>>()?;
    costs.sort_by_key(|(cost, _)| {
        cost.total_usd
            .as_deref()
            .and_then(crate::catalog::parse_usd)
            .unwrap_or(rust_decimal::Decimal::MAX)
    });
    if json {
        return costs.iter().try_for_each(|(cost, key)| {
            print(format_args!(
                r#"{{"model":{},"cost":{}}}"#,
                serde_json::json!(key),
                crate::json::to_string(cost)?
            ))
        });
    }
    let row = |(cost, key): (pb::Cost, String)| {
        [
            key,
            cost.total_usd.clone().unwrap_or("unknown".to_owned()),
            show::basis(cost.basis()),
        ]
    };
    table(["MODEL", "USD", "BASIS"], costs.into_iter().map(row))
}

fn why(catalog: &Catalog, name: &str, json: bool) -> Outcome {
    let mut entries: Vec<_> = catalog.rejections_like(name).collect();
    let ships = catalog.provider(name).is_ok() || catalog.model(name).is_ok();
    if ships || entries.iter().any(|entry| entry.key == name) {
        entries.retain(|entry| entry.key == name);
    }
    if ships {
        note(format_args!("{name} is in the catalog."));
    } else if entries.is_empty() {
        return Err(format!("no source has anything like {name:?} that was left out").into());
    }
    rows(json, &entries, ["ROW", "SOURCE", "CLASS", "REASON"], |it| {
        [&it.key, &it.source, &it.class, &it.reason].map(String::clone)
    })
}
