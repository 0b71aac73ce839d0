//! Starts a program, and reads what it uses from Linux's `/proc`.

use std::path::Path;
use std::process::Stdio;
use std::{env, fs};

use tempfile::TempDir;
use tokio::process::{Child, Command};

use crate::BenchResult;

const LOG_FILE: &str = "log";
/// Linux reports CPU time in ticks of a hundredth of a second.
const MICROS_PER_TICK: f64 = 10_000.0;

/// A program that runs in a folder of its own, with none of the user's environment but `PATH`.
/// Dropping it kills the program and removes the folder.
pub struct Process {
    child: Child,
    folder: TempDir,
}

impl Process {
    /// The arguments are split at each space. Each of `files` is a name and a text, and is written
    /// into the folder first.
    pub fn start(
        program: impl AsRef<Path>,
        arguments: &str,
        files: &[(&str, &str)],
        variables: &[(&str, &str)],
    ) -> BenchResult<Self> {
        let program = program.as_ref();
        let folder = TempDir::new()?;
        for (name, text) in files {
            fs::write(folder.path().join(name), text)?;
        }

        let child = Command::new(program)
            .args(arguments.split(' '))
            .current_dir(&folder)
            .env_clear()
            .env("PATH", env::var("PATH")?)
            .env("HOME", folder.path())
            .envs(variables.iter().copied())
            .stdout(Stdio::null())
            .stderr(fs::File::create(folder.path().join(LOG_FILE))?)
            .kill_on_drop(true)
            .spawn()
            .map_err(|error| format!("cannot start {}: {error}", program.display()))?;
        Ok(Self { child, folder })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// What the program has written to stderr.
    pub fn log(&self) -> BenchResult<String> {
        Ok(fs::read_to_string(self.folder().join(LOG_FILE))?)
    }

    /// The time that all its threads have run, in user and kernel mode.
    pub fn cpu_micros(&self) -> BenchResult<f64> {
        let stat = fs::read_to_string(self.proc_path("stat")?)?;
        // The program's name is in brackets and can have spaces, so fields are counted after it.
        let after_name = stat.rsplit(") ").next().unwrap_or_default();
        let mut times = after_name.split(' ').skip(11);
        let user: f64 = times.next().unwrap_or_default().parse()?;
        let kernel: f64 = times.next().unwrap_or_default().parse()?;
        Ok((user + kernel) * MICROS_PER_TICK)
    }

    pub fn resident_kib(&self) -> BenchResult<f64> {
        self.status_kib("VmRSS:")
    }

    pub fn resident_mib(&self) -> BenchResult<f64> {
        Ok(self.resident_kib()? / 1024.0)
    }

    pub fn peak_resident_mib(&self) -> BenchResult<f64> {
        Ok(self.status_kib("VmHWM:")? / 1024.0)
    }

    pub fn open_sockets(&self) -> BenchResult<usize> {
        let mut sockets = 0;
        // A descriptor that is closed during the listing gives an error, and is not counted.
        for descriptor in fs::read_dir(self.proc_path("fd")?)?.flatten() {
            if let Ok(target) = fs::read_link(descriptor.path())
                && target.to_string_lossy().starts_with("socket:")
            {
                sockets += 1;
            }
        }
        Ok(sockets)
    }

    fn status_kib(&self, label: &str) -> BenchResult<f64> {
        let status = fs::read_to_string(self.proc_path("status")?)?;
        let value = status
            .lines()
            .find_map(|line| line.strip_prefix(label))
            .ok_or("it has exited")?;
        Ok(value.trim_end_matches("kB").trim().parse()?)
    }

    fn proc_path(&self, name: &str) -> BenchResult<String> {
        let id = self.child.id().ok_or("it has exited")?;
        Ok(format!("/proc/{id}/{name}"))
    }
}
