//! Tokens and cost by group.

use std::collections::{BTreeMap, BTreeSet};

use rust_decimal::Decimal;

use crate::cli::Outcome;
use crate::cli::output::{print, table};
use crate::proto::trace::{ProviderCall, TraceRecord};

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum Key {
    Profile,
    Model,
    Subject,
    Day,
}

pub(super) struct Sums {
    by: Key,
    groups: BTreeMap<String, Sum>,
    total: Sum,
}

#[derive(Default, serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct Sum {
    turns: u64,
    input_tokens: i64,
    cache_read_tokens: i64,
    output_tokens: i64,
    /// Unknown until a call has a price.
    cost_usd: Option<Decimal>,
    unpriced_calls: u64,
}

impl Sums {
    pub fn new(by: Key) -> Self {
        Self {
            by,
            groups: BTreeMap::new(),
            total: Sum::default(),
        }
    }

    /// Sums calls, as one turn can use several models.
    pub fn add(&mut self, record: &TraceRecord) {
        let group = |model: &String| match self.by {
            Key::Profile => record.profile.clone(),
            Key::Model => model.clone(),
            Key::Subject => record.subject.clone(),
            Key::Day => super::started(record).strftime("%F").to_string(),
        };
        let mut groups = BTreeSet::from([group(&record.model)]);
        for call in &record.provider_calls {
            self.groups.entry(group(&call.model)).or_default().add(call);
            self.total.add(call);
            groups.insert(group(&call.model));
        }
        groups
            .into_iter()
            .for_each(|group| self.groups.entry(group).or_default().turns += 1);
        self.total.turns += 1;
    }

    pub fn print(&self, json: bool) -> Outcome {
        if json {
            #[derive(serde::Serialize)]
            struct Line<'a> {
                group: &'a str,
                #[serde(flatten)]
                sum: &'a Sum,
            }
            return self
                .groups
                .iter()
                .try_for_each(|(group, sum)| print(serde_json::to_string(&Line { group, sum })?));
        }
        let heading = match self.by {
            Key::Profile => "PROFILE",
            Key::Model => "MODEL",
            Key::Subject => "SUBJECT",
            Key::Day => "DAY",
        };
        let groups = self
            .groups
            .iter()
            .map(|(group, sum)| sum.row(if group.is_empty() { "(none)" } else { group }));
        let headings = [
            heading,
            "TURNS",
            "IN",
            "CACHED",
            "OUT",
            "COST",
            "UNPRICED CALLS",
        ];
        table(headings, groups.chain([self.total.row("(all)")]))
    }
}

impl Sum {
    fn add(&mut self, call: &ProviderCall) {
        let Some(usage) = &call.usage else { return };
        self.input_tokens += i64::from(usage.input_tokens);
        self.cache_read_tokens += i64::from(usage.cache_read_tokens);
        self.output_tokens += i64::from(usage.output_tokens);
        match call
            .cost
            .as_ref()
            .and_then(|cost| cost.total_usd.as_ref()?.parse().ok())
        {
            Some(usd) => {
                self.cost_usd = Some(
                    self.cost_usd
                        .unwrap_or_default()
                        .saturating_add(usd)
                        .normalize(),
                )
            }
            None => self.unpriced_calls += 1,
        }
    }

    fn row(&self, group: &str) -> [String; 7] {
        [
            group.to_owned(),
            self.turns.to_string(),
            self.input_tokens.to_string(),
            self.cache_read_tokens.to_string(),
            self.output_tokens.to_string(),
            self.cost_usd
                .map_or("unknown".into(), |usd| format!("${usd}")),
            self.unpriced_calls.to_string(),
        ]
    }
}
