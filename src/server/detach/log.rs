//! One detachable turn's entries in the store: its events, and the leases of its writer and its readers.

use std::time::Duration;

use prost::Message;

use crate::failure::Failure;
use crate::kernel::{Caller, Kernel};
use crate::keyring::KeyPurpose;
use crate::limits::Limits;
use crate::proto::turn_event::Event;
use crate::proto::{ErrorReason, TurnEvent};
use crate::store::{Party, TurnLog, TurnOwner};

#[derive(Clone)]
pub struct Log {
    pub kernel: Kernel,
    pub turn_id: String,
    stored: TurnLog,
}

impl Log {
    pub fn new(kernel: &Kernel, caller: &Caller, subject: &str, turn_id: &str) -> Self {
        Self {
            kernel: kernel.clone(),
            turn_id: turn_id.to_owned(),
            stored: kernel.store().turn_log(
                TurnOwner {
                    key_name: &caller.key_name,
                    subject,
                },
                turn_id,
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
                    &[self.stored.binding()],
                    &event.encode_to_vec(),
                )
                .into()
        };
        self.stored
            .append(length, events.iter().map(seal).collect())
            .await
    }

    pub async fn read(&self, start: usize, count: usize) -> Result<Vec<TurnEvent>, Failure> {
        let open = |entry: &bytes::Bytes| {
            TurnEvent::decode(
                self.kernel
                    .keyring()
                    .open(KeyPurpose::StoreEntry, &[self.stored.binding()], entry)?
                    .as_slice(),
            )
            .ok()
        };
        let events = self
            .stored
            .read(start, count)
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
        self.stored
            .presence(party)
            .announce(self.lease(party))
            .await
    }

    pub async fn is_present(&self, party: Party) -> Result<bool, Failure> {
        self.stored.presence(party).is_present().await
    }

    pub fn lease(&self, party: Party) -> Duration {
        match party {
            Party::Writer => self.limits().lease,
            Party::Reader => self.limits().detached_timeout,
        }
    }
}

pub fn is_done(event: &TurnEvent) -> bool {
    matches!(event.event, Some(Event::Done(_)))
}
