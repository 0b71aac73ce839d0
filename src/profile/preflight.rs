//! What keeps every turn of a profile from running on one of its models.
//!
//! Much of it rests on the catalog, which changes with each release. So in the config file it is a warning, and an
//! upgrade never keeps a server from starting.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{ModelChoice, Profile};
use crate::proto::{self as pb, Control, ErrorReason, Modality, Role, ThinkingLevel, part::Kind};
use crate::provider::{Format, Prompt, Thinking};

impl Profile {
    /// Each model's obstacle, if they all have one.
    pub(super) fn obstacles(&self) -> Option<String> {
        let each = self
            .models
            .choices
            .iter()
            .map(|(id, choice)| Some(format!("{id}: {}", self.preflight(choice)?)));
        Some(each.collect::<Option<Vec<_>>>()?.join(" "))
    }

    pub fn preflight(&self, choice: &ModelChoice) -> Option<String> {
        self.missing_price(choice)
            .or_else(|| self.missing_modality(choice))
            .or_else(|| self.refused_pins(choice))
    }

    fn missing_price(&self, choice: &ModelChoice) -> Option<String> {
        let has_cap = self
            .models
            .budget
            .or(self.guards.quota.and_then(|quota| quota.usd_per_day))
            .is_some();
        let usage = pb::Usage {
            input_tokens: 1,
            output_tokens: 1,
            ..Default::default()
        };
        (has_cap
            && choice
                .model
                .cost(&usage, Timestamp::now())
                .total_usd
                .is_none())
        .then(|| {
            "it has no known price, so the cap on spending cannot be kept. Give it a `price`."
                .to_owned()
        })
    }

    fn missing_modality(&self, choice: &ModelChoice) -> Option<String> {
        let (wanted, name) = match self.outputs.media_format(&BTreeMap::new()) {
            Format::Image { .. } => (Modality::Image, "images"),
            Format::Speech { .. } => (Modality::Audio, "speech"),
            _ => (Modality::Text, "text"),
        };
        (!choice.model.output_modalities.as_ref()?.contains(&wanted))
            .then(|| format!("it does not make {name}."))
    }

    /// Encodes a one-word prompt at each thinking level that a request could get.
    fn refused_pins(&self, choice: &ModelChoice) -> Option<String> {
        let (policy, no_slots) = (&self.models.policy, BTreeMap::new());
        let parts = vec![pb::Part {
            kind: Some(Kind::Text("Hello".to_owned())),
            ..Default::default()
        }];
        let messages = [pb::Message {
            role: Role::User.into(),
            parts,
            ..Default::default()
        }];
        let refusal = |level: ThinkingLevel| {
            let encoded = choice.model.encode(&Prompt {
                target: &choice.model.target,
                system: "",
                messages: &messages,
                tools: &[],
                builtins: &[],
                thinking: Thinking {
                    level,
                    summaries: None,
                },
                format: self.outputs.media_format(&no_slots),
                max_output_tokens: choice.spec.max_output_tokens.map(i32::cast_unsigned),
                temperature: choice.spec.temperature,
                continuation: None,
                store: false,
                previous_interaction_id: None,
            });
            encoded
                .err()
                .filter(|failure| failure.reason() == ErrorReason::Unsupported)
        };
        let of_labels = policy
            .select
            .iter()
            .map(pb::Selection::thinking)
            .filter(|level| *level != ThinkingLevel::Unspecified);
        let switched_off = policy
            .controls()
            .any(|it| it == Control::Thinking)
            .then_some(ThinkingLevel::None);
        let levels = [policy.thinking()]
            .into_iter()
            .chain(of_labels)
            .chain(switched_off);
        levels
            .map(refusal)
            .collect::<Option<Vec<_>>>()?
            .first()
            .map(ToString::to_string)
    }
}
