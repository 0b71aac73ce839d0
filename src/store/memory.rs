//! The store of a single replica. It forgets everything when the process ends.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use tokio::time::Instant;

use super::table::Table;
use super::{Hold, Store};
use crate::failure::Failure;
use crate::limits::Limits;

/// Each kind has its own room, so that long logs cannot keep out a claim.
pub struct Memory {
    values: Mutex<Table<Bytes>>,
    ledgers: Mutex<Table<Ledger>>,
    logs: Mutex<Table<Vec<Bytes>>>,
}

#[derive(Default)]
struct Ledger {
    spent: u64,
    holds: HashMap<String, (u64, Instant)>,
}

impl Memory {
    pub fn new(limits: &Limits) -> Self {
        Self {
            values: Table::new(limits).into(),
            ledgers: Table::new(limits).into(),
            logs: Table::new(limits).into(),
        }
    }
}

#[async_trait]
impl Store for Memory {
    fn is_shared(&self) -> bool {
        false
    }

    async fn get(&self, key: &str) -> Result<Option<Bytes>, Failure> {
        Ok(lock(&self.values).live(key).cloned())
    }

    async fn swap(
        &self,
        key: &str,
        expected: Option<&[u8]>,
        value: Bytes,
        life: Option<Duration>,
    ) -> Result<bool, Failure> {
        let mut values = lock(&self.values);
        let is_expected = values.live(key).map(|value| &value[..]) == expected;
        if is_expected {
            let bytes = value.len();
            *values.renew(key, life, |_| bytes)? = value;
        }
        Ok(is_expected)
    }

    async fn hold(&self, name: &str, hold: Hold<'_>) -> Result<Option<u64>, Failure> {
        let (mut ledgers, now) = (lock(&self.ledgers), Instant::now());
        let ledger = ledgers.renew(name, Some(hold.lease), |_| 0)?;
        ledger.holds.retain(|_, (_, lapses)| *lapses > now);
        let taken = ledger
            .holds
            .values()
            .fold(ledger.spent, |sum, (amount, _)| sum.saturating_add(*amount));
        let free = hold
            .cap
            .checked_sub(taken)
            .filter(|free| *free >= hold.least);
        let amount = ledger
            .holds
            .get(hold.id)
            .map(|(amount, _)| *amount)
            .or(free.map(|free| free.min(hold.most)));
        ledger
            .holds
            .extend(amount.map(|amount| (hold.id.to_owned(), (amount, now + hold.lease))));
        forget_if_blank(&mut ledgers, name);
        Ok(amount)
    }

    async fn settle(&self, name: &str, id: &str, spent: u64) -> Result<(), Failure> {
        let mut ledgers = lock(&self.ledgers);
        if let Some(ledger) = ledgers.live(name)
            && ledger.holds.remove(id).is_some()
        {
            ledger.spent = ledger.spent.saturating_add(spent);
        }
        forget_if_blank(&mut ledgers, name);
        Ok(())
    }

    async fn holders(&self, ledger: &str) -> Result<Vec<String>, Failure> {
        let mut ledgers = lock(&self.ledgers);
        let holds = ledgers
            .live(ledger)
            .into_iter()
            .flat_map(|ledger| &ledger.holds);
        Ok(holds
            .filter(|(_, (_, lapses))| *lapses > Instant::now())
            .map(|(id, _)| id.clone())
            .collect())
    }

    async fn append(
        &self,
        log: &str,
        length: usize,
        entries: Vec<Bytes>,
        life: Duration,
    ) -> Result<(), Failure> {
        let mut logs = lock(&self.logs);
        let is_next = logs.live(log).map_or(0, |log| log.len()) == length;
        let entries = if is_next { entries } else { Vec::new() };
        let added: usize = entries
            .iter()
            .map(|entry| entry.len() + size_of::<Bytes>())
            .sum();
        logs.renew(log, Some(life), |bytes| bytes + added)?
            .extend(entries);
        Ok(())
    }

    async fn read(&self, log: &str, start: usize, count: usize) -> Result<Vec<Bytes>, Failure> {
        let mut logs = lock(&self.logs);
        let entries = logs
            .live(log)
            .and_then(|log| log.get(start..))
            .unwrap_or_default();
        Ok(entries.iter().take(count).cloned().collect())
    }
}

/// Otherwise each refused request could leave a row behind for a day.
fn forget_if_blank(ledgers: &mut Table<Ledger>, name: &str) {
    if ledgers
        .live(name)
        .is_some_and(|ledger| ledger.spent == 0 && ledger.holds.is_empty())
    {
        ledgers.remove(name);
    }
}

fn lock<T>(table: &Mutex<T>) -> MutexGuard<'_, T> {
    table.lock().unwrap_or_else(PoisonError::into_inner)
}
