//! Lays an operator's rows over the shipped ones.

use prost::Message;
use ring::digest::{SHA256, digest};

use super::shipped::PROVIDERS;
use super::validate::{Author, SecretTest, Validator};
use super::{Catalog, OPERATOR};
use crate::failure::{Failure, Faults};
use crate::proto::{self as pb, Confidence, ErrorReason, PriceBasis};

/// How much of an overlay's hash goes into the catalog's version.
const HASH_BYTES: usize = 4;

impl Catalog {
    /// Makes the catalog with `overlay` on top, or reports every fault in the overlay.
    pub fn with_overlay(
        overlay: pb::CatalogOverlay,
        holds_secret: SecretTest,
    ) -> Result<Self, Failure> {
        let mut faults = Faults::default();
        let validator = Validator {
            author: Author::Operator,
            base_provider: |id| PROVIDERS.get(id),
            holds_secret,
        };
        validator.check(&overlay, &mut faults);

        let hash = digest(&SHA256, &overlay.encode_to_vec());
        let mut catalog = Self {
            overlay_hash: Some(hex::encode(&hash.as_ref()[..HASH_BYTES])),
            ..Self::default()
        };
        for provider in overlay.providers {
            catalog.add_provider(provider);
        }
        for model in overlay.models {
            catalog.add_model(model);
        }
        // Prices come last, because they may name the overlay's own rows.
        for (key, prices) in overlay.prices {
            if let Some(model) = faults.check(format_args!("prices.{key}"), catalog.model(&key)) {
                catalog.replace_prices(model, prices.cards);
            }
        }

        faults.finish(ErrorReason::InvalidConfig)?;
        Ok(catalog)
    }

    fn add_provider(&mut self, mut provider: pb::CatalogProvider) {
        provider.provenance = vec![operator_provenance(&[])];
        self.overlay_providers.insert(provider.id.clone(), provider);
    }

    fn add_model(&mut self, mut model: pb::CatalogModel) {
        if model.wire_id.is_empty()
            && let Some((_, name)) = model.key.split_once('/')
        {
            model.wire_id = name.to_owned();
        }
        if model.prices.is_empty() {
            model.set_price_basis(PriceBasis::Unknown);
        } else {
            model.set_price_basis(PriceBasis::Operator);
        }
        model.provenance = vec![operator_provenance(&[])];
        self.overlay_models.insert(model.key.clone(), model);
    }

    fn replace_prices(&mut self, mut model: pb::CatalogModel, cards: Vec<pb::RateCard>) {
        model.prices = cards;
        model.set_price_basis(PriceBasis::Operator);
        model.provenance.retain(|entry| entry.fields != ["prices"]);
        model.provenance.push(operator_provenance(&["prices"]));
        self.overlay_models.insert(model.key.clone(), model);
    }
}

/// Credits `fields` to the operator. No fields means the whole row.
fn operator_provenance(fields: &[&str]) -> pb::Provenance {
    pb::Provenance {
        fields: fields.iter().map(ToString::to_string).collect(),
        source: OPERATOR.to_owned(),
        confidence: Confidence::Declared.into(),
        ..Default::default()
    }
}
