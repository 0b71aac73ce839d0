//! Makes a `request_id` start one turn, and lead to it for as long as the turn's log is kept.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::log::KEPT_FOR;
use crate::failure::Failure;
use crate::store::{self, Store};

/// What the id stands for until its turn has an id.
const STARTING: &[u8] = b"starting";
const POLL: Duration = Duration::from_millis(20);

#[derive(Clone)]
pub struct RequestId {
    store: Arc<dyn Store>,
    key: String,
}

impl RequestId {
    pub fn new(store: &Arc<dyn Store>, key_name: &str, subject: &str, id: &str) -> Self {
        Self {
            store: Arc::clone(store),
            key: format!("request:{}", store::name(&[key_name, subject, id])),
        }
    }

    /// The turn that the same request has started already. With none, this request has `lease` to start it.
    pub async fn claim(&self, lease: Duration) -> Result<Option<String>, Failure> {
        while !self
            .store
            .swap(&self.key, None, STARTING.into(), Some(lease))
            .await?
        {
            if let Some(turn_id) = self
                .store
                .get(&self.key)
                .await?
                .filter(|value| value != STARTING)
            {
                return Ok(Some(String::from_utf8_lossy(&turn_id).into_owned()));
            }
            tokio::time::sleep(POLL).await;
        }
        Ok(None)
    }

    /// For a request that was refused. If the store cannot be told, the claim lapses.
    pub async fn release(&self) {
        self.store
            .swap(
                &self.key,
                Some(STARTING),
                STARTING.into(),
                Some(Duration::ZERO),
            )
            .await
            .ok();
    }

    /// Renews the id, and makes up for any earlier try that failed.
    pub async fn lead_to(&self, turn_id: &str) -> Result<(), Failure> {
        for expected in [Some(turn_id.as_bytes()), Some(STARTING), None] {
            if self
                .store
                .swap(
                    &self.key,
                    expected,
                    Bytes::from(turn_id.to_owned()),
                    Some(KEPT_FOR),
                )
                .await?
            {
                break;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn an_id_finds_its_turn_even_if_its_claim_lapsed_first() {
        let store = store::open(
            &Default::default(),
            &Default::default(),
            Default::default(),
            &mut Default::default(),
        );
        let (id, lease) = (
            RequestId::new(&store, "web", "", "r1"),
            Duration::from_secs(30),
        );
        assert_eq!(id.claim(lease).await, Ok(None));
        tokio::time::sleep(2 * lease).await;
        for turn in ["first", "second"] {
            id.lead_to(turn).await.unwrap();
            assert_eq!(id.claim(lease).await, Ok(Some("first".to_owned())));
        }
    }
}
