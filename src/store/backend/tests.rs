//! The contract that both backends keep, and the limits of the memory backend.

use std::process::Stdio;
use std::time::Duration;

use bytes::Bytes;
use prometheus_client::metrics::counter::Counter;
use tempfile::TempDir;
use tokio::process::{Child, Command};

use super::{Backend, HoldRequest, Memory, Valkey};
use crate::config::Environment;
use crate::failure::{Failure, Faults};
use crate::limits::Limits;
use crate::proto::config;

const LONG: Duration = Duration::from_secs(60);
const BRIEF: Duration = Duration::from_millis(1);
/// This is large enough for Lua to print it with an exponent, unless the script takes care.
const CAP: u64 = 1_000_000_000_000_000;

/// Makes two tests of each function, one for each backend.
macro_rules! on_both_backends {
    ($($behaviour:ident),* $(,)?) => {
        mod memory {
            use super::{Limits, Memory};
            $(
                #[tokio::test(start_paused = true)]
                async fn $behaviour() {
                    super::$behaviour(&Memory::new(&Limits::default())).await;
                }
            )*
        }

        mod valkey {
            use super::ValkeyServer;
            $(
                #[tokio::test]
                #[ignore = "needs valkey-server"]
                async fn $behaviour() {
                    let server = ValkeyServer::start().await;
                    super::$behaviour(&server.backend).await;
                }
            )*
        }
    };
}

on_both_backends!(
    a_swap_writes_only_over_the_expected_value,
    a_value_expires,
    a_hold_gets_what_is_free_between_its_min_and_max,
    a_repeated_hold_holds_no_more,
    a_repeated_settlement_spends_no_more,
    a_cap_of_zero_grants_only_a_hold_that_is_there,
    an_expired_hold_frees_its_amount,
    a_repeated_append_adds_nothing,
);

async fn a_swap_writes_only_over_the_expected_value(backend: &dyn Backend) {
    let swap = async |expected: Option<&[u8]>, value: &'static [u8], ttl| {
        let swapped = backend.swap("k", expected, value.into(), ttl).await;
        swapped.unwrap()
    };

    assert!(swap(None, b"a", None).await);
    assert!(!swap(None, b"b", None).await);
    assert!(!swap(Some(b"x"), b"b", None).await);
    assert!(swap(Some(b"a"), b"\xff\0", Some(LONG)).await);
    assert_eq!(backend.get("k").await.unwrap().unwrap(), &b"\xff\0"[..]);
}

async fn a_value_expires(backend: &dyn Backend) {
    let swapped = backend.swap("k", None, "a".into(), Some(BRIEF)).await;
    assert_eq!(swapped, Ok(true));

    tokio::time::sleep(20 * BRIEF).await;
    assert_eq!(backend.get("k").await, Ok(None));
}

async fn a_hold_gets_what_is_free_between_its_min_and_max(backend: &dyn Backend) {
    assert_eq!(hold(backend, "a", 1, CAP - 10).await, Some(CAP - 10));
    assert_eq!(hold(backend, "b", 11, 20).await, None);
    assert_eq!(hold(backend, "b", 5, 20).await, Some(10));
}

async fn a_repeated_hold_holds_no_more(backend: &dyn Backend) {
    hold(backend, "a", 1, CAP - 10).await;

    assert_eq!(hold(backend, "a", 1, 5).await, Some(CAP - 10));
    assert_eq!(hold(backend, "b", 1, 20).await, Some(10));
}

async fn a_repeated_settlement_spends_no_more(backend: &dyn Backend) {
    hold(backend, "a", 1, CAP - 10).await;
    hold(backend, "b", 1, 10).await;

    backend.settle("ledger", "b", 3).await.unwrap();
    backend.settle("ledger", "b", 3).await.unwrap();

    assert_eq!(backend.holders("ledger").await.unwrap(), ["a"]);
    assert_eq!(hold(backend, "c", 1, 20).await, Some(7));
}

async fn a_cap_of_zero_grants_only_a_hold_that_is_there(backend: &dyn Backend) {
    hold(backend, "held", 1, 7).await;
    hold(backend, "settled", 1, 7).await;
    backend.settle("ledger", "settled", 3).await.unwrap();

    let probe = async |id| backend.hold("ledger", HoldRequest::one(id, 0, LONG)).await;
    assert_eq!(probe("held").await, Ok(Some(7)));
    assert_eq!(probe("settled").await, Ok(None));
}

async fn an_expired_hold_frees_its_amount(backend: &dyn Backend) {
    let take = async |id, lease| backend.hold("slots", HoldRequest::one(id, 2, lease)).await;
    assert_eq!(take("dead", BRIEF).await, Ok(Some(1)));
    assert_eq!(take("live", LONG).await, Ok(Some(1)));

    tokio::time::sleep(20 * BRIEF).await;
    assert_eq!(take("next", LONG).await, Ok(Some(1)));
    assert_eq!(take("more", LONG).await, Ok(None));
}

async fn a_repeated_append_adds_nothing(backend: &dyn Backend) {
    let append = async |length, entries| backend.append("log", length, entries, LONG).await;
    append(0, vec!["1".into(), "2".into()]).await.unwrap();
    append(0, vec!["1".into(), "2".into()]).await.unwrap();
    append(2, vec!["3".into()]).await.unwrap();

    assert_eq!(backend.read("log", 1, 5).await.unwrap(), ["2", "3"]);
    assert!(backend.read("log", 9, 5).await.unwrap().is_empty());
}

#[tokio::test]
async fn memory_keeps_no_ledger_that_records_nothing() {
    let memory = small_memory();
    assert_eq!(hold_one(&memory, "refused", 0).await, Ok(None));
    assert_eq!(hold_one(&memory, "unspent", 1).await, Ok(Some(1)));
    memory.settle("unspent", "a", 0).await.unwrap();

    assert_eq!(hold_one(&memory, "another", 1).await, Ok(Some(1)));
}

#[tokio::test]
async fn memory_refuses_a_row_beyond_its_limit() {
    let memory = small_memory();
    hold_one(&memory, "spent", 1).await.unwrap();
    memory.settle("spent", "a", 1).await.unwrap();

    let failure = hold_one(&memory, "another", 1).await.unwrap_err();
    assert!(failure.message.contains("memory_store_entries"));
}

#[tokio::test]
async fn memory_refuses_bytes_beyond_its_limit() {
    let memory = small_memory();
    assert_eq!(append_50_bytes(&memory, "log", 0).await, Ok(()));
    // A repeat adds nothing, and so needs no room.
    assert_eq!(append_50_bytes(&memory, "log", 0).await, Ok(()));

    let failure = append_50_bytes(&memory, "log", 1).await.unwrap_err();
    assert!(failure.message.contains("memory_store_bytes"));
}

#[tokio::test]
async fn a_full_log_leaves_values_their_room() {
    let memory = small_memory();
    append_50_bytes(&memory, "log", 0).await.unwrap();

    let put = async |bytes| memory.swap("k", None, vec![0; bytes].into(), None).await;
    assert!(put(101).await.is_err());
    assert_eq!(put(100).await, Ok(true));
}

#[tokio::test(start_paused = true)]
async fn an_expired_row_gives_its_room_back() {
    let memory = small_memory();
    append_50_bytes(&memory, "log", 0).await.unwrap();

    tokio::time::sleep(2 * LONG).await;
    assert_eq!(append_50_bytes(&memory, "later", 0).await, Ok(()));
}

async fn hold(backend: &dyn Backend, id: &str, min: u64, max: u64) -> Option<u64> {
    let request = HoldRequest {
        id,
        min,
        max,
        cap: CAP,
        lease: LONG,
    };
    backend.hold("ledger", request).await.unwrap()
}

fn small_memory() -> Memory {
    Memory::new(&Limits {
        memory_store_entries: 1,
        memory_store_bytes: 100,
        ..Limits::default()
    })
}

async fn hold_one(memory: &Memory, ledger: &str, cap: u64) -> Result<Option<u64>, Failure> {
    memory.hold(ledger, HoldRequest::one("a", cap, LONG)).await
}

async fn append_50_bytes(memory: &Memory, log: &str, length: usize) -> Result<(), Failure> {
    let entry = Bytes::from(vec![0; 50]);
    memory.append(log, length, vec![entry], LONG).await
}

/// A Valkey of one test's own, on a Unix socket.
struct ValkeyServer {
    backend: Valkey,
    _process: Child,
    _folder: TempDir,
}

impl ValkeyServer {
    async fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let socket = folder.path().join("socket");
        let process = Command::new("valkey-server")
            .args(["--port", "0", "--save", "", "--unixsocket"])
            .arg(&socket)
            .stdout(Stdio::null())
            .kill_on_drop(true)
            .spawn()
            .unwrap();

        let url = format!("redis+unix://{}", socket.display());
        let environment = Environment::from_iter([("URL", url)]);
        let config = config::Store {
            url_env: "URL".to_owned(),
            timeout: Duration::from_secs(5).try_into().ok(),
            ..Default::default()
        };
        let faults = &mut Faults::default();
        let backend = Valkey::open(&config, &environment, Counter::default(), faults).unwrap();
        assert!(backend.is_shared());

        let answering = async {
            while backend.get("k").await.is_err() {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        tokio::time::timeout(LONG, answering).await.unwrap();

        Self {
            backend,
            _process: process,
            _folder: folder,
        }
    }
}
