//! One model that a turn may run on, with its thinking level and its key.

use std::sync::Arc;

use super::{Plan, invalid};
use crate::failure::Failure;
use crate::failure::suggest::not_among;
use crate::file::{mime_essence, modality};
use crate::kernel::emitter::Emitter;
use crate::kernel::health::Endpoint;
use crate::kernel::history::{Transcript, files};
use crate::kernel::route::Route;
use crate::profile::{ModelChoice, Profile};
use crate::proto::{Control, ErrorReason, Modality, NoticeKind, Role, ThinkingLevel};
use crate::provider::{Credential, Thinking};

pub struct Leg {
    pub choice: Arc<ModelChoice>,
    pub thinking: Thinking,
    pub credential: Result<Credential, Failure>,
    asked_level: ThinkingLevel,
    key: Key,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Key {
    Usual,
    Overflow,
    Callers,
}

/// The model that a request names, and the thinking level that the profile pins for it.
pub fn choose<'a>(
    profile: &'a Profile,
    model: &str,
    select: &str,
) -> Result<(&'a Arc<ModelChoice>, ThinkingLevel), Failure> {
    let policy = &profile.models.policy;
    let label = policy
        .select
        .iter()
        .find(|selection| selection.label == select || select.is_empty());
    if label.is_none() && !select.is_empty() {
        return Err(invalid(
            "select",
            not_among(
                select,
                "a label of this profile",
                policy.select.iter().map(|it| &it.label),
            ),
        ));
    }
    let label = label.filter(|_| model.is_empty());
    let default = label
        .map(|label| &label.model)
        .or(policy.allow.first())
        .map_or("", String::as_str);
    let choice = profile
        .models
        .choices
        .get(if model.is_empty() { default } else { model });
    let choice = choice.ok_or_else(|| {
        invalid(
            "model",
            not_among(model, "in the profile's `allow`", &policy.allow),
        )
    })?;
    Ok((
        choice,
        first_set([
            label.map(|label| label.thinking()).unwrap_or_default(),
            policy.thinking(),
        ]),
    ))
}

impl Plan {
    pub fn route(&self) -> Result<Route, Failure> {
        let (request, models) = (&self.request, &self.profile.models);
        let (choice, pinned) = choose(&self.profile, &request.model, &request.select)?;
        ThinkingLevel::try_from(request.thinking_level)
            .map_err(|_| invalid("thinking_level", "is not a level"))?;
        let sets_thinking =
            request.thinking.is_some() || request.thinking_level() != ThinkingLevel::Unspecified;
        if sets_thinking
            && !models
                .policy
                .controls()
                .any(|control| control == Control::Thinking)
        {
            let field = if request.thinking.is_some() {
                "thinking"
            } else {
                "thinking_level"
            };
            return Err(invalid(
                field,
                "needs `thinking` in the profile's `model.controls`",
            ));
        }
        let fallbacks = models
            .policy
            .fallback
            .iter()
            .filter(|id| **id != choice.model.id)
            .filter_map(|id| models.choices.get(id));
        Ok(Route::new(
            Leg::new(self, choice, pinned),
            fallbacks
                .map(|choice| Leg::new(self, choice, pinned))
                .collect(),
        ))
    }
}

impl Leg {
    fn new(plan: &Plan, choice: &Arc<ModelChoice>, pinned: ThinkingLevel) -> Self {
        let (spec, provider, request) = (&choice.spec, &choice.model.provider, &plan.request);
        let toggle = spec.thinking.unwrap_or_default();
        let toggled = request.thinking.map(|on| {
            first_set(if on {
                [toggle.on(), ThinkingLevel::Medium]
            } else {
                [toggle.off(), ThinkingLevel::None]
            })
        });
        let asked_level = first_set([
            request.thinking_level(),
            toggled.unwrap_or_default(),
            pinned,
        ]);
        let is_off = request.thinking == Some(false) || asked_level == ThinkingLevel::None;
        let summaries = spec
            .summaries
            .and_then(|summaries| if is_off { summaries.off } else { summaries.on });

        let is_beyond_key = |name: &&str| {
            spec.key_builtins
                .as_ref()
                .is_some_and(|may| !may.names.iter().any(|it| it == name))
        };
        let (key, credential) = match (
            plan.builtins
                .iter()
                .map(|builtin| builtin.name())
                .find(is_beyond_key),
            provider.overflow_slot(),
        ) {
            _ if plan.profile.models.policy.caller_credentials => (
                Key::Callers,
                provider.caller_credential(&request.credentials),
            ),
            (Some(_), Some(slot)) => (Key::Overflow, provider.credential(slot)),
            (Some(builtin), None) => {
                let message = format!(
                    "`{builtin}` is outside the model's `key_builtins`, and {} has no `overflow_key`",
                    provider.id()
                );
                (
                    Key::Usual,
                    Err(Failure::new(ErrorReason::MissingCredentials, message)),
                )
            }
            (None, _) => (Key::Usual, provider.credential(&spec.key)),
        };
        let thinking = Thinking {
            level: choice.model.thinking_level(asked_level),
            summaries,
        };
        Self {
            choice: Arc::clone(choice),
            thinking,
            credential,
            asked_level,
            key,
        }
    }

    /// `None` on a caller's own key, whose failures say nothing about anyone else's.
    pub fn endpoint(&self) -> Option<Endpoint> {
        let (model, credential) = (
            &self.choice.model,
            self.credential
                .as_ref()
                .ok()
                .filter(|_| self.key != Key::Callers)?,
        );
        Some(Endpoint {
            provider: model.provider.id().to_owned(),
            wire_id: model.target.wire_id.clone(),
            key: credential.fingerprint().to_vec(),
        })
    }

    pub fn blame(&self, failure: &Failure) -> String {
        format!("{}: {}", self.choice.model.id, failure.reason().word())
    }

    /// The notices that go with taking this leg.
    pub fn announce(&self, emitter: &Emitter) {
        let (model, level) = (&self.choice.model, self.thinking.level);
        if level != self.asked_level {
            let [asked, sent] = [self.asked_level, level].map(|level| level.word());
            emitter.notice(NoticeKind::ThinkingClamped, 1, format!("{asked} to {sent}"));
        }
        emitter.notice(
            NoticeKind::ModelDeprecated,
            model.deprecated.into(),
            &model.id,
        );
        emitter.notice(
            NoticeKind::KeyOverflow,
            (self.key == Key::Overflow).into(),
            model.provider.id(),
        );
    }

    /// The key to try after a rate limit, if the operator asks for that.
    pub fn overflow_key(&self) -> Option<Credential> {
        let provider = &self.choice.model.provider;
        let slot = provider
            .overflow_slot()
            .filter(|slot| self.key == Key::Usual && *slot != self.choice.spec.key);
        provider
            .credential(slot.filter(|_| provider.overflows_on_rate_limit())?)
            .ok()
    }

    pub fn use_overflow_key(&mut self, emitter: &Emitter) {
        if let Some(credential) = self.overflow_key() {
            (self.key, self.credential) = (Key::Overflow, Ok(credential));
            emitter.notice(NoticeKind::KeyOverflow, 1, self.choice.model.provider.id());
        }
    }

    /// Refuses files that the model cannot read, and output that it cannot make.
    pub fn check_modalities(&self, plan: &Plan, transcript: &Transcript) -> Result<(), Failure> {
        let (model, outputs) = (&self.choice.model, &plan.profile.outputs);
        let refuse = |what: String| {
            Err(Failure::new(
                ErrorReason::Unsupported,
                format!("{} does not {what}.", model.id),
            ))
        };
        let output = outputs
            .image
            .as_ref()
            .map(|_| Modality::Image)
            .or(outputs.speech.as_ref().map(|_| Modality::Audio))
            .unwrap_or(Modality::Text);
        if model
            .output_modalities
            .as_ref()
            .is_some_and(|known| !known.contains(&output))
        {
            return refuse(format!("make {}", output.word()));
        }
        let mut given = transcript
            .messages()
            .iter()
            .filter(|message| message.role() != Role::Assistant)
            .flat_map(files);
        given
            .find(|file| !self.reads(&file.mime_type))
            .map_or(Ok(()), |file| {
                refuse(format!("take files of type {}", file.mime_type))
            })
    }

    pub fn reads(&self, mime_type: &str) -> bool {
        let kind = modality(&mime_essence(mime_type));
        kind == Modality::Text
            || self
                .choice
                .model
                .input_modalities
                .as_ref()
                .is_none_or(|known| known.contains(&kind))
    }
}

fn first_set<const N: usize>(levels: [ThinkingLevel; N]) -> ThinkingLevel {
    levels
        .into_iter()
        .find(|level| *level != ThinkingLevel::Unspecified)
        .unwrap_or_default()
}
