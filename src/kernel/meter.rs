//! A turn's tokens and money. No provider is called without a permit from here.

use rust_decimal::Decimal;

use super::permit::{Permit, Quote, likely_cost};
use super::quota::Purse;
use crate::catalog::add_cost;
use crate::failure::Failure;
use crate::profile::ModelChoice;
use crate::proto as pb;
use crate::provider::Model;
use crate::tokens::TEXT_BYTES_PER_TOKEN;

pub struct Meter {
    budget: Option<Decimal>,
    purse: Purse,
    /// Before a pause too.
    spent: Decimal,
    /// The part of it that the quotas have not been told of.
    unsettled: Decimal,
    usage: pb::Usage,
    cost: Option<pb::Cost>,
}

impl Meter {
    pub fn new(budget: Option<Decimal>, purse: Purse) -> Self {
        Self {
            budget,
            purse,
            spent: Decimal::ZERO,
            unsettled: Decimal::ZERO,
            usage: pb::Usage::default(),
            cost: None,
        }
    }

    /// Puts the meter of a turn within this one under this one's caps, beside its own.
    pub async fn lend(&mut self, inner: &mut Self) {
        self.settle().await;
        inner.budget = self.left().into_iter().chain(inner.budget).min();
        inner.purse.draw_on(&self.purse);
    }

    pub fn carry_over(&mut self, spent: Decimal) {
        self.spent = spent;
    }

    pub fn has_cap(&self) -> bool {
        self.budget.is_some() || self.purse.has_caps()
    }

    /// Refuses a model whose spending could not be held to the cap.
    pub fn check_priced(&self, model: &Model) -> Result<(), Failure> {
        if self.has_cap() {
            likely_cost(model, 1, 1).map(drop)
        } else {
            Ok(())
        }
    }

    /// Reserves the call's likely cost, with its output capped to what is left.
    pub async fn permit(
        &mut self,
        choice: &ModelChoice,
        input_tokens: i32,
    ) -> Result<Permit, Failure> {
        let quote = Quote::new(choice, input_tokens)?;
        let wanted = quote.within(self.left())?;
        quote.permit(self.purse.reserve(quote.least, wanted).await?)
    }

    /// The permit that the budget alone would give. It reserves nothing.
    pub fn forecast(&self, choice: &ModelChoice, input_tokens: i32) -> Result<Permit, Failure> {
        if !self.has_cap() {
            return Ok(Permit::uncapped(choice));
        }
        let quote = Quote::new(choice, input_tokens)?;
        quote.permit(quote.within(self.left())?)
    }

    /// Counts one of this turn's own calls.
    pub fn charge(&mut self, usage: &pb::Usage, cost: &pb::Cost) {
        self.unsettled = self
            .unsettled
            .saturating_add(total(cost).unwrap_or_default());
        self.add(usage, cost);
    }

    /// Tells the quotas what was spent, and gives back the rest of the reservation.
    pub async fn settle(&mut self) {
        if self.purse.has_caps() {
            Box::pin(self.purse.settle(std::mem::take(&mut self.unsettled))).await;
        }
    }

    /// Counts a call that the quotas are told of elsewhere.
    pub fn add(&mut self, usage: &pb::Usage, cost: &pb::Cost) {
        let sum = &mut self.usage;
        for (total, more) in [
            (&mut sum.input_tokens, usage.input_tokens),
            (&mut sum.output_tokens, usage.output_tokens),
            (&mut sum.total_tokens, usage.total_tokens),
            (&mut sum.reasoning_tokens, usage.reasoning_tokens),
            (&mut sum.cache_read_tokens, usage.cache_read_tokens),
            (&mut sum.cache_write_tokens, usage.cache_write_tokens),
            (
                &mut sum.cache_write_long_tokens,
                usage.cache_write_long_tokens,
            ),
        ] {
            *total = total.saturating_add(more);
        }
        sum.estimated |= usage.estimated;
        self.spent = self.spent.saturating_add(total(cost).unwrap_or_default());
        match &mut self.cost {
            Some(sum) => add_cost(sum, cost),
            None => self.cost = Some(cost.clone()),
        }
    }

    /// What the budget still allows, if there is one.
    fn left(&self) -> Option<Decimal> {
        self.budget.map(|budget| budget - self.spent)
    }

    pub fn spent(&self) -> Decimal {
        self.spent
    }

    pub fn usage(&self) -> pb::Usage {
        self.usage
    }

    /// `None` when no provider took a request.
    pub fn cost(&self) -> Option<pb::Cost> {
        self.cost.clone()
    }
}

/// A guess from length alone, for when no count is to be had and a tokenizer would cost too much.
pub fn estimate_tokens(bytes: usize) -> i32 {
    bytes
        .div_ceil(TEXT_BYTES_PER_TOKEN)
        .try_into()
        .unwrap_or(i32::MAX)
}

pub fn estimated_usage(input_tokens: i32, output_tokens: i32) -> pb::Usage {
    let total_tokens = input_tokens.saturating_add(output_tokens);
    pb::Usage {
        input_tokens,
        output_tokens,
        total_tokens,
        estimated: true,
        ..Default::default()
    }
}

pub fn total(cost: &pb::Cost) -> Option<Decimal> {
    cost.total_usd.as_ref()?.parse().ok()
}
