//! Runs a turn inside another, through the same loop.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use tokio::time::Instant;

use super::parts::{Placement, TurnParts};
use super::start::start;
use crate::failure::Failure;
use crate::kernel::background::with_background;
use crate::kernel::budget::Meter;
use crate::kernel::child::{ChildRunner, ChildSpec};
use crate::kernel::context::TurnContext;
use crate::kernel::engine::Engine;
use crate::kernel::events::Turn;
use crate::kernel::model::PromptSource;
use crate::kernel::request::InputFields;
use crate::proto::trace::TraceRecord;
use crate::proto::turn_event::Event;
use crate::proto::{self as pb, Purpose};
use crate::tool::ToolSupply;
use crate::trace::duration_or_zero;

/// Runs the children of one turn. It needs only shared references to the parent, since a child's
/// spending reaches the parent through their linked meters.
pub(super) struct Children<'a> {
    engine: &'a Arc<Engine>,
    parent: &'a TurnContext,
    parent_meter: &'a Meter,
}

impl<'a> Children<'a> {
    pub fn new(engine: &'a Arc<Engine>, parent: &'a TurnContext, parent_meter: &'a Meter) -> Self {
        Self {
            engine,
            parent,
            parent_meter,
        }
    }

    /// Refuses a child whose profile could not call its model. It spends and reserves nothing.
    pub fn check(&self, mut spec: ChildSpec) -> Result<(), Failure> {
        let (parts, _fields, _stream) = self.open(&mut spec)?;
        let source = PromptSource::new(&parts.context, &[], &parts.tools);
        source.check_target(parts.router.current(), &parts.meter)
    }

    fn open(&self, spec: &mut ChildSpec) -> Result<(TurnParts, InputFields, Turn), Failure> {
        let input = std::mem::take(&mut spec.input);
        let checker = self.engine.request_checker();
        let (request, fields) =
            checker.check_child(&self.parent.spec, spec.profile.clone(), input)?;
        let placement = Placement::Child {
            spec,
            parent_meter: self.parent_meter,
        };
        let supply = ToolSupply::from(Arc::clone(&self.parent.configured_tools));
        let (parts, stream) = TurnParts::open(self.engine, request, &supply, placement)?;
        Ok((parts, fields, stream))
    }

    async fn run_child(&self, mut spec: ChildSpec) -> Result<pb::Done, Failure> {
        let (parts, fields, stream) = self.open(&mut spec)?;
        let runner = start(parts, fields).await?;

        let interrupt = runner.context().interrupt.clone();
        let pass_on_interrupt = async {
            let cause = self.parent.interrupt.wait().await;
            interrupt.raise(cause);
        };
        let offset = self.parent.events.trace.offset(Instant::now());
        let (record, done) = tokio::join!(
            with_background(runner.run(), pass_on_interrupt),
            self.forward_events(stream, &spec),
        );
        self.add_to_trace(record, offset, spec.purpose);
        Ok(done)
    }

    /// Reads the child's events to their end, and returns its `done`.
    async fn forward_events(&self, mut stream: Turn, spec: &ChildSpec) -> pb::Done {
        let mut done = pb::Done::default();
        while let Some(numbered) = stream.next().await {
            match numbered.event {
                Some(Event::Done(last)) => done = last,
                Some(event) => {
                    if let Some(forwarded) = (spec.forward_event)(event) {
                        self.parent.events.emit(forwarded);
                    }
                }
                None => {}
            }
        }
        done
    }

    /// A child has no trace record of its own. `offset` is when it began, on its parent's timeline.
    fn add_to_trace(&self, record: TraceRecord, offset: Duration, purpose: Purpose) {
        for mut call in record.provider_calls {
            call.offset = (offset + duration_or_zero(call.offset)).try_into().ok();
            call.set_purpose(purpose);
            self.parent.events.trace.add_provider_call(call);
        }
    }
}

impl ChildRunner for Children<'_> {
    fn run(&self, spec: ChildSpec) -> BoxFuture<'_, Result<pb::Done, Failure>> {
        Box::pin(self.run_child(spec))
    }

    fn calls_left(&self) -> u32 {
        self.parent_meter.calls_left()
    }
}
