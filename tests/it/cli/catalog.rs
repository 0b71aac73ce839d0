//! `turnpike catalog`.

use super::run_cli;
use crate::support::*;

#[tokio::test]
async fn each_subcommand_answers_with_no_config() {
    struct Case {
        command: &'static str,
        prints: &'static str,
    }
    let cases = [
        Case {
            command: "catalog search --provider openai 4.1 mini",
            prints: "openai/gpt-4.1-mini",
        },
        Case {
            command: "catalog show openai/gpt-4.1",
            prints: "models.dev, declared",
        },
        Case {
            command: "catalog cost openai/gpt-4.1 --input 1000 --output 0 --on 2026-09-06",
            prints: "0.002",
        },
        Case {
            command: "catalog why github-copilot",
            prints: "consumer's login",
        },
    ];
    let folder = tempfile::tempdir().unwrap();
    for case in cases {
        let arguments: Vec<_> = case.command.split(' ').collect();
        let output = run_cli(folder.path(), &arguments).await;
        output.assert_success();
        assert_contains(output.stdout, case.prints);
    }
}
