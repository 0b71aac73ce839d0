//! A profile as a host may see it.
//!
//! Fields are copied in by name, so that a new one stays private until it is added here.

use super::compiled::Profile;
use super::models::Models;
use super::outputs::Outputs;
use crate::proto as pb;
use crate::provider::Model;

impl Profile {
    /// Returns what a host needs to build requests and a UI.
    pub fn projection(&self) -> pb::Profile {
        let identity = pb::Identity {
            handle: self.identity.handle.clone(),
            chat: self.identity.chat,
            ..Default::default()
        };
        let inputs = pb::Inputs {
            text: Some(self.inputs.text.unwrap_or(true)),
            ..self.inputs.clone()
        };
        pb::Profile {
            id: self.source.id.clone(),
            identity: Some(identity),
            model: Some(public_policy(&self.models)),
            tools: self.source.tools.clone(),
            inputs: Some(inputs),
            outputs: Some(public_outputs(&self.outputs)),
            guardrails: None,
        }
    }
}

fn public_policy(models: &Models) -> pb::ModelPolicy {
    let policy = &models.policy;
    let config = models
        .choices
        .iter()
        .map(|(id, choice)| (id.clone(), public_spec(&choice.model)))
        .collect();
    pb::ModelPolicy {
        allow: policy.allow.clone(),
        config,
        select: policy.select.clone(),
        thinking: policy.thinking,
        controls: policy.controls.clone(),
        max_steps: Some(models.max_steps.cast_signed()),
        caller_credentials: policy.caller_credentials,
        ..Default::default()
    }
}

fn public_spec(model: &Model) -> pb::ModelSpec {
    pb::ModelSpec {
        thinking_levels: enum_numbers(&model.thinking_levels),
        context_window: model
            .context_window
            .and_then(|tokens| tokens.try_into().ok()),
        input_modalities: enum_numbers(model.input_modalities.iter().flatten()),
        ..Default::default()
    }
}

fn public_outputs(outputs: &Outputs) -> pb::Outputs {
    let continuation = pb::ContinuationPolicy {
        allow_continue: Some(pb::StopKinds {
            kinds: enum_numbers(&outputs.allow_continue),
        }),
        auto_continue: Some(pb::StopKinds {
            kinds: enum_numbers(&outputs.auto_continue),
        }),
    };
    pb::Outputs {
        structured: outputs.structured.clone(),
        image: outputs.image.clone(),
        speech: outputs.speech.clone(),
        streaming: Some(outputs.streaming),
        continuation: Some(continuation),
        validation: None,
    }
}

fn enum_numbers<'a, Enum>(values: impl IntoIterator<Item = &'a Enum>) -> Vec<i32>
where
    Enum: Copy + Into<i32> + 'a,
{
    values.into_iter().copied().map(Enum::into).collect()
}
