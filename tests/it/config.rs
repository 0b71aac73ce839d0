//! The config's own keys: what is refused, and what each changes.

use turnpike::{Server, Settings};

use crate::support::process::{self, free_port};
use crate::support::*;

#[tokio::test]
async fn a_setting_that_could_not_be_kept_is_refused() {
    let store = format!("redis://127.0.0.1:{}", free_port());
    let rotated = [
        api_key("web", json!({"quota": {"per_day": 1}})),
        api_key("new", json!({"name": "web"})),
    ];
    for (config, path) in [
        (json!({"store": {"url_env": "STORE"}}), "secret_env"),
        (
            json!({"store": {"url_env": "STORE", "timeout": "0"}}),
            "store.timeout",
        ),
        (json!({"auth": rotated}), "auth.keys[1].quota"),
        (
            json!({"limits": {"memory_store_bytes": 0}}),
            "limits.memory_store_bytes",
        ),
    ] {
        let settings = Settings::from_yaml(
            &config.to_string(),
            [("STORE", &store)].into_iter().collect(),
        )
        .unwrap();
        let failure = Server::new(settings).await.unwrap_err();
        assert_eq!(
            failure
                .faults()
                .iter()
                .map(|fault| &fault.path)
                .collect::<Vec<_>>(),
            [path]
        );
    }
}

#[tokio::test]
async fn an_open_address_passes_the_check_only_when_callers_are_checked_or_that_is_waived() {
    let folder = tempfile::tempdir().unwrap();
    Certificates::generate().write_to(folder.path());
    for (more, passes) in [
        (json!({"allow_unauthenticated": true}), true),
        (
            json!({"tls": {"cert": "cert", "key": "key", "client_ca": "ca"}}),
            true,
        ),
        (json!({"tls": {"cert": "cert", "key": "key"}}), false),
    ] {
        std::fs::write(
            folder.path().join("turnpike.yaml"),
            merged(json!({"listen": "0.0.0.0:1"}), more).to_string(),
        )
        .unwrap();
        let mut check = process::turnpike(folder.path());
        check.args(["check", "--config", "turnpike.yaml"]);
        let Output {
            success: ok,
            stderr: errors,
            ..
        } = process::output(check).await;
        assert_eq!(ok, passes, "{errors}");
    }
}

#[tokio::test]
async fn a_turn_that_outlasts_its_lease_keeps_its_slot() {
    let profile = json!({"guardrails": {"quota": {"in_flight": 1}}});
    let harness = Harness::with_config(profile, json!({"limits": {"lease": "6s"}})).await;
    harness
        .provider
        .respond_with(|_| Reply::Stream(vec![Piece::Text("Hello.".into())], Ending::Hang));
    let mut stream = harness.start_turn(&ask("Hi")).await.unwrap();
    TurnEvents::default().read_until("text", &mut stream).await;
    tokio::time::pause();
    tokio::time::sleep(std::time::Duration::from_secs(14)).await;
    tokio::time::resume();
    assert_eq!(harness.refusal(&ask("Hi")).await.reason, "QUOTA");
}

#[tokio::test]
async fn the_memory_store_refuses_by_name_when_it_is_full() {
    let profile = json!({"guardrails": {"quota": {"per_day": 9}}});
    let harness =
        Harness::with_config(profile, json!({"limits": {"memory_store_entries": 1}})).await;
    harness.turn(&ask("Hi")).await;
    assert!(
        harness
            .refusal(&merged(ask("Hi"), json!({"subject": "other"})))
            .await
            .message
            .contains("memory_store_entries")
    );
}

#[tokio::test]
async fn trace_files_are_kept_for_the_days_that_are_set() {
    let folder = tempfile::tempdir().unwrap();
    let day = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(48);
    let old = folder
        .path()
        .join(day.strftime("turns-%F.jsonl").to_string());
    std::fs::write(&old, "").unwrap();
    let harness = Harness::with_config(
        json!({}),
        json!({"traces": {"dir": folder.path(), "keep_days": 1}}),
    )
    .await;
    harness.turn(&ask("Hi")).await;
    eventually(async || !old.exists()).await;
}
