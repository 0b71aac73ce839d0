//! A model that can be called: the catalog's facts, under the operator's and then the profile's.

use std::sync::Arc;

use jiff::Timestamp;

use super::call::HttpCall;
use super::embedded::Embedded;
use super::{Call, Prompt, Provider, Target, dialect, root};
use crate::catalog::Pricing;
use crate::failure::Failure;
use crate::proto::{
    self as pb, Dialect, ErrorReason, Modality, ModelStatus, PriceBasis, SchemaSupport,
    ServiceClass, ThinkingLevel,
};

const UNSTATED_OUTPUT_LIMIT: i32 = 32_000;

#[derive(Debug)]
pub struct Model {
    /// As the profile names it.
    pub id: String,
    /// Of its catalog row, if it has one. A model with none is taken to do whatever is asked of it.
    pub key: Option<String>,
    pub provider: Arc<Provider>,
    pub dialect: Dialect,
    pub root: String,
    pub target: Target,
    pub context_window: Option<u32>,
    /// Empty when any level is passed on as it is.
    pub thinking_levels: Vec<ThinkingLevel>,
    /// It is known to have no level that can be set.
    pub(super) thinking_is_fixed: bool,
    pub tool_calling: bool,
    pub input_modalities: Option<Vec<Modality>>,
    pub output_modalities: Option<Vec<Modality>>,
    pub deprecated: bool,
    /// It stops at its target's `output_limit` without being told to.
    pub keeps_output_limit: bool,
    /// Reasoning state is valid only where this is the same.
    pub continuation_domain: String,
    pricing: Pricing,
    embedded: Option<Embedded>,
}

impl Model {
    pub(super) fn new(
        id: &str,
        wire_id: String,
        provider: Arc<Provider>,
        row: Option<pb::CatalogModel>,
        spec: &pb::ModelSpec,
    ) -> Result<Self, Failure> {
        let own_root = row
            .as_ref()
            .map(|row| row.base_url.clone())
            .filter(|url| !url.is_empty() && provider.settings.base_url.is_empty());
        let url = own_root.map_or_else(|| provider.root().map(str::to_owned), Ok)?;
        Ok(Self::assemble(id, wire_id, &url, provider, row, spec))
    }

    pub(super) fn embedded(
        id: &str,
        name: &str,
        provider: Arc<Provider>,
        engine: Embedded,
        spec: &pb::ModelSpec,
    ) -> Self {
        let mut model = Self::assemble(id, name.to_owned(), "", provider, None, spec);
        model
            .target
            .quirks
            .set_schema_support(SchemaSupport::Prompt);
        Self {
            embedded: Some(engine),
            thinking_is_fixed: true,
            ..model
        }
    }

    fn assemble(
        id: &str,
        wire_id: String,
        url: &str,
        provider: Arc<Provider>,
        row: Option<pb::CatalogModel>,
        spec: &pb::ModelSpec,
    ) -> Self {
        let key = row.as_ref().map(|row| row.key.clone());
        let row = row.unwrap_or_default();
        let dialect = provider.dialect(spec.protocol(), row.dialect());
        let (root, version) = root::trim(url, dialect);
        let quirks = provider.quirks(row.quirks.as_ref(), version, spec.quirks.as_ref());

        let tokens = |count: Option<i32>| count.and_then(|count| u32::try_from(count).ok());
        let known = |kinds: Vec<Modality>| Some(kinds).filter(|kinds| !kinds.is_empty());
        let thinking_levels: Vec<_> = if spec.thinking_levels.is_empty() {
            row.thinking_levels().collect()
        } else {
            spec.thinking_levels().collect()
        };
        let domain = if row.continuation_domain.is_empty() {
            &wire_id
        } else {
            &row.continuation_domain
        };
        let pricing = match &spec.price {
            Some(card) => Pricing {
                cards: vec![card.clone()],
                basis: PriceBasis::Operator,
            },
            None if provider.row.subscription && row.prices.is_empty() => Pricing {
                cards: Vec::new(),
                basis: PriceBasis::Subscription,
            },
            None => Pricing::of(&row),
        };
        let today = jiff::tz::TimeZone::UTC.to_datetime(Timestamp::now()).date();
        Self {
            id: id.to_owned(),
            dialect,
            root: root.to_owned(),
            context_window: tokens(
                spec.context_window
                    .or(row.max_input_tokens)
                    .or(row.context_window),
            ),
            thinking_is_fixed: thinking_levels.is_empty() && row.reasoning.is_some(),
            thinking_levels,
            tool_calling: spec
                .tool_calling
                .or(row.tool_calling)
                .unwrap_or(key.is_none()),
            input_modalities: known(spec.input_modalities().collect())
                .or(known(row.input_modalities().collect())),
            output_modalities: known(row.output_modalities().collect()),
            deprecated: row.status() == ModelStatus::Deprecated
                || row
                    .deprecation_date
                    .parse()
                    .is_ok_and(|day: jiff::civil::Date| day <= today),
            keeps_output_limit: output_limit(&row) == row.max_output_tokens,
            continuation_domain: format!("{} {} {domain}", provider.id(), dialect.as_str_name()),
            target: Target {
                wire_id,
                home: provider.home.clone(),
                quirks,
                output_limit: tokens(output_limit(&row)),
                reasons: row.reasoning() || !spec.thinking_levels.is_empty(),
            },
            embedded: None,
            key,
            provider,
            pricing,
        }
    }

    pub fn cost(&self, usage: &pb::Usage, at: Timestamp) -> pb::Cost {
        self.pricing.cost(usage, at, ServiceClass::Standard)
    }

    pub fn encode(&self, prompt: &Prompt<'_>) -> Result<Call, Failure> {
        if let Some(what) = self.refusal(prompt) {
            return Err(Failure::new(
                ErrorReason::Unsupported,
                format!("{} does not take {what}.", self.id),
            ));
        }
        if let Some(engine) = &self.embedded {
            return engine.encode(prompt).map(Call::Embedded);
        }
        let dialect = dialect::of(self.dialect);
        HttpCall::encode(&self.provider, &self.root, dialect, prompt).map(Call::Http)
    }

    /// Downloads an embedded model, so that no turn has to wait for it.
    pub async fn fetch(&self) -> Result<(), Failure> {
        match &self.embedded {
            Some(engine) => engine.fetch().await,
            None => Ok(()),
        }
    }
}

/// Sources give the whole window where a reply has no limit of its own, and servers refuse that beside any prompt.
fn output_limit(row: &pb::CatalogModel) -> Option<i32> {
    match (row.max_output_tokens?, row.context_window) {
        (limit, Some(window)) if limit >= window => {
            Some((window / 2).clamp(1, UNSTATED_OUTPUT_LIMIT))
        }
        (limit, _) => Some(limit),
    }
}
