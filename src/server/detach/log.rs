//! One detachable turn's entries in the store: its events, and the leases of its writer and its readers.

use std::time::Duration;

use prost::Message;

use crate::failure::Failure;
use crate::kernel::{Caller, Kernel};
use crate::keyring::KeyPurpose;
use crate::limits::Limits;
use crate::proto::turn_event::Event;
use crate::proto::{ErrorReason, TurnEvent};
use crate::store::{self, Hold};

/// After its last event.
pub const KEPT_FOR: Duration = Duration::from_mins(10);

#[derive(Clone)]
pub struct Log {
    pub kernel: Kernel,
    pub turn_id: String,
    /// It follows from the owner as well as the turn, so nobody else can find the log.
    name: String,
}

#[derive(Clone, Copy, Debug)]
pub enum Party {
    Writer,
    Reader,
}

impl Log {
    pub fn new(kernel: &Kernel, caller: &Caller, subject: &str, turn_id: &str) -> Self {
        Self {
            kernel: kernel.clone(),
            turn_id: turn_id.to_owned(),
            name: format!(
                "turn:{}",
                store::name(&[&caller.key_name, subject, turn_id])
            ),
        }
    }

    pub fn limits(&self) -> &Limits {
        self.kernel.limits()
    }

    /// With no events it only renews the log's life.
    pub async fn append(&self, length: usize, events: &[TurnEvent]) -> Result<(), Failure> {
        let seal = |event: &TurnEvent| {
            self.kernel
                .keyring()
                .seal(
                    KeyPurpose::StoreEntry,
                    &[self.name.as_bytes()],
                    &event.encode_to_vec(),
                )
                .into()
        };
        self.kernel
            .store()
            .append(
                &self.name,
                length,
                events.iter().map(seal).collect(),
                KEPT_FOR,
            )
            .await
    }

    pub async fn read(&self, start: usize, count: usize) -> Result<Vec<TurnEvent>, Failure> {
        let open = |entry: &bytes::Bytes| {
            TurnEvent::decode(
                self.kernel
                    .keyring()
                    .open(KeyPurpose::StoreEntry, &[self.name.as_bytes()], entry)?
                    .as_slice(),
            )
            .ok()
        };
        let events = self
            .kernel
            .store()
            .read(&self.name, start, count)
            .await?
            .iter()
            .map(open)
            .collect::<Option<_>>();
        events.ok_or_else(|| {
            Failure::new(
                ErrorReason::Internal,
                "The turn's events were sealed with a secret that this replica lacks.",
            )
        })
    }

    pub async fn show_presence(&self, party: Party) -> Result<(), Failure> {
        let hold = Hold {
            id: "present",
            least: 0,
            most: 0,
            cap: 0,
            lease: self.lease(party),
        };
        self.kernel
            .store()
            .hold(&self.ledger(party), hold)
            .await
            .map(drop)
    }

    pub async fn is_present(&self, party: Party) -> Result<bool, Failure> {
        Ok(!self
            .kernel
            .store()
            .holders(&self.ledger(party))
            .await?
            .is_empty())
    }

    pub fn lease(&self, party: Party) -> Duration {
        match party {
            Party::Writer => self.limits().lease,
            Party::Reader => self.limits().detached_timeout,
        }
    }

    fn ledger(&self, party: Party) -> String {
        format!(
            "{}:{}",
            self.name,
            if matches!(party, Party::Writer) {
                "writer"
            } else {
                "reader"
            }
        )
    }
}

pub fn is_done(event: &TurnEvent) -> bool {
    matches!(event.event, Some(Event::Done(_)))
}
