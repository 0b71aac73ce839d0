//! The built binary.

use std::fs;
use std::path::Path;

use crate::support::process::{self, Process, free_port, turnpike};
use crate::support::*;

async fn run(folder: &Path, arguments: &[&str]) -> Output {
    let mut command = turnpike(folder);
    command
        .args(arguments)
        .env("AWS_ACCESS_KEY_ID", "AKIDTEST")
        .env("AWS_SECRET_ACCESS_KEY", "not-a-secret");
    process::output(command).await
}

#[tokio::test]
async fn run_shows_a_turn_safely_and_traces_reads_it_back() {
    let tools = json!([{"name": "refund", "permission_tier": "always_confirm", "http": {"url": "URL/tools/echo"}}]);
    let (provider, folder) = config_folder(
        json!({"model": {"max_steps": 2}, "tools": {"allow": ["*"]}}),
        json!({"tools": tools, "traces": {"dir": "traces"}}),
    )
    .await;
    provider.script([
        call("refund", "{}"),
        call("refund", "{}"),
        say("Done.\u{1b}[2J"),
    ]);
    let Output {
        success: ok,
        stderr: errors,
        ..
    } = run(folder.path(), &["run", "--config", "turnpike.yaml", "Go."]).await;
    assert!(!ok && errors.contains("--approve refund"), "{errors}");
    let Output {
        success: ok,
        stdout: answer,
        stderr: notes,
    } = run(
        folder.path(),
        &[
            "run",
            "--config",
            "turnpike.yaml",
            "--approve",
            "refund",
            "Go.",
        ],
    )
    .await;
    assert!(
        ok && answer == "Done.\\u001b[2J\n"
            && notes.contains("[calling refund: {}]")
            && notes.contains("1000 tokens in"),
        "{answer}{notes}"
    );
    assert_eq!(
        run(folder.path(), &["traces", "--dir", "traces", "--json"])
            .await
            .stdout
            .lines()
            .count(),
        3
    );
    assert!(
        run(folder.path(), &["traces", "--dir", "traces", "show"])
            .await
            .stdout
            .contains("refund")
    );
    assert!(
        run(
            folder.path(),
            &["traces", "--dir", "traces", "sum", "--by", "model"]
        )
        .await
        .stdout
        .contains("3000")
    );
}

#[tokio::test]
async fn check_gives_the_place_of_a_fault_and_names_a_missing_key() {
    let folder = tempfile::tempdir().unwrap();
    for (config, passes, said) in [
        (
            "profiles:\n  - id: p\n    modle: {}\n",
            false,
            "turnpike.yaml:3:5: profiles[0]: unknown key `modle`; did you mean `model`?",
        ),
        (
            "profiles:\n  - id: p\n    model: { allow: [openai/gpt-41] }\n",
            false,
            "turnpike.yaml:3:22: profiles[0].model.allow[0]: ",
        ),
        ("listen: 0.0.0.0:1\n", false, "allow_unauthenticated"),
        (
            "profiles: [{ id: p, model: { allow: [openai/gpt-4.1] }, tools: { allow: [t] } }]",
            true,
            "set OPENAI_API_KEY",
        ),
    ] {
        fs::write(folder.path().join("turnpike.yaml"), config).unwrap();
        let Output {
            success: ok,
            stderr: errors,
            ..
        } = run(folder.path(), &["check", "--config", "turnpike.yaml"]).await;
        assert!(ok == passes && errors.contains(said), "{errors}");
    }
}

#[tokio::test]
async fn check_says_which_config_it_checked_and_which_it_passed_over() {
    let folder = tempfile::tempdir().unwrap();
    let check = async |arguments: &[&str]| {
        let mut command = turnpike(folder.path());
        command
            .arg("check")
            .args(arguments)
            .env("OPENAI_API_KEY", "k");
        let Output {
            success: ok,
            stdout: verdict,
            stderr: notes,
        } = process::output(command).await;
        assert!(ok, "{notes}");
        (
            verdict,
            notes.contains("`turnpike check --config turnpike.yaml`"),
        )
    };
    let (_, names_the_file) = check(&[]).await;
    assert!(!names_the_file);

    fs::write(folder.path().join("turnpike.yaml"), "version: 1").unwrap();
    fs::write(folder.path().join("other.yaml"), "version: 1").unwrap();
    let cases: [(&[&str], &str, bool); 3] = [
        (&[], "the built-in default", true),
        (&["--config", "other.yaml"], "other.yaml", true),
        (&["--config", "./turnpike.yaml"], "./turnpike.yaml", false),
    ];
    for (arguments, checked, is_passed_over) in cases {
        let (verdict, names_the_file) = check(arguments).await;
        assert!(
            verdict.ends_with(&format!("Checked {checked}. The config is valid.\n")),
            "{verdict}"
        );
        assert_eq!(names_the_file, is_passed_over, "{checked}");
    }
}

#[tokio::test]
async fn with_no_file_the_provider_is_the_one_whose_key_is_set() {
    let folder = tempfile::tempdir().unwrap();
    let mut check = turnpike(folder.path());
    check
        .arg("check")
        .env("DEEPSEEK_API_KEY", "k")
        .env("HF_TOKEN", "k");
    let Output {
        success: ok,
        stdout: table,
        stderr: note,
    } = process::output(check).await;
    assert!(
        ok && table.contains("https://api.deepseek.com") && note.contains("DEEPSEEK_API_KEY"),
        "{table}{note}"
    );
}

#[tokio::test]
async fn the_catalog_answers_at_a_terminal() {
    let folder = tempfile::tempdir().unwrap();
    for (arguments, said) in [
        ("search --provider openai 4.1 mini", "openai/gpt-4.1-mini"),
        ("show openai/gpt-4.1", "models.dev, declared"),
        (
            "cost openai/gpt-4.1 --input 1000 --output 0 --on 2026-09-06",
            "0.002",
        ),
        ("why github-copilot", "consumer's login"),
    ] {
        let Output {
            success: ok,
            stdout: table,
            stderr: errors,
        } = run(
            folder.path(),
            &["catalog"]
                .into_iter()
                .chain(arguments.split(' '))
                .collect::<Vec<_>>(),
        )
        .await;
        assert!(ok && table.contains(said), "{table}{errors}");
    }
}

#[tokio::test]
async fn bedrock_is_signed_only_when_the_config_asks() {
    for signs in [false, true] {
        let config = json!({"providers": {"bedrock": {"base_url": "URL", "region": "eu-west-1", "cloud_credentials": signs}}});
        let (provider, folder) =
            config_folder(json!({"model": {"allow": ["bedrock/m"]}}), config).await;
        provider.script([say("Hello.")]);
        assert_eq!(
            run(folder.path(), &["run", "--config", "turnpike.yaml", "Hi"])
                .await
                .success,
            signs
        );
        let is_signed = |header: &str| {
            header.starts_with("AWS4-HMAC-SHA256 Credential=AKIDTEST/")
                && header.contains("/eu-west-1/bedrock/aws4_request")
        };
        assert_eq!(
            provider
                .requests()
                .iter()
                .any(|seen| is_signed(seen.headers["authorization"].to_str().unwrap())),
            signs
        );
    }
}

#[tokio::test]
async fn serve_takes_up_good_changes_keeps_out_bad_ones_and_exits_on_sigterm() {
    let from_file = json!({"providers": {"lab": {"api_key_env": "", "api_key_file": "key"}}});
    let (provider, folder) = config_folder(json!({}), from_file).await;
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    write("key", "first\r\n");
    let mut server = Process::serve(folder.path(), free_port(), &[]).await;
    let client = Client::new(&server.address);
    provider.respond_with(|_| say("Hello."));
    let sends = async |key: &str| {
        client.turn(&ask("Hi")).await.stop_kind() == "COMPLETED"
            && provider.requests().pop().unwrap().headers["authorization"] == key
    };
    assert!(sends("Bearer first").await);
    write("key", "second\n");
    eventually(async || sends("Bearer second").await).await;

    let made: Value =
        serde_json::from_str(&run(folder.path(), &["keygen", "--json"]).await.stdout).unwrap();
    write("turnpike.yaml", "profiles: [oops");
    tokio::time::sleep(std::time::Duration::from_millis(1500)).await;
    assert!(sends("Bearer second").await);
    write(
        "turnpike.yaml",
        &config_text(
            &provider,
            json!({}),
            json!({"auth": {"keys": [{"name": "k", "sha256": made["sha256"], "scopes": ["run"]}]}}),
        ),
    );
    eventually(async || client.start_turn(&ask("Hi")).await.is_err()).await;
    client
        .with_key(made["key"].as_str().unwrap())
        .turn(&ask("Hi"))
        .await;

    assert!(
        run(folder.path(), &["health", "--server", &server.address])
            .await
            .success
    );
    let _idle = std::net::TcpStream::connect(&server.address).unwrap();
    assert!(server.terminate().await);
    assert!(
        !run(folder.path(), &["health", "--server", &server.address])
            .await
            .success
    );
}

#[tokio::test]
async fn every_config_in_the_docs_and_the_deployments_is_valid() {
    let (root, folder) = (
        Path::new(env!("CARGO_MANIFEST_DIR")),
        tempfile::tempdir().unwrap(),
    );
    let pages = fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain([root.join("README.md"), root.join("CHANGELOG.md")]);
    let pages: Vec<_> = pages
        .filter_map(|page| fs::read_to_string(page).ok())
        .collect();
    let blocks = pages
        .iter()
        .flat_map(|page| page.split("```yaml\n").skip(1))
        .map(|block| block.split("```").next().unwrap().to_owned());
    for config in blocks.chain([fs::read_to_string(root.join("deploy/turnpike.yaml")).unwrap()]) {
        let is_overlay = config.starts_with("# overlay.yaml");
        fs::write(folder.path().join("overlay.yaml"), &config).unwrap();
        fs::write(
            folder.path().join("turnpike.yaml"),
            if is_overlay {
                "catalog_overlay: overlay.yaml"
            } else {
                &config
            },
        )
        .unwrap();
        let mut check = turnpike(folder.path());
        check
            .args(["check", "--config", "turnpike.yaml"])
            .env("VALKEY_URL", format!("redis://127.0.0.1:{}", free_port()));
        let Output {
            success: ok,
            stderr: errors,
            ..
        } = process::output(check).await;
        assert!(ok, "{config}{errors}");
    }
}
