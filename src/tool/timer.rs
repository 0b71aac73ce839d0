//! A call's timeout, which stands still while the call waits for a person.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::value::RawValue;
use tokio::sync::watch;
use tokio::time::{Instant, timeout};

use super::request::CallListener;

/// Stands between a transport and the call's listener, to see when a question is open.
pub(super) struct CallTimer<'a> {
    listener: &'a dyn CallListener,
    open_questions: watch::Sender<usize>,
}

/// Counts as an open question until it is dropped, as it is when a server withdraws its question.
struct OpenQuestion<'a>(&'a watch::Sender<usize>);

impl<'a> CallTimer<'a> {
    pub fn new(listener: &'a dyn CallListener) -> Self {
        Self {
            listener,
            open_questions: watch::Sender::new(0),
        }
    }

    /// Waits until `limit` has passed with no question open.
    pub async fn expire(&self, limit: Duration) {
        let mut open_questions = self.open_questions.subscribe();
        let mut time_left = limit;
        loop {
            let started = Instant::now();
            let asking = open_questions.wait_for(|count| *count > 0);
            if timeout(time_left, asking).await.is_err() {
                return;
            }
            time_left = time_left.saturating_sub(started.elapsed());
            _ = open_questions.wait_for(|count| *count == 0).await;
        }
    }
}

#[async_trait]
impl CallListener for CallTimer<'_> {
    fn progress(&self, params: &RawValue) {
        self.listener.progress(params);
    }

    async fn elicit(&self, params: &RawValue) -> Box<RawValue> {
        let _open = OpenQuestion::new(&self.open_questions);
        self.listener.elicit(params).await
    }
}

impl<'a> OpenQuestion<'a> {
    fn new(count: &'a watch::Sender<usize>) -> Self {
        count.send_modify(|count| *count += 1);
        Self(count)
    }
}

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}
