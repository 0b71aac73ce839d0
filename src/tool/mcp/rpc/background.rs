//! The tasks that serve a connection to a server, and their end.

use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

/// A group of tasks that stop together. Clones are the same group.
#[derive(Clone, Default)]
pub struct Background {
    stopped: CancellationToken,
    tasks: TaskTracker,
}

impl Background {
    /// A group that can stop by itself. It also stops with this one, which then waits for it.
    pub fn child(&self) -> Self {
        Self {
            stopped: self.stopped.child_token(),
            tasks: self.tasks.clone(),
        }
    }

    /// Starts a task that is dropped when the group stops.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        let stopped = self.stopped.clone();
        self.tasks.spawn(stopped.run_until_cancelled_owned(task));
    }

    /// Starts a task that has to clean up after the group stops. It must then end soon.
    pub fn spawn_to_end(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(task);
    }

    /// Returns `None` if the group stops first.
    pub async fn run<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.stopped.run_until_cancelled(work).await
    }

    pub async fn stopped(&self) {
        self.stopped.cancelled().await;
    }

    pub fn stop(&self) {
        self.stopped.cancel();
    }

    pub fn stop_on_drop(&self) -> DropGuard {
        self.stopped.clone().drop_guard()
    }

    /// Stops the group, and waits for all of its tasks.
    pub async fn shut_down(&self) {
        self.stop();
        self.tasks.close();
        self.tasks.wait().await;
    }
}
