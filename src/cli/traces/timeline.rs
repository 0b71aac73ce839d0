//! Shows one turn: its facts, and a bar for each of its calls.

use std::time::Duration;

use super::format::{dollars, seconds, start_time, stop};
use crate::cli::CommandResult;
use crate::cli::output::{print, print_table};
use crate::proto as pb;
use crate::proto::trace::{ProviderCall, ToolRun, TraceRecord};
use crate::trace::duration_or_zero;

const BAR_CELLS: usize = 32;

/// A provider's or a tool's call, as the timeline has it.
struct Call {
    name: String,
    /// The time from the turn's start to the call's.
    offset: Option<prost_types::Duration>,
    duration: Option<prost_types::Duration>,
    /// How much of the call was spent waiting for a model's first token.
    wait: Duration,
    outcome: String,
}

pub fn show(record: &TraceRecord) -> CommandResult {
    print_facts(record)?;
    print("")?;

    let provider_calls = record.provider_calls.iter().map(Call::of_provider);
    let tool_calls = record.tool_calls.iter().map(Call::of_tool);
    let mut calls: Vec<_> = provider_calls.chain(tool_calls).collect();
    calls.sort_by_key(|call| duration_or_zero(call.offset));

    let turn_duration = duration_or_zero(record.duration);
    let rows = calls.iter().map(|call| call.row(turn_duration));
    print_table(["CALL", "AT", "TIME", "", "OUTCOME"], rows)
}

fn print_facts(record: &TraceRecord) -> CommandResult {
    let started = format!(
        "{:.3}, took {}",
        start_time(record),
        seconds(record.duration)
    );
    let profile = format!("{} {}", record.profile, record.profile_revision);
    print_fact("turn", &record.turn_id)?;
    print_fact("started", &started)?;
    print_fact("profile", &profile)?;
    print_fact("key", &record.key_name)?;
    print_fact("subject", &record.subject)?;
    print_fact("conversation", &record.conversation_id)?;
    print_fact("stop", &stop(record.stop.as_ref()))?;
    if let Some(error) = &record.error {
        print_fact(
            "error",
            &format!("{}: {}", describe_error(error), error.message),
        )?;
    }
    if let Some(usage) = &record.usage {
        print_fact("used", &describe_usage(usage, record.cost.as_ref()))?;
    }

    let guards: Vec<_> = record
        .guards
        .iter()
        .map(|entry| format!("{} {}", entry.guard().word(), entry.verdict().word()))
        .collect();
    print_fact("guards", &guards.join(", "))?;
    let notices: Vec<_> = record.notices.iter().map(describe_notice).collect();
    print_fact("notices", &notices.join(", "))
}

fn print_fact(name: &str, value: &str) -> CommandResult {
    if value.is_empty() {
        return Ok(());
    }
    print(format_args!("{name:<13}{value}"))
}

impl Call {
    fn of_provider(call: &ProviderCall) -> Self {
        let mut outcome = match &call.error {
            Some(error) => describe_error(error),
            None => stop(call.stop.as_ref()),
        };
        if let Some(usage) = &call.usage {
            outcome += &format!(", {}", describe_usage(usage, call.cost.as_ref()));
        }
        Self {
            name: format!("{} {}", call.purpose().word(), call.model),
            offset: call.offset,
            duration: call.duration,
            wait: duration_or_zero(call.first_token.or(call.duration)),
            outcome,
        }
    }

    fn of_tool(run: &ToolRun) -> Self {
        Self {
            name: format!("tool {}", run.name),
            offset: run.offset,
            duration: run.duration,
            wait: Duration::ZERO,
            outcome: run.outcome().word(),
        }
    }

    fn row(&self, turn_duration: Duration) -> [String; 5] {
        [
            self.name.clone(),
            seconds(self.offset),
            seconds(self.duration),
            self.bar(turn_duration),
            self.outcome.clone(),
        ]
    }

    /// The bar is light until the first token. Even the shortest call gets a cell.
    fn bar(&self, turn_duration: Duration) -> String {
        let cell_at = |time: Duration| {
            let fraction = time.div_duration_f64(turn_duration);
            (fraction * BAR_CELLS as f64).round() as usize
        };
        let offset = duration_or_zero(self.offset);
        let start = cell_at(offset).min(BAR_CELLS - 1);
        let first_token = cell_at(offset + self.wait);
        let end = cell_at(offset + duration_or_zero(self.duration)).max(start + 1);

        let shade = |cell| {
            if !(start..end).contains(&cell) {
                '·'
            } else if cell < first_token {
                '░'
            } else {
                '█'
            }
        };
        (0..BAR_CELLS).map(shade).collect()
    }
}

fn describe_error(error: &pb::Error) -> String {
    let mut words = vec![error.reason().word()];
    if error.provider_status != 0 {
        words.push(error.provider_status.to_string());
    }
    if !error.provider_code.is_empty() {
        words.push(error.provider_code.clone());
    }
    words.join(" ")
}

fn describe_usage(usage: &pb::Usage, cost: Option<&pb::Cost>) -> String {
    let estimated = if usage.estimated { " (estimated)" } else { "" };
    format!(
        "{} in, {} out{estimated}, cost {}",
        usage.input_tokens,
        usage.output_tokens,
        dollars(cost)
    )
}

fn describe_notice(notice: &pb::Notice) -> String {
    let kind = notice.kind().word();
    let description = format!("{kind} ×{} {}", notice.count, notice.detail);
    description.trim_end().to_owned()
}
