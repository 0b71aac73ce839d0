//! Asks a provider for its live list of models.
//!
//! Every dialect's list is of flat objects that differ only in the names of their members, so one
//! reader tries each name in turn.

use std::collections::BTreeMap;

use serde_json::Value;

use super::dialect::{self, ListRequest};
use super::keys::MAIN_KEY;
use super::network::read_up_to;
use super::transport::ProviderAccess;
use super::{Credential, Hosting, Provider, Target, base_url};
use crate::catalog::Catalog;
use crate::failure::Failure;
use crate::proto::{self as pb, Dialect, Discovery, ErrorReason};

const MAX_PAGES: usize = 50;

const LIST_MEMBERS: &[&str] = &[
    "data",
    "models",
    "publisherModels",
    "modelSummaries",
    "inferenceProfileSummaries",
];
const ID_MEMBERS: &[&str] = &["id", "modelId", "inferenceProfileId"];
const DISPLAY_NAME_MEMBERS: &[&str] = &[
    "display_name",
    "displayName",
    "modelName",
    "inferenceProfileName",
    "name",
];
const CONTEXT_WINDOW_MEMBERS: &[&str] = &[
    "context_length",
    "context_window",
    "max_model_len",
    "max_input_tokens",
    "inputTokenLimit",
];
const OUTPUT_LIMIT_MEMBERS: &[&str] = &["max_tokens", "outputTokenLimit", "max_completion_tokens"];

/// The provider's models, sorted by key and with each key once.
pub async fn discover(
    provider: &Provider,
    catalog: &Catalog,
) -> Result<Vec<pb::DiscoveredModel>, Failure> {
    let entries = tokio::time::timeout(provider.limits.idle_timeout, fetch_entries(provider))
        .await
        .map_err(|_| {
            Failure::provider(ErrorReason::Timeout, "the list of models took too long")
        })??;

    let listed = catalog.models(provider.id());
    let mut models = BTreeMap::new();
    for entry in &entries {
        if let Some(model) = describe(entry, provider.id(), &listed) {
            models.insert(model.key.clone(), model);
        }
    }
    Ok(models.into_values().collect())
}

/// The entries of all the list's pages.
async fn fetch_entries(provider: &Provider) -> Result<Vec<Value>, Failure> {
    let credential = provider.credential(MAIN_KEY)?;
    let dialect_name = provider.dialect(Dialect::Unspecified, Dialect::Unspecified);
    let dialect = dialect::of(dialect_name);
    let url = base_url::trim(provider.base_url()?, dialect_name);

    // Azure lists what could be deployed, and not the deployments that requests name.
    if provider.row.discovery() == Discovery::None || provider.hosting == Hosting::Azure {
        return Err(serves_no_list(provider));
    }

    let pages = PageFetcher {
        provider,
        credential,
        key_header: dialect.key_header(&provider.hosting),
        // Bedrock lists its models on its control plane.
        base_url: url.base_url.replace("//bedrock-runtime.", "//bedrock."),
    };
    let target = Target {
        hosting: provider.hosting.clone(),
        quirks: provider.quirks(None, url.api_version, None),
        ..Default::default()
    };

    let mut entries = Vec::new();
    let mut cursor: Option<String> = None;
    for _ in 0..MAX_PAGES {
        let Some(request) = dialect.list_models(&target, cursor.as_deref()) else {
            return Err(serves_no_list(provider));
        };
        let page = pages.fetch(request).await?;
        entries.extend_from_slice(entries_of(&page));

        cursor = dialect.next_page(&page);
        if cursor.is_none() {
            return Ok(entries);
        }
    }
    let detail = format!("the list of models has over {MAX_PAGES} pages");
    Err(Failure::provider(ErrorReason::LimitExceeded, detail))
}

struct PageFetcher<'a> {
    provider: &'a Provider,
    credential: Credential,
    key_header: &'static str,
    base_url: String,
}

impl PageFetcher<'_> {
    async fn fetch(&self, request: ListRequest) -> Result<Value, Failure> {
        let url = format!("{}{}", self.base_url, request.path);
        let access = ProviderAccess::new(self.provider, &self.credential, self.key_header);
        let response = access.get(url, request.headers).await?;

        let body = response.into_success_body(&self.credential).await?;
        let body = read_up_to(body, self.provider.limits.frame_bytes).await;
        serde_json::from_slice(&body).map_err(|_| {
            let detail = "the list of models is not JSON, or is too large";
            Failure::provider(ErrorReason::BadResponse, detail)
        })
    }
}

fn serves_no_list(provider: &Provider) -> Failure {
    let message = format!("{} serves no list of models.", provider.id());
    Failure::new(ErrorReason::Unsupported, message)
}

/// A page holds its list in a member, or is the list itself.
fn entries_of(page: &Value) -> &[Value] {
    let in_member = LIST_MEMBERS.iter().find_map(|name| page[name].as_array());
    match in_member.or(page.as_array()) {
        Some(entries) => entries,
        None => &[],
    }
}

/// `None` for an entry that has no id. `listed` is the catalog's models of this provider.
fn describe(
    entry: &Value,
    provider_id: &str,
    listed: &[pb::CatalogModel],
) -> Option<pb::DiscoveredModel> {
    let wire_id = match first_text(entry, ID_MEMBERS) {
        Some(id) => id,
        // Google gives only a resource name, which ends in `models/<id>`.
        None => entry["name"].as_str()?.rsplit("models/").next()?,
    };
    let display_name = first_text(entry, DISPLAY_NAME_MEMBERS).unwrap_or_default();
    Some(pb::DiscoveredModel {
        key: format!("{provider_id}/{wire_id}"),
        wire_id: wire_id.to_owned(),
        display_name: display_name.to_owned(),
        context_window: first_count(entry, CONTEXT_WINDOW_MEMBERS),
        max_output_tokens: first_count(entry, OUTPUT_LIMIT_MEMBERS),
        listed: listed.iter().any(|model| model.wire_id == wire_id),
    })
}

fn first_text<'a>(entry: &'a Value, members: &[&str]) -> Option<&'a str> {
    members.iter().find_map(|name| entry[name].as_str())
}

/// A count of zero means that it is not known.
fn first_count(entry: &Value, members: &[&str]) -> Option<i32> {
    let count_in = |name: &&str| i32::try_from(entry[name].as_u64()?).ok();
    match members.iter().find_map(count_in)? {
        0 => None,
        count => Some(count),
    }
}
