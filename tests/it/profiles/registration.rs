//! A profile that is registered while the server runs.

use crate::support::*;

fn schema_of_type(json_type: &str) -> Value {
    json!({"id": "s", "schema_json": json!({"type": json_type}).to_string()})
}

/// Registers the profile `q` and its schema `s`, and returns the profile's revision.
async fn register(harness: &Harness) -> Value {
    let profile = json!({
        "id": "q",
        "identity": {"system": "Private.", "handle": "Q"},
        "model": {"allow": ["lab/m"]},
        "outputs": {"structured": {"schema": "s"}},
    });
    let request = json!({"profiles": [profile], "schemas": [schema_of_type("object")]});
    let response = rpc!(harness, Profiles.put_profiles, request).unwrap();
    response["revisions"]["q"].clone()
}

fn ask_registered_profile() -> Value {
    merged(ask("Go."), json!({"profile": "q"}))
}

#[tokio::test]
async fn a_registered_profile_serves_and_its_revision_covers_its_schema() {
    let harness = Harness::with_profile(json!({})).await;
    let first_revision = register(&harness).await;
    rpc!(harness, Profiles.put_profiles, {"schemas": [schema_of_type("array")]}).unwrap();
    harness.provider.script([say("[]")]);

    let events = harness.turn(&ask_registered_profile()).await;

    assert_eq!(events.stop_kind(), "COMPLETED");
    assert_ne!(events.of_kind("started")[0]["revision"], first_revision);
}

#[tokio::test]
async fn only_the_full_view_shows_the_system_text() {
    let harness = Harness::with_profile(json!({})).await;
    register(&harness).await;

    let basic = rpc!(harness, Profiles.get_profile, {"id": "q"}).unwrap();
    assert_eq!(basic["profile"]["identity"], json!({"handle": "Q"}));

    let request = json!({"id": "q", "view": "PROFILE_VIEW_FULL"});
    let full = rpc!(harness, Profiles.get_profile, request).unwrap();
    assert_eq!(full["profile"]["identity"]["system"], "Private.");
}

#[tokio::test]
async fn a_page_token_continues_its_own_list_and_no_other() {
    let harness = Harness::with_profile(json!({})).await;
    register(&harness).await;
    let first_page = rpc!(harness, Profiles.list_profiles, {"page_size": 1}).unwrap();
    let request = json!({"page_token": first_page["nextPageToken"]});

    let second_page = rpc!(harness, Profiles.list_profiles, request).unwrap();
    assert_eq!(second_page["profiles"][0]["id"], "q");

    let refusal = rpc!(harness, Profiles.list_schemas, request).unwrap_err();
    assert_eq!(refusal.paths, ["page_token"]);
}

#[tokio::test]
async fn a_profile_from_the_config_cannot_be_deleted() {
    let harness = Harness::with_profile(json!({})).await;
    register(&harness).await;

    let refusal = rpc!(harness, Profiles.delete_profile, {"id": "p"}).unwrap_err();

    assert_eq!(refusal.reason, "IN_USE");
}

#[tokio::test]
async fn a_schema_can_be_deleted_only_after_its_profile() {
    let harness = Harness::with_profile(json!({})).await;
    register(&harness).await;

    let refusal = rpc!(harness, Profiles.delete_schema, {"id": "s"}).unwrap_err();
    assert_eq!(refusal.reason, "IN_USE");

    rpc!(harness, Profiles.delete_profile, {"id": "q"}).unwrap();
    rpc!(harness, Profiles.delete_schema, {"id": "s"}).unwrap();
    let refusal = rpc!(harness, Profiles.get_schema, {"id": "s"}).unwrap_err();
    assert_eq!(refusal.reason, "NOT_FOUND");
}

#[tokio::test]
async fn the_basic_view_holds_what_a_host_needs_and_no_more() {
    let profile = json!({
        "identity": {
            "handle": "P",
            "chat": true,
            "system": "Private.",
            "system_by_role": {"a": "Private."},
        },
        "model": {
            "config": {
                "lab/m": {
                    "context_window": 900,
                    "thinking_levels": ["low"],
                    "input_modalities": ["text"],
                    "price": {"input": "1", "output": "1"},
                    "temperature": 1,
                },
            },
            "select": [{"label": "a", "model": "lab/m"}],
            "thinking": "low",
            "controls": ["thinking"],
            "max_budget_usd": "1",
        },
        "tools": {"allow": ["web_search"]},
        "outputs": {
            "structured": {"allow_request_schema": true},
            "validation": {"max_retries": 1},
            "continuation": {"allow_continue": ["length"]},
        },
        "guardrails": {"egress": {"deny": ["private"]}},
    });
    let harness = Harness::with_profile(profile).await;

    let fetched = rpc!(harness, Profiles.get_profile, {"id": "p"}).unwrap();
    let page = rpc!(harness, Profiles.list_profiles, {}).unwrap();

    let basic_view = json!({
        "id": "p",
        "identity": {"handle": "P", "chat": true},
        "model": {
            "allow": ["lab/m"],
            "config": {
                "lab/m": {
                    "thinkingLevels": ["THINKING_LEVEL_LOW"],
                    "contextWindow": 900,
                    "inputModalities": ["MODALITY_TEXT"],
                },
            },
            "select": [{"label": "a", "model": "lab/m"}],
            "thinking": "THINKING_LEVEL_LOW",
            "controls": ["CONTROL_THINKING"],
            "maxSteps": 10,
        },
        "tools": {"allow": ["web_search"]},
        "inputs": {"text": true},
        "outputs": {
            "structured": {"allowRequestSchema": true},
            "streaming": {},
            "continuation": {
                "allowContinue": {"kinds": ["STOP_KIND_LENGTH"]},
                "autoContinue": {"kinds": ["STOP_KIND_LENGTH"]},
            },
        },
    });
    assert_eq!(fetched["profile"], basic_view);
    assert_eq!(page["profiles"][0], basic_view);
    assert!(fetched["revision"].is_string());
    assert_eq!(fetched["revision"], page["revisions"]["p"]);
}

#[tokio::test]
async fn a_turn_keeps_its_revision_when_its_profile_changes_during_a_model_call() {
    let harness = Harness::with_profile(json!({})).await;
    let put_system_text = async |system: &str| {
        let profile = json!({
            "id": "q",
            "identity": {"system": system},
            "model": {"allow": ["lab/m"], "max_steps": 2},
        });
        rpc!(harness, Profiles.put_profiles, {"profiles": [profile]}).unwrap();
    };
    put_system_text("The old text.").await;
    let calls = vec![Piece::Call("unknown".into(), "{}".into())];
    let replies = [Reply::Stream(calls, Ending::Gated), say("Done.")];
    harness.provider.script(replies);
    let stream = harness.start_turn(&ask_registered_profile()).await.unwrap();

    put_system_text("The new text.").await;
    harness.provider.gate.add_permits(1);
    let events = TurnEvents::default().read_to_end(stream).await;

    assert_eq!(events.stop_kind(), "COMPLETED");
    assert_contains(harness.provider.last_body().to_string(), "The old text.");
}
