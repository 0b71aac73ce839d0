//! `turnpike catalog search`: the API's search, narrowed by words.

use jiff::Timestamp;

use super::format::{self, Format, UNKNOWN};
use crate::catalog::{Catalog, Pricing, Search};
use crate::cli::CommandResult;
use crate::cli::output::note;
use crate::proto::{self as pb, ModelScope, ServiceClass};

const HEADER: [&str; 6] = [
    "MODEL",
    "CONTEXT",
    "TOOLS",
    "USD/M IN",
    "USD/M OUT",
    "BASIS",
];

#[derive(clap::Args)]
pub struct Query {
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

impl Query {
    fn request(&self) -> pb::ListModelsRequest {
        let scope_name = format!("MODEL_SCOPE_{}", self.scope.to_uppercase());
        let scope = ModelScope::from_str_name(&scope_name).unwrap_or_default();
        pb::ListModelsRequest {
            provider: self.provider.clone().unwrap_or_default(),
            filter: self.filter.clone().unwrap_or_default(),
            order_by: self.order_by.clone(),
            scope: scope.into(),
            ..Default::default()
        }
    }
}

pub fn run(catalog: &Catalog, query: &Query, format: Format) -> CommandResult {
    let mut found = Search::new(&query.request())?.run(catalog, Timestamp::now())?;
    let words = query.words.join(" ").to_lowercase();
    found.retain(|model| has_all_words(model, &words));

    let shown = &found[..query.limit.min(found.len())];
    format.print_rows(shown, HEADER, row)?;
    note(format_args!("{} of {} models", shown.len(), found.len()));
    Ok(())
}

fn has_all_words(model: &pb::CatalogModel, lowercase_words: &str) -> bool {
    let names = format!("{} {}", model.key, model.display_name).to_lowercase();
    lowercase_words
        .split_whitespace()
        .all(|word| names.contains(word))
}

fn row(model: &pb::CatalogModel) -> [String; 6] {
    let card = Pricing::card(&model.prices, Timestamp::now(), ServiceClass::Standard);
    [
        model.key.clone(),
        format::token_count(model.context_window),
        format::yes_or_no(model.tool_calling),
        card.map_or(UNKNOWN, |card| &card.input).to_owned(),
        card.map_or(UNKNOWN, |card| &card.output).to_owned(),
        format::price_basis(model.price_basis()),
    ]
}
