//! A provider's keys: which it has, and which of them a turn gets.

use std::collections::BTreeMap;

use super::cloud::CloudIdentity;
use super::credential::missing;
use super::{Credential, Provider};
use crate::config::Environment;
use crate::failure::suggest::not_among;
use crate::failure::{Failure, Faults};
use crate::proto::{self as pb, Cloud, config};

/// The name of the main key.
const MAIN: &str = "";

/// By name. A key that is missing fails only the turns that need it.
pub type Keys = BTreeMap<String, Result<Credential, Failure>>;

impl Provider {
    pub fn has_slot(&self, slot: &str) -> bool {
        self.keys.contains_key(slot)
    }

    pub fn overflow_slot(&self) -> Option<&str> {
        Some(self.settings.overflow_key.as_str()).filter(|slot| !slot.is_empty())
    }

    pub fn overflows_on_rate_limit(&self) -> bool {
        self.settings.overflow_on_rate_limit
    }

    /// The operator's key of this name. The main one's name is empty.
    pub fn credential(&self, slot: &str) -> Result<Credential, Failure> {
        self.keys
            .get(slot)
            .cloned()
            .unwrap_or_else(|| Err(missing(format!("{} has no key named {slot:?}", self.id()))))
    }

    pub fn caller_credential(
        &self,
        credentials: &BTreeMap<String, String>,
    ) -> Result<Credential, Failure> {
        let source = format!("`credentials.{}`", self.id());
        let key = credentials.get(self.id()).ok_or_else(|| {
            missing(format!(
                "this profile runs on the caller's own key; set {source}"
            ))
        })?;
        Credential::key(key, &source)
    }
}

pub fn read(
    row: &pb::CatalogProvider,
    settings: &config::Provider,
    cloud: Cloud,
    environment: &Environment,
    at: &str,
    faults: &mut Faults,
) -> Keys {
    let mut keys = Keys::new();
    let main = config::ProviderKey {
        api_key_env: settings.api_key_env.clone(),
        api_key_file: settings.api_key_file.clone(),
    };
    let names_main = main != config::ProviderKey::default();
    let named = settings
        .keys
        .iter()
        .map(|(slot, key)| (slot.as_str(), format!("{at}.keys.{slot}"), key));
    for (slot, at, key) in named.chain(names_main.then(|| (MAIN, at.to_owned(), &main))) {
        check(key, &at, faults);
        keys.insert(
            slot.to_owned(),
            Credential::read(
                &row.id,
                std::slice::from_ref(&key.api_key_env),
                &key.api_key_file,
                environment,
            ),
        );
    }
    let identity = match cloud {
        _ if !settings.cloud_credentials => None,
        Cloud::Bedrock if !names_main && !settings.region.is_empty() => Some(CloudIdentity::Aws {
            region: settings.region.clone(),
            current: None.into(),
        }),
        Cloud::Vertex if !names_main => Some(CloudIdentity::Google(Default::default())),
        _ => faults.check(
            format_args!("{at}.cloud_credentials"),
            Err("is for Vertex, or Bedrock with a `region`, and not beside a key"),
        ),
    };
    keys.entry(MAIN.to_owned())
        .or_insert_with(|| match identity {
            Some(identity) => Ok(Credential::cloud(identity)),
            // A vendor's key must not go to an endpoint that only shares its id.
            None if settings.is_own_endpoint() && row.cloud() == Cloud::Unspecified => {
                Ok(Credential::none())
            }
            None => usual(row, environment, at),
        });
    if (settings.overflow_on_rate_limit || !settings.overflow_key.is_empty())
        && !settings.keys.contains_key(&settings.overflow_key)
    {
        faults.add(
            format!("{at}.overflow_key"),
            not_among(&settings.overflow_key, "in `keys`", settings.keys.keys()),
        );
    }
    keys
}

fn check(key: &config::ProviderKey, at: &str, faults: &mut Faults) {
    if key.api_key_env.is_empty() == key.api_key_file.is_empty() {
        faults.add(at, "set one of `api_key_env` and `api_key_file`");
    }
    // A key pasted here would be shown by every message that names the variable.
    if key.api_key_env.len() > 64
        || !key
            .api_key_env
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    {
        faults.add(
            format!("{at}.api_key_env"),
            "must be the name of a variable, such as MY_KEY, and not the key or `$MY_KEY`",
        );
    }
}

/// From the variables that the catalog names.
fn usual(
    row: &pb::CatalogProvider,
    environment: &Environment,
    at: &str,
) -> Result<Credential, Failure> {
    match Credential::read(&row.id, &row.key_variables, "", environment) {
        Err(_) if row.keyless => Ok(Credential::none()),
        Err(_) if row.key_variables.is_empty() => Err(missing(format!(
            "there is no key for {}; set `{at}.api_key_env`",
            row.id
        ))),
        found => found,
    }
}
