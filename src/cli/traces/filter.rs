//! Which turns to look at.

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

use crate::proto::StopKind;
use crate::proto::trace::TraceRecord;

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub(super) struct Filter {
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
        let is = |wanted: &Option<String>, value: &String| {
            wanted.as_ref().is_none_or(|wanted| wanted == value)
        };
        let mut models = record
            .provider_calls
            .iter()
            .map(|call| &call.model)
            .chain([&record.model]);
        is(&self.profile, &record.profile)
            && is(&self.subject, &record.subject)
            && is(&self.conversation, &record.conversation_id)
            && models.any(|model| is(&self.model, model))
            && self
                .stop
                .is_none_or(|kind| record.stop.as_ref().is_some_and(|stop| stop.kind() == kind))
            && self
                .since
                .is_none_or(|since| super::started(record) >= since)
            && self
                .until
                .is_none_or(|until| super::started(record) < until)
    }

    /// Whether a file written on `day` is worth reading.
    pub fn may_match(&self, day: Date) -> bool {
        self.since
            .is_none_or(|since| day >= TimeZone::UTC.to_datetime(since).date())
    }
}

fn parse_stop(text: &str) -> Result<StopKind, String> {
    StopKind::from_str_name(&format!("STOP_KIND_{}", text.to_ascii_uppercase())).ok_or_else(|| {
        let kinds = (1..).map_while(|kind: i32| StopKind::try_from(kind).ok());
        let kinds: Vec<_> = kinds.map(|kind| kind.word()).collect();
        format!("expected one of {}", kinds.join(", "))
    })
}

fn parse_time(text: &str) -> Result<Timestamp, &'static str> {
    let day = || {
        text.parse::<jiff::civil::DateTime>()?
            .to_zoned(TimeZone::UTC)
    };
    let age = || {
        Timestamp::now()
            .to_zoned(TimeZone::UTC)
            .checked_sub(text.parse::<Span>()?.abs())
    };
    let time = text
        .parse()
        .or_else(|_| day().or_else(|_| age()).map(|time| time.timestamp()));
    time.map_err(|_| "expected a day (2026-03-01), a time (2026-03-01T10:00:00Z) or an age (2h)")
}
