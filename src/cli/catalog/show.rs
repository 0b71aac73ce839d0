//! One row of the catalog, with who says so beside each fact.

use prost::{Message, Name};
use serde_json::Value;

use crate::catalog::{Catalog, cite};
use crate::cli::Outcome;
use crate::cli::output::{print, print_json, table, words};
use crate::proto::{self as pb, PriceBasis};

pub fn info(info: &pb::CatalogInfo) -> Outcome {
    let pb::CatalogInfo {
        version,
        provider_count,
        model_count,
        priced_model_count,
        distinct_model_count,
        ..
    } = info;
    print(format_args!(
        "Catalog {version}\n{provider_count} providers, {model_count} models ({distinct_model_count} distinct, {priced_model_count} priced)\n"
    ))?;
    table(
        ["SOURCE", "PACKAGE", "READ"],
        info.sources
            .iter()
            .map(|it| [&it.id, &it.package, &it.date].map(String::clone)),
    )
}

pub fn row(catalog: &Catalog, key: &str, json: bool) -> Outcome {
    if key.contains('/') {
        let mut model = catalog.model(key)?;
        cite(&mut model.provenance, &catalog.info());
        return if json {
            print_json(&model)
        } else {
            facts(&model, &model.provenance)
        };
    }
    let mut provider = catalog.provider(key)?;
    cite(&mut provider.provenance, &catalog.info());
    if json {
        print_json(&provider)
    } else {
        facts(&provider, &provider.provenance)
    }
}

pub fn count(tokens: Option<i32>) -> String {
    tokens.map_or("?".to_owned(), |tokens| tokens.to_string())
}

pub fn yes_or_no(fact: bool) -> String {
    if fact { "yes" } else { "no" }.to_owned()
}

pub fn basis(basis: PriceBasis) -> String {
    words(basis.word())
}

fn facts<M: Message + Name>(row: &M, provenance: &[pb::Provenance]) -> Outcome {
    let (json, mut lines): (Value, _) = (
        serde_json::from_str(&crate::json::to_string(row)?)?,
        Vec::new(),
    );
    for field in crate::json::descriptor::<M>()?
        .fields()
        .filter(|field| field.name() != "provenance")
    {
        let name = if field.name() == "price_basis" {
            "prices"
        } else {
            field.name()
        };
        let entry = provenance
            .iter()
            .find(|it| it.fields.iter().any(|named| named == name))
            .or(provenance.iter().find(|it| it.fields.is_empty()));
        let source = entry
            .map(|it| format!("{}, {}", it.source, words(it.confidence().word())))
            .unwrap_or_default();
        let values = match &json[field.json_name()] {
            Value::Null => continue,
            Value::Array(cards) if field.name() == "prices" => cards.iter().collect(),
            value => vec![value],
        };
        lines.extend(
            values
                .into_iter()
                .map(|value| [field.name().to_owned(), source.clone(), plainly(value)]),
        );
    }
    table(["FACT", "SOURCE", "VALUE"], lines)
}

fn plainly(value: &Value) -> String {
    const PREFIXES: [&str; 14] = [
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
    match value {
        Value::String(text) => PREFIXES
            .iter()
            .find(|prefix| text.starts_with(*prefix))
            .map_or(text.clone(), |prefix| {
                words(text[prefix.len()..].to_lowercase())
            }),
        Value::Array(items) => items.iter().map(plainly).collect::<Vec<_>>().join(", "),
        Value::Object(members) => format!(
            "({})",
            members
                .iter()
                .map(|(name, member)| format!("{name} {}", plainly(member)))
                .collect::<Vec<_>>()
                .join(", ")
        ),
        other => other.to_string(),
    }
}
