//! What a request and its profile settle before any provider is called.

mod bounds;
mod input;
mod leg;

use std::borrow::Cow;
use std::sync::Arc;

use rust_decimal::Decimal;

pub use input::{check_unanswered, user_messages};
pub use leg::{Leg, choose};

use super::history::new_id;
use super::secrets::Secrets;
use super::{Caller, Kernel, Owner, prompts};
use crate::failure::Failure;
use crate::failure::suggest::not_among;
use crate::guard::Canary;
use crate::guard::pseudonym::Form;
use crate::keyring::KeyPurpose;
use crate::profile::{Profile, parse_budget};
use crate::proto::{self as pb, Enforcement, ErrorReason, Role, SchemaSupport};
use crate::provider::{Builtin, Format, Model};
use crate::schema::Schema;

pub struct Plan {
    pub turn_id: String,
    pub owner: Owner,
    pub admin: bool,
    pub admission_permit: Option<super::running::Share>,
    /// It is one tool call of the host's, with no model.
    pub is_invocation: bool,
    /// It goes on from a pause with no new input, and so is the same turn as before the pause.
    pub continues_pause: bool,
    pub profile: Arc<Profile>,
    /// With its `input` taken out.
    pub request: pb::RunTurnRequest,
    /// Its history and new content move to the transcript as the turn opens.
    pub input: pb::TurnInput,
    pub system: String,
    pub canary: Option<Arc<Canary>>,
    pub secrets: Arc<Secrets>,
    pub schema: Option<Arc<Schema>>,
    pub builtins: Vec<Builtin>,
    pub budget: Option<Decimal>,
}

impl Plan {
    pub fn new(
        kernel: &Kernel,
        mut request: pb::RunTurnRequest,
        caller: &Caller,
    ) -> Result<Self, Failure> {
        bounds::check(&request, kernel.limits())?;
        let profile = Arc::clone(kernel.profiles().current().profile(&request.profile)?);
        let (input, owner, turn_id) = (
            request.input.take().unwrap_or_default(),
            Owner::new(caller, &request.subject),
            new_id(),
        );
        for (slot, value) in &input.slots {
            let fault = match profile.inputs.slots.get(slot) {
                None => not_among(slot, "a slot of this profile", profile.inputs.slots.keys()),
                Some(declared) if !declared.values.contains(value) => {
                    not_among(value, "a value of this slot", &declared.values)
                }
                Some(_) => continue,
            };
            return Err(invalid(format!("input.slots.{slot}"), fault));
        }
        if !request.credentials.is_empty() && !profile.models.policy.caller_credentials {
            return Err(invalid(
                "credentials",
                "this profile does not take the caller's keys",
            ));
        }
        let identity = profile
            .identity
            .system_by_role
            .get(&input.role)
            .unwrap_or(&profile.identity.system);
        let mut system = prompts::paragraphs([identity.as_str(), &request.system]);
        let is_system = |message: &pb::Message| message.role() == Role::System;
        let has_system_text = !system.is_empty() || input.history.iter().any(is_system);
        let canary = profile
            .guards
            .canary
            .unwrap_or(has_system_text)
            .then(|| canary(kernel, &profile, &turn_id));
        if let Some(canary) = &canary {
            let closing = canary.closing(profile.guards.fences);
            system = prompts::paragraphs([canary.opening().as_str(), &system, &closing]);
        }
        let secrets = Secrets::new(
            &profile.guards.input.to_hide,
            kernel.keyring(),
            &owner,
            &request.conversation_id,
        );
        let budget = parse_budget(&request.max_budget_usd)
            .map_err(|fault| invalid("max_budget_usd", fault))?;
        Ok(Self {
            system,
            secrets: Arc::new(secrets),
            schema: schema(&profile, &request, &input)?,
            builtins: builtins(&profile, &request)?,
            budget: budget.into_iter().chain(profile.models.budget).min(),
            admin: caller.admin,
            admission_permit: caller.admission_permit.clone(),
            is_invocation: false,
            continues_pause: false,
            turn_id,
            owner,
            profile,
            request,
            input,
            canary,
        })
    }

    /// How `model` is asked for the answer's form, and the system text that goes with that.
    /// `schema` is the answer's schema as the model is to see it, if there is one.
    pub fn format_and_system<'a>(
        &'a self,
        model: &Model,
        has_tools: bool,
        schema: Option<&'a serde_json::Value>,
    ) -> (Format<'a>, Cow<'a, str>) {
        let Some(schema) = schema else {
            return (
                self.profile.outputs.media_format(&self.input.slots),
                self.system.as_str().into(),
            );
        };
        let (quirks, structured) = (
            &model.target.quirks,
            self.profile.outputs.structured.as_ref(),
        );
        let by_prompt = structured.is_some_and(|it| it.enforcement() == Enforcement::Prompt)
            || (has_tools && quirks.schema_excludes_tools());
        let instructed =
            || prompts::paragraphs([self.system.as_str(), &prompts::schema(schema)]).into();
        match quirks.schema_support() {
            SchemaSupport::Native | SchemaSupport::Unspecified if !by_prompt => {
                (Format::Schema(schema), self.system.as_str().into())
            }
            SchemaSupport::JsonMode if !by_prompt && schema["type"] == "object" => {
                (Format::Json, instructed())
            }
            _ => (Format::Text, instructed()),
        }
    }

    pub fn answer_form(&self) -> Form {
        if self.schema.is_some() {
            Form::Json
        } else {
            Form::Text
        }
    }

    /// Apart from [`Self::new`], since a request that asks a model for no answer needs no schema.
    pub fn require_schema(&self) -> Result<(), Failure> {
        match &self.profile.outputs.structured {
            Some(pb::StructuredOutput { by, .. }) if self.schema.is_none() && !by.is_empty() => {
                Err(invalid(
                    format!("input.slots.{by}"),
                    "must be a value that picks a schema",
                ))
            }
            _ => Ok(()),
        }
    }
}

pub fn invalid(path: impl Into<String>, message: impl std::fmt::Display) -> Failure {
    Failure::at(ErrorReason::InvalidRequest, path, message)
}

/// The same for all of a profile's conversations, so that they share a provider's cache of the system text.
fn canary(kernel: &Kernel, profile: &Profile, turn_id: &str) -> Arc<Canary> {
    let turn = if profile.guards.canary_per_turn {
        turn_id
    } else {
        ""
    };
    let parts = [profile.id().as_bytes(), turn.as_bytes()];
    let secret = kernel.keyring().derive(KeyPurpose::Canary, &parts);
    Arc::new(Canary::new(secret))
}

fn schema(
    profile: &Profile,
    request: &pb::RunTurnRequest,
    input: &pb::TurnInput,
) -> Result<Option<Arc<Schema>>, Failure> {
    let structured = profile.outputs.structured.as_ref();
    if !request.output_schema_json.is_empty() {
        if !structured.is_some_and(|structured| structured.allow_request_schema) {
            return Err(invalid(
                "output_schema_json",
                "needs `outputs.structured.allow_request_schema` in the profile",
            ));
        }
        let schema = Schema::compile_cached(&request.output_schema_json)
            .map_err(|fault| invalid("output_schema_json", fault))?;
        return Ok(Some(schema));
    }
    let Some(pb::StructuredOutput {
        schema,
        by,
        map,
        fallback,
        ..
    }) = structured
    else {
        return Ok(None);
    };
    let id = if by.is_empty() {
        schema
    } else {
        input
            .slots
            .get(by)
            .and_then(|value| map.get(value))
            .unwrap_or(fallback)
    };
    Ok(profile
        .outputs
        .schemas
        .get(id)
        .map(|named| Arc::clone(&named.schema)))
}

fn builtins(profile: &Profile, request: &pb::RunTurnRequest) -> Result<Vec<Builtin>, Failure> {
    let permitted = |builtin: Builtin| match &profile.outputs.image {
        _ if !profile.allowlist.allows(builtin.name()) => {
            Err("is not in the profile's `tools.allow`")
        }
        Some(image) if !image.allow_grounding => {
            Err("needs `outputs.image.allow_grounding` in the profile")
        }
        _ => Ok(builtin),
    };
    let switched_on = Builtin::ALL
        .into_iter()
        .filter(|builtin| request.tools.get(builtin.name()) == Some(&true));
    switched_on
        .map(|builtin| {
            permitted(builtin).map_err(|fault| invalid(format!("tools.{}", builtin.name()), fault))
        })
        .collect()
}
