//! The grants: what a client sends to be given an access token.

use secrecy::{ExposeSecret, SecretString};

use super::client::{Authentication, GrantType, IdentityProvider, OAuthClient};
use super::discovery::TokenTarget;
use super::jwt::SigningKey;
use super::token::{IssuedToken, TokenRequest};
use crate::outbound::login::LoginError;
use crate::tool::credentials::CallerToken;

const JWT_BEARER_GRANT: &str = "urn:ietf:params:oauth:grant-type:jwt-bearer";
const TOKEN_EXCHANGE_GRANT: &str = "urn:ietf:params:oauth:grant-type:token-exchange";
const JWT_CLIENT_ASSERTION: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
const ID_TOKEN: &str = "urn:ietf:params:oauth:token-type:id_token";
const IDENTITY_ASSERTION_GRANT: &str = "urn:ietf:params:oauth:token-type:id-jag";

/// Asks once. `id_token` is the user's, for a client that has an identity provider.
pub(super) async fn request_token(
    client: &OAuthClient,
    target: &TokenTarget,
    id_token: Option<&CallerToken>,
) -> Result<IssuedToken, LoginError> {
    let mut request = match &client.grant_type {
        GrantType::ClientCredentials => TokenRequest::new("client_credentials"),
        GrantType::WorkloadAssertion(assertion) => jwt_bearer(&assertion.read().await?),
        GrantType::UsersIdToken(provider) => {
            let assertion = exchange_id_token(client, provider, target, id_token).await;
            jwt_bearer(&assertion.map_err(|error| error.context("the identity provider"))?)
        }
    };
    request.add("resource", &target.resource);
    request.add("audience", &client.audience);
    request.add("scope", &target.scopes.join(" "));
    authenticate(&mut request, client, target).await?;

    let token = request
        .send(&client.endpoint.client, &target.token_url)
        .await;
    let token = token.map_err(|error| error.cause.context("the token endpoint"))?;
    if !token.token_type.is_empty() && !token.token_type.eq_ignore_ascii_case("bearer") {
        let cause = format!("the token is of type {}, not Bearer", token.token_type);
        return Err(LoginError::new(cause));
    }
    Ok(token)
}

fn jwt_bearer(assertion: &SecretString) -> TokenRequest {
    let mut request = TokenRequest::new(JWT_BEARER_GRANT);
    request.add_secret("assertion", assertion.expose_secret());
    request
}

/// Returns the identity provider's assertion that the user may use the resource.
async fn exchange_id_token(
    client: &OAuthClient,
    provider: &IdentityProvider,
    target: &TokenTarget,
    id_token: Option<&CallerToken>,
) -> Result<SecretString, LoginError> {
    let id_token = id_token.ok_or_else(|| LoginError::new("there is no ID token for it"))?;

    let mut request = TokenRequest::new(TOKEN_EXCHANGE_GRANT);
    request.add("requested_token_type", IDENTITY_ASSERTION_GRANT);
    request.add("audience", &target.server_identifier);
    request.add("resource", &target.resource);
    request.add("scope", &target.scopes.join(" "));
    request.add_secret("subject_token", id_token.expose());
    request.add("subject_token_type", ID_TOKEN);
    request.add("client_id", &provider.client_id);
    if let Some(secret) = &provider.secret {
        request.add_secret("client_secret", secret.read().await?.expose_secret());
    }

    match request
        .send(&client.endpoint.client, &provider.token_url)
        .await
    {
        Ok(assertion) => Ok(assertion.value),
        Err(error) => {
            // RFC 8693 has the first code for a bad subject token, and many servers use the other.
            let mut cause = error.cause;
            cause.blames_user = matches!(error.code.as_str(), "invalid_request" | "invalid_grant");
            Err(cause)
        }
    }
}

async fn authenticate(
    request: &mut TokenRequest,
    client: &OAuthClient,
    target: &TokenTarget,
) -> Result<(), LoginError> {
    match &client.authentication {
        Authentication::None => request.add("client_id", &client.id),
        Authentication::Secret { secret, in_body } => {
            let secret = secret.read().await?;
            if *in_body || target.needs_secret_in_body {
                request.add("client_id", &client.id);
                request.add_secret("client_secret", secret.expose_secret());
            } else {
                request.add_basic_credentials(&client.id, secret.expose_secret());
            }
        }
        Authentication::PrivateKey { key, key_id } => {
            let key = SigningKey::from_pem(key.read().await?.expose_secret())?;
            let assertion = key.client_assertion(key_id, &client.id, &target.server_identifier)?;
            add_client_assertion(request, client, &assertion);
        }
        Authentication::Assertion(assertion) => {
            add_client_assertion(request, client, &assertion.read().await?);
        }
    }
    Ok(())
}

fn add_client_assertion(request: &mut TokenRequest, client: &OAuthClient, jwt: &SecretString) {
    request.add("client_id", &client.id);
    request.add("client_assertion_type", JWT_CLIENT_ASSERTION);
    request.add_secret("client_assertion", jwt.expose_secret());
}
