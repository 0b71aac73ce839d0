//! `turnpike traces`: reads trace files.

mod filter;
mod format;
mod sums;
mod timeline;

use std::collections::VecDeque;
use std::path::PathBuf;

use super::CommandResult;
use super::config_source::ConfigSource;
use super::input::cannot_read;
use super::output::{escape_controls, note, print_json, print_json_lines, print_table};
use crate::proto::trace::TraceRecord;
use crate::trace::files;
use filter::Filter;
use sums::{GroupBy, Sums};

const DEFAULT_LIST_LIMIT: usize = 20;
const LIST_HEADER: [&str; 9] = [
    "STARTED", "TURN", "PROFILE", "MODEL", "STOP", "TIME", "IN", "OUT", "COST",
];

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    view: Option<View>,
    #[command(flatten)]
    source: ConfigSource,
    /// The folder of trace files, in place of the config's `traces.dir`
    #[arg(long, global = true, value_name = "FOLDER")]
    dir: Option<PathBuf>,
    #[command(flatten)]
    filter: Filter,
    /// Only the last N turns that match [default for `list`: 20]
    #[arg(long, global = true, value_name = "N")]
    limit: Option<usize>,
    /// Print a line of JSON for each record or sum
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum View {
    /// List turns, oldest first (the default)
    List,
    /// Show one turn as a timeline of its provider and tool calls
    Show {
        /// The turn's id, or its start or end [default: the last turn]
        turn: Option<String>,
    },
    /// Sum tokens and cost
    Sum {
        /// What to group by
        #[arg(long, value_enum, default_value = "profile")]
        by: GroupBy,
    },
}

pub fn run(args: &Args) -> CommandResult {
    match &args.view {
        None | Some(View::List) => list(args),
        Some(View::Show { turn }) => show(args, turn.as_deref()),
        Some(View::Sum { by }) => sum(args, *by),
    }
}

fn list(args: &Args) -> CommandResult {
    let records = last_records(args, args.limit.unwrap_or(DEFAULT_LIST_LIMIT))?;
    if args.json {
        print_json_lines(&records)
    } else {
        print_table(LIST_HEADER, records.iter().map(list_row))
    }
}

fn list_row(record: &TraceRecord) -> [String; 9] {
    let usage = record.usage.unwrap_or_default();
    [
        format!("{:.0}", format::start_time(record)),
        record.turn_id.clone(),
        record.profile.clone(),
        record.model.clone(),
        format::stop(record.stop.as_ref()),
        format::seconds(record.duration),
        usage.input_tokens.to_string(),
        usage.output_tokens.to_string(),
        format::dollars(record.cost.as_ref()),
    ]
}

/// Shows the one turn whose id starts or ends with `partial_id`, or else the last turn.
fn show(args: &Args, partial_id: Option<&str>) -> CommandResult {
    let mut last_match = None;
    let mut matches = 0;
    scan(args, |record| {
        let id = &record.turn_id;
        if partial_id.is_none_or(|part| id.starts_with(part) || id.ends_with(part)) {
            last_match = Some(record);
            matches += 1;
        }
    })?;

    let record = last_match.ok_or("no turn matches")?;
    if let Some(part) = partial_id
        && matches > 1
    {
        let part = escape_controls(part);
        return Err(format!("{matches} turns match `{part}`: give more of the id").into());
    }
    if args.json {
        print_json(&record)
    } else {
        timeline::show(&record)
    }
}

fn sum(args: &Args, by: GroupBy) -> CommandResult {
    let mut sums = Sums::new(by);
    if let Some(limit) = args.limit {
        for record in last_records(args, limit)? {
            sums.add(&record);
        }
    } else {
        scan(args, |record| sums.add(&record))?;
    }
    if args.json {
        sums.print_json()
    } else {
        sums.print_table()
    }
}

fn last_records(args: &Args, limit: usize) -> CommandResult<VecDeque<TraceRecord>> {
    let mut records = VecDeque::new();
    scan(args, |record| {
        records.push_back(record);
        if records.len() > limit {
            records.pop_front();
        }
    })?;
    Ok(records)
}

/// Gives `visit` each record that passes the filter, in the order of writing. It holds one record
/// at a time, as the files can be far larger than memory.
fn scan(args: &Args, mut visit: impl FnMut(TraceRecord)) -> CommandResult {
    let dir = traces_dir(args)?;
    for file in files::list(&dir).map_err(|error| cannot_read(&dir, &error))? {
        if !args.filter.may_match(file.day) {
            continue;
        }
        let path = dir.join(file.to_string());
        let unreadable = |error| cannot_read(&path, &error);

        let mut skipped = 0;
        for line in files::read(&path).map_err(unreadable)? {
            match line.map_err(unreadable)? {
                Some(record) if args.filter.matches(&record) => visit(record),
                Some(_) => {}
                None => skipped += 1,
            }
        }
        if skipped > 0 {
            note(format_args!(
                "{file}: skipped {skipped} torn or unreadable line(s)"
            ));
        }
    }
    Ok(())
}

fn traces_dir(args: &Args) -> CommandResult<PathBuf> {
    if let Some(dir) = &args.dir {
        return Ok(dir.clone());
    }
    let settings = args.source.load()?;
    let dir = settings.config.traces.unwrap_or_default().dir;
    if dir.is_empty() {
        return Err("the config has no `traces.dir`: set it, or give --dir".into());
    }
    Ok(settings.environment.path(dir))
}
