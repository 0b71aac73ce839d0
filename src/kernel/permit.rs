//! How much output an amount of money buys.

use jiff::Timestamp;
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

use super::meter::{estimated_usage, total};
use crate::failure::Failure;
use crate::profile::ModelChoice;
use crate::proto::ErrorReason;
use crate::provider::Model;

/// Under a cap on money a reply must have a limit. This is it when nobody knows the model's own.
const ASSUMED_OUTPUT_LIMIT: u32 = 16_384;

/// Leave to make one provider call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Permit {
    pub max_output_tokens: Option<u32>,
    /// The limit is what the money allows, and lower than it would be otherwise.
    pub is_capped: bool,
}

/// What one call is likely to cost: with no output, with one token, and with all that it may write.
pub struct Quote<'a> {
    choice: &'a ModelChoice,
    input_tokens: u32,
    output_tokens: u32,
    input: Decimal,
    pub least: Decimal,
    most: Decimal,
}

impl Permit {
    pub fn uncapped(choice: &ModelChoice) -> Self {
        Self {
            max_output_tokens: choice.spec.max_output_tokens.map(i32::cast_unsigned),
            is_capped: false,
        }
    }
}

impl<'a> Quote<'a> {
    pub fn new(choice: &'a ModelChoice, input_tokens: i32) -> Result<Self, Failure> {
        let known_limit = Permit::uncapped(choice)
            .max_output_tokens
            .or(choice.model.target.output_limit);
        let output_tokens = known_limit.unwrap_or(ASSUMED_OUTPUT_LIMIT);
        let cost = |output_tokens: u32| {
            likely_cost(&choice.model, input_tokens, output_tokens.cast_signed())
        };
        let (input, least, most) = (cost(0)?, cost(1)?, cost(output_tokens)?);
        Ok(Self {
            choice,
            input_tokens: input_tokens.unsigned_abs(),
            output_tokens,
            input,
            least,
            most,
        })
    }

    /// What to reserve when a budget has this much `left`.
    pub fn within(&self, left: Option<Decimal>) -> Result<Decimal, Failure> {
        let wanted = left.map_or(self.most, |left| left.min(self.most));
        if wanted < self.least {
            Err(budget_used_up())
        } else {
            Ok(wanted)
        }
    }

    pub fn permit(&self, usd: Decimal) -> Result<Permit, Failure> {
        let affordable = ((usd - self.input) * Decimal::from(self.output_tokens))
            .checked_div(self.most - self.input)
            .map_or(Some(self.output_tokens), |tokens| tokens.to_u32());
        let affordable = affordable
            .filter(|tokens| *tokens > 0)
            .ok_or_else(budget_used_up)?;
        let uncapped = Permit::uncapped(self.choice);
        let limit = match (
            uncapped.max_output_tokens,
            self.choice.model.target.output_limit,
        ) {
            (Some(pinned), _) => pinned,
            // The model's own limit keeps the cap, so the request is as it would be with none.
            (None, Some(own)) if affordable >= own && self.choice.model.keeps_output_limit => {
                return Ok(uncapped);
            }
            (None, _) => self.room().unwrap_or(u32::MAX).min(self.output_tokens),
        };
        Ok(Permit {
            max_output_tokens: Some(affordable.min(limit)),
            is_capped: affordable < limit,
        })
    }

    /// Some providers refuse a limit that does not fit the window beside the prompt, whose size is only a guess.
    fn room(&self) -> Option<u32> {
        let free = self
            .choice
            .model
            .context_window?
            .checked_sub(self.input_tokens)?;
        let margin = self.input_tokens / 2 + 256;
        Some(free - margin.min(free / 2)).filter(|room| *room > 0)
    }
}

pub fn budget_used_up() -> Failure {
    Failure::new(ErrorReason::Budget, "The budget for this turn is used up.")
}

pub fn likely_cost(
    model: &Model,
    input_tokens: i32,
    output_tokens: i32,
) -> Result<Decimal, Failure> {
    total(&model.cost(
        &estimated_usage(input_tokens, output_tokens),
        Timestamp::now(),
    ))
    .ok_or_else(|| {
        let message = format!(
            "{} has no known price, so a cap on spending cannot be kept. Give it a `price`.",
            model.id
        );
        Failure::new(ErrorReason::Budget, message)
    })
}
