//! The sink that appends records to a file for each day.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::files::{self, TraceFile};
use super::{SinkError, TraceSink};
use crate::config::Environment;
use crate::failure::Faults;
use crate::json;
use crate::proto::config::Traces;
use crate::proto::trace::TraceRecord;

const FILE_BYTES: u32 = 32 * 1024 * 1024;
const KEEP_DAYS: u32 = 14;

/// It holds no file open and remembers nothing, so files may be moved or deleted under it.
#[derive(Clone)]
pub(super) struct Jsonl {
    dir: PathBuf,
    max_file_bytes: u64,
    keep_days: u32,
}

impl Jsonl {
    pub fn new(config: &Traces, environment: &Environment, faults: &mut Faults) -> Option<Self> {
        for (key, value) in [
            ("max_file_bytes", config.max_file_bytes),
            ("keep_days", config.keep_days),
        ] {
            match value {
                Some(0) => faults.add(format!("traces.{key}"), "must be at least 1"),
                Some(_) if config.dir.is_empty() => {
                    faults.add(format!("traces.{key}"), "needs `dir`")
                }
                _ => {}
            }
        }
        (!config.dir.is_empty()).then(|| Self {
            dir: environment.path(&config.dir),
            max_file_bytes: config.max_file_bytes.unwrap_or(FILE_BYTES).into(),
            keep_days: config.keep_days.unwrap_or(KEEP_DAYS),
        })
    }

    pub fn append(&self, records: &[TraceRecord], today: Date) -> io::Result<()> {
        fs::create_dir_all(&self.dir)?;
        let existing = files::list(&self.dir)?;
        // First, as it may be what frees a full disk.
        self.prune(&existing, today);

        let latest = existing.into_iter().rfind(|file| file.day == today);
        let mut name = latest.unwrap_or(TraceFile {
            day: today,
            part: 1,
        });
        let (mut file, mut length) = self.open(name)?;
        let mut lines = String::new();
        for record in records {
            let line = json::to_string(record).map_err(io::Error::other)? + "\n";
            if length > 0 && length + line.len() as u64 > self.max_file_bytes {
                file.write_all(std::mem::take(&mut lines).as_bytes())?;
                name.part = name.part.saturating_add(1);
                (file, length) = self.open(name)?;
            }
            length += line.len() as u64;
            lines += &line;
        }
        file.write_all(lines.as_bytes())
    }

    /// The file and its length, with the line ended that a crash or a full disk may have torn.
    fn open(&self, name: TraceFile) -> io::Result<(File, u64)> {
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = options
            .read(true)
            .append(true)
            .create(true)
            .open(self.dir.join(name.to_string()))?;
        let mut last = *b"\n";
        if file.metadata()?.len() > 0 {
            file.seek(SeekFrom::End(-1))?;
            file.read_exact(&mut last)?;
        }
        if last != *b"\n" {
            file.write_all(b"\n")?;
        }
        let length = file.metadata()?.len();
        Ok((file, length))
    }

    fn prune(&self, existing: &[TraceFile], today: Date) {
        let is_old =
            |file: &&TraceFile| i64::from((today - file.day).get_days()) > self.keep_days.into();
        for file in existing.iter().filter(is_old) {
            if let Err(error) = fs::remove_file(self.dir.join(file.to_string())) {
                tracing::debug!(%file, %error, "an old trace file was not deleted");
            }
        }
    }
}

impl TraceSink for Jsonl {
    fn name(&self) -> &'static str {
        "jsonl"
    }

    async fn write(&mut self, records: Vec<TraceRecord>) -> Result<(), SinkError> {
        let (sink, today) = (
            self.clone(),
            TimeZone::UTC.to_datetime(jiff::Timestamp::now()).date(),
        );
        let written = tokio::task::spawn_blocking(move || sink.append(&records, today)).await?;
        written.map_err(|error| format!("{}: {error}", self.dir.display()).into())
    }
}
