//! The registry of profiles: its lists and revisions, and what a key that covers only some profiles
//! can do there.

use tonic::Code;

use crate::support::*;

fn profile(id: &str, settings: Value) -> Value {
    merged(json!({"id": id, "model": {"allow": ["lab/m"]}}), settings)
}

fn compacted_by(compactor: &str) -> Value {
    let compaction = json!({"profile": compactor, "max_tokens": 100});
    json!({"model": {"config": {"lab/m": {"compaction": compaction}}}})
}

fn answering_in(schema_id: &str) -> Value {
    json!({"outputs": {"structured": {"schema": schema_id}}})
}

fn schema(id: &str, json_type: &str) -> Value {
    json!({"id": id, "schema_json": json!({"type": json_type}).to_string()})
}

/// Starts a server on which the key `root` covers every profile, and the key `a` only `a-*`.
async fn with_two_keys() -> Harness {
    let scopes = json!(["run", "admin"]);
    let keys = [
        api_key("root", json!({"scopes": scopes})),
        api_key("a", json!({"scopes": scopes, "profiles": ["a-*"]})),
    ];
    Harness::with_config(json!({}), json!({"auth": {"keys": keys}})).await
}

#[track_caller]
fn assert_denied<T>(outcome: Result<T, Refusal>) {
    let code = outcome.err().map(|refusal| refusal.code);
    assert_eq!(code, Some(Code::PermissionDenied));
}

#[tokio::test]
async fn no_rpc_reaches_a_profile_that_the_key_does_not_cover() {
    let harness = with_two_keys().await;
    let limited = harness.with_key("a");
    let uncovered = profile("b", json!({}));
    let uses_uncovered = profile("a-1", compacted_by("p"));

    assert_denied(rpc!(limited, Profiles.get_profile, {"id": "p"}));
    assert_denied(rpc!(limited, Profiles.put_profiles, {"profiles": [uncovered]}));
    assert_denied(rpc!(limited, Profiles.put_profiles, {"profiles": [uses_uncovered]}));
    assert_denied(rpc!(limited, Profiles.delete_profile, {"id": "p"}));
    assert_denied(rpc!(limited, Profiles.list_tools, {"profile": "p"}));
    assert_denied(rpc!(limited, Turns.invoke_tool, {"profile": "p"}));
    assert_denied(rpc!(limited, Turns.compact_history, {"profile": "p"}));
    assert_denied(rpc!(limited, Turns.count_tokens, {"profile": "p"}));
    assert_denied(rpc!(limited, Turns.preview_turn, {"request": ask("Hi")}));
    assert_denied(limited.hosted_turn(ask("Hi"), &[], |_| Value::Null).await);
}

#[tokio::test]
async fn a_key_changes_only_the_schemas_that_no_other_profile_uses() {
    let harness = with_two_keys().await;
    let root = harness.with_key("root");
    let limited = harness.with_key("a");
    let theirs = schema("theirs", "object");
    let request = json!({"profiles": [profile("b", answering_in("theirs"))], "schemas": [theirs]});
    rpc!(root, Profiles.put_profiles, request).unwrap();

    // Putting their schema as it stands is no change.
    let request = json!({
        "profiles": [profile("a-1", answering_in("ours"))],
        "schemas": [theirs, schema("ours", "object")],
    });
    rpc!(limited, Profiles.put_profiles, request).unwrap();
    rpc!(limited, Profiles.put_profiles, {"schemas": [schema("ours", "array")]}).unwrap();

    assert_denied(rpc!(limited, Profiles.put_profiles, {"schemas": [schema("theirs", "array")]}));
    assert_denied(rpc!(limited, Profiles.delete_schema, {"id": "theirs"}));
    let stored = rpc!(root, Profiles.get_schema, {"id": "theirs"}).unwrap();
    assert_eq!(stored["schema"]["schemaJson"], theirs["schema_json"]);
}

/// Starts a server with two tools, and registers two profiles and two schemas on it. It also
/// returns the revisions of those profiles.
async fn with_two_of_each() -> (Harness, Value) {
    let config = json!({"tools": [{"name": "t1"}, {"name": "t2"}]});
    let harness = Harness::with_config(json!({"tools": {"allow": ["*"]}}), config).await;
    let request = json!({
        "profiles": [
            profile("a", json!({"identity": {"system": "Private."}})),
            profile("b", compacted_by("a")),
        ],
        "schemas": [schema("s1", "object"), schema("s2", "array")],
    });
    let response = rpc!(harness, Profiles.put_profiles, request).unwrap();
    (harness, response["revisions"].clone())
}

#[tokio::test]
async fn what_is_put_is_listed_and_fetched_with_its_revision() {
    let (harness, revisions) = with_two_of_each().await;
    let first_page = async |view: &str| {
        rpc!(harness, Profiles.list_profiles, {"page_size": 2, "view": view}).unwrap()
    };

    let basic = first_page("PROFILE_VIEW_BASIC").await;
    assert_eq!(basic["revisions"], revisions);
    assert_lacks(basic.to_string(), "Private.");

    let full = first_page("PROFILE_VIEW_FULL").await;
    assert_eq!(full["revisions"], revisions);
    assert_contains(full.to_string(), "Private.");

    let fetched = rpc!(harness, Profiles.get_profile, {"id": "b"}).unwrap();
    assert_eq!(fetched["revision"], revisions["b"]);
}

#[tokio::test]
async fn a_profile_that_compacts_another_cannot_be_deleted() {
    let (harness, _) = with_two_of_each().await;

    let refusal = rpc!(harness, Profiles.delete_profile, {"id": "a"}).unwrap_err();

    assert_eq!(refusal.reason, "IN_USE");
}

#[tokio::test]
async fn tools_are_listed_in_pages() {
    let (harness, _) = with_two_of_each().await;
    let mut page_token = json!("");
    for name in ["t1", "t2"] {
        let request = json!({"profile": "p", "page_size": 1, "page_token": page_token});

        let page = rpc!(harness, Profiles.list_tools, request).unwrap();

        assert_eq!(page["tools"][0]["name"], name);
        assert_eq!(page["totalSize"], 2);
        page_token = page["nextPageToken"].clone();
    }
    assert_eq!(page_token, Value::Null);
}

#[tokio::test]
async fn schemas_are_listed_in_pages() {
    let (harness, _) = with_two_of_each().await;
    let mut page_token = json!("");
    for id in ["s1", "s2"] {
        let request = json!({"page_size": 1, "page_token": page_token});

        let page = rpc!(harness, Profiles.list_schemas, request).unwrap();

        assert_eq!(page["schemas"][0]["id"], id);
        assert_eq!(page["totalSize"], 2);
        page_token = page["nextPageToken"].clone();
    }
    assert_eq!(page_token, Value::Null);
}

#[tokio::test]
async fn a_turn_keeps_its_revision_when_its_profile_changes_during_a_tool_call() {
    let config = json!({"tools": [{"name": "slow", "http": {"url": "URL/tools/slow"}}]});
    let harness = Harness::with_config(json!({}), config).await;
    let put_system_text = async |system: &str| {
        let settings = json!({
            "identity": {"system": system},
            "model": {"max_steps": 2},
            "tools": {"allow": ["*"]},
        });
        rpc!(harness, Profiles.put_profiles, {"profiles": [profile("q", settings)]}).unwrap();
    };
    put_system_text("Be old.").await;
    harness.provider.script([call("slow", "{}"), say("Done.")]);
    let request = merged(ask("Go."), json!({"profile": "q"}));
    let stream = harness.start_turn(&request).await.unwrap();

    put_system_text("Be new.").await;
    harness.provider.gate.add_permits(1);
    let events = TurnEvents::default().read_to_end(stream).await;

    assert_eq!(events.stop_kind(), "COMPLETED");
    assert_contains(harness.provider.last_body().to_string(), "Be old.");
}
