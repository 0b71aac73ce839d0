//! `turnpike catalog cost`: what one call would cost on each of some models, cheapest first.

use clap::builder::RangedI64ValueParser;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use rust_decimal::Decimal;

use super::format::{self, Format};
use crate::catalog::{Catalog, Pricing, parse_usd};
use crate::cli::CommandResult;
use crate::cli::output::{print, print_table};
use crate::json;
use crate::proto::{self as pb, ServiceClass};

#[derive(clap::Args)]
pub struct Comparison {
    /// The models' keys
    #[arg(required = true)]
    keys: Vec<String>,
    /// Input tokens, cached ones included
    #[arg(long, default_value_t = 10_000, value_name = "N", value_parser = token_count())]
    input: i32,
    /// How many of them are read from the cache
    #[arg(long, default_value_t = 0, value_name = "N", value_parser = token_count())]
    cached: i32,
    /// Output tokens
    #[arg(long, default_value_t = 1_000, value_name = "N", value_parser = token_count())]
    output: i32,
    /// The UTC day of the prices, as YYYY-MM-DD [default: today]
    #[arg(long, value_name = "DAY")]
    on: Option<Date>,
}

fn token_count() -> RangedI64ValueParser<i32> {
    clap::value_parser!(i32).range(0..)
}

/// What the call would cost on one model.
struct Estimate {
    model: String,
    cost: pb::Cost,
}

pub fn run(catalog: &Catalog, comparison: &Comparison, format: Format) -> CommandResult {
    if comparison.cached > comparison.input {
        return Err("--cached is a part of --input, so it cannot be more".into());
    }
    let usage = pb::Usage {
        input_tokens: comparison.input,
        cache_read_tokens: comparison.cached,
        output_tokens: comparison.output,
        ..Default::default()
    };
    let time = match comparison.on {
        Some(day) => TimeZone::UTC.to_timestamp(day.into())?,
        None => Timestamp::now(),
    };

    let mut estimates = Vec::new();
    for key in &comparison.keys {
        let model = catalog.model(key)?;
        let cost = Pricing::of(&model).cost(&usage, time, ServiceClass::Standard);
        estimates.push(Estimate {
            model: model.key,
            cost,
        });
    }
    // A model with no price goes last.
    estimates.sort_by_key(|estimate| estimate.usd().unwrap_or(Decimal::MAX));

    if format == Format::Table {
        return print_table(
            ["MODEL", "USD", "BASIS"],
            estimates.iter().map(Estimate::row),
        );
    }
    for estimate in &estimates {
        print(estimate.to_json()?)?;
    }
    Ok(())
}

impl Estimate {
    fn usd(&self) -> Option<Decimal> {
        parse_usd(self.cost.total_usd.as_deref()?)
    }

    fn row(&self) -> [String; 3] {
        let usd = self.cost.total_usd.as_deref().unwrap_or("unknown");
        let basis = format::price_basis(self.cost.basis());
        [self.model.clone(), usd.to_owned(), basis]
    }

    fn to_json(&self) -> CommandResult<String> {
        let model = serde_json::to_string(&self.model)?;
        let cost = json::to_string(&self.cost)?;
        Ok(format!(r#"{{"model":{model},"cost":{cost}}}"#))
    }
}
