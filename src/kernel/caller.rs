//! Who calls the kernel, and whom a turn belongs to.

use std::sync::Arc;

use tokio::time::Instant;

use super::growth::Room;
use crate::failure::Failure;
use crate::offload::Offloader;
use crate::profile::Quota;
use crate::store::TurnOwner;

/// Who is calling. The default is a caller with no name and no admin rights.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Caller {
    /// With a request's `subject` it makes the owner of turns, resume tokens and provider state.
    pub key_name: String,
    /// Whether errors carry the provider's own words.
    pub admin: bool,
    /// The W3C trace context that the turn's spans join.
    pub traceparent: Option<String>,
    /// The W3C `tracestate` that goes with it, which is passed on to tools.
    pub tracestate: Option<String>,
    /// When the caller stops waiting. The turn ends then, unless `turn_timeout` comes first.
    pub(crate) deadline: Option<Instant>,
    /// The quota of the caller's API key.
    pub(crate) quota: Option<Quota>,
    /// The quota of each subject under that key.
    pub(crate) subject_quota: Option<Quota>,
    /// The caller's place on a server. A turn keeps it until the turn has ended, which can be long
    /// after the caller has left.
    pub(crate) admission_permit: Option<Arc<dyn Room>>,
    /// Where the turn runs, if its request is too large for the async threads.
    pub(crate) offloader: Option<Offloader>,
}

impl Caller {
    /// Returns the failure as this caller may see it. Only an admin reads its `detail`, which can
    /// quote a provider's own words.
    pub(crate) fn visible_failure(&self, failure: Failure) -> Failure {
        if self.admin {
            failure
        } else {
            failure.with_detail("")
        }
    }
}

/// One end user of one API key. Only its owner can cancel a turn, use its resume token, or open
/// the state that is sealed in its messages.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Owner {
    pub key_name: String,
    pub subject: String,
}

impl Owner {
    pub fn new(caller: &Caller, subject: &str) -> Self {
        Self {
            key_name: caller.key_name.clone(),
            subject: subject.to_owned(),
        }
    }

    /// The owner as the store's operations take it.
    pub fn as_turn_owner(&self) -> TurnOwner<'_> {
        TurnOwner {
            key_name: &self.key_name,
            subject: &self.subject,
        }
    }
}
