//! The one way from an admitted request to the code that answers it.

use std::sync::Arc;

use tokio_util::task::TaskTracker;

use super::admission::{Admission, AdmissionPermit};
use super::operation::Operation;
use super::principal::{Authorized, Principal};
use crate::failure::Failure;
use crate::kernel::{Caller, Kernel};
use crate::proto::ErrorReason;

/// A request that the service can answer.
///
/// [`Handler::handle`] needs a [`Context`], and only [`Admitted::call`] lends one. So a handler
/// runs only for a caller who has passed the operation's rule and covers the request's profiles.
pub trait Handler: Send {
    const OPERATION: Operation;
    type Response;

    /// Returns the profiles that the caller's key must cover. This has no default, so that a new
    /// request cannot leave them out by accident.
    fn profile_ids(&self) -> impl IntoIterator<Item = &str>;

    fn handle(
        self,
        context: &Context,
    ) -> impl Future<Output = Result<Self::Response, Failure>> + Send;
}

/// A request that is authorized and has its room on this replica, and whose body may be read.
/// Clones share the room.
#[derive(Clone)]
pub struct Admitted {
    context: Context,
}

/// What a [`Handler`] works with. Its kernel is the one that served when the request arrived.
#[derive(Clone)]
pub struct Context {
    authorized: Authorized,
    permit: Arc<AdmissionPermit>,
    kernel: Kernel,
    log_writers: TaskTracker,
}

impl Admitted {
    pub(super) fn new(
        authorized: Authorized,
        admission: &Admission,
        kernel: &Kernel,
        log_writers: &TaskTracker,
    ) -> Result<Self, Failure> {
        let load = authorized.operation().rule().load;
        let permit = admission.admit(load, kernel.limits())?;
        let context = Context {
            authorized,
            permit: Arc::new(permit),
            kernel: kernel.clone(),
            log_writers: log_writers.clone(),
        };
        Ok(Self { context })
    }

    /// Takes room for a body of `bytes`. A front door calls this before it buffers them.
    pub fn reserve_bytes(&self, bytes: usize) -> Result<(), Failure> {
        let limits = self.context.kernel.limits();
        self.context.permit.reserve_bytes(bytes, limits)
    }

    /// Runs `receiving`, which reads the request, for no longer than the operation allows.
    pub async fn receive<T>(
        &self,
        receiving: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let operation = self.context.authorized.operation();
        let timeout = operation.receive_timeout(self.context.kernel.limits());
        match tokio::time::timeout(timeout, receiving).await {
            Ok(received) => received,
            Err(_) => Err(Failure::new(
                ErrorReason::Timeout,
                format!("The request did not arrive within {timeout:?}."),
            )),
        }
    }

    /// Answers the request. A failure holds only what this caller may see.
    pub async fn call<R: Handler>(self, request: R) -> Result<R::Response, Failure> {
        self.check(&request)?;

        let outcome = request.handle(&self.context).await;
        outcome.map_err(|failure| self.context.caller().visible_failure(failure))
    }

    fn check<R: Handler>(&self, request: &R) -> Result<(), Failure> {
        // A front door that mixed two routes up would otherwise apply the wrong rule.
        if R::OPERATION != self.context.authorized.operation() {
            return Err(Failure::new(
                ErrorReason::Internal,
                "The request was admitted for another operation.",
            ));
        }

        for profile_id in request.profile_ids() {
            self.context.principal().require_profile(profile_id)?;
        }
        Ok(())
    }
}

impl Context {
    pub(super) fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    pub(super) fn principal(&self) -> &Principal {
        self.authorized.principal()
    }

    /// Describes the caller to the kernel. A turn keeps the permit until it has ended.
    pub(super) fn caller(&self) -> Caller {
        let mut caller = self.principal().to_caller();
        caller.admission_permit = Some(self.permit());
        caller
    }

    /// Shares the request's permit with work that outlasts the handler.
    pub(super) fn permit(&self) -> Arc<AdmissionPermit> {
        Arc::clone(&self.permit)
    }

    /// Returns the tracker of the tasks that write turns' logs, which a shutdown waits for.
    pub(super) fn log_writers(&self) -> &TaskTracker {
        &self.log_writers
    }
}
