//! Shows the catalog's summary, or one of its rows with the source of each fact.

use prost::{Message, Name};
use serde_json::Value;

use super::format::Format;
use crate::catalog::{Catalog, cite};
use crate::cli::CommandResult;
use crate::cli::output::{print, print_json, print_table, spaced};
use crate::json;
use crate::proto as pb;

/// What the names of the enum values in a row start with.
const ENUM_PREFIXES: [&str; 14] = [
    "ADMISSION_TIER_",
    "CLOUD_",
    "DIALECT_",
    "DISCOVERY_",
    "MODALITY_",
    "MODEL_SCOPE_",
    "MODEL_STATUS_",
    "PRICE_BASIS_",
    "RISK_CLASS_",
    "SCHEMA_SUPPORT_",
    "SERVICE_CLASS_",
    "THINKING_LEVEL_",
    "THINKING_STYLE_",
    "CONFIDENCE_",
];

pub fn info(info: &pb::CatalogInfo, format: Format) -> CommandResult {
    if format == Format::Json {
        return print_json(info);
    }
    print(format_args!("Catalog {}", info.version))?;
    print(format_args!(
        "{} providers, {} models ({} distinct, {} priced)\n",
        info.provider_count, info.model_count, info.distinct_model_count, info.priced_model_count
    ))?;
    format.print_rows(&info.sources, ["SOURCE", "PACKAGE", "READ"], |source| {
        [&source.id, &source.package, &source.date].map(String::clone)
    })
}

/// A model's key has a slash, and a provider's id has none.
pub fn model_or_provider(catalog: &Catalog, key: &str, format: Format) -> CommandResult {
    if key.contains('/') {
        let mut model = catalog.model(key)?;
        cite(&mut model.provenance, &catalog.info());
        print_facts(&model, &model.provenance, format)
    } else {
        let mut provider = catalog.provider(key)?;
        cite(&mut provider.provenance, &catalog.info());
        print_facts(&provider, &provider.provenance, format)
    }
}

/// Prints a line for each field that is set, and one for each price card.
fn print_facts<M: Message + Name>(
    row: &M,
    provenance: &[pb::Provenance],
    format: Format,
) -> CommandResult {
    if format == Format::Json {
        return print_json(row);
    }
    let fields: Value = serde_json::from_str(&json::to_string(row)?)?;

    let mut lines = Vec::new();
    for field in json::descriptor::<M>()?.fields() {
        let name = field.name();
        if name == "provenance" {
            continue;
        }
        let values = match &fields[field.json_name()] {
            Value::Null => continue,
            Value::Array(cards) if name == "prices" => cards.iter().collect(),
            value => vec![value],
        };
        let source = describe_source(name, provenance);
        for value in values {
            lines.push([name.to_owned(), source.clone(), describe_value(value)]);
        }
    }
    print_table(["FACT", "SOURCE", "VALUE"], lines)
}

/// A field's source is the entry that names it, or else the entry that names no field.
fn describe_source(field: &str, provenance: &[pb::Provenance]) -> String {
    // The basis comes from whoever gave the prices.
    let field = if field == "price_basis" {
        "prices"
    } else {
        field
    };
    let names_field = |entry: &&pb::Provenance| entry.fields.iter().any(|name| name == field);
    let specific = provenance.iter().find(names_field);
    let general = provenance.iter().find(|entry| entry.fields.is_empty());
    match specific.or(general) {
        Some(entry) => format!("{}, {}", entry.source, spaced(&entry.confidence().word())),
        None => String::new(),
    }
}

fn describe_value(value: &Value) -> String {
    match value {
        Value::String(text) => describe_text(text),
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(describe_value).collect();
            items.join(", ")
        }
        Value::Object(members) => {
            let members: Vec<_> = members
                .iter()
                .map(|(name, member)| format!("{name} {}", describe_value(member)))
                .collect();
            format!("({})", members.join(", "))
        }
        other => other.to_string(),
    }
}

/// Shows an enum value's name as words, and any other text as it is.
fn describe_text(text: &str) -> String {
    for prefix in ENUM_PREFIXES {
        if let Some(word) = text.strip_prefix(prefix) {
            return spaced(&word.to_lowercase());
        }
    }
    text.to_owned()
}
