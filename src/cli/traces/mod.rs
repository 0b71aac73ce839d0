//! `turnpike traces`: reads trace files.

mod filter;
mod sums;
mod timeline;

use std::collections::VecDeque;
use std::path::PathBuf;

use self::filter::Filter;
use super::output::{note, plain, print, table};
use super::{Outcome, Source};
use crate::json;
use crate::proto::trace::TraceRecord;
use crate::proto::{self as pb};
use crate::trace::{elapsed, files};

const LISTED: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    view: Option<View>,
    #[command(flatten)]
    source: Source,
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
        by: sums::Key,
    },
}

pub fn run(args: Args) -> Outcome {
    match &args.view {
        None | Some(View::List) => list(&args),
        Some(View::Show { turn }) => show(&args, turn.as_deref()),
        Some(View::Sum { by }) => sum(&args, *by),
    }
}

fn list(args: &Args) -> Outcome {
    let records = last(args, args.limit.unwrap_or(LISTED))?;
    if args.json {
        return records
            .iter()
            .try_for_each(|record| print(json::to_string(record)?));
    }
    let rows = records.iter().map(|record| {
        let usage = record.usage.unwrap_or_default();
        [
            format!("{:.0}", started(record)),
            record.turn_id.clone(),
            record.profile.clone(),
            record.model.clone(),
            stop(record.stop.as_ref()),
            seconds(record.duration),
            usage.input_tokens.to_string(),
            usage.output_tokens.to_string(),
            dollars(record.cost.as_ref()),
        ]
    });
    table(
        [
            "STARTED", "TURN", "PROFILE", "MODEL", "STOP", "TIME", "IN", "OUT", "COST",
        ],
        rows,
    )
}

fn show(args: &Args, turn: Option<&str>) -> Outcome {
    let (mut found, mut matches) = (None, 0);
    scan(args, |record| {
        if turn.is_none_or(|id| record.turn_id.starts_with(id) || record.turn_id.ends_with(id)) {
            (found, matches) = (Some(record), matches + 1);
        }
    })?;
    let record = found.ok_or("no turn matches")?;
    if let (Some(id), 2..) = (turn, matches) {
        return Err(format!("{matches} turns match `{}`: give more of the id", plain(id)).into());
    }
    if args.json {
        print(json::to_string(&record)?)
    } else {
        timeline::show(&record)
    }
}

fn sum(args: &Args, by: sums::Key) -> Outcome {
    let mut sums = sums::Sums::new(by);
    match args.limit {
        Some(limit) => last(args, limit)?
            .iter()
            .for_each(|record| sums.add(record)),
        None => scan(args, |record| sums.add(&record))?,
    }
    sums.print(args.json)
}

fn last(args: &Args, limit: usize) -> Outcome<VecDeque<TraceRecord>> {
    let mut records = VecDeque::new();
    scan(args, |record| {
        records.push_back(record);
        if records.len() > limit {
            records.pop_front();
        }
    })?;
    Ok(records)
}

/// Gives `visit` each record that passes the filter, in the order of writing.
fn scan(args: &Args, mut visit: impl FnMut(TraceRecord)) -> Outcome {
    let dir = dir(args)?;
    let unreadable =
        |path: &std::path::Path, error| format!("cannot read {}: {error}", path.display());
    for file in files::list(&dir).map_err(|error| unreadable(&dir, error))? {
        if !args.filter.may_match(file.day) {
            continue;
        }
        let (path, mut skipped) = (dir.join(file.to_string()), 0);
        for line in files::read(&path).map_err(|error| unreadable(&path, error))? {
            match line.map_err(|error| unreadable(&path, error))? {
                Some(record) if args.filter.matches(&record) => visit(record),
                Some(_) => {}
                None => skipped += 1,
            }
        }
        if skipped > 0 {
            note(format!(
                "{file}: skipped {skipped} torn or unreadable line(s)"
            ));
        }
    }
    Ok(())
}

fn dir(args: &Args) -> Outcome<PathBuf> {
    if let Some(dir) = &args.dir {
        return Ok(dir.clone());
    }
    let settings = args.source.load()?;
    let traces = settings
        .config
        .traces
        .filter(|traces| !traces.dir.is_empty());
    let traces = traces.ok_or("the config has no `traces.dir`: set it, or give --dir")?;
    Ok(settings.environment.path(traces.dir))
}

fn started(record: &TraceRecord) -> jiff::Timestamp {
    record
        .start_time
        .and_then(|time| jiff::Timestamp::new(time.seconds, time.nanos).ok())
        .unwrap_or_default()
}

fn stop(stop: Option<&pb::Stop>) -> String {
    stop.map(pb::Stop::kind).unwrap_or_default().word()
}

fn seconds(duration: Option<prost_types::Duration>) -> String {
    format!("{:.3}s", elapsed(duration).as_secs_f64())
}

fn dollars(cost: Option<&pb::Cost>) -> String {
    match cost.and_then(|cost| Some((cost.total_usd.as_ref()?, cost.partial))) {
        Some((usd, false)) => format!("${usd}"),
        Some((usd, true)) => format!("${usd}+"),
        None => "unknown".into(),
    }
}
