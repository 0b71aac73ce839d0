//! Turns facts into the catalog. It is a pure function of committed files: no network, and no clock.

mod allowlist;
mod census;
mod models;
mod overlay;
mod prices;
mod providers;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use turnpike::internal::{parse_yaml, validate_catalog};
use turnpike::proto::{self as pb, Confidence};

pub use allowlist::Allowlist;

use crate::fact::Fact;
use crate::pin::{self, Pin};
use crate::{Outcome, read_yaml, sha256};

#[derive(Clone)]
pub struct Inputs {
    pub pins: Vec<Pin>,
    /// By source.
    pub facts: BTreeMap<String, Vec<Fact>>,
    pub allowlist: Allowlist,
    pub overlay: pb::CatalogOverlay,
}

/// The catalog as it is built up.
#[derive(Default)]
struct Draft {
    providers: BTreeMap<String, pb::CatalogProvider>,
    models: BTreeMap<String, pb::CatalogModel>,
    rejections: Vec<pb::Rejection>,
    disagreements: Vec<pb::Rejection>,
    /// By source: how many of its rows were used, and how many were not.
    rows: BTreeMap<String, [usize; 2]>,
}

impl Inputs {
    pub fn read(root: &Path) -> Outcome<Self> {
        let pins = pin::read(root)?;
        let facts = |pin: &Pin| {
            let lines = fs::read_to_string(root.join(format!("facts/{}.jsonl", pin.id)))?;
            Ok((
                pin.id.clone(),
                lines
                    .lines()
                    .map(serde_json::from_str)
                    .collect::<Result<_, _>>()?,
            ))
        };
        Ok(Self {
            facts: pins.iter().map(facts).collect::<Outcome<_>>()?,
            allowlist: read_yaml(&root.join("allowlist.yaml"))?,
            overlay: parse_yaml(&fs::read_to_string(root.join("overlay.yaml"))?)?,
            pins,
        })
    }

    fn providers(&self, source: &str) -> impl Iterator<Item = &crate::fact::Provider> {
        self.facts
            .get(source)
            .into_iter()
            .flatten()
            .filter_map(|fact| {
                if let Fact::Provider(provider) = fact {
                    Some(provider)
                } else {
                    None
                }
            })
    }

    fn models(&self, source: &str) -> impl Iterator<Item = &crate::fact::Model> {
        self.facts
            .get(source)
            .into_iter()
            .flatten()
            .filter_map(|fact| {
                if let Fact::Model(model) = fact {
                    Some(&**model)
                } else {
                    None
                }
            })
    }
}

/// Each file's path from the catalog's folder, and its text.
pub fn run(inputs: &Inputs) -> Outcome<Vec<(String, String)>> {
    let mut draft = Draft::default();
    for source in allowlist::SOURCES {
        providers::add(&mut draft, inputs, source)?;
        models::add(&mut draft, inputs, source)?;
    }
    prices::add(&mut draft, inputs)?;
    draft
        .validate()
        .map_err(|error| format!("the upstream layer: {error}"))?;
    overlay::apply(&mut draft, inputs)?;
    draft.validate()?;
    for (source, facts) in &inputs.facts {
        let mut rows = 0;
        for fact in facts {
            match fact {
                Fact::Skipped { key, class, reason } => draft.note(source, key, class, reason),
                _ => rows += 1,
            }
        }
        if draft.rows.get(source).map(|[used, unused]| used + unused) != Some(rows) {
            return Err(format!(
                "some of the {rows} rows of {source} are neither used nor in the ledger"
            )
            .into());
        }
    }
    draft.into_files(inputs)
}

impl Draft {
    fn accept(&mut self, source: &str) {
        self.rows.entry(source.to_owned()).or_default()[0] += 1;
    }

    fn reject(&mut self, source: &str, key: &str, class: &str, reason: &str) {
        self.rows.entry(source.to_owned()).or_default()[1] += 1;
        self.note(source, key, class, reason);
    }

    fn note(&mut self, source: &str, key: &str, class: &str, reason: &str) {
        self.rejections.push(entry(source, key, class, reason));
    }

    fn validate(&self) -> Outcome {
        let (providers, models) = (
            self.providers.values().cloned().collect(),
            self.models.values().cloned().collect(),
        );
        let holds_secret = |text: &str| crate::sync::scan_for_secrets("a row", text).is_err();
        Ok(validate_catalog(
            &pb::CatalogOverlay {
                providers,
                models,
                ..Default::default()
            },
            holds_secret,
        )?)
    }

    fn into_files(mut self, inputs: &Inputs) -> Outcome<Vec<(String, String)>> {
        for ledger in [&mut self.rejections, &mut self.disagreements] {
            ledger.sort_by_cached_key(|it| {
                [&it.key, &it.source, &it.class, &it.reason].map(String::clone)
            });
            ledger.dedup();
        }
        let (providers, models) = (
            lines(self.providers.values())?,
            lines(self.models.values())?,
        );
        let pins: Vec<_> = inputs
            .pins
            .iter()
            .map(|pin| format!("{}-{}", pin.id, pin.version))
            .collect();
        let name = |model: &pb::CatalogModel| {
            if model.canonical_id.is_empty() {
                &model.key
            } else {
                &model.canonical_id
            }
            .rsplit('/')
            .next()
            .map(str::to_lowercase)
        };
        let source = |pin: &Pin| pb::CatalogSource {
            id: pin.id.clone(),
            package: pin.name(),
            sha256: pin.archive_sha256.clone(),
            date: pin.date.clone(),
        };
        let info = pb::CatalogInfo {
            version: format!(
                "{}+{}",
                pins.join("+"),
                &sha256([providers.as_str(), &models].concat().as_bytes())[..12]
            ),
            sources: inputs.pins.iter().map(source).collect(),
            provider_count: self.providers.len().try_into()?,
            model_count: self.models.len().try_into()?,
            priced_model_count: self
                .models
                .values()
                .filter(|model| !model.prices.is_empty())
                .count()
                .try_into()?,
            distinct_model_count: self
                .models
                .values()
                .map(name)
                .collect::<BTreeSet<_>>()
                .len()
                .try_into()?,
        };
        let files = [
            ("data/info.jsonl", lines([&info])?),
            ("data/providers.jsonl", providers),
            ("data/models.jsonl", models),
            ("data/rejections.jsonl", lines(&self.rejections)?),
            ("data/disagreements.jsonl", lines(&self.disagreements)?),
            ("NOTICE", census::notice(&inputs.pins)),
            ("../docs/catalog-census.md", census::page(&self, &info)),
        ];
        // The validator has scanned every row already.
        files
            .iter()
            .skip(3)
            .try_for_each(|(path, text)| crate::sync::scan_for_secrets(path, text))?;
        Ok(files
            .into_iter()
            .map(|(path, text)| (path.to_owned(), text))
            .collect())
    }
}

fn entry(source: &str, key: &str, class: &str, reason: &str) -> pb::Rejection {
    pb::Rejection {
        key: if key.is_empty() { source } else { key }.to_owned(),
        source: source.to_owned(),
        class: class.to_owned(),
        reason: reason.to_owned(),
    }
}

/// `row` is left empty where the source's name for the row is ours too.
fn said(source: &str, fields: &[&str], row: &str, confidence: Confidence) -> pb::Provenance {
    let fields = fields.iter().map(ToString::to_string).collect();
    pb::Provenance {
        source: source.to_owned(),
        fields,
        row: row.to_owned(),
        confidence: confidence.into(),
        ..Default::default()
    }
}

fn lines<'a, M: prost::Message + prost::Name + 'a>(
    rows: impl IntoIterator<Item = &'a M>,
) -> Outcome<String> {
    rows.into_iter()
        .map(|row| Ok(turnpike::json::to_string(row)? + "\n"))
        .collect()
}
