//! The options that choose which turns to look at.

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

use super::format::start_time;
use crate::proto::trace::TraceRecord;
use crate::proto::{Stop, StopKind};

/// A turn must meet every condition that is given.
#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct Filter {
    /// Turns of this profile
    #[arg(long, global = true)]
    profile: Option<String>,
    /// Turns that called this model
    #[arg(long, global = true)]
    model: Option<String>,
    /// Turns of this end user
    #[arg(long, global = true)]
    subject: Option<String>,
    /// Turns of this conversation
    #[arg(long, global = true, value_name = "ID")]
    conversation: Option<String>,
    /// Turns that ended so, such as `completed` or `provider_error`
    #[arg(long, global = true, value_name = "KIND", value_parser = parse_stop)]
    stop: Option<StopKind>,
    /// Turns begun at or after this: a UTC day, an RFC 3339 time, or an age such as `2h` or `7d`
    #[arg(long, global = true, value_name = "WHEN", value_parser = parse_time)]
    since: Option<Timestamp>,
    /// Turns begun before this, written as for --since
    #[arg(long, global = true, value_name = "WHEN", value_parser = parse_time)]
    until: Option<Timestamp>,
}

impl Filter {
    pub fn matches(&self, record: &TraceRecord) -> bool {
        accepts(&self.profile, &record.profile)
            && accepts(&self.subject, &record.subject)
            && accepts(&self.conversation, &record.conversation_id)
            && self.matches_model(record)
            && self.matches_stop(record)
            && self.matches_time(start_time(record))
    }

    /// Whether a file written on `day` is worth reading.
    pub fn may_match(&self, day: Date) -> bool {
        let Some(since) = self.since else {
            return true;
        };
        day >= TimeZone::UTC.to_datetime(since).date()
    }

    fn matches_model(&self, record: &TraceRecord) -> bool {
        let mut calls = record.provider_calls.iter();
        accepts(&self.model, &record.model) || calls.any(|call| accepts(&self.model, &call.model))
    }

    fn matches_stop(&self, record: &TraceRecord) -> bool {
        self.stop.is_none() || self.stop == record.stop.as_ref().map(Stop::kind)
    }

    fn matches_time(&self, started: Timestamp) -> bool {
        self.since.is_none_or(|since| started >= since)
            && self.until.is_none_or(|until| started < until)
    }
}

fn accepts(wanted: &Option<String>, value: &str) -> bool {
    wanted.as_deref().is_none_or(|wanted| wanted == value)
}

fn parse_stop(text: &str) -> Result<StopKind, String> {
    let name = format!("STOP_KIND_{}", text.to_ascii_uppercase());
    if let Some(kind) = StopKind::from_str_name(&name) {
        return Ok(kind);
    }
    // prost does not list an enum's values, but their numbers have no gaps.
    let kinds = (1..).map_while(|number: i32| StopKind::try_from(number).ok());
    let words: Vec<_> = kinds.map(StopKind::word).collect();
    Err(format!("expected one of {}", words.join(", ")))
}

fn parse_time(text: &str) -> Result<Timestamp, &'static str> {
    text.parse()
        .or_else(|_| parse_utc_day(text))
        .or_else(|_| parse_age(text))
        .map_err(|_| "expected a day (2026-03-01), a time (2026-03-01T10:00:00Z) or an age (2h)")
}

/// The day may have a time after it.
fn parse_utc_day(text: &str) -> Result<Timestamp, jiff::Error> {
    let day: DateTime = text.parse()?;
    Ok(day.to_zoned(TimeZone::UTC)?.timestamp())
}

fn parse_age(text: &str) -> Result<Timestamp, jiff::Error> {
    let age: Span = text.parse()?;
    let now = Timestamp::now().to_zoned(TimeZone::UTC);
    Ok(now.checked_sub(age.abs())?.timestamp())
}
