//! The little state that outlives a turn: in memory, or in Valkey when replicas share it.
//!
//! A store knows three shapes (values, ledgers and logs) and nothing of what they mean.

mod memory;
mod table;
#[cfg(test)]
mod tests;
mod valkey;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use prometheus_client::metrics::counter::Counter;

use crate::config::Environment;
use crate::failure::{Failure, Faults};
use crate::limits::Limits;
use crate::proto::config::Config;

/// Every operation is atomic. Any may fail with `StoreUnavailable`, and may then have happened or not.
#[async_trait]
pub trait Store: Send + Sync {
    /// Whether other replicas see the same state.
    fn is_shared(&self) -> bool;

    async fn ping(&self) -> Result<(), Failure> {
        self.get("ping").await.map(drop)
    }

    async fn get(&self, key: &str) -> Result<Option<Bytes>, Failure>;

    /// Writes `value` if the key holds `expected`, and says whether it did. With no `life` it stays for good.
    async fn swap(
        &self,
        key: &str,
        expected: Option<&[u8]>,
        value: Bytes,
        life: Option<Duration>,
    ) -> Result<bool, Failure>;

    /// Sets an amount aside in a ledger, or gives `None` if too little is free. Asking again renews the hold.
    async fn hold(&self, ledger: &str, hold: Hold<'_>) -> Result<Option<u64>, Failure>;

    /// Ends a hold, if it is still there, and counts `spent` against the cap for as long as the ledger lives.
    async fn settle(&self, ledger: &str, id: &str, spent: u64) -> Result<(), Failure>;

    /// The ids of a ledger's holds.
    async fn holders(&self, ledger: &str) -> Result<Vec<String>, Failure>;

    /// Adds to a log if it has exactly `length` entries, so that a repeat adds nothing. Renews its life.
    async fn append(
        &self,
        log: &str,
        length: usize,
        entries: Vec<Bytes>,
        life: Duration,
    ) -> Result<(), Failure>;

    /// Up to `count` entries, from the one at `start`.
    async fn read(&self, log: &str, start: usize, count: usize) -> Result<Vec<Bytes>, Failure>;
}

#[derive(Clone, Copy, Debug)]
pub struct Hold<'a> {
    pub id: &'a str,
    pub least: u64,
    pub most: u64,
    /// On all that is held and spent. Below 2^53, as Valkey's scripts count in doubles.
    pub cap: u64,
    /// The hold lapses after this, and the ledger once its last hold would have.
    pub lease: Duration,
}

/// Reaches nothing yet, so that the service starts while its store is down.
pub(crate) fn open(
    config: &Config,
    environment: &Environment,
    failures: Counter,
    faults: &mut Faults,
) -> Arc<dyn Store> {
    let shared = config.store.as_ref().and_then(|store| {
        let timeout = store.timeout.and_then(|timeout| {
            let positive = Duration::try_from(timeout)
                .ok()
                .filter(|timeout| !timeout.is_zero());
            faults.check("store.timeout", positive.ok_or("must be longer than zero"))
        });
        let url = environment.var(&store.url_env).ok_or(format!(
            "set the variable {:?} to a redis:// or rediss:// URL",
            store.url_env
        ));
        faults.check(
            "store.url_env",
            url.and_then(|url| valkey::Valkey::new(url, store, timeout, environment, failures)),
        )
    });
    match shared {
        Some(valkey) => Arc::new(valkey),
        // The limits' own faults are reported with the rest of them.
        None => Arc::new(memory::Memory::new(&Limits::new(
            config,
            &mut Faults::default(),
        ))),
    }
}

/// A key's part for text that users chose. It has a fixed length, and shows nothing of them.
pub fn name(parts: &[&str]) -> String {
    let hash = ring::digest::digest(
        &ring::digest::SHA256,
        serde_json::Value::from(parts).to_string().as_bytes(),
    );
    hex::encode(&hash.as_ref()[..16])
}
