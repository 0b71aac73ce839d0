use serde_json::json;

use super::*;
use crate::config::Environment;
use crate::failure::Faults;
use crate::proto::tool_result::Value::{ResultJson, Text};

fn refund() -> pb::ToolDeclaration {
    pb::ToolDeclaration {
        name: "refund".into(),
        parameters_json: r#"{"type":"object","properties":{"amount":{"type":"number"}}}"#.into(),
        ..Default::default()
    }
}

fn declared(declaration: pb::ToolDeclaration) -> Result<Tool, Vec<String>> {
    let mut faults = Faults::default();
    Tool::of_host(declaration, "tool", &mut faults).ok_or_else(|| paths(faults))
}

fn paths(faults: Faults) -> Vec<String> {
    let failure = faults.finish(pb::ErrorReason::InvalidConfig).unwrap_err();
    failure
        .faults()
        .iter()
        .map(|fault| fault.path.clone())
        .collect()
}

#[test]
fn a_bad_declaration_is_refused_by_field() {
    let cases = [
        (
            pb::ToolDeclaration {
                name: "get.sum".into(),
                ..refund()
            },
            "tool.name",
        ),
        (
            pb::ToolDeclaration {
                name: "x".repeat(65),
                ..refund()
            },
            "tool.name",
        ),
        (
            pb::ToolDeclaration {
                name: ASK_USER.into(),
                ..refund()
            },
            "tool.name",
        ),
        (
            pb::ToolDeclaration {
                name: "web_search".into(),
                ..refund()
            },
            "tool.name",
        ),
        (
            pb::ToolDeclaration {
                parameters_json: "{".into(),
                ..refund()
            },
            "tool.parameters_json",
        ),
        (
            pb::ToolDeclaration {
                parameters_json: r#"{"type":"array"}"#.into(),
                ..refund()
            },
            "tool.parameters_json",
        ),
        (
            pb::ToolDeclaration {
                permission_tier: 9,
                ..refund()
            },
            "tool.permission_tier",
        ),
        (
            pb::ToolDeclaration {
                load_tier: 9,
                ..refund()
            },
            "tool.load_tier",
        ),
        (
            pb::ToolDeclaration {
                confirm_when: "args.amount > 1".into(),
                ..refund()
            },
            "tool.confirm_when",
        ),
        (
            pb::ToolDeclaration {
                conflicts_with: vec!["*".into()],
                ..refund()
            },
            "tool.conflicts_with",
        ),
    ];
    for (declaration, path) in cases {
        assert_eq!(declared(declaration).unwrap_err(), [path]);
    }
}

#[test]
fn arguments_are_one_unambiguous_object_that_fits_the_schema() {
    let tool = declared(refund()).unwrap();
    assert_eq!(tool.check_arguments(" "), Ok(json!({})));
    assert!(
        tool.check_arguments(r#"{"amount":1,"why":["a:\":\\",{"b":{}}]}"#)
            .is_ok()
    );
    for bad in [
        r#"{"amount":"1"}"#,
        r#"{"amount":1"#,
        "[]",
        "null",
        r#"{"amount":900,"\u0061mount":1}"#,
    ] {
        assert!(tool.check_arguments(bad).is_err(), "{bad}");
    }
}

#[test]
fn a_condition_narrows_consent_and_asks_when_it_fails() {
    let mut declaration = pb::ToolDeclaration {
        confirm_when: "args.amount > 100".into(),
        ..refund()
    };
    declaration.set_permission_tier(PermissionTier::AlwaysConfirm);
    let tool = declared(declaration).unwrap();
    assert_eq!(tool.consent(&json!({"amount": 100})), PermissionTier::Auto);
    assert_eq!(
        tool.consent(&json!({"amount": 100.5})),
        PermissionTier::AlwaysConfirm
    );
    assert_eq!(tool.consent(&json!({})), PermissionTier::AlwaysConfirm);
}

#[test]
fn a_large_result_is_cut_once_on_a_character_boundary() {
    let limits = Limits {
        tool_result_bytes: 1001,
        ..Default::default()
    };
    let mut fits = pb::ToolResult {
        value: Some(Text("x".repeat(1001))),
        ..Default::default()
    };
    cap(&mut fits, &limits);
    assert!(!fits.is_error);

    let mut result = pb::ToolResult {
        value: Some(ResultJson(json!("€".repeat(400)).to_string())),
        ..fits
    };
    cap(&mut result, &limits);
    let once = result.clone();
    cap(&mut result, &limits);
    assert_eq!(result, once);
    let Some(Text(text)) = result.value else {
        panic!("cut JSON is text")
    };
    assert!(
        result.is_error && text.len() <= 1001 && text.starts_with("\"€") && text.contains("cut at")
    );
}

#[test]
fn files_past_the_limit_are_left_out() {
    let file = pb::Media {
        data: vec![0; result::MEDIA_BYTES / 2].into(),
        ..Default::default()
    };
    let mut result = pb::ToolResult {
        media: vec![file; 3],
        ..Default::default()
    };
    cap(&mut result, &Limits::default());
    assert_eq!((result.media.len(), result.is_error), (2, true));
}

#[test]
fn mcp_names_are_made_portable_and_stay_apart() {
    assert_eq!(
        name::of_mcp_tool("files", "read.all/é", |_| false),
        "files_read_all__"
    );
    let long = |end: &str| name::of_mcp_tool("files", &("x".repeat(80) + end), |_| false);
    assert_eq!(
        (name::check(&long("a")), long("a") == long("b")),
        (Ok(()), false)
    );
    assert_ne!(
        name::of_mcp_tool("files", "a.b", |name| name == "files_a_b"),
        "files_a_b"
    );
    assert_ne!(name::of_mcp_tool("ask", "user", |_| false), ASK_USER);
}

#[tokio::test]
async fn every_fault_of_the_config_is_reported() {
    use pb::config::{Config, HttpEndpoint, McpServer, McpToolRule};
    let tool = pb::config::Tool {
        name: "refund".into(),
        ..Default::default()
    };
    let http = HttpEndpoint {
        url: "ftp://files".into(),
        headers_env: [("a b".into(), "KEY".into())].into(),
    };
    let server = McpServer {
        tools: vec![McpToolRule::default()],
        ..Default::default()
    };
    let config = Config {
        tools: vec![
            tool.clone(),
            tool.clone(),
            pb::config::Tool {
                http: Some(http),
                ..tool
            },
        ],
        mcp_servers: [("files".into(), server)].into(),
        ..Default::default()
    };
    let mut faults = Faults::default();
    Toolbox::connect(
        &config,
        &Environment::default(),
        &Limits::default(),
        &mut faults,
    )
    .await;
    let expected = [
        "tools[1].name",
        "tools[2].http.headers_env.a b",
        "tools[2].http.url",
        "mcp_servers.files.tools[0].match",
        "mcp_servers.files",
    ];
    assert_eq!(paths(faults), expected);
}

#[tokio::test]
async fn a_server_that_cannot_start_is_a_warning_and_no_fault() {
    let server = pb::config::McpServer {
        command: vec!["./no-such-program".into()],
        ..Default::default()
    };
    let config = pb::config::Config {
        mcp_servers: [("files".into(), server)].into(),
        ..Default::default()
    };
    let mut faults = Faults::default();
    let toolbox = Toolbox::connect(
        &config,
        &Environment::default(),
        &Limits::default(),
        &mut faults,
    )
    .await;
    assert_eq!(faults.finish(pb::ErrorReason::InvalidConfig), Ok(()));
    assert!(toolbox.may_provide("files_read") && !toolbox.may_provide("filesystem"));
    assert!(toolbox.warnings()[0].contains("no-such-program"));
    toolbox.close().await;
}
