//! What tokens cost by a model's rate cards, in exact decimals.

use jiff::Timestamp;
use rust_decimal::Decimal;

use super::usd::{format_usd, parse_usd};
use crate::proto::{self as pb, Charge, PriceBasis, ServiceClass};

/// A model's rate cards, and who vouches for them. An unknown price never costs zero: its cost has
/// no total.
#[derive(Clone, Debug, Default)]
pub struct Pricing {
    pub cards: Vec<pb::RateCard>,
    pub basis: PriceBasis,
}

impl Pricing {
    pub fn of(model: &pb::CatalogModel) -> Self {
        Self {
            cards: model.prices.clone(),
            basis: model.price_basis(),
        }
    }

    /// Picks the card for `class` that is valid at the time `at`. Of several, the one that started
    /// last wins.
    pub fn card(
        cards: &[pb::RateCard],
        at: Timestamp,
        class: ServiceClass,
    ) -> Option<&pb::RateCard> {
        cards
            .iter()
            .filter(|card| or_standard(card.service_class()) == or_standard(class))
            .filter(|card| is_valid_at(card, at))
            .max_by_key(|card| card.valid_from.map(|from| from.seconds))
    }

    /// Prices `usage`. The cost has no total if no card is valid.
    pub fn cost(&self, usage: &pb::Usage, at: Timestamp, class: ServiceClass) -> pb::Cost {
        let card = Self::card(&self.cards, at, class);
        let Some(rates) = card.and_then(|card| Rates::for_prompt(card, usage.input_tokens)) else {
            return self.unknown_cost();
        };

        let line_items = line_items(&rates, usage);
        let amounts = line_items.iter().filter_map(|item| parse_usd(&item.usd));
        pb::Cost {
            total_usd: Some(format_usd(amounts.sum())),
            basis: self.basis.into(),
            partial: false,
            line_items,
        }
    }

    fn unknown_cost(&self) -> pb::Cost {
        let basis = match self.basis {
            PriceBasis::Subscription => PriceBasis::Subscription,
            _ => PriceBasis::Unknown,
        };
        pb::Cost {
            basis: basis.into(),
            ..Default::default()
        }
    }
}

fn or_standard(class: ServiceClass) -> ServiceClass {
    match class {
        ServiceClass::Unspecified => ServiceClass::Standard,
        class => class,
    }
}

fn is_valid_at(card: &pb::RateCard, at: Timestamp) -> bool {
    let second = at.as_second();
    let has_started = card.valid_from.is_none_or(|from| from.seconds <= second);
    let has_ended = card
        .valid_until
        .is_some_and(|until| until.seconds <= second);
    has_started && !has_ended
}

/// The rates for one request, in USD per million tokens.
struct Rates {
    input: Decimal,
    cache_read: Decimal,
    cache_write: Decimal,
    cache_write_long: Decimal,
    output: Decimal,
}

impl Rates {
    /// Takes each rate from the highest tier that the prompt reaches, or else from the card.
    /// Returns `None` if neither has a rate for input, or for output.
    fn for_prompt(card: &pb::RateCard, input_tokens: i32) -> Option<Self> {
        let no_tier = pb::PriceTier::default();
        let tier = card
            .tiers
            .iter()
            .rfind(|tier| input_tokens > tier.above_input_tokens)
            .unwrap_or(&no_tier);
        let rate = |in_tier: &str, on_card: &str| parse_usd(in_tier).or_else(|| parse_usd(on_card));

        // Cached tokens with no rate of their own are priced as input, and long writes as writes.
        let input = rate(&tier.input, &card.input)?;
        let cache_read = rate(&tier.cache_read, &card.cache_read).unwrap_or(input);
        let cache_write = rate(&tier.cache_write, &card.cache_write).unwrap_or(input);
        let cache_write_long =
            rate(&tier.cache_write_long, &card.cache_write_long).unwrap_or(cache_write);
        Some(Self {
            input,
            cache_read,
            cache_write,
            cache_write_long,
            output: rate(&tier.output, &card.output)?,
        })
    }
}

fn line_items(rates: &Rates, usage: &pb::Usage) -> Vec<pb::LineItem> {
    // The count of input includes the cached tokens, and the count of writes the long ones.
    let uncached = usage
        .input_tokens
        .saturating_sub(usage.cache_read_tokens)
        .saturating_sub(usage.cache_write_tokens);
    let long_writes = usage.cache_write_long_tokens.min(usage.cache_write_tokens);
    let short_writes = usage.cache_write_tokens - long_writes;

    let items = [
        line_item(Charge::Input, uncached, rates.input),
        line_item(Charge::CacheRead, usage.cache_read_tokens, rates.cache_read),
        line_item(Charge::CacheWrite, short_writes, rates.cache_write),
        line_item(Charge::CacheWriteLong, long_writes, rates.cache_write_long),
        line_item(Charge::Output, usage.output_tokens, rates.output),
    ];
    items.into_iter().flatten().collect()
}

/// Returns `None` if there are no tokens to charge for.
fn line_item(charge: Charge, tokens: i32, usd_per_million: Decimal) -> Option<pb::LineItem> {
    if tokens <= 0 {
        return None;
    }
    let millions = Decimal::new(tokens.into(), 6);
    Some(pb::LineItem {
        charge: charge.into(),
        tokens,
        usd_per_million: format_usd(usd_per_million),
        usd: format_usd(usd_per_million * millions),
    })
}
