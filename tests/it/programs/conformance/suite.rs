//! Runs the `conformance` program, which serves one scenario and judges what its client did.

use std::fmt;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::support::*;

const CLIENT_SCRIPT: &str = include_str!("client.sh");
/// Every revision before this one has a handshake and a session.
const FIRST_STATELESS_REVISION: &str = "2026-07-28";

/// A scenario at one revision of the protocol.
pub struct Case {
    pub scenario: String,
    /// An extension's scenario has none.
    revision: Option<String>,
}

/// A scenario whose servers are waiting for the client.
pub struct RunningCase {
    pub server_url: String,
    /// What the scenario tells its client, such as credentials. It may be null.
    pub context: Value,
    program: tokio::process::Child,
    folder: TempDir,
}

/// The suite's judgement.
pub struct Report {
    /// No check failed or gave a warning.
    pub passed: bool,
    pub output: String,
    checks: Vec<Value>,
}

/// Lists each scenario at its last revision with a handshake, and at each revision without one.
pub async fn list_cases() -> Vec<Case> {
    let mut command = Command::new("conformance");
    command.args(["list", "--client"]);
    let listing = process::output(command).await;
    listing.assert_success();

    let mut cases = Vec::new();
    for line in listing.stdout.lines() {
        let Some(entry) = line.trim().strip_prefix("- ") else {
            continue;
        };
        let (scenario, revisions) = entry.trim_end_matches(']').split_once(" [").unwrap();
        let case_at = |revision: Option<&str>| Case {
            scenario: scenario.to_owned(),
            revision: revision.map(str::to_owned),
        };
        if revisions == "extension" {
            cases.push(case_at(None));
            continue;
        }

        let is_stateless = |revision: &&str| *revision >= FIRST_STATELESS_REVISION;
        let last_stateful = revisions.split(',').filter(|it| !is_stateless(it)).max();
        let stateless = revisions.split(',').filter(is_stateless);
        for revision in last_stateful.into_iter().chain(stateless) {
            cases.push(case_at(Some(revision)));
        }
    }
    cases
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let revision = self.revision.as_deref().unwrap_or("extension");
        write!(f, "{} [{revision}]", self.scenario)
    }
}

impl RunningCase {
    pub async fn start(case: &Case) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("client.sh"), CLIENT_SCRIPT).unwrap();
        let output = File::create(folder.path().join("output")).unwrap();

        let mut command = tokio::process::Command::new("conformance");
        command
            .args(["client", "--command", "sh client.sh"])
            .args(["--scenario", &case.scenario])
            .args(["--output-dir", "results", "--timeout", "120000"])
            .current_dir(&folder)
            .stdout(output.try_clone().unwrap())
            .stderr(output)
            .kill_on_drop(true);
        if let Some(revision) = &case.revision {
            command.args(["--spec-version", revision]);
        }
        let program = command.spawn().unwrap();

        let url_path = folder.path().join("url");
        eventually(async || url_path.exists()).await;
        Self {
            server_url: fs::read_to_string(url_path).unwrap(),
            context: read_json(&folder.path().join("context.json")),
            program,
            folder,
        }
    }

    /// Tells the suite that its client has ended.
    pub async fn finish(mut self) -> Report {
        let folder = self.folder.path();
        fs::remove_file(folder.join("url")).unwrap();
        let status = self.program.wait().await.unwrap();

        let checks = read_json(&find_checks(&folder.join("results")));
        Report {
            passed: status.success(),
            output: fs::read_to_string(folder.join("output")).unwrap(),
            checks: list(&checks).to_vec(),
        }
    }
}

impl Report {
    /// The check of the messages' form succeeds whatever they are about, so it does not count.
    pub fn has_success(&self) -> bool {
        let is_success = |check: &Value| check["status"] == "SUCCESS";
        let mut checks = self.checks.iter();
        checks.any(|check| is_success(check) && check["id"] != "wire-schema-valid")
    }

    /// Returns the ids of the checks that failed or gave a warning.
    pub fn failed_checks(&self) -> Vec<&str> {
        let mut ids = Vec::new();
        for check in &self.checks {
            if check["status"] == "FAILURE" || check["status"] == "WARNING" {
                ids.push(check["id"].as_str().unwrap());
            }
        }
        ids
    }
}

/// The results are in folders that are named after the scenario and the time.
fn find_checks(folder: &Path) -> PathBuf {
    let path = folder.join("checks.json");
    if path.exists() {
        return path;
    }
    let entry = fs::read_dir(folder).unwrap().next().unwrap();
    find_checks(&entry.unwrap().path())
}

fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}
