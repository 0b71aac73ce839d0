//! Asks a provider for its live list of models.

use std::collections::BTreeMap;

use serde_json::Value;

use super::network::read_up_to;
use super::transport::ProviderAccess;
use super::{Home, Provider, ProviderRegistry, Target, dialect, root};
use crate::failure::Failure;
use crate::proto::{self as pb, Dialect, Discovery, ErrorReason};

const PAGES: usize = 50;
const LISTS: [&str; 5] = [
    "data",
    "models",
    "publisherModels",
    "modelSummaries",
    "inferenceProfileSummaries",
];

impl ProviderRegistry {
    pub async fn discover(&self, id: &str) -> Result<Vec<pb::DiscoveredModel>, Failure> {
        let provider = self.provider(id)?;
        let timed_out =
            |_| Failure::provider(ErrorReason::Timeout, "the list of models took too long");
        let entries = tokio::time::timeout(provider.limits.idle_timeout, list(&provider))
            .await
            .map_err(timed_out)??;
        let listed: Vec<_> = self
            .catalog()
            .models(provider.id())
            .into_iter()
            .map(|model| model.wire_id)
            .collect();
        let models = entries
            .iter()
            .filter_map(|entry| describe(entry, provider.id(), &listed));
        Ok(models
            .map(|model| (model.key.clone(), model))
            .collect::<BTreeMap<_, _>>()
            .into_values()
            .collect())
    }
}

async fn list(provider: &Provider) -> Result<Vec<Value>, Failure> {
    let name = provider.dialect(Dialect::Unspecified, Dialect::Unspecified);
    let (dialect, credential) = (dialect::of(name), provider.credential("")?);
    let (root, version) = root::trim(provider.root()?, name);
    // Bedrock lists its models on its control plane.
    let (root, quirks) = (
        root.replace("//bedrock-runtime.", "//bedrock."),
        provider.quirks(None, version, None),
    );
    let endpoint = Target {
        home: provider.home.clone(),
        quirks,
        ..Default::default()
    };
    // Azure lists what could be deployed, and not the deployments that requests name.
    let has_list = provider.row.discovery() != Discovery::None && provider.home != Home::Azure;
    let (mut entries, mut cursor) = (Vec::new(), None::<String>);
    for _ in 0..PAGES {
        let request = dialect
            .list_models(&endpoint, cursor.as_deref())
            .filter(|_| has_list);
        let request = request.ok_or_else(|| {
            Failure::new(
                ErrorReason::Unsupported,
                format!("{} serves no list of models.", provider.id()),
            )
        })?;
        let access = ProviderAccess::new(provider, &credential, dialect.key_header(&provider.home));
        let response = access
            .get(root.clone() + &request.path, request.headers)
            .await?;
        let reply = response.into_success_body(&credential).await?;
        let page: Value = serde_json::from_slice(
            &read_up_to(reply, provider.limits.frame_bytes).await,
        )
        .map_err(|_| {
            Failure::provider(
                ErrorReason::BadResponse,
                "the list of models is not JSON, or is too large",
            )
        })?;
        let list = LISTS
            .iter()
            .map(|name| &page[name])
            .chain([&page])
            .find_map(Value::as_array);
        entries.extend(list.into_iter().flatten().cloned());
        cursor = dialect.next_page(&page);
        if cursor.is_none() {
            return Ok(entries);
        }
    }
    Err(Failure::provider(
        ErrorReason::LimitExceeded,
        format!("the list of models has over {PAGES} pages"),
    ))
}

/// Every dialect's list is flat objects that differ only in their members' names.
fn describe(entry: &Value, provider: &str, listed: &[String]) -> Option<pb::DiscoveredModel> {
    let text = |names: &[&str]| names.iter().find_map(|name| entry[name].as_str());
    let count = |names: &[&str]| {
        names
            .iter()
            .find_map(|name| i32::try_from(entry[name].as_u64()?).ok())
            .filter(|count| *count > 0)
    };
    let wire_id = text(&["id", "modelId", "inferenceProfileId"])
        .or_else(|| text(&["name"])?.rsplit("models/").next())?;
    Some(pb::DiscoveredModel {
        key: format!("{provider}/{wire_id}"),
        wire_id: wire_id.to_owned(),
        display_name: text(&[
            "display_name",
            "displayName",
            "modelName",
            "inferenceProfileName",
            "name",
        ])
        .unwrap_or_default()
        .to_owned(),
        context_window: count(&[
            "context_length",
            "context_window",
            "max_model_len",
            "max_input_tokens",
            "inputTokenLimit",
        ]),
        max_output_tokens: count(&["max_tokens", "outputTokenLimit", "max_completion_tokens"]),
        listed: listed.iter().any(|known| known == wire_id),
    })
}
