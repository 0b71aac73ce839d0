//! The client scenarios of MCP's official conformance suite, with the built binary as the client.

mod driver;
mod exceptions;
mod suite;

use std::collections::BTreeSet;

use futures_util::{StreamExt, stream};

use self::exceptions::{BROWSER_GROUPS, BrowserGroup, SKIPPED_SCENARIOS};
use self::suite::{Case, Report, RunningCase};

const CASES_AT_ONCE: usize = 4;
const PAGE: &str = include_str!("../../../../docs/tool-credentials.md");

/// What came of a case.
#[derive(Debug, PartialEq)]
enum Verdict {
    Passed,
    /// The suite made none of its checks.
    Skipped,
    NeedsBrowser(&'static str),
    Failed(String),
}

async fn run(case: &Case) -> Verdict {
    let running = RunningCase::start(case).await;
    let outcome = driver::drive(&case.scenario, &running.server_url, &running.context).await;
    let report = running.finish().await;

    if let Err(fault) = outcome.check(&case.scenario) {
        return Verdict::Failed(format!("{fault}\n{outcome:#?}\n{}", report.output));
    }
    if let Some(group) = exceptions::browser_group(&case.scenario) {
        return judge_browser_case(group, &report);
    }
    if !report.passed {
        return Verdict::Failed(format!("{}\n{outcome:#?}", report.output));
    }

    let may_be_skipped = SKIPPED_SCENARIOS.contains(&case.scenario.as_str());
    match (report.has_success(), may_be_skipped) {
        (true, false) => Verdict::Passed,
        (false, true) => Verdict::Skipped,
        (true, true) => Verdict::Failed("it is listed as skipped, but it ran".into()),
        (false, false) => Verdict::Failed("none of its checks ran".into()),
    }
}

/// Such a case must still pass each check that needs no browser.
fn judge_browser_case(group: &BrowserGroup, report: &Report) -> Verdict {
    if report.passed {
        return Verdict::Failed("it is listed as needing a browser, but it passed".into());
    }

    let mut failed_checks = report.failed_checks();
    failed_checks.retain(|id| !group.checks.contains(id));
    if failed_checks.is_empty() {
        Verdict::NeedsBrowser(group.reason)
    } else {
        Verdict::Failed(format!("{failed_checks:?} failed\n{}", report.output))
    }
}

#[tokio::test]
#[ignore = "needs the MCP conformance suite"]
async fn every_client_scenario_passes_or_is_listed_with_its_reason() {
    let cases = suite::list_cases().await;
    let scenarios: BTreeSet<&str> = cases.iter().map(|case| case.scenario.as_str()).collect();
    for listed in exceptions::all() {
        assert!(scenarios.contains(listed), "the suite has no {listed}");
    }

    let runs = stream::iter(&cases).map(run).buffered(CASES_AT_ONCE);
    let verdicts: Vec<Verdict> = runs.collect().await;

    let mut failures = Vec::new();
    for (case, verdict) in cases.iter().zip(verdicts) {
        match verdict {
            Verdict::Failed(fault) => failures.push(format!("{case}: {fault}")),
            verdict => println!("{case}: {verdict:?}"),
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn the_docs_list_each_scenario_that_does_not_pass() {
    for scenario in exceptions::all() {
        let name = scenario.trim_start_matches("auth/");
        assert!(PAGE.contains(&format!("`{name}`")), "{scenario}");
    }
    for group in BROWSER_GROUPS {
        assert!(PAGE.contains(group.reason), "{}", group.reason);
    }
}
