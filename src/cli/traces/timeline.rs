//! One turn, with a bar for each of its calls.

use std::time::Duration;

use super::{dollars, seconds, started, stop};
use crate::cli::Outcome;
use crate::cli::output::{plain, print, table};
use crate::proto as pb;
use crate::proto::trace::{ProviderCall, ToolRun, TraceRecord};
use crate::trace::elapsed;

const BAR_CELLS: usize = 32;

pub(super) fn show(record: &TraceRecord) -> Outcome {
    for (name, value) in facts(record) {
        if !value.is_empty() {
            print(format!("{name:<13}{}", plain(&value)))?;
        }
    }
    let whole = elapsed(record.duration);
    let calls = record
        .provider_calls
        .iter()
        .map(|call| (elapsed(call.offset), provider_row(call, whole)));
    let tools = record
        .tool_calls
        .iter()
        .map(|run| (elapsed(run.offset), tool_row(run, whole)));
    let mut rows: Vec<_> = calls.chain(tools).collect();
    rows.sort_by_key(|(offset, _)| *offset);
    print("")?;
    table(
        ["CALL", "AT", "TIME", "", "OUTCOME"],
        rows.into_iter().map(|(_, row)| row),
    )
}

fn facts(record: &TraceRecord) -> [(&'static str, String); 11] {
    let guards = record.guards.iter().map(|verdict| {
        let guard = verdict.guard().word();
        format!("{guard} {}", verdict.verdict().word())
    });
    let notices = record.notices.iter().map(|notice| {
        let kind = notice.kind().word();
        format!("{kind} ×{} {}", notice.count, notice.detail)
            .trim_end()
            .to_owned()
    });
    [
        ("turn", record.turn_id.clone()),
        (
            "started",
            format!("{:.3}, took {}", started(record), seconds(record.duration)),
        ),
        (
            "profile",
            format!("{} {}", record.profile, record.profile_revision),
        ),
        ("key", record.key_name.clone()),
        ("subject", record.subject.clone()),
        ("conversation", record.conversation_id.clone()),
        ("stop", stop(record.stop.as_ref())),
        (
            "error",
            record
                .error
                .iter()
                .map(|error| format!("{}: {}", failure(error), error.message))
                .collect(),
        ),
        (
            "used",
            used(record.usage.as_ref(), record.cost.as_ref()).unwrap_or_default(),
        ),
        ("guards", guards.collect::<Vec<_>>().join(", ")),
        ("notices", notices.collect::<Vec<_>>().join(", ")),
    ]
}

fn provider_row(call: &ProviderCall, whole: Duration) -> [String; 5] {
    let ending = call
        .error
        .as_ref()
        .map_or_else(|| stop(call.stop.as_ref()), failure);
    let outcome: Vec<_> = [ending]
        .into_iter()
        .chain(used(call.usage.as_ref(), call.cost.as_ref()))
        .collect();
    let waited = elapsed(call.first_token.or(call.duration));
    [
        format!("{} {}", call.purpose().word(), call.model),
        seconds(call.offset),
        seconds(call.duration),
        bar(elapsed(call.offset), waited, elapsed(call.duration), whole),
        outcome.join(", "),
    ]
}

fn tool_row(run: &ToolRun, whole: Duration) -> [String; 5] {
    [
        format!("tool {}", run.name),
        seconds(run.offset),
        seconds(run.duration),
        bar(
            elapsed(run.offset),
            Duration::ZERO,
            elapsed(run.duration),
            whole,
        ),
        run.outcome().word(),
    ]
}

/// Light while waiting for the first token. Even the shortest call gets a cell.
fn bar(offset: Duration, waited: Duration, length: Duration, whole: Duration) -> String {
    let cell = |time: Duration| (time.div_duration_f64(whole) * BAR_CELLS as f64).round() as usize;
    let start = cell(offset).min(BAR_CELLS - 1);
    let (output, end) = (cell(offset + waited), cell(offset + length).max(start + 1));
    let shade = |index| match index {
        _ if !(start..end).contains(&index) => '·',
        _ if index < output => '░',
        _ => '█',
    };
    (0..BAR_CELLS).map(shade).collect()
}

fn failure(error: &pb::Error) -> String {
    let mut words = vec![error.reason().word()];
    words.extend((error.provider_status != 0).then(|| error.provider_status.to_string()));
    words.extend((!error.provider_code.is_empty()).then(|| error.provider_code.clone()));
    words.join(" ")
}

fn used(usage: Option<&pb::Usage>, cost: Option<&pb::Cost>) -> Option<String> {
    let usage = usage?;
    let estimated = if usage.estimated { " (estimated)" } else { "" };
    Some(format!(
        "{} in, {} out{estimated}, cost {}",
        usage.input_tokens,
        usage.output_tokens,
        dollars(cost)
    ))
}
