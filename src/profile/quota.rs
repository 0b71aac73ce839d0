//! A profile's or an API key's quota.

use rust_decimal::Decimal;

use super::budget::parse_budget;
use crate::failure::Faults;
use crate::proto as pb;

/// The store counts billionths of a dollar, and can count to 2^53.
const MAX_USD_PER_DAY: u32 = 1_000_000;

/// Limits on use, each of a size that the store can count. `None` means no limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quota {
    /// How many turns may start in a day.
    pub per_day: Option<u64>,
    /// How many turns may run at once.
    pub in_flight: Option<u64>,
    pub usd_per_day: Option<Decimal>,
    /// Whether the two counts admit turns while the store is down. The cap on money never does.
    pub fail_open: bool,
}

impl Quota {
    pub(crate) fn compile(source: &pb::Quota, path: &str, faults: &mut Faults) -> Self {
        let per_day = parse_count(source.per_day);
        let per_day = faults.check(format_args!("{path}.per_day"), per_day);
        let in_flight = parse_count(source.in_flight);
        let in_flight = faults.check(format_args!("{path}.in_flight"), in_flight);
        let usd_per_day = parse_usd_per_day(&source.usd_per_day);
        let usd_per_day = faults.check(format_args!("{path}.usd_per_day"), usd_per_day);

        Self {
            per_day: per_day.flatten(),
            in_flight: in_flight.flatten(),
            usd_per_day: usd_per_day.flatten(),
            fail_open: source.fail_open,
        }
    }
}

fn parse_count(count: Option<i32>) -> Result<Option<u64>, &'static str> {
    let count = count.map(u64::try_from).transpose();
    count.map_err(|_| "must not be negative")
}

fn parse_usd_per_day(text: &str) -> Result<Option<Decimal>, String> {
    let usd = parse_budget(text)?;
    if usd.is_some_and(|usd| usd > MAX_USD_PER_DAY.into()) {
        return Err(format!("can be {MAX_USD_PER_DAY} at most"));
    }
    Ok(usd)
}
