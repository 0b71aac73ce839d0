//! A server under test: its process, in a folder of its own, and what the kernel says that it uses.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::{Child, Command};

use crate::Outcome;
use crate::load::Client;
use crate::mock::{Mock, TOGETHER};

pub struct Process {
    child: Child,
    pub folder: TempDir,
}

pub struct Subject {
    pub process: Process,
    pub client: Client,
    /// From starting the process to its first whole reply.
    pub start_up: Duration,
}

impl Process {
    pub fn start(
        program: &Path,
        arguments: &str,
        files: &[(&str, &str)],
        variables: &[(&str, &str)],
    ) -> Outcome<Self> {
        let folder = TempDir::new()?;
        files
            .iter()
            .try_for_each(|(name, text)| fs::write(folder.path().join(name), text))?;
        let child = Command::new(program)
            .args(arguments.split(' '))
            .current_dir(&folder)
            .env_clear()
            .env("PATH", std::env::var("PATH")?)
            .env("HOME", folder.path())
            .envs(variables.iter().copied())
            .stdout(Stdio::null())
            .stderr(fs::File::create(folder.path().join("log"))?)
            .kill_on_drop(true)
            .spawn()
            .map_err(|error| format!("cannot start {}: {error}", program.display()))?;
        Ok(Self { child, folder })
    }

    /// In user and kernel mode, for all its threads.
    pub fn cpu_micros(&self) -> Outcome<f64> {
        let stat = fs::read_to_string(self.entry("stat")?)?;
        let ticks = stat
            .rsplit(") ")
            .next()
            .unwrap_or_default()
            .split(' ')
            .skip(11)
            .take(2)
            .map(str::parse::<f64>);
        Ok(ticks.sum::<Result<f64, _>>()? * 10_000.0)
    }

    pub fn resident_kib(&self) -> Outcome<f64> {
        self.status("VmRSS:")
    }

    pub fn peak_kib(&self) -> Outcome<f64> {
        self.status("VmHWM:")
    }

    pub fn sockets(&self) -> Outcome<usize> {
        let targets = fs::read_dir(self.entry("fd")?)?
            .flatten()
            .flat_map(|file| fs::read_link(file.path()));
        Ok(targets
            .filter(|target| target.to_string_lossy().starts_with("socket:"))
            .count())
    }

    fn status(&self, name: &str) -> Outcome<f64> {
        let status = fs::read_to_string(self.entry("status")?)?;
        let value = status
            .lines()
            .find_map(|line| line.strip_prefix(name))
            .ok_or("it has exited")?;
        Ok(value.trim_end_matches("kB").trim().parse()?)
    }

    fn entry(&self, name: &str) -> Outcome<String> {
        Ok(format!(
            "/proc/{}/{name}",
            self.child.id().ok_or("it has exited")?
        ))
    }
}

impl Subject {
    /// Waits for its first whole reply.
    pub async fn ready(process: Process, client: Client, started: Instant) -> Outcome<Self> {
        let turn = client.turn(TOGETHER, 0);
        while let Err(error) = client.run(&turn).await {
            if started.elapsed() > Duration::from_secs(60) {
                let log = fs::read_to_string(process.folder.path().join("log"))?;
                return Err(format!("{error}\n{log}").into());
            }
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        Ok(Self {
            process,
            client,
            start_up: started.elapsed(),
        })
    }

    /// Turnpike with one profile on the mock, under whatever `adjust` makes of that config.
    pub async fn turnpike(mock: &Mock, adjust: impl FnOnce(&mut Value)) -> Outcome<Self> {
        let address = free_address()?;
        let model = json!({"allow": ["openai/gpt-4o-mini"], "max_steps": 4});
        let profile = json!({"id": "p", "identity": {"system": "You are helpful."}, "model": model, "tools": {"allow": ["*"]}});
        let provider = json!({"dialect": "openai-chat", "base_url": mock.root(), "api_key_env": "OPENAI_API_KEY"});
        let mut config =
            json!({"listen": address, "providers": {"openai": provider}, "profiles": [profile]});
        adjust(&mut config);
        let client = Client::grpc(
            &address,
            config.get("tls").map(|_| mock.certificate.pem.as_str()),
        )?;
        let (config, store) = (
            config.to_string(),
            format!("redis://{}", mock.store_address),
        );
        let files = [
            ("config", &*config),
            ("cert", &mock.certificate.pem),
            ("key", &mock.certificate.key),
        ];
        let variables = [
            ("OPENAI_API_KEY", "sk-bench"),
            ("TURNPIKE_SECRET", &"s".repeat(32)),
            ("STORE", &store),
        ];
        let (program, started) = (
            std::env::current_exe()?.with_file_name("turnpike"),
            Instant::now(),
        );
        Self::ready(
            Process::start(&program, "serve --config config", &files, &variables)?,
            client,
            started,
        )
        .await
    }
}

pub fn free_address() -> Outcome<String> {
    Ok(std::net::TcpListener::bind("127.0.0.1:0")?
        .local_addr()?
        .to_string())
}
