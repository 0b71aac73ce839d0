//! The store that replicas share. It works with Valkey and with Redis.

use std::sync::LazyLock;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use prometheus_client::metrics::counter::Counter;
use redis::aio::{ConnectionManager, ConnectionManagerConfig};
use redis::{AsyncCommands, Client, RedisResult, Script, TlsCertificates};

use super::{Hold, Store};
use crate::config::Environment;
use crate::failure::Failure;
use crate::proto::{ErrorReason, config};

const DEFAULT_TIMEOUT: Duration = Duration::from_millis(250);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);
/// The digit is the version of the layout.
const DEFAULT_PREFIX: &str = "turnpike1:";

static SWAP: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("swap.lua")));
static LEDGER: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("ledger.lua")));
static APPEND: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("append.lua")));

pub struct Valkey {
    connection: ConnectionManager,
    prefix: String,
    failures: Counter,
}

impl Valkey {
    pub fn new(
        url: &str,
        config: &config::Store,
        timeout: Option<Duration>,
        environment: &Environment,
        failures: Counter,
    ) -> Result<Self, String> {
        crate::outbound::endpoint::choose_crypto();
        let client = if config.ca.is_empty() {
            Client::open(url)
        } else {
            let root_cert = std::fs::read(environment.path(&config.ca))
                .map_err(|error| format!("cannot read {}: {error}", config.ca))?;
            Client::build_with_tls(
                url,
                TlsCertificates {
                    client_tls: None,
                    root_cert: Some(root_cert),
                },
            )
        };
        // The client's own words could quote the URL, and with it the password.
        let client = client.map_err(|_| {
            format!(
                "{} is not a redis:// URL, or a rediss:// one that fits `ca`",
                config.url_env
            )
        })?;
        let timeout = timeout.unwrap_or(DEFAULT_TIMEOUT);
        // No retries: each operation after a failure connects anew, and none waits behind a backoff.
        let settings = ConnectionManagerConfig::new()
            .set_number_of_retries(0)
            .set_response_timeout(Some(timeout))
            .set_connection_timeout(Some(CONNECT_TIMEOUT.max(timeout)));
        let connection = ConnectionManager::new_lazy_with_config(client, settings)
            .map_err(|error| error.to_string())?;
        Ok(Self {
            connection,
            prefix: format!("{}{DEFAULT_PREFIX}", config.prefix),
            failures,
        })
    }

    fn key(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    /// A ledger's amounts, and when its holds lapse.
    fn ledger(&self, name: &str, operation: &str) -> redis::ScriptInvocation<'static> {
        let mut call = LEDGER.key(self.key(name));
        call.key(self.key(name) + ":leases").arg(operation);
        call
    }

    fn checked<T>(&self, result: RedisResult<T>) -> Result<T, Failure> {
        result.map_err(|error| {
            self.failures.inc();
            Failure::new(
                ErrorReason::StoreUnavailable,
                "The service's store cannot be reached.",
            )
            .with_detail(error.to_string())
        })
    }
}

#[async_trait]
impl Store for Valkey {
    fn is_shared(&self) -> bool {
        true
    }

    async fn get(&self, key: &str) -> Result<Option<Bytes>, Failure> {
        let value: Option<Vec<u8>> =
            self.checked(self.connection.clone().get(self.key(key)).await)?;
        Ok(value.map(Bytes::from))
    }

    async fn swap(
        &self,
        key: &str,
        expected: Option<&[u8]>,
        value: Bytes,
        life: Option<Duration>,
    ) -> Result<bool, Failure> {
        let mut call = SWAP.key(self.key(key));
        call.arg(&value[..])
            .arg(life.map_or(0, millis))
            .arg(expected);
        self.checked(call.invoke_async(&mut self.connection.clone()).await)
    }

    async fn hold(&self, ledger: &str, hold: Hold<'_>) -> Result<Option<u64>, Failure> {
        let mut call = self.ledger(ledger, "hold");
        call.arg(hold.id)
            .arg(hold.least)
            .arg(hold.most)
            .arg(hold.cap)
            .arg(millis(hold.lease));
        self.checked(call.invoke_async(&mut self.connection.clone()).await)
    }

    async fn settle(&self, ledger: &str, id: &str, spent: u64) -> Result<(), Failure> {
        self.checked(
            self.ledger(ledger, "settle")
                .arg(id)
                .arg(spent)
                .invoke_async(&mut self.connection.clone())
                .await,
        )
    }

    async fn holders(&self, ledger: &str) -> Result<Vec<String>, Failure> {
        self.checked(
            self.ledger(ledger, "holders")
                .invoke_async(&mut self.connection.clone())
                .await,
        )
    }

    async fn append(
        &self,
        log: &str,
        length: usize,
        entries: Vec<Bytes>,
        life: Duration,
    ) -> Result<(), Failure> {
        let mut call = APPEND.key(self.key(log));
        call.arg(length).arg(millis(life));
        entries.iter().for_each(|entry| _ = call.arg(&entry[..]));
        self.checked(call.invoke_async(&mut self.connection.clone()).await)
    }

    async fn read(&self, log: &str, start: usize, count: usize) -> Result<Vec<Bytes>, Failure> {
        let (first, last) = (start.cast_signed(), (start + count).cast_signed() - 1);
        let entries: Vec<Vec<u8>> = self.checked(
            self.connection
                .clone()
                .lrange(self.key(log), first, last)
                .await,
        )?;
        Ok(entries.into_iter().map(Bytes::from).collect())
    }
}

fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX).max(1)
}
