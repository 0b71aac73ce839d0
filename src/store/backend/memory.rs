//! The backend of a single replica. It forgets everything when the process ends.

use std::collections::HashMap;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::table::Table;
use super::{Backend, HoldRequest};
use crate::failure::Failure;
use crate::limits::Limits;

/// Keeps each shape in a table with limits of its own, so that long logs cannot keep out a claim.
pub struct Memory {
    values: Mutex<Table<Bytes>>,
    ledgers: Mutex<Table<Ledger>>,
    logs: Mutex<Table<Vec<Bytes>>>,
}

#[derive(Default)]
struct Ledger {
    spent: u64,
    holds: HashMap<String, Hold>,
}

struct Hold {
    amount: u64,
    expires_at: Instant,
}

impl Memory {
    pub fn new(limits: &Limits) -> Self {
        Self {
            values: Mutex::new(Table::new(limits)),
            ledgers: Mutex::new(Table::new(limits)),
            logs: Mutex::new(Table::new(limits)),
        }
    }
}

#[async_trait]
impl Backend for Memory {
    fn is_shared(&self) -> bool {
        false
    }

    async fn get(&self, key: &str) -> Result<Option<Bytes>, Failure> {
        Ok(self.values.lock().get_mut(key).cloned())
    }

    async fn swap(
        &self,
        key: &str,
        expected: Option<&[u8]>,
        value: Bytes,
        ttl: Option<Duration>,
    ) -> Result<bool, Failure> {
        let mut values = self.values.lock();
        let current = values.get_mut(key).map(|current| &current[..]);
        if current != expected {
            return Ok(false);
        }

        let stored = values.renew(key, ttl, |_| value.len())?;
        *stored = value;
        Ok(true)
    }

    async fn hold(&self, key: &str, request: HoldRequest<'_>) -> Result<Option<u64>, Failure> {
        let mut ledgers = self.ledgers.lock();
        let ledger = ledgers.renew(key, Some(request.lease), |_| 0)?;
        let amount = ledger.hold(request, Instant::now());
        remove_if_blank(&mut ledgers, key);
        Ok(amount)
    }

    async fn settle(&self, key: &str, id: &str, spent: u64) -> Result<(), Failure> {
        let mut ledgers = self.ledgers.lock();
        if let Some(ledger) = ledgers.get_mut(key) {
            ledger.settle(id, spent);
        }
        remove_if_blank(&mut ledgers, key);
        Ok(())
    }

    async fn holders(&self, key: &str) -> Result<Vec<String>, Failure> {
        match self.ledgers.lock().get_mut(key) {
            Some(ledger) => Ok(ledger.holders(Instant::now())),
            None => Ok(Vec::new()),
        }
    }

    async fn append(
        &self,
        key: &str,
        length: usize,
        mut entries: Vec<Bytes>,
        ttl: Duration,
    ) -> Result<(), Failure> {
        let mut logs = self.logs.lock();
        let current_length = logs.get_mut(key).map_or(0, |log| log.len());
        if current_length != length {
            entries.clear();
        }

        let added_bytes: usize = entries
            .iter()
            .map(|entry| entry.len() + size_of::<Bytes>())
            .sum();
        let log = logs.renew(key, Some(ttl), |bytes| bytes + added_bytes)?;
        log.extend(entries);
        Ok(())
    }

    async fn read(&self, key: &str, start: usize, count: usize) -> Result<Vec<Bytes>, Failure> {
        match self.logs.lock().get_mut(key) {
            Some(log) => Ok(log.iter().skip(start).take(count).cloned().collect()),
            None => Ok(Vec::new()),
        }
    }
}

impl Ledger {
    fn hold(&mut self, request: HoldRequest<'_>, now: Instant) -> Option<u64> {
        self.holds.retain(|_, hold| hold.expires_at > now);
        let expires_at = now + request.lease;

        if let Some(hold) = self.holds.get_mut(request.id) {
            hold.expires_at = expires_at;
            return Some(hold.amount);
        }

        let free = request.cap.checked_sub(self.taken())?;
        if free < request.min {
            return None;
        }
        let amount = free.min(request.max);
        let hold = Hold { amount, expires_at };
        self.holds.insert(request.id.to_owned(), hold);
        Some(amount)
    }

    fn settle(&mut self, id: &str, spent: u64) {
        if self.holds.remove(id).is_some() {
            self.spent = self.spent.saturating_add(spent);
        }
    }

    fn holders(&self, now: Instant) -> Vec<String> {
        self.holds
            .iter()
            .filter(|(_, hold)| hold.expires_at > now)
            .map(|(id, _)| id.clone())
            .collect()
    }

    /// Returns all that is held or spent.
    fn taken(&self) -> u64 {
        let held = self.holds.values().map(|hold| hold.amount);
        held.fold(self.spent, u64::saturating_add)
    }
}

/// Removes a ledger that records nothing. Each refused request could otherwise leave a row behind
/// for a day.
fn remove_if_blank(ledgers: &mut Table<Ledger>, key: &str) {
    if let Some(ledger) = ledgers.get_mut(key)
        && ledger.spent == 0
        && ledger.holds.is_empty()
    {
        ledgers.remove(key);
    }
}
