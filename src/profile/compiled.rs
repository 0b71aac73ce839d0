//! A whole profile, put together from its compiled sections.

use prost::Message;
use ring::digest;

use super::allowlist::ToolAllowlist;
use super::checks::check_id;
use super::guards::Guards;
use super::models::{ModelChoice, Models};
use super::outputs::Outputs;
use super::schemas::Schemas;
use super::{enums, inputs};
use crate::failure::Faults;
use crate::proto::{self as pb, Hook};
use crate::provider::ProviderRegistry;

/// How much of a profile's hash is its revision.
const REVISION_BYTES: usize = 8;

/// A profile that passed every check, with its models resolved and its rules compiled. It never
/// changes: an edit makes a new one, and a running turn keeps the one that it started with.
#[derive(Debug)]
pub struct Profile {
    /// The profile as it was written.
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
    /// Returns `None` if it added to `faults`, whose paths start with `path`.
    pub(super) fn compile(
        source: &pb::Profile,
        path: &str,
        schemas: &Schemas,
        providers: &ProviderRegistry,
        faults: &mut Faults,
    ) -> Option<Self> {
        let faults_before = faults.count();
        faults.check(format_args!("{path}.id"), check_id(&source.id));
        enums::check(source, path, faults);

        let allowlist = ToolAllowlist::compile(source, path, faults);
        let models = Models::compile(source, path, providers, faults);
        if allowlist.allows_functions() {
            require_tool_calling(&models, path, faults);
        }
        let inputs = inputs::check(source, path, faults);
        let outputs = Outputs::compile(source, path, &inputs, schemas, faults);
        let guards = Guards::compile(source, path, faults);
        if faults.count() > faults_before {
            return None;
        }

        Some(Self {
            source: source.clone(),
            revision: revision(source, &outputs.schemas),
            identity: source.identity.clone().unwrap_or_default(),
            models,
            allowlist,
            inputs,
            outputs,
            guards,
        })
    }

    pub fn id(&self) -> &str {
        &self.source.id
    }

    /// Lists the hooks without which a turn on `choice` cannot keep the profile's rules.
    pub fn required_hooks(&self, choice: &ModelChoice) -> impl Iterator<Item = Hook> {
        let mut hooks = Vec::new();
        if self.outputs.fields.iter().any(|field| field.host) {
            hooks.push(Hook::Validate);
        }
        if self.guards.host_judges {
            hooks.push(Hook::JudgeEgress);
        }
        if let Some(compaction) = &choice.compaction
            && compaction.host_trigger
        {
            hooks.push(Hook::DecideCompaction);
        }
        hooks.into_iter()
    }
}

fn require_tool_calling(models: &Models, path: &str, faults: &mut Faults) {
    for (id, choice) in &models.choices {
        if !choice.model.tool_calling {
            let message = "the profile has tools, and nobody says that this model calls them; \
                           set this if it does";
            faults.add(format!("{path}.model.config.{id}.tool_calling"), message);
        }
    }
}

fn revision(source: &pb::Profile, schemas: &Schemas) -> String {
    let mut hash = digest::Context::new(&digest::SHA256);
    hash.update(&source.encode_length_delimited_to_vec());
    for schema in schemas.values() {
        hash.update(&schema.source.encode_length_delimited_to_vec());
    }
    hex::encode(&hash.finish().as_ref()[..REVISION_BYTES])
}
