//! Declarations, arguments, consent, results, names and the toolbox.

mod mcp_results;
mod questions;
mod run;

use serde_json::json;

use super::result::MAX_MEDIA_BYTES;
use super::{ASK_USER, Executor, HOST_ORIGIN, Tool, Toolbox, name, truncate_result};
use crate::compute::CompileBudget;
use crate::config::Environment;
use crate::failure::Faults;
use crate::limits::Limits;
use crate::proto::config::{self, Config, HttpEndpoint, McpServer, McpToolRule};
use crate::proto::tool_result::Value::{ResultJson, Text};
use crate::proto::{self as pb, ErrorReason, PermissionTier};

fn refund() -> pb::ToolDeclaration {
    pb::ToolDeclaration {
        name: "refund".into(),
        parameters_json: r#"{"type":"object","properties":{"amount":{"type":"number"}}}"#.into(),
        ..Default::default()
    }
}

/// The tool, or the paths of its faults.
fn declare(declaration: pb::ToolDeclaration) -> Result<Tool, Vec<String>> {
    let mut faults = Faults::default();
    Tool::for_host(declaration, "tool", &mut faults).ok_or_else(|| fault_paths(faults))
}

fn fault_paths(faults: Faults) -> Vec<String> {
    let failure = faults.finish(ErrorReason::InvalidConfig).unwrap_err();
    let faults = failure.faults().iter();
    faults.map(|fault| fault.path.clone()).collect()
}

async fn connect(config: &Config, faults: &mut Faults) -> Toolbox {
    let toolbox = Toolbox::new(config, &Environment::default(), &Limits::default(), faults);
    toolbox.start().await;
    toolbox
}

#[test]
fn a_bad_declaration_is_refused_by_field() {
    struct Case {
        spoil: fn(&mut pb::ToolDeclaration),
        path: &'static str,
    }
    let cases = [
        Case {
            spoil: |tool| tool.name = "get.sum".into(),
            path: "tool.name",
        },
        Case {
            spoil: |tool| tool.name = "x".repeat(65),
            path: "tool.name",
        },
        Case {
            spoil: |tool| tool.name = ASK_USER.into(),
            path: "tool.name",
        },
        Case {
            spoil: |tool| tool.name = "web_search".into(),
            path: "tool.name",
        },
        Case {
            spoil: |tool| tool.parameters_json = "{".into(),
            path: "tool.parameters_json",
        },
        Case {
            spoil: |tool| tool.parameters_json = r#"{"type":"array"}"#.into(),
            path: "tool.parameters_json",
        },
        Case {
            spoil: |tool| tool.permission_tier = 9,
            path: "tool.permission_tier",
        },
        Case {
            spoil: |tool| tool.load_tier = 9,
            path: "tool.load_tier",
        },
        Case {
            spoil: |tool| tool.confirm_when = "args.amount > 1".into(),
            path: "tool.confirm_when",
        },
        Case {
            spoil: |tool| tool.conflicts_with = vec!["*".into()],
            path: "tool.conflicts_with",
        },
    ];
    for case in cases {
        let mut declaration = refund();
        (case.spoil)(&mut declaration);
        assert_eq!(declare(declaration).unwrap_err(), [case.path]);
    }
}

#[test]
fn a_built_in_tool_has_its_own_executor_and_the_hosts_origin() {
    let declaration = pb::ToolDeclaration {
        name: ASK_USER.into(),
        ..Default::default()
    };
    let budget = &mut CompileBudget::default();
    let faults = &mut Faults::default();
    let tool = Tool::built_in(declaration, Executor::AskUser, "tool", budget, faults).unwrap();

    assert!(matches!(tool.executor(), Executor::AskUser));
    assert_eq!(tool.origin(), HOST_ORIGIN);
}

#[test]
fn blank_arguments_are_an_empty_object() {
    let tool = declare(refund()).unwrap();
    assert_eq!(tool.check_arguments(" "), Ok(()));
}

#[test]
fn punctuation_in_a_string_is_not_taken_for_a_repeated_key() {
    let tool = declare(refund()).unwrap();
    let arguments = r#"{"amount":1,"why":["a:\":\\",{"b":{}}]}"#;
    assert!(tool.check_arguments(arguments).is_ok());
}

#[test]
fn arguments_must_be_one_unambiguous_object_that_fits_the_schema() {
    let tool = declare(refund()).unwrap();
    for arguments in [
        r#"{"amount":"1"}"#,
        r#"{"amount":1"#,
        "[]",
        "null",
        r#"{"amount":900,"\u0061mount":1}"#,
    ] {
        assert!(tool.check_arguments(arguments).is_err(), "{arguments}");
    }
}

fn refund_confirmed_above_100() -> Tool {
    let declaration = pb::ToolDeclaration {
        confirm_when: "args.amount > 100".into(),
        permission_tier: PermissionTier::AlwaysConfirm.into(),
        ..refund()
    };
    declare(declaration).unwrap()
}

#[test]
fn a_call_needs_consent_only_if_the_condition_holds() {
    let tool = refund_confirmed_above_100();
    assert_eq!(tool.consent(r#"{"amount": 100}"#), PermissionTier::Auto);
    assert_eq!(
        tool.consent(r#"{"amount": 100.5}"#),
        PermissionTier::AlwaysConfirm
    );
}

#[test]
fn a_call_needs_consent_if_the_condition_fails_to_evaluate() {
    let tool = refund_confirmed_above_100();
    assert_eq!(tool.consent("{}"), PermissionTier::AlwaysConfirm);
}

const MAX_TEXT_BYTES: usize = 1001;

fn capped(mut result: pb::ToolResult) -> pb::ToolResult {
    let limits = Limits {
        tool_result_bytes: MAX_TEXT_BYTES,
        ..Default::default()
    };
    truncate_result(&mut result, &limits);
    result
}

fn large_json_result() -> pb::ToolResult {
    pb::ToolResult {
        value: Some(ResultJson(json!("€".repeat(400)).to_string())),
        ..Default::default()
    }
}

#[test]
fn a_result_at_the_limit_is_kept() {
    let result = pb::ToolResult {
        value: Some(Text("x".repeat(MAX_TEXT_BYTES))),
        ..Default::default()
    };
    assert_eq!(capped(result.clone()), result);
}

#[test]
fn a_large_result_is_cut_on_a_character_boundary() {
    let result = capped(large_json_result());
    assert!(result.is_error);
    let Some(Text(text)) = result.value else {
        panic!("JSON that was cut must become text");
    };
    assert!(text.len() <= MAX_TEXT_BYTES);
    assert!(text.starts_with("\"€"));
    assert!(text.contains("cut at"));
}

#[test]
fn a_result_is_cut_only_once() {
    let once = capped(large_json_result());
    assert_eq!(capped(once.clone()), once);
}

#[test]
fn files_past_the_limit_are_left_out() {
    let file = pb::Media {
        data: vec![0; MAX_MEDIA_BYTES / 2].into(),
        ..Default::default()
    };
    let result = capped(pb::ToolResult {
        media: vec![file; 3],
        ..Default::default()
    });
    assert_eq!(result.media.len(), 2);
    assert!(result.is_error);
}

#[test]
fn an_mcp_name_is_made_portable() {
    let name = name::of_mcp_tool("files", "read.all/é", |_| false);
    assert_eq!(name, "files_read_all__");
}

#[test]
fn long_mcp_names_are_shortened_and_stay_apart() {
    let ending_in = |end: &str| name::of_mcp_tool("files", &("x".repeat(80) + end), |_| false);
    assert_eq!(name::check(&ending_in("a")), Ok(()));
    assert_ne!(ending_in("a"), ending_in("b"));
}

#[test]
fn an_mcp_name_avoids_one_that_is_taken() {
    let name = name::of_mcp_tool("files", "a.b", |name| name == "files_a_b");
    assert_ne!(name, "files_a_b");
}

#[test]
fn an_mcp_name_avoids_one_that_is_reserved() {
    assert_ne!(name::of_mcp_tool("ask", "user", |_| false), ASK_USER);
}

#[test]
fn every_fault_of_the_config_is_reported() {
    let tool = config::Tool {
        name: "refund".into(),
        ..Default::default()
    };
    let http_tool = config::Tool {
        http: Some(HttpEndpoint {
            url: "ftp://files".into(),
            headers_env: [("a b".into(), "KEY".into())].into(),
            ..Default::default()
        }),
        ..tool.clone()
    };
    let server = McpServer {
        tools: vec![McpToolRule::default()],
        ..Default::default()
    };
    let config = Config {
        tools: vec![tool.clone(), tool, http_tool],
        mcp_servers: [("files".into(), server)].into(),
        ..Default::default()
    };

    let mut faults = Faults::default();
    Toolbox::new(
        &config,
        &Environment::default(),
        &Limits::default(),
        &mut faults,
    );

    let expected = [
        "tools[1].name",
        "tools[2].http.headers_env.a b",
        "tools[2].http.url",
        "mcp_servers.files.tools[0].match",
        "mcp_servers.files",
    ];
    assert_eq!(fault_paths(faults), expected);
}

#[test]
fn credentials_that_could_not_be_used_as_written_are_faults() {
    let program = McpServer {
        command: vec!["./server".into()],
        ..Default::default()
    };
    let http = HttpEndpoint {
        url: "https://mail.example".into(),
        caller_credentials: true,
        ..Default::default()
    };
    let servers = [
        McpServer {
            caller_credentials: true,
            ..program.clone()
        },
        McpServer {
            oauth: Some(Default::default()),
            ..program
        },
        McpServer {
            url: "https://other.example/mcp".into(),
            caller_credentials: true,
            ..Default::default()
        },
    ];
    let names = ["a", "b", "mail"].map(str::to_owned);
    let config = Config {
        tools: vec![config::Tool {
            name: "mail".into(),
            http: Some(http),
            ..Default::default()
        }],
        mcp_servers: names.into_iter().zip(servers).collect(),
        ..Default::default()
    };

    let mut faults = Faults::default();
    Toolbox::new(
        &config,
        &Environment::default(),
        &Limits::default(),
        &mut faults,
    );

    let expected = ["mcp_servers.a", "mcp_servers.b", "mcp_servers.mail"];
    assert_eq!(fault_paths(faults), expected);
}

fn config_with_a_server_that_cannot_start() -> Config {
    let server = McpServer {
        command: vec!["./no-such-program".into()],
        ..Default::default()
    };
    Config {
        mcp_servers: [("files".into(), server)].into(),
        ..Default::default()
    }
}

#[tokio::test]
async fn a_server_that_cannot_start_is_a_warning_and_not_a_fault() {
    let mut faults = Faults::default();
    let toolbox = connect(&config_with_a_server_that_cannot_start(), &mut faults).await;

    assert_eq!(faults.finish(ErrorReason::InvalidConfig), Ok(()));
    assert!(toolbox.warnings()[0].contains("no-such-program"));
    toolbox.close().await;
}

#[tokio::test]
async fn a_server_that_has_not_listed_may_provide_any_tool_with_its_prefix() {
    let config = config_with_a_server_that_cannot_start();
    let toolbox = connect(&config, &mut Faults::default()).await;

    assert!(toolbox.may_provide("files_read"));
    assert!(!toolbox.may_provide("filesystem"));
    toolbox.close().await;
}
