//! A profile's or an API key's quota.

use rust_decimal::Decimal;

use super::parse_budget;
use crate::failure::Faults;
use crate::proto as pb;

/// The store counts billionths of a dollar, and can count to 2^53.
const MOST_USD: u32 = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quota {
    pub per_day: Option<u64>,
    pub in_flight: Option<u64>,
    pub usd_per_day: Option<Decimal>,
    pub fail_open: bool,
}

impl Quota {
    pub(crate) fn compile(source: &pb::Quota, at: &str, faults: &mut Faults) -> Self {
        let mut count = |field: &str, given: Option<i32>| {
            faults.check(
                format_args!("{at}.{field}"),
                u64::try_from(given?).map_err(|_| "must not be negative"),
            )
        };
        let (per_day, in_flight) = (
            count("per_day", source.per_day),
            count("in_flight", source.in_flight),
        );
        let usd_per_day = faults
            .check(
                format_args!("{at}.usd_per_day"),
                parse_budget(&source.usd_per_day),
            )
            .flatten();
        if usd_per_day.is_some_and(|usd| usd > MOST_USD.into()) {
            faults.add(
                format!("{at}.usd_per_day"),
                format!("can be {MOST_USD} at most"),
            );
        }
        Self {
            per_day,
            in_flight,
            usd_per_day,
            fail_open: source.fail_open,
        }
    }
}
