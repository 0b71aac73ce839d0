//! `ProfileService`: its lists and revisions, and what a key that covers only some profiles can do.

use tonic::Code;

use crate::support::*;

fn profile(id: &str, more: Value) -> Value {
    merged(json!({"id": id, "model": {"allow": ["lab/m"]}}), more)
}

fn compacted_by(compactor: &str) -> Value {
    json!({"model": {"config": {"lab/m": {"compaction": {"profile": compactor, "max_tokens": 100}}}}})
}

fn schema(id: &str, kind: &str) -> Value {
    json!({"id": id, "schema_json": json!({"type": kind}).to_string()})
}

async fn teams() -> (Harness, Client, Client) {
    let scopes = json!(["run", "admin"]);
    let keys = [
        api_key("root", json!({"scopes": scopes})),
        api_key("a", json!({"scopes": scopes, "profiles": ["a-*"]})),
    ];
    let harness = Harness::with_config(json!({}), json!({"auth": {"keys": keys}})).await;
    let (root, limited) = (harness.with_key("root"), harness.with_key("a"));
    (harness, root, limited)
}

#[tokio::test]
async fn no_rpc_reaches_a_profile_that_the_key_does_not_cover() {
    let (_harness, _, a) = teams().await;
    let named = json!({"profile": "p"});
    let refusals = [
        rpc!(a, Profiles.get_profile, {"id": "p"}),
        rpc!(a, Profiles.put_profiles, {"profiles": [profile("b", json!({}))]}),
        rpc!(a, Profiles.put_profiles, {"profiles": [profile("a-1", compacted_by("p"))]}),
        rpc!(a, Profiles.delete_profile, {"id": "p"}),
        rpc!(a, Profiles.list_tools, named),
        rpc!(a, Turns.invoke_tool, named),
        rpc!(a, Turns.compact_history, named),
        rpc!(a, Turns.count_tokens, named),
        rpc!(a, Turns.preview_turn, {"request": ask("Hi")}),
        a.hosted_turn(ask("Hi"), &[], |_| Value::Null)
            .await
            .map(|_| Value::Null),
    ];
    assert_eq!(
        refusals.map(|outcome| outcome.err().map(|it| it.code)),
        [Some(Code::PermissionDenied); 10]
    );
}

#[tokio::test]
async fn a_key_changes_only_the_schemas_that_no_other_profile_uses() {
    let (_harness, root, a) = teams().await;
    let using = |id: &str, schema: &str| {
        profile(id, json!({"outputs": {"structured": {"schema": schema}}}))
    };
    let (theirs, ours) = (schema("theirs", "object"), schema("ours", "object"));
    rpc!(root, Profiles.put_profiles, {"profiles": [using("b", "theirs")], "schemas": [theirs]})
        .unwrap();
    rpc!(a, Profiles.put_profiles, {"profiles": [using("a-1", "ours")], "schemas": [theirs, ours]})
        .unwrap();
    rpc!(a, Profiles.put_profiles, {"schemas": [schema("ours", "array")]}).unwrap();
    for refused in [
        rpc!(a, Profiles.put_profiles, {"schemas": [schema("theirs", "array")]}),
        rpc!(a, Profiles.delete_schema, {"id": "theirs"}),
    ] {
        assert_eq!(refused.unwrap_err().code, Code::PermissionDenied);
    }
    assert_eq!(
        rpc!(root, Profiles.get_schema, {"id": "theirs"}).unwrap()["schema"]["schemaJson"],
        theirs["schema_json"]
    );
}

#[tokio::test]
async fn what_is_put_is_listed_in_pages_with_its_revision() {
    let config = json!({"tools": [{"name": "t1"}, {"name": "t2"}]});
    let harness = Harness::with_config(json!({"tools": {"allow": ["*"]}}), config).await;
    let profiles = [
        profile("a", json!({"identity": {"system": "Private."}})),
        profile("b", compacted_by("a")),
    ];
    let put = rpc!(harness, Profiles.put_profiles, {"profiles": profiles, "schemas": [schema("s1", "object"), schema("s2", "array")]}).unwrap();
    for view in ["BASIC", "FULL"] {
        let page =
            rpc!(harness, Profiles.list_profiles, {"page_size": 2, "view": format!("PROFILE_VIEW_{view}")})
                .unwrap();
        assert_eq!(
            (&page["revisions"], page.to_string().contains("Private.")),
            (&put["revisions"], view == "FULL")
        );
    }
    assert_eq!(
        rpc!(harness, Profiles.get_profile, {"id": "b"}).unwrap()["revision"],
        put["revisions"]["b"]
    );
    assert_eq!(
        rpc!(harness, Profiles.delete_profile, {"id": "a"})
            .unwrap_err()
            .reason,
        "IN_USE"
    );

    let mut tokens = json!(["", ""]);
    for number in 1..=2 {
        let tools =
            rpc!(harness, Profiles.list_tools, {"profile": "p", "page_size": 1, "page_token": tokens[0]})
                .unwrap();
        let schemas =
            rpc!(harness, Profiles.list_schemas, {"page_size": 1, "page_token": tokens[1]})
                .unwrap();
        assert_eq!(
            json!([
                tools["tools"][0]["name"],
                schemas["schemas"][0]["id"],
                tools["totalSize"],
                schemas["totalSize"]
            ]),
            json!([format!("t{number}"), format!("s{number}"), 2, 2])
        );
        tokens = json!([tools["nextPageToken"], schemas["nextPageToken"]]);
    }
    assert_eq!(tokens, json!([null, null]));
}

#[tokio::test]
async fn a_turn_keeps_the_revision_that_it_began_with() {
    let harness = Harness::with_config(
        json!({}),
        json!({"tools": [{"name": "slow", "http": {"url": "URL/tools/slow"}}]}),
    )
    .await;
    let saying = |system: &str| {
        profile(
            "q",
            json!({"identity": {"system": system}, "model": {"max_steps": 2}, "tools": {"allow": ["*"]}}),
        )
    };
    rpc!(harness, Profiles.put_profiles, {"profiles": [saying("Be old.")]}).unwrap();
    harness.provider.script([call("slow", "{}"), say("Done.")]);
    let stream = harness
        .start_turn(&merged(ask("Go."), json!({"profile": "q"})))
        .await
        .unwrap();
    rpc!(harness, Profiles.put_profiles, {"profiles": [saying("Be new.")]}).unwrap();
    harness.provider.gate.add_permits(1);
    assert_eq!(
        TurnEvents::default().read_to_end(stream).await.stop_kind(),
        "COMPLETED"
    );
    assert!(harness.provider.last_body().to_string().contains("Be old."));
}
