//! Filters and orders the catalog's models, for the service and the command line.

use std::cmp::Ordering;

use jiff::Timestamp;
use serde_json::Value;

use crate::catalog::{Catalog, Pricing};
use crate::failure::Failure;
use crate::failure::suggest::not_among;
use crate::proto::{self as pb, ErrorReason, ModelScope, ServiceClass};
use crate::rule::Rule;

type Field = fn(&pb::CatalogModel, Option<&pb::RateCard>) -> Value;

/// What a filter or an order can name.
const FIELDS: [(&str, Field); 14] = [
    ("key", |model, _| model.key.as_str().into()),
    ("provider", |model, _| model.key.split('/').next().into()),
    ("display_name", |model, _| {
        model.display_name.as_str().into()
    }),
    ("canonical_id", |model, _| {
        model.canonical_id.as_str().into()
    }),
    ("status", |model, _| Value::from(model.status().word())),
    ("context_window", |model, _| model.context_window.into()),
    ("max_output_tokens", |model, _| {
        model.max_output_tokens.into()
    }),
    ("tool_calling", |model, _| model.tool_calling.into()),
    ("reasoning", |model, _| model.reasoning.into()),
    ("input_modalities", |model, _| {
        model
            .input_modalities()
            .map(|kind| Value::from(kind.word()))
            .collect()
    }),
    ("output_modalities", |model, _| {
        model
            .output_modalities()
            .map(|kind| Value::from(kind.word()))
            .collect()
    }),
    ("input_price", |_, card| {
        card.and_then(|card| card.input.parse::<f64>().ok()).into()
    }),
    ("output_price", |_, card| {
        card.and_then(|card| card.output.parse::<f64>().ok()).into()
    }),
    ("price_basis", |model, _| {
        Value::from(model.price_basis().word())
    }),
];

pub struct Search<'a> {
    request: &'a pb::ListModelsRequest,
    filter: Option<Rule>,
    order: Field,
    descending: bool,
}

impl<'a> Search<'a> {
    pub fn new(request: &'a pb::ListModelsRequest) -> Result<Self, Failure> {
        let names = FIELDS.map(|(name, _)| name);
        let filter = (!request.filter.trim().is_empty())
            .then(|| Rule::compile(&request.filter, &names))
            .transpose();
        let filter =
            filter.map_err(|error| Failure::at(ErrorReason::InvalidRequest, "filter", error))?;
        let order_by = request.order_by.trim();
        let name = order_by
            .trim_end_matches(" desc")
            .trim_end_matches(" asc")
            .trim_end();
        let (_, order) = FIELDS
            .into_iter()
            .find(|(field, _)| *field == name || name.is_empty())
            .ok_or_else(|| {
                Failure::at(
                    ErrorReason::InvalidRequest,
                    "order_by",
                    not_among(name, "a field", &names.map(str::to_owned)),
                )
            })?;
        Ok(Self {
            request,
            filter,
            order,
            descending: order_by.ends_with(" desc"),
        })
    }

    pub fn run(&self, catalog: &Catalog, now: Timestamp) -> Result<Vec<pb::CatalogModel>, Failure> {
        let provider = match self.request.provider.as_str() {
            "" => String::new(),
            id => catalog.provider(id)?.id,
        };
        let in_scope = |model: &pb::CatalogModel| {
            model.scope().max(ModelScope::Chat) == self.request.scope().max(ModelScope::Chat)
        };
        let (mut found, mut is_decidable, mut last_error) = (Vec::new(), false, None);
        for model in catalog.models(&provider).into_iter().filter(in_scope) {
            let card = Pricing::card(&model.prices, now, ServiceClass::Standard);
            let verdict = self.test(&model, card);
            is_decidable |= verdict.is_ok();
            match verdict {
                Ok(true) if card.is_some() || !self.request.priced_only => {
                    found.push(((self.order)(&model, card), model))
                }
                Ok(_) => {}
                Err(error) => last_error = Some(error),
            }
        }
        // A filter that fails on every model of the whole catalog is a mistake, not an empty result.
        if let Some(error) = last_error.filter(|_| !is_decidable && provider.is_empty()) {
            return Err(Failure::at(
                ErrorReason::InvalidRequest,
                "filter",
                format!("cannot be evaluated: {error}"),
            ));
        }
        found.sort_by(|(a, _), (b, _)| {
            let order = if self.descending {
                compare(b, a)
            } else {
                compare(a, b)
            };
            a.is_null().cmp(&b.is_null()).then(order)
        });
        Ok(found.into_iter().map(|(_, model)| model).collect())
    }

    fn test(&self, model: &pb::CatalogModel, card: Option<&pb::RateCard>) -> Result<bool, String> {
        let Some(filter) = &self.filter else {
            return Ok(true);
        };
        let used = FIELDS
            .iter()
            .filter(|(name, _)| self.request.filter.contains(name));
        let values: Vec<_> = used
            .map(|(name, field)| (*name, field(model, card)))
            .collect();
        filter.test(
            &values
                .iter()
                .map(|(name, value)| (*name, value))
                .collect::<Vec<_>>(),
        )
    }
}

fn compare(a: &Value, b: &Value) -> Ordering {
    match (a, b) {
        (Value::String(a), Value::String(b)) => a.cmp(b),
        (Value::Number(a), Value::Number(b)) => a
            .as_f64()
            .partial_cmp(&b.as_f64())
            .unwrap_or(Ordering::Equal),
        _ => a.to_string().cmp(&b.to_string()),
    }
}
