//! Rows that lapse, within a number and a total size.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use crate::failure::Failure;
use crate::limits::Limits;
use crate::proto::ErrorReason;

const SWEEP_EVERY: Duration = Duration::from_secs(10);

pub struct Table<T> {
    rows: HashMap<String, Row<T>>,
    bytes: usize,
    most_rows: usize,
    most_bytes: usize,
    swept: Instant,
}

#[derive(Default)]
struct Row<T> {
    content: T,
    bytes: usize,
    ends: Option<Instant>,
}

impl<T: Default> Table<T> {
    pub fn new(limits: &Limits) -> Self {
        let (most_rows, most_bytes) = (limits.memory_store_entries, limits.memory_store_bytes);
        Self {
            rows: HashMap::new(),
            bytes: 0,
            most_rows,
            most_bytes,
            swept: Instant::now(),
        }
    }

    pub fn live(&mut self, key: &str) -> Option<&mut T> {
        let row = self.rows.get_mut(key)?;
        row.ends
            .is_none_or(|ends| ends > Instant::now())
            .then_some(&mut row.content)
    }

    pub fn remove(&mut self, key: &str) {
        self.bytes -= self.rows.remove(key).map_or(0, |row| row.bytes);
    }

    /// The row, made if need be, with room for the size that `resize` makes of its present one.
    /// A full table refuses, since evicting a claim would let a tool run twice.
    pub fn renew(
        &mut self,
        key: &str,
        life: Option<Duration>,
        resize: impl FnOnce(usize) -> usize,
    ) -> Result<&mut T, Failure> {
        let now = Instant::now();
        if now - self.swept > SWEEP_EVERY {
            let lapsed = self
                .rows
                .extract_if(|_, row| row.ends.is_some_and(|ends| ends <= now));
            self.bytes -= lapsed.map(|(_, row)| row.bytes).sum::<usize>();
            self.swept = now;
        }
        if self.live(key).is_none() {
            self.remove(key);
            if self.rows.len() >= self.most_rows {
                return Err(full("memory_store_entries"));
            }
        }
        let before = self.rows.get(key).map_or(0, |row| row.bytes);
        let after = resize(before);
        self.bytes = Some(self.bytes - before + after)
            .filter(|bytes| *bytes <= self.most_bytes)
            .ok_or_else(|| full("memory_store_bytes"))?;
        let row = self.rows.entry(key.to_owned()).or_default();
        (row.bytes, row.ends) = (after, life.map(|life| now + life));
        Ok(&mut row.content)
    }
}

fn full(limit: &str) -> Failure {
    Failure::new(
        ErrorReason::StoreUnavailable,
        format!("The service's store is at its limit of `{limit}`."),
    )
}
