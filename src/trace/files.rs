//! Names, lists and reads trace files.
//!
//! A day's files are named `turns-2026-01-31.jsonl`, then `turns-2026-01-31.2.jsonl` and so on.

use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::{fmt, fs};

use jiff::civil::Date;
use prost_reflect::{DeserializeOptions, DynamicMessage};

use super::record::FORMAT_VERSION;
use crate::json;
use crate::proto::trace::TraceRecord;

/// The name of a trace file. Names sort in the order in which their files were written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TraceFile {
    /// The UTC day on which its records were written.
    pub day: Date,
    /// Its place among that day's files, counted from 1.
    pub part: u32,
}

impl TraceFile {
    fn parse(name: &str) -> Option<Self> {
        let stem = name.strip_prefix("turns-")?.strip_suffix(".jsonl")?;
        let (day, part) = stem.split_once('.').unwrap_or((stem, "1"));
        let file = Self {
            day: day.parse().ok()?,
            part: part.parse().ok()?,
        };

        // Dates and numbers have other spellings, and a file that uses one was not written here.
        if file.to_string() != name {
            return None;
        }
        Some(file)
    }
}

impl fmt::Display for TraceFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.part {
            ..=1 => write!(f, "turns-{}.jsonl", self.day),
            part => write!(f, "turns-{}.{part}.jsonl", self.day),
        }
    }
}

/// Lists the trace files in `dir`, oldest first. Files with any other name are not ours.
pub fn list(dir: &Path) -> io::Result<Vec<TraceFile>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(dir)? {
        let name = entry?.file_name();
        if let Some(file) = name.to_str().and_then(TraceFile::parse) {
            files.push(file);
        }
    }
    files.sort();
    Ok(files)
}

/// Reads a file's records. `None` stands for a line that is torn, or is of another version.
pub fn read(
    path: &Path,
) -> io::Result<impl Iterator<Item = io::Result<Option<TraceRecord>>> + use<>> {
    let lines = BufReader::new(fs::File::open(path)?).split(b'\n');
    Ok(lines.map(|line| Ok(parse_line(&line?))))
}

fn parse_line(line: &[u8]) -> Option<TraceRecord> {
    // A later release may add fields to this version.
    let options = DeserializeOptions::new().deny_unknown_fields(false);
    let descriptor = json::descriptor::<TraceRecord>().ok()?;
    let mut reader = serde_json::Deserializer::from_slice(line);
    let message = DynamicMessage::deserialize_with_options(descriptor, &mut reader, &options);

    let record: TraceRecord = message.ok()?.transcode_to().ok()?;
    if record.version != FORMAT_VERSION {
        return None;
    }
    Some(record)
}
