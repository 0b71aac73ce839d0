//! The map behind the memory backend.
//!
//! It is written by hand because a cache evicts when it is full, and evicting a claim would let a
//! tool run twice.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use crate::failure::Failure;
use crate::limits::Limits;
use crate::proto::ErrorReason;

const SWEEP_INTERVAL: Duration = Duration::from_secs(10);

/// Rows that expire, within a limit on their number and one on their total size. A full table
/// refuses a write, and never drops a row before it expires.
pub struct Table<T> {
    rows: HashMap<String, Row<T>>,
    bytes: usize,
    max_rows: usize,
    max_bytes: usize,
    swept_at: Instant,
}

#[derive(Default)]
struct Row<T> {
    content: T,
    bytes: usize,
    expires_at: Option<Instant>,
}

impl<T: Default> Table<T> {
    pub fn new(limits: &Limits) -> Self {
        Self {
            rows: HashMap::new(),
            bytes: 0,
            max_rows: limits.memory_store_entries,
            max_bytes: limits.memory_store_bytes,
            swept_at: Instant::now(),
        }
    }

    /// Returns a row's content, unless the row has expired.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut T> {
        let row = self.rows.get_mut(key)?;
        if row.has_expired(Instant::now()) {
            return None;
        }
        Some(&mut row.content)
    }

    pub fn remove(&mut self, key: &str) {
        if let Some(row) = self.rows.remove(key) {
            self.bytes -= row.bytes;
        }
    }

    /// Gives a row a new `ttl` and returns its content, making the row if there is none. `resize`
    /// is given the row's size in bytes, and returns the size that the caller needs room for.
    pub fn renew(
        &mut self,
        key: &str,
        ttl: Option<Duration>,
        resize: impl FnOnce(usize) -> usize,
    ) -> Result<&mut T, Failure> {
        let now = Instant::now();
        if now - self.swept_at > SWEEP_INTERVAL {
            self.sweep(now);
        }

        if self.get_mut(key).is_none() {
            // An expired row may still be there, and must not pass its content on.
            self.remove(key);
            if self.rows.len() >= self.max_rows {
                return Err(full("memory_store_entries"));
            }
        }

        let old_bytes = self.rows.get(key).map_or(0, |row| row.bytes);
        let new_bytes = resize(old_bytes);
        let total_bytes = self.bytes - old_bytes + new_bytes;
        if total_bytes > self.max_bytes {
            return Err(full("memory_store_bytes"));
        }
        self.bytes = total_bytes;

        let row = self.rows.entry(key.to_owned()).or_default();
        row.bytes = new_bytes;
        row.expires_at = ttl.map(|ttl| now + ttl);
        Ok(&mut row.content)
    }

    fn sweep(&mut self, now: Instant) {
        for (_, row) in self.rows.extract_if(|_, row| row.has_expired(now)) {
            self.bytes -= row.bytes;
        }
        self.swept_at = now;
    }
}

impl<T> Row<T> {
    fn has_expired(&self, now: Instant) -> bool {
        self.expires_at.is_some_and(|expires_at| expires_at <= now)
    }
}

fn full(limit: &str) -> Failure {
    Failure::new(
        ErrorReason::StoreUnavailable,
        format!("The service's store is at its limit of `{limit}`."),
    )
}
