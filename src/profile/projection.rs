//! A profile as a host may see it.

use super::Profile;
use crate::proto as pb;

impl Profile {
    /// What a host needs to build requests and a UI. Fields are copied in by name, so that a new one stays
    /// private until it is added here.
    pub fn projection(&self) -> pb::Profile {
        let (policy, outputs) = (&self.models.policy, &self.outputs);
        let public_spec = |choice: &super::ModelChoice| pb::ModelSpec {
            thinking_levels: choice
                .model
                .thinking_levels
                .iter()
                .map(|level| *level as i32)
                .collect(),
            context_window: choice
                .model
                .context_window
                .and_then(|tokens| tokens.try_into().ok()),
            input_modalities: choice
                .model
                .input_modalities
                .iter()
                .flatten()
                .map(|kind| *kind as i32)
                .collect(),
            ..Default::default()
        };
        let stop_kinds = |kinds: &[pb::StopKind]| pb::StopKinds {
            kinds: kinds.iter().map(|kind| *kind as i32).collect(),
        };
        pb::Profile {
            id: self.source.id.clone(),
            identity: Some(pb::Identity {
                handle: self.identity.handle.clone(),
                chat: self.identity.chat,
                ..Default::default()
            }),
            model: Some(pb::ModelPolicy {
                allow: policy.allow.clone(),
                config: self
                    .models
                    .choices
                    .iter()
                    .map(|(id, choice)| (id.clone(), public_spec(choice)))
                    .collect(),
                select: policy.select.clone(),
                thinking: policy.thinking,
                controls: policy.controls.clone(),
                max_steps: Some(self.models.max_steps.cast_signed()),
                caller_credentials: policy.caller_credentials,
                ..Default::default()
            }),
            tools: self.source.tools.clone(),
            inputs: Some(pb::Inputs {
                text: Some(self.inputs.text.unwrap_or(true)),
                ..self.inputs.clone()
            }),
            outputs: Some(pb::Outputs {
                structured: outputs.structured.clone(),
                image: outputs.image.clone(),
                speech: outputs.speech.clone(),
                streaming: Some(outputs.streaming),
                continuation: Some(pb::ContinuationPolicy {
                    allow_continue: Some(stop_kinds(&outputs.allow_continue)),
                    auto_continue: Some(stop_kinds(&outputs.auto_continue)),
                }),
                validation: None,
            }),
            guardrails: None,
        }
    }
}
