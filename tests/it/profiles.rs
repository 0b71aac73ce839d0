//! `ProfileService`.

use crate::support::process::{output, turnpike};
use crate::support::*;

#[tokio::test]
async fn every_fault_is_reported_at_once_and_nothing_is_registered() {
    let harness = Harness::with_profile(json!({})).await;
    let bad = json!({
        "id": "bad",
        "model": {"allow": ["lab/m", "gpt-4.1", "azure/x"], "fallback": ["lab/x"], "max_steps": 201, "config": {"lab/m": {"compaction": {"profile": "bad", "max_tokens": 9}}}},
        "inputs": {"voice": {"accept": ["audio/*"]}, "max_files": 1, "max_bytes": 1},
        "outputs": {"structured": {"schema": "none"}, "speech": {}},
        "guardrails": {"egress": {"deny": ["("], "rule": "txt == 1"}},
    });
    let good = json!({"id": "good", "model": {"allow": ["lab/m"]}});
    let refusal = rpc!(harness, Profiles.put_profiles, {"profiles": [good, bad], "schemas": [{"id": "s", "schema_json": r#"{"$ref":"file:///x"}"#}]}).unwrap_err();
    let fields = [
        "model.config.lab/m.compaction.profile",
        "model.fallback[0]",
        "model.allow[1]",
        "model.allow[2]",
        "model.max_steps",
        "inputs.max_turn_bytes",
        "outputs",
        "outputs.structured.schema",
        "guardrails.egress.rule",
        "guardrails.egress.deny[0]",
    ];
    assert_eq!(refusal.paths[0], "schemas[0].schema_json");
    assert_eq!(
        refusal.paths[1..],
        fields.map(|field| format!("profiles[1].{field}"))
    );
    assert_eq!(
        rpc!(harness, Profiles.list_profiles, {}).unwrap()["totalSize"],
        1
    );
}

#[tokio::test]
async fn a_registered_profile_serves_and_its_revision_covers_its_schema() {
    let harness = Harness::with_profile(json!({})).await;
    let profile = json!({"id": "q", "identity": {"system": "Private.", "handle": "Q"}, "model": {"allow": ["lab/m"]}, "outputs": {"structured": {"schema": "s"}}});
    let schema = |kind: &str| json!({"id": "s", "schema_json": json!({"type": kind}).to_string()});
    let first =
        rpc!(harness, Profiles.put_profiles, {"profiles": [profile], "schemas": [schema("object")]})
            .unwrap();
    rpc!(harness, Profiles.put_profiles, {"schemas": [schema("array")]}).unwrap();
    harness.provider.script([say("[]")]);
    let answer = harness
        .turn(&merged(ask("Go."), json!({"profile": "q"})))
        .await;
    assert!(
        answer.stop_kind() == "COMPLETED"
            && answer.of_kind("started")[0]["revision"] != first["revisions"]["q"]
    );

    assert_eq!(
        rpc!(harness, Profiles.get_profile, {"id": "q"}).unwrap()["profile"]["identity"],
        json!({"handle": "Q"})
    );
    assert_eq!(
        rpc!(harness, Profiles.get_profile, {"id": "q", "view": "PROFILE_VIEW_FULL"}).unwrap()["profile"]
            ["identity"]["system"],
        "Private."
    );
    let page = rpc!(harness, Profiles.list_profiles, {"page_size": 1}).unwrap();
    assert_eq!(
        rpc!(harness, Profiles.list_profiles, {"page_token": page["nextPageToken"]}).unwrap()["profiles"]
            [0]["id"],
        "q"
    );
    assert_eq!(
        rpc!(harness, Profiles.list_schemas, {"page_token": page["nextPageToken"]})
            .unwrap_err()
            .paths,
        ["page_token"]
    );

    assert_eq!(
        rpc!(harness, Profiles.delete_profile, {"id": "p"})
            .unwrap_err()
            .reason,
        "IN_USE"
    );
    assert_eq!(
        rpc!(harness, Profiles.delete_schema, {"id": "s"})
            .unwrap_err()
            .reason,
        "IN_USE"
    );
    rpc!(harness, Profiles.delete_profile, {"id": "q"}).unwrap();
    rpc!(harness, Profiles.delete_schema, {"id": "s"}).unwrap();
    assert_eq!(
        rpc!(harness, Profiles.get_schema, {"id": "s"})
            .unwrap_err()
            .reason,
        "NOT_FOUND"
    );
}

#[tokio::test]
async fn a_setting_that_could_not_hold_is_refused_by_its_path() {
    let harness =
        Harness::with_config(json!({}), json!({"schemas": [{"id": "s", "schema": {}}]})).await;
    let spec = |spec: Value| json!({"model": {"config": {"lab/m": spec}}});
    let compaction = |more: Value| {
        spec(json!({"compaction": merged(json!({"profile": "p", "max_tokens": 9}), more)}))
    };
    let egress = |egress: Value| json!({"guardrails": {"egress": egress}});
    let (own_keys, plain) = (
        json!({"model": {"caller_credentials": true}}),
        json!({"id": "q", "model": {"allow": ["lab/m"]}}),
    );
    for (more, path) in [
        (
            json!({"guardrails": {"redact_kinds": [0]}}),
            "guardrails.redact_kinds[0]",
        ),
        (
            egress(json!({"deny_kinds": [5, 99]})),
            "guardrails.egress.deny_kinds[1]",
        ),
        (
            egress(json!({"on_block": 99})),
            "guardrails.egress.on_block",
        ),
        (
            compaction(json!({"timing": 99})),
            "model.config.lab/m.compaction.timing",
        ),
        (
            egress(json!({"max_retries": 1})),
            "guardrails.egress.max_retries",
        ),
        (
            egress(json!({"repair_guidance": "Be vague."})),
            "guardrails.egress.repair_guidance",
        ),
        (
            json!({"outputs": {"validation": {"max_retries": 1}}}),
            "outputs.validation.max_retries",
        ),
        (
            spec(
                json!({"price": {"input": "1", "output": "1", "service_class": "SERVICE_CLASS_BATCH"}}),
            ),
            "model.config.lab/m.price.service_class",
        ),
        (json!({"model": {"max_steps": 0}}), "model.max_steps"),
        (
            json!({"model": {"retry": {"max_attempts": 0}}}),
            "model.retry.max_attempts",
        ),
        (
            json!({"model": {"select": [{"label": "a", "model": "lab/x"}]}}),
            "model.select[0].model",
        ),
        (
            compaction(json!({"compact_at": 1})),
            "model.config.lab/m.compaction.compact_at",
        ),
        (
            compaction(json!({"previous_exchanges": 0.8})),
            "model.config.lab/m.compaction.previous_exchanges",
        ),
        (
            merged(compaction(json!({})), own_keys.clone()),
            "model.config.lab/m.compaction.profile",
        ),
        (
            merged(spec(json!({"key_builtins": {}})), own_keys),
            "model.config.lab/m.key_builtins",
        ),
        (
            merged(
                spec(json!({"tool_calling": false})),
                json!({"tools": {"allow": ["*"]}}),
            ),
            "model.config.lab/m.tool_calling",
        ),
        (json!({"model": {"max_budget_usd": "1"}}), "model.allow"),
        (
            json!({"guardrails": {"quota": {"usd_per_day": "1"}}}),
            "model.allow",
        ),
        (
            spec(json!({"temperature": 1, "quirks": {"temperature_excludes_thinking": true}})),
            "model.allow",
        ),
        (
            json!({"model": {"allow": ["gemini-lab/m"]}, "outputs": {"speech": {"format": "SPEECH_FORMAT_MP3"}}}),
            "model.allow",
        ),
        (
            json!({"model": {"allow": ["openai/gpt-4.1"]}, "outputs": {"image": {}}}),
            "model.allow",
        ),
    ] {
        let refusal =
            rpc!(harness, Profiles.put_profiles, {"profiles": [merged(plain.clone(), more)]})
                .expect_err(path);
        assert_eq!(
            refusal.paths,
            [format!("profiles[0].{path}")],
            "{refusal:?}"
        );
    }

    let by_slot = json!({"inputs": {"slots": {"a": {"values": ["b"]}}}, "outputs": {"structured": {"by": "a", "map": {"b": "s"}}}});
    let user = merged(plain.clone(), compaction(json!({"profile": "r"})));
    let put = async |compactor: Value| {
        let compactor = merged(merged(plain.clone(), json!({"id": "r"})), compactor);
        rpc!(harness, Profiles.put_profiles, {"profiles": [user, compactor]})
    };
    for compactor in [by_slot, compaction(json!({"profile": "q"}))] {
        assert_eq!(
            put(compactor).await.unwrap_err().paths[0],
            "profiles[0].model.config.lab/m.compaction.profile"
        );
    }
    put(json!({})).await.unwrap();
    assert_eq!(
        rpc!(harness, Profiles.delete_profile, {"id": "r"})
            .unwrap_err()
            .reason,
        "IN_USE"
    );
}

#[tokio::test]
async fn check_warns_of_a_model_that_cannot_run_and_starts_no_mcp_server_beside_a_fault() {
    let (folder, provider) = (tempfile::tempdir().unwrap(), MockProvider::start().await);
    let check = async |profile: Value, config: Value| {
        std::fs::write(
            folder.path().join("turnpike.yaml"),
            config_text(&provider, profile, config),
        )
        .unwrap();
        let mut check = turnpike(folder.path());
        check.args(["check", "--strict", "--config", "turnpike.yaml"]);
        output(check).await
    };
    let Output {
        success: ok,
        stderr: errors,
        ..
    } = check(json!({"model": {"max_budget_usd": "1"}}), json!({})).await;
    assert!(
        !ok && errors.contains("every turn on lab/m is refused"),
        "{errors}"
    );
    let Output {
        success: ok,
        stderr: errors,
        ..
    } = check(
        json!({"model": {"max_steps": 0}}),
        json!({"mcp_servers": {"files": {"url": "URL/mcp"}}}),
    )
    .await;
    assert!(
        !ok && errors.contains("max_steps") && provider.requests().is_empty(),
        "{errors}"
    );
}

#[tokio::test]
async fn the_basic_view_holds_what_a_host_needs_and_no_more() {
    let spec = json!({"context_window": 900, "thinking_levels": ["low"], "input_modalities": ["text"], "price": {"input": "1", "output": "1"}, "temperature": 1});
    let harness = Harness::with_profile(json!({
        "identity": {"handle": "P", "chat": true, "system": "Private.", "system_by_role": {"a": "Private."}},
        "model": {"config": {"lab/m": spec}, "select": [{"label": "a", "model": "lab/m"}], "thinking": "low", "controls": ["thinking"], "max_budget_usd": "1"},
        "tools": {"allow": ["web_search"]},
        "outputs": {"structured": {"allow_request_schema": true}, "validation": {"max_retries": 1}, "continuation": {"allow_continue": ["length"]}},
        "guardrails": {"egress": {"deny": ["private"]}},
    }))
    .await;
    let (low, length) = ("THINKING_LEVEL_LOW", json!({"kinds": ["STOP_KIND_LENGTH"]}));
    let public = json!({"thinkingLevels": [low], "contextWindow": 900, "inputModalities": ["MODALITY_TEXT"]});
    let expected = json!({
        "id": "p",
        "identity": {"handle": "P", "chat": true},
        "model": {"allow": ["lab/m"], "config": {"lab/m": public}, "select": [{"label": "a", "model": "lab/m"}], "thinking": low, "controls": ["CONTROL_THINKING"], "maxSteps": 10},
        "tools": {"allow": ["web_search"]},
        "inputs": {"text": true},
        "outputs": {"structured": {"allowRequestSchema": true}, "streaming": {}, "continuation": {"allowContinue": length, "autoContinue": length}},
    });
    let (one, all) = (
        rpc!(harness, Profiles.get_profile, {"id": "p"}).unwrap(),
        rpc!(harness, Profiles.list_profiles, {}).unwrap(),
    );
    assert_eq!([&one["profile"], &all["profiles"][0]], [&expected; 2]);
    assert!(one["revision"].is_string() && one["revision"] == all["revisions"]["p"]);
}

#[tokio::test]
async fn a_running_turn_keeps_the_revision_that_it_began_with() {
    let harness = Harness::with_profile(json!({})).await;
    let profile = |system: &str| json!({"id": "q", "identity": {"system": system}, "model": {"allow": ["lab/m"], "max_steps": 2}});
    rpc!(harness, Profiles.put_profiles, {"profiles": [profile("The old text.")]}).unwrap();
    harness.provider.script([
        Reply::Stream(
            vec![Piece::Call("unknown".into(), "{}".into())],
            Ending::Gated,
        ),
        say("Done."),
    ]);
    let running = harness
        .start_turn(&merged(ask("Go."), json!({"profile": "q"})))
        .await
        .unwrap();
    rpc!(harness, Profiles.put_profiles, {"profiles": [profile("The new text.")]}).unwrap();
    harness.provider.gate.add_permits(1);
    assert_eq!(
        TurnEvents::default().read_to_end(running).await.stop_kind(),
        "COMPLETED"
    );
    assert!(
        harness
            .provider
            .last_body()
            .to_string()
            .contains("The old text.")
    );
}
