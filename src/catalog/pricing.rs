//! What tokens cost, in exact decimals.

use jiff::Timestamp;
use rust_decimal::Decimal;

use crate::proto::{self as pb, Charge, PriceBasis, ServiceClass};

/// No real amount comes near, and below it no sum or product here can overflow.
const MOST_USD: u32 = 1_000_000_000;

/// A model's rate cards, and who vouches for them.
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

    pub fn card(
        cards: &[pb::RateCard],
        at: Timestamp,
        class: ServiceClass,
    ) -> Option<&pb::RateCard> {
        let standard = |class: ServiceClass| class.max(ServiceClass::Standard);
        let holds = |card: &&pb::RateCard| {
            card.valid_from
                .is_none_or(|from| from.seconds <= at.as_second())
                && card
                    .valid_until
                    .is_none_or(|until| at.as_second() < until.seconds)
        };
        let of_class = cards
            .iter()
            .filter(|card| standard(card.service_class()) == standard(class));
        of_class
            .filter(holds)
            .max_by_key(|card| card.valid_from.map(|from| from.seconds))
    }

    /// With no total if no card holds.
    pub fn cost(&self, usage: &pb::Usage, at: Timestamp, class: ServiceClass) -> pb::Cost {
        let Some(line_items) =
            Self::card(&self.cards, at, class).and_then(|card| line_items(card, usage))
        else {
            let basis = if self.basis == PriceBasis::Subscription {
                self.basis
            } else {
                PriceBasis::Unknown
            };
            return pb::Cost {
                basis: basis.into(),
                ..Default::default()
            };
        };
        let total = line_items
            .iter()
            .filter_map(|item| parse_usd(&item.usd))
            .sum();
        pb::Cost {
            total_usd: Some(usd(total)),
            basis: self.basis.into(),
            partial: false,
            line_items,
        }
    }
}

pub fn reported_cost(total: Decimal) -> pb::Cost {
    pb::Cost {
        total_usd: Some(usd(total)),
        basis: PriceBasis::Reported.into(),
        ..Default::default()
    }
}

pub fn add_cost(sum: &mut pb::Cost, more: &pb::Cost) {
    let plus =
        |a: &str, b: &str| usd(parse_usd(a).unwrap_or_default() + parse_usd(b).unwrap_or_default());
    sum.partial |= more.partial || sum.total_usd.is_some() != more.total_usd.is_some();
    sum.basis = sum.basis.max(more.basis);
    if let Some(more) = &more.total_usd {
        sum.total_usd = Some(plus(sum.total_usd.as_deref().unwrap_or("0"), more));
    }
    for item in &more.line_items {
        match sum
            .line_items
            .iter_mut()
            .find(|it| (it.charge, &it.usd_per_million) == (item.charge, &item.usd_per_million))
        {
            Some(same) => {
                (same.tokens, same.usd) = (
                    same.tokens.saturating_add(item.tokens),
                    plus(&same.usd, &item.usd),
                )
            }
            None => sum.line_items.push(item.clone()),
        }
    }
}

/// A decimal, plain or with an exponent, that is neither negative nor absurd.
pub fn parse_usd(text: &str) -> Option<Decimal> {
    let amount = text
        .parse()
        .or_else(|_| Decimal::from_scientific(text))
        .ok()?;
    (Decimal::ZERO..=MOST_USD.into())
        .contains(&amount)
        .then_some(amount)
}

fn usd(amount: Decimal) -> String {
    amount.normalize().to_string()
}

fn line_items(card: &pb::RateCard, usage: &pb::Usage) -> Option<Vec<pb::LineItem>> {
    let no_tier = pb::PriceTier::default();
    let tier = card
        .tiers
        .iter()
        .rfind(|tier| usage.input_tokens > tier.above_input_tokens)
        .unwrap_or(&no_tier);
    let rate = |in_tier: &str, on_card: &str| parse_usd(in_tier).or_else(|| parse_usd(on_card));
    let input = rate(&tier.input, &card.input)?;
    let write = rate(&tier.cache_write, &card.cache_write).unwrap_or(input);
    let uncached = usage
        .input_tokens
        .saturating_sub(usage.cache_read_tokens)
        .saturating_sub(usage.cache_write_tokens);
    let long_writes = usage.cache_write_long_tokens.min(usage.cache_write_tokens);
    let charges = [
        (Charge::Input, uncached, input),
        (
            Charge::CacheRead,
            usage.cache_read_tokens,
            rate(&tier.cache_read, &card.cache_read).unwrap_or(input),
        ),
        (
            Charge::CacheWrite,
            usage.cache_write_tokens - long_writes,
            write,
        ),
        (
            Charge::CacheWriteLong,
            long_writes,
            rate(&tier.cache_write_long, &card.cache_write_long).unwrap_or(write),
        ),
        (
            Charge::Output,
            usage.output_tokens,
            rate(&tier.output, &card.output)?,
        ),
    ];
    let item = |(charge, tokens, rate): (Charge, i32, Decimal)| pb::LineItem {
        charge: charge.into(),
        tokens,
        usd_per_million: usd(rate),
        usd: usd(rate * Decimal::new(tokens.into(), 6)),
    };
    Some(
        charges
            .into_iter()
            .filter(|(_, tokens, _)| *tokens > 0)
            .map(item)
            .collect(),
    )
}
