//! The limits that no other file tests.

use std::process::Command;

use futures_util::future::join_all;
use tonic::body::Body;
use tower::ServiceExt;

use crate::support::process::{Process, free_port};
use crate::support::*;

#[tokio::test]
async fn tools_keep_to_their_number_their_time_and_their_size() {
    let tools = ["slow", "echo"]
        .map(|name| json!({"name": name, "http": {"url": format!("URL/tools/{name}")}}));
    let limits = json!({"concurrent_tools": 1, "tool_timeout": "500ms", "tool_result_bytes": 300});
    let harness = Harness::with_config(
        json!({"model": {"max_steps": 1}, "tools": {"allow": ["*"]}}),
        json!({"tools": tools, "limits": limits}),
    )
    .await;
    let calls = vec![
        Piece::Call("slow".into(), "{}".into()),
        Piece::Call("echo".into(), json!({"a": "x ".repeat(200)}).to_string()),
    ];
    harness.provider.script([
        Reply::Stream(calls, Ending::Stop),
        Reply::Stream(
            vec![Piece::Call("echo".into(), "{}".into()); 65],
            Ending::Stop,
        ),
    ]);
    let answer = harness.turn(&ask("Go.")).await;
    let statuses: Vec<_> = answer
        .of_kind("tool")
        .iter()
        .map(|event| event["status"] == "TOOL_STATUS_STARTED")
        .collect();
    assert_eq!(
        statuses,
        [true, false, true, false],
        "the second starts after the first ends"
    );
    assert!(answer.mentions("timed out after 500ms") && answer.mentions("limit of 300 bytes"));
    assert_eq!(
        (
            harness.turn(&ask("Go.")).await.error_reason(),
            harness.provider.tool_requests().len()
        ),
        ("LIMIT_EXCEEDED", 2)
    );
}

#[tokio::test]
async fn a_silent_caller_host_or_provider_is_given_up_on() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let providers = json!({"silent": {"dialect": "openai-chat", "base_url": format!("https://{}", silent.local_addr().unwrap())}});
    let limits =
        json!({"request_timeout": "300ms", "hook_timeout": "300ms", "connect_timeout": "300ms"});
    let profile = json!({"model": {"allow": ["lab/m", "silent/m"]}, "guardrails": {"egress": {"host": true}}});
    let harness =
        Harness::with_config(profile, json!({"limits": limits, "providers": providers})).await;
    for rpc in ["RunTurn", "RunHostedTurn"] {
        let never = futures_util::stream::pending::<
            Result<http_body::Frame<bytes::Bytes>, tonic::Status>,
        >();
        let request = http::Request::post(format!("/turnpike.v1.TurnService/{rpc}"))
            .body(Body::new(http_body_util::StreamBody::new(never)));
        assert_eq!(
            harness
                .channel
                .clone()
                .oneshot(request.unwrap())
                .await
                .unwrap()
                .headers()["grpc-status"],
            "4"
        );
    }
    harness.provider.script([say("Hello.")]);
    for (model, reason) in [("lab/m", "HOOK_FAILED"), ("silent/m", "TIMEOUT")] {
        let answer = harness
            .hosted_turn(
                merged(ask("Hi"), json!({"model": model})),
                &["JUDGE_EGRESS"],
                |_| json!({"request_id": "another"}),
            )
            .await;
        assert_eq!(answer.unwrap().error_reason(), reason);
    }
}

#[tokio::test]
async fn oversized_parts_of_a_profile_or_a_request_are_refused() {
    let harness = Harness::with_profile(
        json!({"tools": {"allow": ["*"]}, "outputs": {"structured": {"allow_request_schema": true}}}),
    )
    .await;
    let deep = (0..65).fold(json!({}), |inner, _| json!({"not": inner}));
    for (more, cause) in [
        (
            json!({"output_schema_json": deep.to_string()}),
            "limit of 64",
        ),
        (
            json!({"output_schema_json": json!({"title": "x".repeat(256 * 1024)}).to_string()}),
            "limit of 262144",
        ),
        (
            json!({"dynamic_tools": vec![json!({"name": "t"}); 513]}),
            "limit is 512",
        ),
    ] {
        assert!(
            harness
                .refusal(&merged(ask("Hi"), more))
                .await
                .message
                .contains(cause),
            "{cause}"
        );
    }
    let egress = json!({"deny": vec!["a"; 257], "rule": " ".repeat(4097)});
    let refusal = rpc!(harness, Profiles.put_profiles, {"profiles": [{"id": "q", "model": {"allow": ["lab/m"]}, "guardrails": {"egress": egress}}]});
    assert_eq!(
        refusal.unwrap_err().paths,
        [
            "profiles[0].guardrails.egress.rule",
            "profiles[0].guardrails.egress.deny[256]"
        ]
    );
}

#[tokio::test]
async fn a_requests_tools_share_one_room_for_patterns_and_none_outside_the_ceiling_is_compiled() {
    let harness = Harness::with_profile(json!({"tools": {"allow": ["t*"]}})).await;
    let patterns: Value = (0..256)
        .map(|index| (format!("^a+{index}"), json!({})))
        .collect();
    let full = |name: &str| json!({"name": name, "parameters_json": json!({"patternProperties": patterns}).to_string()});
    let rule = json!({"name": "t4", "permission_tier": "PERMISSION_TIER_ALWAYS_CONFIRM", "confirm_when": "args.a.matches('a+')"});
    let tools = [full("outside"), full("t1"), full("t2"), full("t3"), rule];
    let refusal = harness
        .refusal(&merged(ask("Hi"), json!({"dynamic_tools": tools})))
        .await;
    assert_eq!(
        refusal.paths,
        [
            "dynamic_tools[0].name",
            "dynamic_tools[3].parameters_json",
            "dynamic_tools[4].confirm_when"
        ]
    );
}

#[tokio::test]
#[ignore = "needs Linux's limit on a process's data"]
async fn huge_requests_and_an_endless_reply_fit_under_a_memory_cap() {
    let (provider, folder, port) = (
        MockProvider::start().await,
        tempfile::tempdir().unwrap(),
        free_port(),
    );
    let config = config_text(
        &provider,
        json!({}),
        json!({"limits": {"held_request_bytes": 40_000_000}, "listen": format!("127.0.0.1:{port}")}),
    );
    std::fs::write(folder.path().join("turnpike.yaml"), config).unwrap();
    let mut capped = Command::new("sh");
    capped.args([
        "-c",
        "ulimit -d 500000; exec \"$0\" serve --config turnpike.yaml",
        env!("CARGO_BIN_EXE_turnpike"),
    ]);
    let server = Process::start(
        capped
            .current_dir(&folder)
            .env("KEY", KEY)
            .env("TURNPIKE_SECRET", SECRET)
            .env("TOKIO_WORKER_THREADS", "2"),
        port,
    )
    .await;
    let client = Client::new(&server.address);
    for megabytes in [40, 30] {
        let request = client
            .request::<turnpike::proto::RunTurnRequest>(&ask(&"x".repeat(megabytes * 1_000_000)))
            .into_inner();
        let turns =
            turnpike::proto::turn_service_client::TurnServiceClient::new(client.channel.clone());
        let refusals = join_all((0..20).map(async |_| {
            Refusal::from(turns.clone().run_turn(request.clone()).await.unwrap_err()).reason
        }))
        .await;
        assert!(
            refusals
                .iter()
                .all(|reason| ["LIMIT_EXCEEDED", "OVERLOADED"].contains(&reason.as_str())),
            "{refusals:?}"
        );
    }
    provider.script([Reply::Endless("x".repeat(1 << 20)), say("Hello.")]);
    assert_eq!(
        client.turn(&ask("Hi")).await.error_reason(),
        "LIMIT_EXCEEDED"
    );
    assert_eq!(client.turn(&ask("Hi")).await.stop_kind(), "COMPLETED");
}
