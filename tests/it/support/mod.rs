mod answer;
pub mod process;
mod provider;
mod rules;
mod wire;
mod world;

use std::time::Duration;

pub use answer::{Answer, Refusal, result};
pub use provider::{Provider, Reply, call, say, spell_out};
pub use rules::conversation;
pub use serde_json::{Value, json};
pub use wire::{DIALECTS, Piece};
pub(crate) use world::rpc;
pub use world::{Client, KEY, SECRET, World, ask, merged};

/// Waits for a condition. The limit only keeps a failure from hanging.
pub async fn eventually(mut holds: impl AsyncFnMut() -> bool) {
    let waiting = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), waiting)
        .await
        .unwrap();
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
