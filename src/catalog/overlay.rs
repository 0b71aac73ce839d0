//! Lays an operator's rows over the shipped ones.

use prost::Message;
use ring::digest;

use super::shipped::PROVIDERS;
use super::validate::{self, Author, SecretTest};
use super::{Catalog, OPERATOR};
use crate::failure::{Failure, Faults};
use crate::proto::{self as pb, Confidence, ErrorReason, PriceBasis};

impl Catalog {
    pub fn overlaid(
        overlay: pb::CatalogOverlay,
        holds_secret: SecretTest,
    ) -> Result<Self, Failure> {
        let (mut catalog, mut faults) = (Self::default(), Faults::default());
        validate::check(
            &overlay,
            Author::Operator,
            |id| PROVIDERS.get(id),
            holds_secret,
            &mut faults,
        );
        catalog.overlay_hash = Some(hex::encode(
            &digest::digest(&digest::SHA256, &overlay.encode_to_vec()).as_ref()[..4],
        ));
        let said = |fields: &[&str]| pb::Provenance {
            fields: fields.iter().map(ToString::to_string).collect(),
            source: OPERATOR.to_owned(),
            confidence: Confidence::Declared.into(),
            ..Default::default()
        };
        for provider in overlay.providers {
            catalog.providers.insert(
                provider.id.clone(),
                pb::CatalogProvider {
                    provenance: vec![said(&[])],
                    ..provider
                },
            );
        }
        for mut model in overlay.models {
            if model.wire_id.is_empty() {
                model.wire_id = model.key.split_once('/').unwrap_or_default().1.to_owned();
            }
            model.set_price_basis(if model.prices.is_empty() {
                PriceBasis::Unknown
            } else {
                PriceBasis::Operator
            });
            catalog.models.insert(
                model.key.clone(),
                pb::CatalogModel {
                    provenance: vec![said(&[])],
                    ..model
                },
            );
        }
        for (key, cards) in overlay.prices {
            let Some(mut model) = faults.check(format_args!("prices.{key}"), catalog.model(&key))
            else {
                continue;
            };
            model.provenance.retain(|entry| entry.fields != ["prices"]);
            model.provenance.push(said(&["prices"]));
            model.set_price_basis(PriceBasis::Operator);
            catalog.models.insert(
                model.key.clone(),
                pb::CatalogModel {
                    prices: cards.cards,
                    ..model
                },
            );
        }
        faults.finish(ErrorReason::InvalidConfig).map(|()| catalog)
    }
}
