//! An MCP server and its authorization server, on two ports, whose behaviour a test can change.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use http::{HeaderMap, StatusCode};
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use url::form_urlencoded;

pub struct Mock {
    pub issuer: String,
    pub mcp_url: String,
    state: SharedState,
}

type SharedState = Arc<Mutex<MockState>>;

#[derive(Default)]
pub struct MockState {
    pub server_metadata: Value,
    pub resource_metadata: Value,
    /// The parameters of the challenge that comes with a 401.
    pub challenge: String,
    /// The members that a token's reply has, beside or in place of the usual ones.
    pub token_reply: BTreeMap<&'static str, Value>,
    pub refuses_every_token: bool,
    /// The scopes of each token that is valid.
    pub valid_tokens: BTreeMap<String, String>,
    pub token_requests: Vec<TokenRequest>,
    /// The bearer token of each call that had one.
    pub calls: Vec<String>,
}

#[derive(Clone)]
pub struct TokenRequest {
    pub headers: HeaderMap,
    pub form: BTreeMap<String, String>,
}

impl Mock {
    pub async fn start() -> Self {
        let state = SharedState::default();
        let authorization_routes = Router::new()
            .route("/.well-known/openid-configuration", get(server_metadata))
            .route("/token", post(issue_token))
            .route("/exchange", post(exchange_id_token));
        let mcp_routes = Router::new()
            .route(
                "/.well-known/oauth-protected-resource",
                get(resource_metadata),
            )
            .route("/mcp", post(serve_call));
        let issuer = serve(authorization_routes, &state).await;
        let mcp_url = format!("{}/mcp", serve(mcp_routes, &state).await);

        *state.lock() = MockState {
            server_metadata: json!({"issuer": issuer, "token_endpoint": format!("{issuer}/token")}),
            resource_metadata: json!({"resource": mcp_url, "authorization_servers": [issuer]}),
            ..MockState::default()
        };
        Self {
            issuer,
            mcp_url,
            state,
        }
    }

    pub fn state(&self) -> MutexGuard<'_, MockState> {
        self.state.lock()
    }

    pub fn last_token_request(&self) -> TokenRequest {
        self.state().token_requests.last().unwrap().clone()
    }

    /// Returns one field of each request for a token. It is empty where a request lacked it.
    pub fn requested(&self, field: &str) -> Vec<String> {
        let mut values = Vec::new();
        for request in &self.state().token_requests {
            values.push(request.form.get(field).cloned().unwrap_or_default());
        }
        values
    }
}

async fn serve(routes: Router<SharedState>, state: &SharedState) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let routes = routes.with_state(Arc::clone(state));
    tokio::spawn(axum::serve(listener, routes).into_future());
    url
}

async fn server_metadata(State(state): State<SharedState>) -> String {
    state.lock().server_metadata.to_string()
}

/// It stands behind a gateway, which needs the operator's header.
async fn resource_metadata(State(state): State<SharedState>, headers: HeaderMap) -> Response {
    if !headers.contains_key("x-tenant") {
        return StatusCode::NOT_FOUND.into_response();
    }
    state.lock().resource_metadata.to_string().into_response()
}

/// A token is `token-N`, followed by the assertion that it was traded for.
async fn issue_token(
    State(state): State<SharedState>,
    headers: HeaderMap,
    body: String,
) -> Response {
    let form = read_form(&body);
    let scope = form.get("scope").cloned().unwrap_or_default();
    let assertion = form.get("assertion").cloned().unwrap_or_default();
    let mut state = state.lock();
    state.token_requests.push(TokenRequest { headers, form });
    if scope.contains("forbidden") {
        return refusal("invalid_scope");
    }

    let token = format!("token-{:02}{assertion}", state.token_requests.len());
    state.valid_tokens.insert(token.clone(), scope);
    let mut reply = json!({"access_token": token, "token_type": "bearer", "expires_in": 3600});
    for (name, value) in &state.token_reply {
        reply[name] = value.clone();
    }
    reply.to_string().into_response()
}

async fn exchange_id_token(body: String) -> Response {
    let form = read_form(&body);
    let id_token = &form["subject_token"];
    if !form.contains_key("client_secret") {
        return refusal("invalid_client");
    }
    if id_token == "expired" {
        return refusal("invalid_grant");
    }
    let reply = json!({"access_token": format!("-for-{id_token}"), "token_type": "N_A"});
    reply.to_string().into_response()
}

/// The body lists the scopes that the call needs. Only the first that is missing is asked for.
async fn serve_call(
    State(state): State<SharedState>,
    headers: HeaderMap,
    body: String,
) -> Response {
    let mut state = state.lock();
    let Some(header) = headers.get(AUTHORIZATION) else {
        return challenge(StatusCode::UNAUTHORIZED, &state.challenge);
    };
    let token = header.to_str().unwrap().strip_prefix("Bearer ").unwrap();
    state.calls.push(token.to_owned());

    if state.refuses_every_token {
        return challenge(StatusCode::UNAUTHORIZED, &state.challenge);
    }
    let Some(granted) = state.valid_tokens.get(token) else {
        return challenge(StatusCode::UNAUTHORIZED, &state.challenge);
    };
    for scope in body.split_whitespace() {
        if !granted.contains(scope) {
            let parameters = format!(r#"error="insufficient_scope", scope="{scope}""#);
            return challenge(StatusCode::FORBIDDEN, &parameters);
        }
    }
    token.to_owned().into_response()
}

fn read_form(body: &str) -> BTreeMap<String, String> {
    form_urlencoded::parse(body.as_bytes())
        .into_owned()
        .collect()
}

fn refusal(error: &str) -> Response {
    (StatusCode::BAD_REQUEST, json!({"error": error}).to_string()).into_response()
}

fn challenge(status: StatusCode, parameters: &str) -> Response {
    (status, [(WWW_AUTHENTICATE, format!("Bearer {parameters}"))]).into_response()
}
