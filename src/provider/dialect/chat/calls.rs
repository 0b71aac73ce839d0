//! Joins the fragments of a chat stream's tool calls.

use serde_json::Value;

use super::wire::chunk::{Arguments, ToolCallDelta};
use crate::failure::Failure;
use crate::limits::MAX_CALLS_PER_STEP;
use crate::proto::ErrorReason;
use crate::provider::ModelEvent;
use crate::provider::dialect::common::json::object;
use crate::provider::dialect::common::kept::KeptValues;
use crate::provider::dialect::common::model_event;
use crate::provider::dialect::common::reply::append;

/// The calls of one reply, in the order in which they began. The stream does not say when a call is
/// whole, so they are all held until it ends.
#[derive(Default)]
pub struct PendingCalls {
    calls: Vec<PendingCall>,
    kept: KeptValues,
}

#[derive(Default)]
struct PendingCall {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    extra_content: Option<Value>,
}

impl PendingCalls {
    pub fn add(
        &mut self,
        fragment: ToolCallDelta,
        events: &mut Vec<ModelEvent>,
    ) -> Result<(), Failure> {
        if let Some(extra_content) = &fragment.extra_content {
            self.kept.add(extra_content)?;
        }

        let continued = self
            .calls
            .iter()
            .rposition(|call| call.is_continued_by(&fragment));
        let position = match continued {
            Some(position) => position,
            None => self.begin_call(fragment.index)?,
        };
        self.calls[position].add(fragment, events)
    }

    pub fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    pub fn flush(&mut self, events: &mut Vec<ModelEvent>) {
        for call in self.calls.drain(..) {
            let state = object! { "extra_content": call.extra_content };
            events.push(model_event::call(&call.id, &call.name, call.arguments));
            events.push(model_event::call_state(&call.id, state));
        }
    }

    /// Returns the new call's position.
    fn begin_call(&mut self, index: Option<u64>) -> Result<usize, Failure> {
        let position = self.calls.len();
        if position >= MAX_CALLS_PER_STEP {
            return Err(Failure::provider(
                ErrorReason::LimitExceeded,
                format!("over {MAX_CALLS_PER_STEP} calls in one reply"),
            ));
        }

        self.calls.push(PendingCall {
            index,
            ..PendingCall::default()
        });
        Ok(position)
    }
}

impl PendingCall {
    /// Some servers give every call the same index, or none, so a new name is a new call, and so is
    /// a new id with a name.
    fn is_continued_by(&self, fragment: &ToolCallDelta) -> bool {
        let has_same_index = self.index == fragment.index;
        if fragment.function.name.is_empty() {
            return has_same_index || fragment.index.is_none();
        }
        if !self.name.is_empty() && self.name != fragment.function.name {
            return false;
        }
        if fragment.id.is_empty() {
            return has_same_index && fragment.index.is_some();
        }
        if self.id == fragment.id {
            return has_same_index || fragment.index.is_none();
        }
        has_same_index && self.id.is_empty()
    }

    fn add(
        &mut self,
        fragment: ToolCallDelta,
        events: &mut Vec<ModelEvent>,
    ) -> Result<(), Failure> {
        if self.id.is_empty() {
            self.id = fragment.id;
        }
        if self.name.is_empty() {
            self.name = fragment.function.name;
        }
        match fragment.function.arguments {
            Arguments::Fragment(text) => {
                append(&mut self.arguments, &text)?;
                model_event::push_arguments(events, &self.id, &self.name, &text);
            }
            Arguments::Whole(arguments) => append(&mut self.arguments, arguments.get())?,
        }
        if fragment.extra_content.is_some() {
            self.extra_content = fragment.extra_content;
        }
        Ok(())
    }
}
