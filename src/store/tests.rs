//! One suite for both stores.

use std::process::{Command, Stdio};

use super::*;

const LONG: Duration = Duration::from_secs(60);

async fn suite(store: &dyn Store) {
    assert!(store.swap("k", None, "a".into(), None).await.unwrap());
    assert!(!store.swap("k", None, "b".into(), None).await.unwrap());
    assert!(!store.swap("k", Some(b"x"), "b".into(), None).await.unwrap());
    assert!(
        store
            .swap("k", Some(b"a"), Bytes::from_static(b"\xff\0"), Some(LONG))
            .await
            .unwrap()
    );
    assert_eq!(store.get("k").await.unwrap().unwrap(), &b"\xff\0"[..]);

    let cap = 1_000_000_000_000_000;
    let hold = async |id, least, most| {
        store
            .hold(
                "usd",
                Hold {
                    id,
                    least,
                    most,
                    cap,
                    lease: LONG,
                },
            )
            .await
            .unwrap()
    };
    assert_eq!(hold("a", 1, cap - 10).await, Some(cap - 10));
    assert_eq!(
        hold("a", 1, 5).await,
        Some(cap - 10),
        "a repeat holds no more"
    );
    assert_eq!(hold("b", 11, 20).await, None);
    assert_eq!(hold("b", 5, 20).await, Some(10));
    for _ in 0..2 {
        store.settle("usd", "b", 3).await.unwrap();
    }
    assert_eq!(store.holders("usd").await.unwrap(), ["a"]);
    assert_eq!(hold("c", 1, 20).await, Some(7), "a repeat spends no more");

    let probe = async |id| {
        store
            .hold(
                "usd",
                Hold {
                    id,
                    least: 1,
                    most: 1,
                    cap: 0,
                    lease: LONG,
                },
            )
            .await
            .unwrap()
    };
    assert_eq!(
        (probe("c").await, probe("b").await),
        (Some(7), None),
        "a cap of nothing finds a hold"
    );

    for _ in 0..2 {
        store
            .append("log", 0, vec!["1".into(), "2".into()], LONG)
            .await
            .unwrap();
    }
    store
        .append("log", 2, vec!["3".into()], LONG)
        .await
        .unwrap();
    assert_eq!(store.read("log", 1, 5).await.unwrap(), ["2", "3"]);
    assert!(store.read("log", 9, 5).await.unwrap().is_empty());

    let slot = async |id, lease| {
        store
            .hold(
                "slots",
                Hold {
                    id,
                    least: 1,
                    most: 1,
                    cap: 2,
                    lease,
                },
            )
            .await
            .unwrap()
    };
    let brief = Duration::from_millis(1);
    store
        .swap("brief", None, "a".into(), Some(brief))
        .await
        .unwrap();
    assert_eq!(
        (slot("dead", brief).await, slot("live", LONG).await),
        (Some(1), Some(1))
    );
    tokio::time::sleep(20 * brief).await;
    assert_eq!(
        (slot("next", LONG).await, slot("more", LONG).await),
        (Some(1), None)
    );
    assert_eq!(store.get("brief").await.unwrap(), None);
}

#[tokio::test(start_paused = true)]
async fn memory_keeps_the_contract() {
    suite(&memory::Memory::new(&Limits::default())).await;
}

#[tokio::test(start_paused = true)]
async fn memory_is_bounded_and_keeps_no_blank_ledger() {
    let store = memory::Memory::new(&Limits {
        memory_store_entries: 1,
        memory_store_bytes: 100,
        ..Limits::default()
    });
    let hold = async |name, cap| {
        store
            .hold(
                name,
                Hold {
                    id: "a",
                    least: 1,
                    most: 1,
                    cap,
                    lease: LONG,
                },
            )
            .await
    };
    assert_eq!(
        (hold("refused", 0).await, hold("unspent", 1).await),
        (Ok(None), Ok(Some(1)))
    );
    store.settle("unspent", "a", 0).await.unwrap();
    assert_eq!(hold("spent", 1).await, Ok(Some(1)));
    store.settle("spent", "a", 1).await.unwrap();
    assert!(
        hold("another", 1)
            .await
            .unwrap_err()
            .message
            .contains("memory_store_entries")
    );

    let append = async |name, length| {
        store
            .append(name, length, vec![vec![0; 50].into()], LONG)
            .await
    };
    assert_eq!(
        (append("log", 0).await, append("log", 0).await),
        (Ok(()), Ok(()))
    );
    assert!(
        append("log", 1)
            .await
            .unwrap_err()
            .message
            .contains("memory_store_bytes")
    );
    let put = async |bytes| store.swap("k", None, vec![0; bytes].into(), None).await;
    assert!(
        put(101).await.is_err() && put(100).await.unwrap(),
        "a full log leaves values their room"
    );
    tokio::time::sleep(2 * LONG).await;
    assert_eq!(append("later", 0).await, Ok(()));
}

#[tokio::test]
#[ignore = "needs valkey-server"]
async fn valkey_keeps_the_contract() {
    let folder = tempfile::tempdir().unwrap();
    let socket = folder.path().join("socket");
    let mut command = tokio::process::Command::from(Command::new("valkey-server"));
    command
        .args(["--port", "0", "--save", "", "--unixsocket"])
        .arg(&socket)
        .stdout(Stdio::null());
    let _server = command.kill_on_drop(true).spawn().unwrap();
    let environment =
        Environment::from_iter([("URL", format!("redis+unix://{}", socket.display()))]);
    let config: Config =
        crate::config::yaml::parse("store: { url_env: URL, timeout: 5s }").unwrap();
    let faults = &mut Faults::default();
    let store = open(&config, &environment, Counter::default(), faults);
    assert!(store.is_shared());
    let answering = async {
        while store.get("k").await.is_err() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(LONG, answering).await.unwrap();
    suite(&*store).await;
}
