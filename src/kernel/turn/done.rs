//! What the `done` event has in it for every kind of turn.

use crate::kernel::context::TurnContext;
use crate::kernel::outcome::Conclusion;
use crate::proto as pb;

/// Logs how the turn ended, and returns a `done` event with its stop, its error and its notices.
pub(super) fn done_event(context: &TurnContext, conclusion: Conclusion) -> pb::Done {
    log(&conclusion);
    let stop = conclusion.stop();
    let caller = &context.spec.caller;
    let failure = conclusion
        .failure
        .map(|failure| caller.visible_failure(failure));
    pb::Done {
        stop: Some(stop),
        error: failure.map(pb::Error::from),
        notices: context.events.trace.notices(),
        turn_id: context.spec.turn_id.clone(),
        ..Default::default()
    }
}

fn log(conclusion: &Conclusion) {
    let kind = conclusion.kind;
    let native = &conclusion.native;
    let Some(failure) = &conclusion.failure else {
        tracing::debug!(?kind, ?native, "turn ended");
        return;
    };
    tracing::warn!(
        ?kind,
        ?native,
        reason = ?failure.reason(),
        status = failure.provider_status,
        "turn failed"
    );
}
