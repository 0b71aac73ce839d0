//! What replicas tell each other through the store: cancellations, and changes to the registered profiles.

use super::history::new_id;
use super::{Caller, Kernel, Owner};
use crate::failure::Failure;
use crate::proto::{self as pb, ErrorReason};
use crate::store::{CancelOutcome, Cancellations, TurnOwner};

const POLLS_PER_REFRESH: u32 = 5;

impl Kernel {
    /// Stops a turn, wherever it runs. Its stream still ends with `done`.
    pub async fn cancel_turn(
        &self,
        request: &pb::CancelTurnRequest,
        caller: &Caller,
    ) -> Result<(), Failure> {
        let owner = Owner::new(caller, &request.subject);
        let is_id = uuid::Uuid::try_parse(&request.turn_id).is_ok();
        let found = self
            .0
            .lasting
            .running
            .cancel(&request.turn_id, |other| *other == owner)
            || (is_id
                && self.store().is_shared()
                && self.ask_replicas(&request.turn_id, &owner).await?);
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
            tokio::time::sleep(Cancellations::POLL_INTERVAL).await;
            let cancellations = self.store().cancellations();
            for request in cancellations.pending().await.unwrap_or_default() {
                let is_owner = |owner: &Owner| request.is_from(owner.in_store());
                if self.0.lasting.running.cancel(request.turn_id(), is_owner) {
                    cancellations.acknowledge(&request).await.ok();
                }
            }
        }
        self.profiles().refresh().await.ok();
    }

    async fn ask_replicas(&self, turn: &str, owner: &Owner) -> Result<bool, Failure> {
        let cancellations = self.store().cancellations();
        match cancellations
            .request(owner.in_store(), turn, &new_id())
            .await?
        {
            CancelOutcome::Cancelled => Ok(true),
            CancelOutcome::NotFound => Ok(false),
            CancelOutcome::Busy => Err(Failure::new(
                ErrorReason::Overloaded,
                "Too many turns are being cancelled. Try again.",
            )),
        }
    }
}

impl Owner {
    fn in_store(&self) -> TurnOwner<'_> {
        TurnOwner {
            key_name: &self.key_name,
            subject: &self.subject,
        }
    }
}
