//! What a server keeps for as long as it runs.

use std::net::SocketAddr;

use arc_swap::ArcSwap;
use tokio::sync::Mutex;

use super::active_config::ActiveConfig;
use super::grpc::Health;
use crate::config::Settings;
use crate::failure::Failure;

/// The state that outlives a reload, and the config that a reload replaces.
pub struct ServerState {
    pub active: ArcSwap<ActiveConfig>,
    pub health: Health,
    /// The address that is served, once there is one. A reload holds this lock throughout, which
    /// puts reloads in order.
    pub address: Mutex<Option<SocketAddr>>,
}

impl ServerState {
    pub async fn new(settings: Settings) -> Result<Self, Failure> {
        let health = Health::default();
        let active = ActiveConfig::new(settings, None, &health).await?;
        Ok(Self {
            active: ArcSwap::from_pointee(active),
            health,
            address: Mutex::new(None),
        })
    }
}
