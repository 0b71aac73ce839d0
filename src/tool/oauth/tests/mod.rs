//! OAuth through a `ToolEndpoint`, against mock servers on loopback.

mod discovery;
mod grants;
mod mock;
mod renewal;
mod settings;

use std::collections::BTreeMap;

use bytes::Bytes;
use http::{HeaderMap, Method, StatusCode};
use serde_json::{Value, json};

use self::mock::Mock;
use crate::config::{Environment, Settings};
use crate::failure::Faults;
use crate::limits::Limits;
use crate::outbound::endpoint::EndpointFactory;
use crate::proto::ErrorReason;
use crate::tool::credentials::{CallerToken, ToolCredentials};
use crate::tool::endpoint::{EndpointRequest, SendError, ToolEndpoint};

/// It has characters that a form and HTTP Basic must both encode.
const SECRET: &str = "the client:secret+1";

/// Returns the endpoint of an MCP server with these settings, or the paths of its faults.
fn checked_endpoint(server: &Value) -> Result<ToolEndpoint, Vec<String>> {
    let environment: Environment = [("SECRET", SECRET), ("TENANT", "acme")]
        .into_iter()
        .collect();
    let config = json!({"mcp_servers": {"crm": server}}).to_string();
    let settings = Settings::from_yaml(&config, environment.clone()).unwrap();

    let limits = Limits::default();
    let endpoints = EndpointFactory::new(&environment, &limits);
    let mut faults = Faults::default();
    let server = &settings.config.mcp_servers["crm"];
    let endpoint = ToolEndpoint::of_mcp_server(server, &endpoints, "crm", &mut faults);

    match faults.finish(ErrorReason::InvalidConfig) {
        Ok(()) => Ok(endpoint.unwrap()),
        Err(failure) => Err(failure
            .faults()
            .iter()
            .map(|fault| fault.path.clone())
            .collect()),
    }
}

/// Returns the endpoint of the mock's MCP server. `oauth` is given the mock's issuer and an id.
fn endpoint(mock: &Mock, mut oauth: Value) -> ToolEndpoint {
    oauth["issuer"] = mock.issuer.clone().into();
    oauth["client_id"] = "turnpike".into();
    let server = json!({
        "url": mock.mcp_url,
        "headers_env": {"x-tenant": "TENANT"},
        "caller_credentials": oauth.get("identity_provider").is_some(),
        "oauth": oauth,
    });
    checked_endpoint(&server).unwrap()
}

fn endpoint_with_secret(mock: &Mock) -> ToolEndpoint {
    endpoint(mock, json!({"client_secret_env": "SECRET"}))
}

fn caller_token(text: &str) -> CallerToken {
    let tokens = BTreeMap::from([("crm".to_owned(), text.to_owned())]);
    let credentials = ToolCredentials::new(tokens).unwrap();
    credentials.get("crm").unwrap().clone()
}

/// Makes a call as the operator. The mock takes its body as the scopes that it needs.
async fn call(endpoint: &ToolEndpoint, needed_scopes: &str) -> Result<StatusCode, String> {
    let response = send(endpoint, needed_scopes, None).await?;
    Ok(response.status())
}

async fn send(
    endpoint: &ToolEndpoint,
    body: &str,
    caller_token: Option<&CallerToken>,
) -> Result<reqwest::Response, String> {
    let request = EndpointRequest {
        method: Method::POST,
        url: endpoint.url(),
        headers: HeaderMap::new(),
        body: Bytes::from(body.to_owned()),
        caller_token,
    };
    endpoint.send(request).await.map_err(SendError::into_cause)
}
