//! The one validator, for the shipped catalog and for an operator's overlay.

use std::collections::BTreeSet;

use url::Url;

use super::{parse_usd, split_key};
use crate::failure::{Failure, Faults};
use crate::proto::{
    self as pb, AdmissionTier, Confidence, Dialect, ErrorReason, ModelStatus, RiskClass,
};

const FILLED_IN: &str = "has no effect, as what an overlay says is put down to the operator";

/// Whether a text holds what looks like a secret.
pub type SecretTest = fn(&str) -> bool;

/// Whose rows they are. An operator may vouch for rows and use plain HTTP; Turnpike claims only what it read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    /// The shipped catalog.
    Turnpike,
    /// An overlay file.
    Operator,
}

/// Checks rows that stand on their own, and reports every fault by its path.
pub fn validate(rows: &pb::CatalogOverlay, holds_secret: SecretTest) -> Result<(), Failure> {
    let mut faults = Faults::default();
    check(rows, Author::Turnpike, |_| None, holds_secret, &mut faults);
    faults.finish(ErrorReason::InvalidConfig)
}

pub(super) fn check(
    rows: &pb::CatalogOverlay,
    author: Author,
    beneath: impl Fn(&str) -> Option<pb::CatalogProvider>,
    holds_secret: SecretTest,
    faults: &mut Faults,
) {
    if rows.version.is_some_and(|version| version != 1) {
        faults.add("version", "this Turnpike reads version 1 of the format");
    }
    let mut names = BTreeSet::new();
    for (index, provider) in rows.providers.iter().enumerate() {
        let at = format!("providers[{index}]");
        if ![&provider.id]
            .into_iter()
            .chain(&provider.aliases)
            .all(|name| names.insert(name))
        {
            faults.add(
                format!("{at}.id"),
                format!("{:?}, or one of its aliases, is listed twice", provider.id),
            );
        }
        check_provider(provider, author, &at, faults);
        check_for_secrets(provider, holds_secret, &at, faults);
    }
    for (index, model) in rows.models.iter().enumerate() {
        let at = format!("models[{index}]");
        if !names.insert(&model.key) {
            faults.add(
                format!("{at}.key"),
                format!("{:?} is listed twice", model.key),
            );
        }
        let Some((id, _)) = faults.check(format_args!("{at}.key"), split_key(&model.key)) else {
            continue;
        };
        let provider = rows
            .providers
            .iter()
            .find(|provider| provider.id == id)
            .cloned()
            .or_else(|| beneath(id));
        if let Some(provider) = faults.check(
            format_args!("{at}.key"),
            provider.ok_or(format!("no provider has the id {id:?}")),
        ) {
            check_model(model, &provider, author, &at, faults);
            check_for_secrets(model, holds_secret, &at, faults);
        }
    }
    for (key, cards) in &rows.prices {
        cards.cards.iter().enumerate().for_each(|(index, card)| {
            check_card(card, &format!("prices.{key}.cards[{index}]"), faults)
        });
    }
}

pub(crate) fn check_card(card: &pb::RateCard, at: &str, faults: &mut Faults) {
    let tiers = card.tiers.iter().flat_map(|tier| {
        [
            &tier.input,
            &tier.output,
            &tier.cache_read,
            &tier.cache_write,
            &tier.cache_write_long,
        ]
    });
    let optional = [&card.cache_read, &card.cache_write, &card.cache_write_long]
        .into_iter()
        .chain(tiers)
        .filter(|rate| !rate.is_empty());
    if [&card.input, &card.output]
        .into_iter()
        .chain(optional)
        .any(|rate| parse_usd(rate).is_none())
    {
        faults.add(
            at,
            "needs `input` and `output`, and each rate must be USD per million tokens, such as 0.25",
        );
    }
    if !card
        .tiers
        .is_sorted_by(|low, high| low.above_input_tokens < high.above_input_tokens)
    {
        faults.add(
            format!("{at}.tiers"),
            "must go from the lowest threshold up",
        );
    }
    if card
        .valid_from
        .zip(card.valid_until)
        .is_some_and(|(from, until)| from.seconds >= until.seconds)
    {
        faults.add(format!("{at}.valid_until"), "must be after `valid_from`");
    }
}

fn check_provider(provider: &pb::CatalogProvider, author: Author, at: &str, faults: &mut Faults) {
    let allowed =
        |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"._-".contains(&byte);
    if provider.id.is_empty() || !provider.id.bytes().all(allowed) {
        faults.add(
            format!("{at}.id"),
            "an id has lower-case letters, digits, `.`, `_` and `-`",
        );
    }
    if provider.dialect() == Dialect::Unspecified {
        faults.add(format!("{at}.dialect"), "is required");
    }
    if provider.base_url.is_empty() == provider.endpoint_template.is_empty() {
        faults.add(
            format!("{at}.base_url"),
            "set this or `endpoint_template`, and not both",
        );
    } else if !provider.base_url.is_empty() {
        let may_be_plain =
            author == Author::Operator || provider.admission_tier() == AdmissionTier::Local;
        faults.check(
            format_args!("{at}.base_url"),
            root(&provider.base_url, may_be_plain),
        );
    }
    if author == Author::Turnpike {
        if provider.citation.is_empty() || provider.admission_tier() == AdmissionTier::Unspecified {
            faults.add(
                format!("{at}.citation"),
                "a shipped row needs a tier and a citation",
            );
        }
        let is_promoted = provider.admission_tier() == AdmissionTier::FetchedDocument
            || provider.risk() == RiskClass::Approved;
        check_claims(is_promoted, &provider.provenance, at, faults);
    } else if !provider.provenance.is_empty() {
        faults.add(format!("{at}.provenance"), FILLED_IN);
    }
}

fn check_model(
    model: &pb::CatalogModel,
    provider: &pb::CatalogProvider,
    author: Author,
    at: &str,
    faults: &mut Faults,
) {
    if [
        model.context_window,
        model.max_input_tokens,
        model.max_output_tokens,
    ]
    .into_iter()
    .flatten()
    .any(|tokens| tokens <= 0)
    {
        faults.add(
            at,
            "a limit must be above zero; leave it out if it is unknown",
        );
    }
    if !model.base_url.is_empty() {
        let origin = |url: &str| root(url, true).map(|url| url.origin());
        if origin(&model.base_url).is_err() || origin(&model.base_url) != origin(&provider.base_url)
        {
            faults.add(
                format!("{at}.base_url"),
                "must be a root on its provider's host, since that provider's key goes there",
            );
        }
    }
    if !model.deprecation_date.is_empty()
        && model.deprecation_date.parse::<jiff::civil::Date>().is_err()
    {
        faults.add(
            format!("{at}.deprecation_date"),
            "must be a day such as 2027-01-31",
        );
    }
    model
        .prices
        .iter()
        .enumerate()
        .for_each(|(index, card)| check_card(card, &format!("{at}.prices[{index}]"), faults));
    if author == Author::Turnpike {
        check_claims(
            model.status() == ModelStatus::Supported,
            &model.provenance,
            at,
            faults,
        );
    } else {
        let given = [
            ("provenance", !model.provenance.is_empty()),
            ("price_basis", model.price_basis != 0),
        ];
        for (field, _) in given.into_iter().filter(|(_, is_set)| *is_set) {
            faults.add(format!("{at}.{field}"), FILLED_IN);
        }
    }
}

/// Promotion takes two keys, a fetched vendor page and a live check, and no shipped row has either.
fn check_claims(is_promoted: bool, provenance: &[pb::Provenance], at: &str, faults: &mut Faults) {
    if is_promoted
        || provenance
            .iter()
            .any(|entry| entry.confidence() == Confidence::Verified)
    {
        faults.add(
            at,
            "claims a fetched vendor page and a live check, and has neither",
        );
    }
    if provenance.is_empty() {
        faults.add(
            format!("{at}.provenance"),
            "a shipped row must say who says so",
        );
    }
}

fn check_for_secrets(
    row: &impl std::fmt::Debug,
    holds_secret: SecretTest,
    at: &str,
    faults: &mut Faults,
) {
    if holds_secret(&format!("{row:?}")) {
        faults.add(
            at,
            "holds what looks like a secret; a catalog names variables, never keys",
        );
    }
}

fn root(url: &str, may_be_plain: bool) -> Result<Url, &'static str> {
    let url = Url::parse(url).map_err(|_| "is not a URL")?;
    match url.scheme() {
        _ if !url.username().is_empty() || url.password().is_some() || url.query().is_some() => {
            Err("must have no user name or query")
        }
        "https" => Ok(url),
        "http" if may_be_plain => Ok(url),
        _ => Err("must be an https URL"),
    }
}
