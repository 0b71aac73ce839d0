//! What a turn takes from the outside world: the time, new ids, and the replies of models and
//! tools. They are passed in, so that a test can fix them. The salts of sealed values and the
//! jitter of retries stay random.

mod clock;
mod ids;

use std::sync::Arc;

pub use clock::Clock;
pub use ids::Ids;

use crate::provider::{ModelTransport, NetworkModelTransport};
use crate::tool::{NetworkToolTransport, ToolTransport};
use clock::SystemClock;
use ids::RandomIds;

/// The kernel's ways to the outside world. The default has the real ones.
#[derive(Clone)]
pub struct Seams {
    pub clock: Arc<dyn Clock>,
    pub ids: Arc<dyn Ids>,
    pub model_transport: Arc<dyn ModelTransport>,
    pub tool_transport: Arc<dyn ToolTransport>,
}

impl Default for Seams {
    fn default() -> Self {
        Self {
            clock: Arc::new(SystemClock),
            ids: Arc::new(RandomIds),
            model_transport: Arc::new(NetworkModelTransport),
            tool_transport: Arc::new(NetworkToolTransport),
        }
    }
}
