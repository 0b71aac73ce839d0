//! What replicas tell each other through the store: cancellations, and changes to the registered profiles.

use std::time::Duration;

use super::history::new_id;
use super::{Caller, Kernel, Owner};
use crate::failure::Failure;
use crate::proto::{self as pb, ErrorReason};
use crate::store::{self, Hold};

/// Each request to cancel is a hold here, which the replica that has the turn ends.
const CANCELS: &str = "cancels";
/// The requests that one key name may have waiting, which is what bounds them all.
const CANCELS_PER_KEY: u64 = 256;
const LEASE: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(100);
/// With no answer after this many polls, no replica has the turn.
const PATIENCE: u32 = 10;
const POLLS_PER_REFRESH: u32 = 5;

impl Kernel {
    /// Stops a turn, wherever it runs. Its stream still ends with `done`.
    pub async fn cancel_turn(
        &self,
        request: &pb::CancelTurnRequest,
        caller: &Caller,
    ) -> Result<(), Failure> {
        let owner = Owner::new(caller, &request.subject).name();
        let is_id = uuid::Uuid::try_parse(&request.turn_id).is_ok();
        let found = self.0.lasting.running.cancel(&request.turn_id, &owner)
            || (is_id
                && self.store().is_shared()
                && self.ask_replicas(&request.turn_id, &owner, caller).await?);
        if found {
            Ok(())
        } else {
            Err(Failure::at(
                ErrorReason::NotFound,
                "turn_id",
                "no such turn is running",
            ))
        }
    }

    /// One round of listening to the other replicas. A store that is down is simply asked again.
    pub(crate) async fn follow_replicas(&self) {
        for _ in 0..POLLS_PER_REFRESH {
            tokio::time::sleep(POLL).await;
            for request in self.store().holders(CANCELS).await.unwrap_or_default() {
                let mut words = request.split(' ');
                if words
                    .next()
                    .zip(words.next())
                    .is_some_and(|(turn, owner)| self.0.lasting.running.cancel(turn, owner))
                {
                    self.store().settle(CANCELS, &request, 0).await.ok();
                }
            }
        }
        self.profiles().refresh().await.ok();
    }

    async fn ask_replicas(
        &self,
        turn: &str,
        owner: &str,
        caller: &Caller,
    ) -> Result<bool, Failure> {
        // Each request has its own id, or one that gave up would look to its twin like an answer.
        let (id, store) = (&format!("{turn} {owner} {}", new_id()), self.store());
        let hold = |cap| Hold {
            id,
            least: 1,
            most: 1,
            cap,
            lease: LEASE,
        };
        let of_key = format!("{CANCELS}:{}", store::name(&[&caller.key_name]));
        let busy = || {
            Failure::new(
                ErrorReason::Overloaded,
                "Too many turns are being cancelled. Try again.",
            )
        };
        store
            .hold(&of_key, hold(CANCELS_PER_KEY))
            .await?
            .ok_or_else(busy)?;
        store.hold(CANCELS, hold(u32::MAX.into())).await?;
        let mut is_answered = false;
        for _ in 0..PATIENCE {
            tokio::time::sleep(POLL).await;
            // Under a cap of nothing, only a hold that is still there is granted.
            is_answered = store.hold(CANCELS, hold(0)).await?.is_none();
            if is_answered {
                break;
            }
        }
        // One that cannot be settled lapses.
        _ = tokio::join!(store.settle(CANCELS, id, 0), store.settle(&of_key, id, 0));
        Ok(is_answered)
    }
}

impl Owner {
    /// Stands for the owner in the store.
    pub(super) fn name(&self) -> String {
        store::name(&[&self.key_name, &self.subject])
    }
}
