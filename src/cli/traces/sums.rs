//! Sums the tokens and the cost of turns, by group.

use std::collections::{BTreeMap, BTreeSet};

use rust_decimal::Decimal;
use serde::Serialize;

use super::format::start_time;
use crate::cli::{CommandResult, output};
use crate::proto::trace::{ProviderCall, TraceRecord};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum GroupBy {
    Profile,
    Model,
    Subject,
    Day,
}

/// The running sums of each group and of all. A turn that used several models counts in the group
/// of each, and once in the total.
pub struct Sums {
    by: GroupBy,
    groups: BTreeMap<String, Sum>,
    total: Sum,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Sum {
    turns: u64,
    input_tokens: i64,
    cache_read_tokens: i64,
    output_tokens: i64,
    /// The cost is unknown until a call has a price.
    cost_usd: Option<Decimal>,
    unpriced_calls: u64,
}

#[derive(Serialize)]
struct JsonLine<'a> {
    group: &'a str,
    #[serde(flatten)]
    sum: &'a Sum,
}

impl GroupBy {
    /// The group of the part of a turn that ran on `model`.
    fn group(self, record: &TraceRecord, model: &str) -> String {
        match self {
            Self::Profile => record.profile.clone(),
            Self::Model => model.to_owned(),
            Self::Subject => record.subject.clone(),
            Self::Day => start_time(record).strftime("%F").to_string(),
        }
    }

    fn heading(self) -> &'static str {
        match self {
            Self::Profile => "PROFILE",
            Self::Model => "MODEL",
            Self::Subject => "SUBJECT",
            Self::Day => "DAY",
        }
    }
}

impl Sums {
    pub fn new(by: GroupBy) -> Self {
        Self {
            by,
            groups: BTreeMap::new(),
            total: Sum::default(),
        }
    }

    /// Adds a turn call by call, as one turn can use several models.
    pub fn add(&mut self, record: &TraceRecord) {
        let mut turn_groups = BTreeSet::from([self.by.group(record, &record.model)]);
        for call in &record.provider_calls {
            let group = self.by.group(record, &call.model);
            self.groups.entry(group.clone()).or_default().add(call);
            self.total.add(call);
            turn_groups.insert(group);
        }

        for group in turn_groups {
            self.groups.entry(group).or_default().turns += 1;
        }
        self.total.turns += 1;
    }

    pub fn print_json(&self) -> CommandResult {
        for (group, sum) in &self.groups {
            output::print(serde_json::to_string(&JsonLine { group, sum })?)?;
        }
        Ok(())
    }

    pub fn print_table(&self) -> CommandResult {
        let mut rows = Vec::new();
        for (group, sum) in &self.groups {
            let name = if group.is_empty() { "(none)" } else { group };
            rows.push(sum.row(name));
        }
        rows.push(self.total.row("(all)"));

        let header = [
            self.by.heading(),
            "TURNS",
            "IN",
            "CACHED",
            "OUT",
            "COST",
            "UNPRICED CALLS",
        ];
        output::print_table(header, rows)
    }
}

impl Sum {
    fn add(&mut self, call: &ProviderCall) {
        let Some(usage) = &call.usage else { return };
        self.input_tokens += i64::from(usage.input_tokens);
        self.cache_read_tokens += i64::from(usage.cache_read_tokens);
        self.output_tokens += i64::from(usage.output_tokens);

        if let Some(usd) = cost_usd(call) {
            let total = self.cost_usd.unwrap_or_default().saturating_add(usd);
            self.cost_usd = Some(total.normalize());
        } else {
            self.unpriced_calls += 1;
        }
    }

    fn row(&self, group: &str) -> [String; 7] {
        let cost = match self.cost_usd {
            Some(usd) => format!("${usd}"),
            None => "unknown".to_owned(),
        };
        [
            group.to_owned(),
            self.turns.to_string(),
            self.input_tokens.to_string(),
            self.cache_read_tokens.to_string(),
            self.output_tokens.to_string(),
            cost,
            self.unpriced_calls.to_string(),
        ]
    }
}

fn cost_usd(call: &ProviderCall) -> Option<Decimal> {
    let cost = call.cost.as_ref()?;
    cost.total_usd.as_ref()?.parse().ok()
}
