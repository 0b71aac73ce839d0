//! Gives each model the rate cards of one source, and says whether the others agree.

use std::collections::BTreeMap;

use turnpike::proto::{self as pb, Confidence, ModelScope, PriceBasis, ServiceClass};

use super::{Draft, Inputs, entry, said};
use crate::Outcome;
use crate::fact::{Card, Model};

/// From the first choice to the last.
const PRICE_SOURCES: [&str; 3] = ["genai-prices", "litellm", "models.dev"];

pub(super) fn add(draft: &mut Draft, inputs: &Inputs) -> Outcome {
    let offers = join(draft, inputs);
    let read_on = inputs
        .pins
        .iter()
        .map(|pin| pin.date.as_str())
        .max()
        .unwrap_or_default();
    for (key, model) in &mut draft.models {
        let offers = offers.get(key).map_or(&[][..], Vec::as_slice);
        if let Some((source, fact)) = offers
            .iter()
            .find(|(_, fact)| fact.deprecated_on.parse::<jiff::civil::Date>().is_ok())
        {
            model.deprecation_date.clone_from(&fact.deprecated_on);
            model.provenance.push(said(
                source,
                &["deprecation_date"],
                "",
                Confidence::Declared,
            ));
        }
        let is_plan = key
            .split_once('/')
            .and_then(|(id, _)| draft.providers.get(id))
            .is_some_and(|provider| provider.subscription);
        // Images and speech are often priced by the piece, and then a price of zero for tokens is not a price.
        let is_price = |card: &&Card| model.scope() == ModelScope::Chat || card.rates[1] != "0";
        let current = |fact: &Model| {
            fact.cards
                .iter()
                .filter(is_price)
                .rfind(|card| card.class.is_empty() && card.from.as_str() <= read_on)
                .map(|card| card.rates[..2].join(" / "))
        };
        let priced: Vec<_> = offers
            .iter()
            .filter_map(|(source, fact)| Some((*source, *fact, current(fact)?)))
            .collect();
        let Some(((source, fact, rates), others)) = priced.split_first().filter(|_| !is_plan)
        else {
            model.set_price_basis(if is_plan {
                PriceBasis::Subscription
            } else {
                PriceBasis::Unknown
            });
            continue;
        };
        let mut basis = if others.is_empty() {
            PriceBasis::SingleSource
        } else {
            PriceBasis::Corroborated
        };
        for (other, _, theirs) in others.iter().filter(|(_, _, theirs)| theirs != rates) {
            draft.disagreements.push(entry(
                other,
                key,
                "price",
                &format!("{theirs}, against {rates} from {source}"),
            ));
            basis = PriceBasis::Disputed;
        }
        model.set_price_basis(basis);
        model.prices = fact.cards.iter().map(rate_card).collect::<Outcome<_>>()?;
        let row = Some(fact.key())
            .filter(|row| row != key)
            .unwrap_or_default();
        model
            .provenance
            .push(said(source, &["prices"], &row, Confidence::Declared));
    }
    Ok(())
}

/// On exact ids within a provider, so that no vendor's price is lent to a gateway.
fn join<'a>(
    draft: &mut Draft,
    inputs: &'a Inputs,
) -> BTreeMap<String, Vec<(&'static str, &'a Model)>> {
    let mut offers: BTreeMap<_, Vec<(&str, &Model)>> = BTreeMap::new();
    for source in PRICE_SOURCES {
        let Some(joins) = inputs.allowlist.price_joins.get(source) else {
            inputs
                .models(source)
                .for_each(|fact| offers.entry(fact.key()).or_default().push((source, fact)));
            continue;
        };
        for fact in inputs.models(source) {
            let key = joins
                .get(&fact.provider)
                .map(|ours| format!("{ours}/{}", fact.id))
                .filter(|key| draft.models.contains_key(key));
            match key.map(|key| offers.entry(key).or_default()) {
                None => draft.reject(
                    source,
                    &fact.key(),
                    "price-without-model",
                    "no shipped model has exactly this id at this provider",
                ),
                Some(known) if known.iter().any(|(other, _)| *other == source) => draft.reject(
                    source,
                    &fact.key(),
                    "duplicate-id",
                    "the source lists it twice",
                ),
                Some(known) => {
                    known.push((source, fact));
                    draft.accept(source);
                }
            }
        }
    }
    offers
}

fn rate_card(card: &Card) -> Outcome<pb::RateCard> {
    let tier = |(above_input_tokens, rates): (i32, [String; 5])| {
        let [input, output, cache_read, cache_write, cache_write_long] = rates;
        pb::PriceTier {
            above_input_tokens,
            input,
            output,
            cache_read,
            cache_write,
            cache_write_long,
        }
    };
    let mut tiers: Vec<_> = card.tiers.iter().cloned().map(tier).collect();
    tiers.sort_by_key(|tier| tier.above_input_tokens);
    let [input, output, cache_read, cache_write, cache_write_long] = card.rates.clone();
    Ok(pb::RateCard {
        input,
        output,
        cache_read,
        cache_write,
        cache_write_long,
        tiers,
        service_class: ServiceClass::from_str_name(&format!(
            "SERVICE_CLASS_{}",
            card.class.to_uppercase()
        ))
        .unwrap_or_default()
        .into(),
        valid_from: (!card.from.is_empty())
            .then(|| format!("{}T00:00:00Z", card.from).parse())
            .transpose()?,
        valid_until: None,
    })
}
