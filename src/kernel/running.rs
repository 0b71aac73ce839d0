//! The turns that run on this replica, so that they can be cancelled and drained.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::task::JoinHandle;
use tokio_util::task::TaskTracker;

use super::Owner;
use super::interrupt::{Cause, Interrupt};
use crate::failure::Failure;

/// A request's part of the room on a server, which is given back when it is dropped.
pub type Share = Arc<dyn std::any::Any + Send + Sync>;

#[derive(Default)]
pub struct Running {
    turns: Mutex<HashMap<String, (Owner, Interrupt)>>,
    tasks: TaskTracker,
}

/// Takes a turn off the list however its task ends.
struct Listed {
    running: Arc<Running>,
    id: String,
    _share: Option<Share>,
}

impl Running {
    pub fn spawn<T: Send + 'static>(
        self: &Arc<Self>,
        id: String,
        owner: Owner,
        interrupt: Interrupt,
        permit: Option<Share>,
        task: impl Future<Output = T> + Send + 'static,
    ) -> Result<JoinHandle<T>, Failure> {
        if self.tasks.is_closed() {
            return Err(Cause::shutdown_failure());
        }
        self.turns().insert(id.clone(), (owner, interrupt));
        let listed = Listed {
            running: Arc::clone(self),
            id,
            _share: permit,
        };
        Ok(self.tasks.spawn(async move {
            let _listed = listed;
            task.await
        }))
    }

    /// Whether there is such a turn, whose owner passes `is_owner`.
    pub fn cancel(&self, id: &str, is_owner: impl Fn(&Owner) -> bool) -> bool {
        let turns = self.turns();
        let own = turns.get(id).filter(|(its_owner, _)| is_owner(its_owner));
        own.inspect(|(_, interrupt)| interrupt.raise(Cause::Cancelled))
            .is_some()
    }

    pub fn interrupt(&self, id: &str, cause: Cause) {
        self.turns()
            .get(id)
            .inspect(|(_, interrupt)| interrupt.raise(cause));
    }

    pub async fn drain(&self, grace: Duration) {
        self.tasks.close();
        if tokio::time::timeout(grace, self.tasks.wait())
            .await
            .is_err()
        {
            self.turns()
                .values()
                .for_each(|(_, interrupt)| interrupt.raise(Cause::Shutdown));
            // Only tools that had started are still awaited, and each has a timeout.
            self.tasks.wait().await;
        }
    }

    fn turns(&self) -> MutexGuard<'_, HashMap<String, (Owner, Interrupt)>> {
        self.turns.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        self.running.turns().remove(&self.id);
    }
}
