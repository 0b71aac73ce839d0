//! The catalog: where a model lives, what it can do, what it costs, and who says so.

mod overlay;
mod pricing;
mod search;
mod shipped;
mod validate;

use std::collections::BTreeMap;

pub use pricing::{Pricing, add_cost, parse_usd, reported_cost};
pub use search::Search;
pub(crate) use validate::check_card;
pub use validate::validate;

use crate::failure::Failure;
use crate::failure::suggest::nearest;
use crate::proto::{self as pb, ErrorReason};
use shipped::{INFO, MODELS, PROVIDERS, REJECTIONS};

const OPERATOR: &str = "operator";

/// The shipped rows, under the operator's overlay. A row is decoded only when it is asked for.
#[derive(Debug, Default)]
pub struct Catalog {
    providers: BTreeMap<String, pb::CatalogProvider>,
    models: BTreeMap<String, pb::CatalogModel>,
    overlay_hash: Option<String>,
}

impl Catalog {
    pub fn info(&self) -> pb::CatalogInfo {
        let mut info = INFO.starting_with("").next().unwrap_or_default();
        info.version.extend(
            self.overlay_hash
                .iter()
                .map(|hash| format!("+{OPERATOR}.{hash}")),
        );
        info
    }

    pub fn providers(&self) -> Vec<pb::CatalogProvider> {
        let shipped = PROVIDERS
            .starting_with("")
            .map(|provider| (provider.id.clone(), provider));
        shipped
            .chain(self.providers.clone())
            .collect::<BTreeMap<_, _>>()
            .into_values()
            .collect()
    }

    /// By id or alias.
    pub fn provider(&self, id: &str) -> Result<pb::CatalogProvider, Failure> {
        if let Some(provider) = self
            .providers
            .get(id)
            .cloned()
            .or_else(|| PROVIDERS.get(id))
        {
            return Ok(provider);
        }
        let all = self.providers();
        all.iter().find(|provider| provider.aliases.iter().any(|alias| alias == id)).cloned().ok_or_else(
            || {
                let advice = match (
                    self.rejections().find(|it| it.key == id),
                    nearest(shown(id), all.iter().map(|it| it.id.as_str())),
                ) {
                    (Some(rejection), _) => format!("it was left out: {}", rejection.reason),
                    (_, Some(near)) => format!("did you mean {near:?}?"),
                    _ => "for your own endpoint, give it a `dialect` and a `base_url` under `providers`"
                        .to_owned(),
                };
                Failure::new(
                    ErrorReason::UnknownProvider,
                    format!("the catalog has no provider {:?}; {advice}", shown(id)),
                )
            },
        )
    }

    /// By key: one provider's, or with an empty id all.
    pub fn models(&self, provider: &str) -> Vec<pb::CatalogModel> {
        let prefix = if provider.is_empty() {
            String::new()
        } else {
            format!("{provider}/")
        };
        let own = self
            .models
            .values()
            .filter(|model| model.key.starts_with(&prefix))
            .cloned();
        let all: BTreeMap<_, _> = MODELS
            .starting_with(&prefix)
            .chain(own)
            .map(|model| (model.key.clone(), model))
            .collect();
        all.into_values().collect()
    }

    pub fn model(&self, key: &str) -> Result<pb::CatalogModel, Failure> {
        let (provider, name) = split_key(key)?;
        let provider = self.provider(provider)?.id;
        self.find(&provider, name)
            .ok_or_else(|| self.unknown_model(&provider, name))
    }

    /// By its name, wire id or alias at the provider with this id.
    pub fn find(&self, provider: &str, name: &str) -> Option<pb::CatalogModel> {
        let key = format!("{provider}/{name}");
        let is_called = |model: &pb::CatalogModel| {
            model.wire_id == name || model.aliases.iter().any(|alias| alias == name)
        };
        let by_key = |key: &str| self.models.get(key).cloned().or_else(|| MODELS.get(key));
        by_key(&key)
            .or_else(|| self.models(provider).into_iter().find(is_called))
            // A gateway's own models start with its id, as `openrouter/auto` does, and nobody writes that twice.
            .or_else(|| by_key(&format!("{provider}/{key}")))
    }

    pub fn unknown_model(&self, provider: &str, name: &str) -> Failure {
        let (models, key) = (self.models(provider), format!("{provider}/{}", shown(name)));
        let near = nearest(
            shown(name),
            models.iter().map(|model| &model.key[provider.len() + 1..]),
        );
        let advice = match (
            self.rejections()
                .find(|it| it.key == key && it.class == "out-of-scope"),
            near,
        ) {
            (Some(rejection), _) => format!("it was left out: {}", rejection.reason),
            (_, Some(near)) => format!("did you mean \"{provider}/{near}\"?"),
            _ => format!("`turnpike catalog search --provider {provider}` lists those that it has"),
        };
        Failure::new(
            ErrorReason::UnknownModel,
            format!("the catalog has no model {key:?}; {advice}"),
        )
    }

    /// Those whose key contains `text`, in any case.
    pub fn rejections_like(&self, text: &str) -> impl Iterator<Item = pb::Rejection> {
        let text = text.to_lowercase();
        self.rejections()
            .filter(move |rejection| rejection.key.to_lowercase().contains(&text))
    }

    fn rejections(&self) -> impl Iterator<Item = pb::Rejection> {
        REJECTIONS.starting_with("")
    }
}

/// Fills in each source's package and date, which rows do not repeat.
pub fn cite(provenance: &mut [pb::Provenance], info: &pb::CatalogInfo) {
    for entry in provenance {
        if let Some(source) = info.sources.iter().find(|source| source.id == entry.source) {
            (entry.package, entry.date) = (source.package.clone(), source.date.clone());
        }
    }
}

/// At the first slash only, since a gateway's names have slashes of their own.
pub fn split_key(key: &str) -> Result<(&str, &str), Failure> {
    key.split_once('/')
        .filter(|(provider, name)| !provider.is_empty() && !name.is_empty())
        .ok_or_else(|| {
            Failure::new(
                ErrorReason::BareModel,
                format!("{:?} names no provider; write `provider/model`", shown(key)),
            )
        })
}

/// The ledgers and hints compare names, so a huge one is cut first.
fn shown(name: &str) -> &str {
    &name[..name.floor_char_boundary(crate::limits::ID_BYTES)]
}
