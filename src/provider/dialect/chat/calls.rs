//! Joins the fragments of a chat stream's tool calls and reasoning details.

use serde_json::Value;

use crate::failure::Failure;
use crate::limits::CALLS_PER_STEP;
use crate::proto::ErrorReason;
use crate::provider::ModelEvent;
use crate::provider::dialect::common::{Lenient, append, append_to, call, call_state, object};

#[derive(Default)]
pub struct Calls(Vec<Call>);

#[derive(Default)]
struct Call {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    /// Gemini's signature, behind its OpenAI-compatible endpoint.
    extra_content: Value,
}

impl Calls {
    pub fn add(&mut self, mut fragment: Value) -> Result<(), Failure> {
        let (index, id, name) = (
            fragment["index"].as_u64(),
            fragment["id"].text(),
            fragment["function"]["name"].text(),
        );
        // Some servers give every call the same index, or none, so a new id with a name is a new call.
        let continues = |call: &Call| match (id, name) {
            (_, "") => index.is_none() || call.index == index,
            ("", _) => index.is_some() && call.index == index,
            _ => call.index == index && (call.id == id || call.id.is_empty()),
        };
        let position = self.0.iter().rposition(continues).unwrap_or(self.0.len());
        if position >= CALLS_PER_STEP {
            return Err(Failure::provider(
                ErrorReason::LimitExceeded,
                format!("over {CALLS_PER_STEP} calls in one reply"),
            ));
        }
        if position == self.0.len() {
            self.0.push(Call {
                index,
                ..Call::default()
            });
        }
        let call = &mut self.0[position];
        for (field, given) in [(&mut call.id, id), (&mut call.name, name)] {
            if field.is_empty() {
                given.clone_into(field);
            }
        }
        match &fragment["function"]["arguments"] {
            whole @ Value::Object(_) => call.arguments = whole.to_string(),
            text => append(&mut call.arguments, text.text())?,
        }
        if let Some(extra_content) = fragment.get_mut("extra_content") {
            call.extra_content = extra_content.take();
        }
        Ok(())
    }

    pub fn has_any(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn take(&mut self) -> impl Iterator<Item = ModelEvent> {
        self.0.drain(..).flat_map(|it| {
            [
                call(&it.id, &it.name, it.arguments),
                call_state(&it.id, object! { "extra_content": it.extra_content }),
            ]
        })
    }
}

/// Adds a fragment of OpenRouter's `reasoning_details`, so that each block goes back as one entry.
pub fn add_detail(details: &mut Vec<Value>, fragment: Value) -> Result<(), Failure> {
    let is_readable = matches!(
        fragment["type"].text(),
        "reasoning.text" | "reasoning.summary"
    );
    let is_open = |last: &&mut Value| {
        last["type"] == fragment["type"]
            && last["index"] == fragment["index"]
            && last["signature"].text().is_empty()
    };
    let Some(last) = details
        .last_mut()
        .filter(|last| is_readable && is_open(last))
    else {
        details.push(fragment);
        return Ok(());
    };
    for (name, value) in fragment
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| !value.is_null())
    {
        match name.as_str() {
            "text" | "summary" => append_to(&mut last[name], value.text())?,
            _ => last[name] = value.clone(),
        }
    }
    Ok(())
}
