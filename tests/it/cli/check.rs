//! `turnpike check`.

use std::fs;
use std::path::Path;

use super::run_cli;
use crate::support::process::{free_port, turnpike};
use crate::support::*;

/// The hint that a `turnpike.yaml` is in the folder but was not the config that was checked.
const UNCHECKED_FILE_HINT: &str = "`turnpike check --config turnpike.yaml`";

async fn check_config(config: &str) -> Output {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("turnpike.yaml"), config).unwrap();
    run_cli(folder.path(), &["check", "--config", "turnpike.yaml"]).await
}

#[tokio::test]
async fn a_fault_is_reported_with_its_place() {
    struct Case {
        config: &'static str,
        error: &'static str,
    }
    let cases = [
        Case {
            config: "\
profiles:
  - id: p
    modle: {}
",
            error: "turnpike.yaml:3:5: profiles[0]: unknown key `modle`; did you mean `model`?",
        },
        Case {
            config: "\
profiles:
  - id: p
    model: { allow: [openai/gpt-41] }
",
            error: "turnpike.yaml:3:22: profiles[0].model.allow[0]: ",
        },
        Case {
            config: "listen: 0.0.0.0:1\n",
            error: "allow_unauthenticated",
        },
    ];
    for case in cases {
        let output = check_config(case.config).await;
        output.assert_failure();
        assert_contains(output.stderr, case.error);
    }
}

#[tokio::test]
async fn a_missing_key_is_named_but_is_no_fault() {
    let config = "\
profiles:
  - id: p
    model: { allow: [openai/gpt-4.1] }
    tools: { allow: [t] }
";
    let output = check_config(config).await;
    output.assert_success();
    assert_contains(output.stderr, "set OPENAI_API_KEY");
}

#[tokio::test]
async fn each_allowed_name_that_no_tool_has_is_named() {
    let config = "\
tools: [{ name: refund }]
mcp_servers: { files: { command: [no-such-program] } }
profiles:
  - id: p
    model: { allow: [openai/gpt-4.1] }
    tools: { allow: [refund, refnud, weather, ask_user, web_search, files_read, 'shop_*'] }
";
    let output = check_config(config).await;

    output.assert_success();
    let mut lines: Vec<&str> = output.stderr.lines().collect();
    lines.retain(|line| line.contains("no configured tool"));
    let expected = [
        "note: profile `p`: no configured tool is named `weather`; only a request that declares it \
         can use it",
        "warning: profile `p`: no configured tool is named `refnud`; did you mean `refund`?",
    ];
    assert_eq!(lines, expected);
}

#[tokio::test]
async fn an_open_address_passes_only_when_callers_are_checked_or_that_is_waived() {
    struct Case {
        settings: Value,
        passes: bool,
    }
    let cases = [
        Case {
            settings: json!({"allow_unauthenticated": true}),
            passes: true,
        },
        Case {
            settings: json!({"tls": {"cert": "cert", "key": "key", "client_ca": "ca"}}),
            passes: true,
        },
        Case {
            settings: json!({"tls": {"cert": "cert", "key": "key"}}),
            passes: false,
        },
    ];
    let folder = tempfile::tempdir().unwrap();
    Certificates::generate().write_to(folder.path());

    for case in cases {
        let config = merged(json!({"listen": "0.0.0.0:1"}), case.settings);
        fs::write(folder.path().join("turnpike.yaml"), config.to_string()).unwrap();
        let output = run_cli(folder.path(), &["check", "--config", "turnpike.yaml"]).await;
        assert_eq!(output.success, case.passes, "{config}: {}", output.stderr);
    }
}

/// Runs `check` with a key that makes the built-in default valid, and asserts that it passes.
async fn check_with_openai_key(folder: &Path, arguments: &[&str]) -> Output {
    let mut command = turnpike(folder);
    command
        .arg("check")
        .args(arguments)
        .env("OPENAI_API_KEY", "k");
    let output = process::output(command).await;
    output.assert_success();
    output
}

#[tokio::test]
async fn an_empty_folder_gets_no_hint_of_an_unchecked_file() {
    let folder = tempfile::tempdir().unwrap();
    let output = check_with_openai_key(folder.path(), &[]).await;
    assert_lacks(output.stderr, UNCHECKED_FILE_HINT);
}

#[tokio::test]
async fn the_verdict_says_which_config_was_checked_and_which_was_not() {
    struct Case {
        arguments: &'static [&'static str],
        checked: &'static str,
        has_hint: bool,
    }
    let cases = [
        Case {
            arguments: &[],
            checked: "the built-in default",
            has_hint: true,
        },
        Case {
            arguments: &["--config", "other.yaml"],
            checked: "other.yaml",
            has_hint: true,
        },
        Case {
            arguments: &["--config", "./turnpike.yaml"],
            checked: "./turnpike.yaml",
            has_hint: false,
        },
    ];
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("turnpike.yaml"), "version: 1").unwrap();
    fs::write(folder.path().join("other.yaml"), "version: 1").unwrap();

    for case in cases {
        let output = check_with_openai_key(folder.path(), case.arguments).await;
        let verdict = format!("Checked {}. The config is valid.\n", case.checked);
        assert!(output.stdout.ends_with(&verdict), "{}", output.stdout);
        let has_hint = output.stderr.contains(UNCHECKED_FILE_HINT);
        assert_eq!(has_hint, case.has_hint, "{}", case.checked);
    }
}

#[tokio::test]
async fn with_no_file_the_provider_is_the_one_whose_key_is_set() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = turnpike(folder.path());
    command
        .arg("check")
        .env("DEEPSEEK_API_KEY", "k")
        .env("HF_TOKEN", "k");

    let output = process::output(command).await;
    output.assert_success();
    assert_contains(output.stdout, "https://api.deepseek.com");
    assert_contains(output.stderr, "DEEPSEEK_API_KEY");
}

/// Returns every YAML block of the docs, and the config of the deployments.
fn published_configs() -> Vec<String> {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = fs::read_dir(repository.join("docs")).unwrap();
    let mut pages: Vec<_> = docs.map(|entry| entry.unwrap().path()).collect();
    pages.push(repository.join("README.md"));
    pages.push(repository.join("CHANGELOG.md"));

    let mut configs = vec![fs::read_to_string(repository.join("deploy/turnpike.yaml")).unwrap()];
    for page in pages {
        let Ok(text) = fs::read_to_string(page) else {
            continue;
        };
        for rest in text.split("```yaml\n").skip(1) {
            let (block, _) = rest.split_once("```").unwrap();
            configs.push(block.to_owned());
        }
    }
    configs
}

#[tokio::test]
async fn every_config_in_the_docs_and_the_deployments_is_valid() {
    let folder = tempfile::tempdir().unwrap();
    for text in published_configs() {
        let config = if text.starts_with("# overlay.yaml") {
            "catalog_overlay: overlay.yaml"
        } else {
            &text
        };
        fs::write(folder.path().join("overlay.yaml"), &text).unwrap();
        fs::write(folder.path().join("turnpike.yaml"), config).unwrap();

        let mut command = turnpike(folder.path());
        command
            .args(["check", "--config", "turnpike.yaml"])
            .env("VALKEY_URL", format!("redis://127.0.0.1:{}", free_port()));
        let output = process::output(command).await;
        assert!(output.success, "{text}{}", output.stderr);
    }
}
