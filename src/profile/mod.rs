//! Profiles, checked and compiled once so that a turn only reads them.

mod allowlist;
mod compaction;
mod enums;
mod fields;
mod guards;
mod input_guards;
mod inputs;
mod models;
mod outputs;
mod preflight;
mod projection;
mod quota;
mod registry;
mod set;

use std::collections::BTreeMap;
use std::sync::Arc;

use prost::Message as _;
use ring::digest;

pub use allowlist::ToolAllowlist;
pub use compaction::{Compaction, KeepRecent};
pub use fields::FieldCheck;
pub use guards::Guards;
pub use input_guards::{Injections, InputGuards};
pub use inputs::{file_limit, type_matches};
pub use models::{ModelChoice, Models, Retry, parse_budget};
pub use outputs::Outputs;
pub use quota::Quota;
pub use registry::ProfileRegistry;
pub use set::{NamedSchema, ProfileSet};

use crate::failure::Faults;
use crate::limits::ID_BYTES;
use crate::proto::{self as pb, Hook};
use crate::provider::ProviderRegistry;

/// How often an answer is asked for again when the profile does not say.
const DEFAULT_RETRIES: u32 = 2;

/// A profile that passed every check.
#[derive(Debug)]
pub struct Profile {
    pub source: pb::Profile,
    /// A hash of the profile and the schemas that it uses.
    pub revision: String,
    pub identity: pb::Identity,
    pub models: Models,
    pub allowlist: ToolAllowlist,
    pub inputs: pb::Inputs,
    pub outputs: Outputs,
    pub guards: Guards,
}

impl Profile {
    pub fn id(&self) -> &str {
        &self.source.id
    }

    /// The hooks without which a turn on `choice` cannot keep the profile's rules.
    pub fn required_hooks(&self, choice: &ModelChoice) -> impl Iterator<Item = Hook> {
        let hooks = [
            (
                Hook::Validate,
                self.outputs.fields.iter().any(|field| field.host),
            ),
            (Hook::JudgeEgress, self.guards.host_judges),
            (
                Hook::DecideCompaction,
                choice
                    .compaction
                    .as_ref()
                    .is_some_and(|policy| policy.host_trigger),
            ),
        ];
        hooks
            .into_iter()
            .filter_map(|(hook, required)| required.then_some(hook))
    }

    /// `None` if it added to `faults`, whose paths start with `at`.
    fn compile(
        source: &pb::Profile,
        at: &str,
        schemas: &BTreeMap<String, Arc<NamedSchema>>,
        providers: &ProviderRegistry,
        faults: &mut Faults,
    ) -> Option<Self> {
        let faults_before = faults.count();
        faults.check(format_args!("{at}.id"), check_id(&source.id));
        enums::check(source, at, faults);
        let allowlist = ToolAllowlist::compile(source, at, faults);
        let models = Models::compile(source, at, providers, faults);
        for id in models
            .choices
            .iter()
            .filter(|(_, it)| allowlist.allows_functions() && !it.model.tool_calling)
            .map(|(id, _)| id)
        {
            faults.add(
                format!("{at}.model.config.{id}.tool_calling"),
                "the profile has tools, and nobody says that this model calls them; set this if it does",
            );
        }
        let inputs = inputs::check(source, at, faults);
        let outputs = Outputs::compile(source, at, &inputs, schemas, faults);
        let guards = Guards::compile(source, at, faults);
        (faults.count() == faults_before).then(|| Self {
            source: source.clone(),
            revision: revision(source, &outputs),
            identity: source.identity.clone().unwrap_or_default(),
            models,
            allowlist,
            inputs,
            outputs,
            guards,
        })
    }
}

fn revision(source: &pb::Profile, outputs: &Outputs) -> String {
    let mut hash = digest::Context::new(&digest::SHA256);
    hash.update(&source.encode_length_delimited_to_vec());
    for schema in outputs.schemas.values() {
        hash.update(&schema.source.encode_length_delimited_to_vec());
    }
    hex::encode(&hash.finish().as_ref()[..8])
}

fn check_id(id: &str) -> Result<(), String> {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    if id.is_empty() {
        Err("an id is required".to_owned())
    } else if id.len() > ID_BYTES || !id.bytes().all(allowed) {
        Err(format!(
            "an id has up to {ID_BYTES} letters, digits, `.`, `_` and `-`"
        ))
    } else {
        Ok(())
    }
}

/// A whole number from `range`, or its start if `value` is outside.
fn bounded(
    value: i32,
    range: std::ops::RangeInclusive<u32>,
    path: String,
    faults: &mut Faults,
) -> u32 {
    u32::try_from(value)
        .ok()
        .filter(|value| range.contains(value))
        .unwrap_or_else(|| {
            faults.add(
                path,
                format!(
                    "must be from {} to {}, not {value}",
                    range.start(),
                    range.end()
                ),
            );
            *range.start()
        })
}
