//! The sink that appends records to a file for each day.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
#[cfg(unix)]
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::files::{self, TraceFile};
use super::sink::{SinkError, TraceSink};
use crate::config::Environment;
use crate::failure::Faults;
use crate::json;
use crate::proto::config::Traces;
use crate::proto::trace::TraceRecord;

const DEFAULT_MAX_FILE_BYTES: u32 = 32 * 1024 * 1024;
const DEFAULT_KEEP_DAYS: u32 = 14;

/// Writes one line of JSON for each record, starts a new file when one is full, and deletes old
/// ones.
///
/// It holds no file open and remembers nothing, so files may be moved or deleted under it.
#[derive(Clone)]
pub(super) struct JsonlSink {
    dir: PathBuf,
    max_file_bytes: u64,
    keep_days: u32,
}

impl JsonlSink {
    /// Returns `None` if the config names no folder.
    pub fn new(config: &Traces, environment: &Environment, faults: &mut Faults) -> Option<Self> {
        let limits = [
            ("traces.max_file_bytes", config.max_file_bytes),
            ("traces.keep_days", config.keep_days),
        ];
        for (path, limit) in limits {
            match limit {
                Some(0) => faults.add(path, "must be at least 1"),
                Some(_) if config.dir.is_empty() => faults.add(path, "needs `dir`"),
                _ => {}
            }
        }
        if config.dir.is_empty() {
            return None;
        }

        let max_file_bytes = config.max_file_bytes.unwrap_or(DEFAULT_MAX_FILE_BYTES);
        Some(Self {
            dir: environment.path(&config.dir),
            max_file_bytes: max_file_bytes.into(),
            keep_days: config.keep_days.unwrap_or(DEFAULT_KEEP_DAYS),
        })
    }

    pub fn append(&self, records: &[TraceRecord], today: Date) -> io::Result<()> {
        fs::create_dir_all(&self.dir)?;
        let existing = files::list(&self.dir)?;
        // Pruning comes before writing, because it may be what frees a full disk.
        self.prune(&existing, today);

        let latest = existing.into_iter().rfind(|file| file.day == today);
        let mut name = latest.unwrap_or(TraceFile {
            day: today,
            part: 1,
        });
        let mut file = self.open(name)?;
        let mut length = file.metadata()?.len();

        // Lines are gathered, so that each file takes one write.
        let mut pending = String::new();
        for record in records {
            let line = json::to_string(record).map_err(io::Error::other)? + "\n";
            let is_full = length > 0 && length + line.len() as u64 > self.max_file_bytes;
            if is_full {
                file.write_all(pending.as_bytes())?;
                pending.clear();
                name.part = name.part.saturating_add(1);
                file = self.open(name)?;
                length = file.metadata()?.len();
            }
            length += line.len() as u64;
            pending += &line;
        }
        file.write_all(pending.as_bytes())
    }

    /// Opens a file for appending at the start of a line. A new file is private to its owner.
    fn open(&self, name: TraceFile) -> io::Result<File> {
        let mut options = File::options();
        options.read(true).append(true).create(true);
        #[cfg(unix)]
        options.mode(0o600);

        let mut file = options.open(self.path(name))?;
        end_torn_line(&mut file)?;
        Ok(file)
    }

    fn prune(&self, existing: &[TraceFile], today: Date) {
        for &file in existing {
            let age_in_days = i64::from((today - file.day).get_days());
            if age_in_days <= i64::from(self.keep_days) {
                continue;
            }
            if let Err(error) = fs::remove_file(self.path(file)) {
                tracing::debug!(%file, %error, "an old trace file was not deleted");
            }
        }
    }

    fn path(&self, file: TraceFile) -> PathBuf {
        self.dir.join(file.to_string())
    }
}

impl TraceSink for JsonlSink {
    fn name(&self) -> &'static str {
        "jsonl"
    }

    async fn write(&mut self, records: Vec<TraceRecord>) -> Result<(), SinkError> {
        let sink = self.clone();
        let today = TimeZone::UTC.to_datetime(Timestamp::now()).date();
        let written = tokio::task::spawn_blocking(move || sink.append(&records, today)).await?;
        written.map_err(|error| format!("{}: {error}", self.dir.display()).into())
    }
}

/// Ends the last line if a crash or a full disk tore it, so that it does not spoil the next record.
fn end_torn_line(file: &mut File) -> io::Result<()> {
    if file.metadata()?.len() == 0 {
        return Ok(());
    }

    let mut last_byte = [0];
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut last_byte)?;
    if last_byte != *b"\n" {
        file.write_all(b"\n")?;
    }
    Ok(())
}
