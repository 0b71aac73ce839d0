//! One provider: the catalog's row for it, under the operator's settings.

use std::sync::OnceLock;

use http::{HeaderMap, HeaderValue};
use reqwest::Certificate;
use url::Url;

use super::credential::missing;
use super::keys::{self, Keys};
use super::network::network_failure;
use super::{Home, root};
use crate::config::Environment;
use crate::failure::{Failure, Faults};
use crate::limits::Limits;
use crate::outbound::endpoint::{Endpoints, client_builder};
use crate::outbound::proxy;
use crate::proto::{self as pb, Cloud, Dialect, ErrorReason, config};

#[derive(Debug)]
pub struct Provider {
    /// For the operator's own endpoint, a row with nothing but its id.
    pub(super) row: pb::CatalogProvider,
    pub(super) settings: config::Provider,
    /// `None` for a provider with an endpoint per tenant, when the config gives none.
    pub(super) root: Option<String>,
    pub(super) home: Home,
    pub(super) limits: Limits,
    pub(super) headers: Result<HeaderMap, Failure>,
    pub(super) keys: Keys,
    authorities: Option<Vec<Certificate>>,
    client: OnceLock<Result<reqwest::Client, Failure>>,
}

impl Provider {
    pub(super) fn new(
        row: pb::CatalogProvider,
        settings: config::Provider,
        environment: &Environment,
        limits: &Limits,
        faults: &mut Faults,
    ) -> Self {
        let at = format!("providers.{}", row.id);
        let cloud = if settings.cloud() == Cloud::Unspecified {
            row.cloud()
        } else {
            settings.cloud()
        };
        let given_root = Some(&settings.base_url).filter(|url| !url.is_empty());
        let root = given_root
            .and_then(|url| faults.check(format_args!("{at}.base_url"), root::check(url)));
        let home = home(cloud, &settings, &at, faults);
        let cloud_root = root::of_cloud(cloud, &settings.region)
            .filter(|_| cloud != Cloud::Vertex || !settings.project.is_empty());
        let root = root
            .or(cloud_root)
            .or_else(|| root::check(&row.base_url).ok());
        let authorities = (!settings.ca.is_empty()).then(|| {
            faults.check(
                format_args!("{at}.ca"),
                authorities(&settings.ca, environment),
            )
        });
        Self {
            headers: headers(&settings, environment, limits, &at, faults),
            keys: keys::read(&row, &settings, cloud, environment, &at, faults),
            authorities: authorities.flatten(),
            limits: limits.clone(),
            client: OnceLock::new(),
            row,
            settings,
            root,
            home,
        }
    }

    pub fn id(&self) -> &str {
        &self.row.id
    }

    /// The first that is set of a profile's dialect, the config's, a model's own and the catalog's.
    pub(super) fn dialect(&self, profiles: Dialect, models: Dialect) -> Dialect {
        let dialects = [
            profiles,
            self.settings.dialect(),
            models,
            self.row.dialect(),
        ];
        dialects
            .into_iter()
            .find(|dialect| *dialect != Dialect::Unspecified)
            .unwrap_or_default()
    }

    pub(super) fn root(&self) -> Result<&str, Failure> {
        self.root.as_deref().ok_or_else(|| {
            let field = match self.row.cloud() {
                Cloud::Bedrock => "region",
                Cloud::Vertex => "project",
                _ => "base_url",
            };
            let (id, template) = (self.id(), &self.row.endpoint_template);
            Failure::new(
                ErrorReason::EndpointRequired,
                format!("{id} has an endpoint for each customer, {template}; set `providers.{id}.{field}`"),
            )
        })
    }

    /// Made on first use, since reading the system's certificates is slow.
    pub(super) fn client(&self) -> Result<&reqwest::Client, Failure> {
        let build = || {
            let mut builder = client_builder(&self.limits);
            if let Some(authorities) = &self.authorities {
                builder = builder.tls_certs_only(authorities.clone());
            } else if self.root.as_deref().is_some_and(is_reached_without_tls) {
                builder = builder.tls_certs_only([]);
            }
            builder.build().map_err(network_failure)
        };
        self.client
            .get_or_init(build)
            .as_ref()
            .map_err(Failure::clone)
    }
}

impl config::Provider {
    /// It may happen to have the id of a provider in the catalog, of this release or a later one.
    pub(super) fn is_own_endpoint(&self) -> bool {
        self.dialect() != Dialect::Unspecified && !self.base_url.is_empty()
    }
}

fn is_reached_without_tls(root: &str) -> bool {
    let Ok(url) = Url::parse(root) else {
        return false;
    };
    let is_proxy_plain =
        proxy::for_url(&url).is_none_or(|proxy| proxy.uri().scheme_str() == Some("http"));
    url.scheme() == "http" && is_proxy_plain
}

fn home(cloud: Cloud, settings: &config::Provider, at: &str, faults: &mut Faults) -> Home {
    let uses = [
        (
            "region",
            &settings.region,
            matches!(cloud, Cloud::Vertex | Cloud::Bedrock),
        ),
        ("project", &settings.project, cloud == Cloud::Vertex),
    ];
    for (field, value, is_used) in uses.into_iter().filter(|(_, value, _)| !value.is_empty()) {
        if !is_used {
            faults.add(
                format!("{at}.{field}"),
                "has no effect on this provider; set `cloud` if it is part of one",
            );
        } else if !value
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        {
            faults.add(
                format!("{at}.{field}"),
                "may have only letters, digits and `-`",
            );
        }
    }
    match cloud {
        Cloud::Unspecified => Home::Direct,
        Cloud::Azure => Home::Azure,
        Cloud::Bedrock => Home::Bedrock,
        Cloud::Vertex => {
            if settings.project.is_empty() && *settings != config::Provider::default() {
                faults.add(format!("{at}.project"), "is required on Vertex");
            }
            let location = if settings.region.is_empty() {
                "global"
            } else {
                &settings.region
            };
            Home::Vertex {
                project: settings.project.clone(),
                location: location.to_owned(),
            }
        }
    }
}

fn headers(
    settings: &config::Provider,
    environment: &Environment,
    limits: &Limits,
    at: &str,
    faults: &mut Faults,
) -> Result<HeaderMap, Failure> {
    let mut headers =
        Endpoints::new(environment, limits).headers(&settings.headers_env, at, faults);
    let site = [
        ("site_name", "x-openrouter-title", &settings.site_name),
        ("site_url", "http-referer", &settings.site_url),
    ];
    for (field, header, value) in site.into_iter().filter(|(_, _, value)| !value.is_empty()) {
        let value = faults.check(
            format_args!("{at}.{field}"),
            HeaderValue::try_from(value).map_err(|_| "must be one line of text"),
        );
        if let (Ok(headers), Some(value)) = (&mut headers, value) {
            headers.insert(header, value);
        }
    }
    headers.map_err(|unset| missing(unset.to_string()))
}

fn authorities(file: &str, environment: &Environment) -> Result<Vec<Certificate>, String> {
    let pem = std::fs::read(environment.path(file))
        .map_err(|error| format!("cannot read {file}: {error}"))?;
    Certificate::from_pem_bundle(&pem)
        .ok()
        .filter(|found| !found.is_empty())
        .ok_or(format!("{file} has no PEM certificate"))
}
