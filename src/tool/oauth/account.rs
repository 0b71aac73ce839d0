//! Keeps the access tokens of the operator and of each user apart, and decides when one is renewed.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::SystemTime;

use http::StatusCode;
use parking_lot::Mutex;
use quick_cache::sync::Cache;
use reqwest::Response;
use ring::digest::{SHA256, digest};
use secrecy::{ExposeSecret, SecretString};

use super::challenge::Challenge;
use super::client::OAuthClient;
use super::discovery::discover;
use super::grant::request_token;
use crate::limits::MAX_OAUTH_USERS;
use crate::outbound::login::{Grant, GrantCache, Login, LoginError};
use crate::outbound::masking::mask;
use crate::tool::credentials::CallerToken;

/// How often one request asks for more scopes. A server may name those that it needs one by one.
const MAX_STEP_UPS: usize = 2;
/// How many of the scopes that requests have lacked an account keeps asking for.
const MAX_WANTED_SCOPES: usize = 64;
/// How many of an account's tokens are masked. A slow call's reply may quote one that was replaced.
const MASKED_TOKENS: usize = 8;

/// One client's access tokens.
pub(in crate::tool) struct Accounts {
    client: Arc<OAuthClient>,
    operator: Arc<Account>,
    /// The key is the hash of a user's ID token, so only a request that has it finds the account.
    users: Cache<Vec<u8>, Arc<Account>>,
}

#[derive(Default)]
struct Account {
    grants: GrantCache<AccessToken>,
    recent_tokens: Mutex<VecDeque<AccessToken>>,
    /// Calls that run side by side share a login, so each login asks for what any has lacked.
    wanted_scopes: Mutex<BTreeSet<String>>,
}

/// Two are equal if they came from the same login, since a server may issue one value twice.
#[derive(Clone)]
struct AccessToken {
    value: Arc<SecretString>,
    requested_scopes: Arc<[String]>,
}

/// The access token of one request, through its retries.
pub(in crate::tool) struct Authorization {
    login: Arc<TokenLogin>,
    token: AccessToken,
    was_renewed: bool,
    step_ups: usize,
}

/// All that one login needs. It is dropped when that ends, so no account keeps an ID token.
#[derive(Clone)]
struct TokenLogin {
    client: Arc<OAuthClient>,
    account: Arc<Account>,
    id_token: Option<CallerToken>,
    challenge: Option<Challenge>,
}

impl Accounts {
    pub fn new(client: OAuthClient) -> Self {
        Self {
            client: Arc::new(client),
            operator: Arc::default(),
            users: Cache::new(MAX_OAUTH_USERS),
        }
    }

    pub fn warning(&self) -> Option<String> {
        self.client.warning()
    }

    /// Gets a token for the user whose ID token this is, or with none for the operator.
    pub async fn authorize(
        &self,
        id_token: Option<&CallerToken>,
    ) -> Result<Authorization, LoginError> {
        let login = Arc::new(TokenLogin {
            client: Arc::clone(&self.client),
            account: self.account(id_token)?,
            id_token: id_token.cloned(),
            challenge: None,
        });
        let token = login.account.grants.get(&login, SystemTime::now()).await?;
        Ok(Authorization {
            login,
            token,
            was_renewed: false,
            step_ups: 0,
        })
    }

    /// Hides the access tokens that a request with this ID token may have carried.
    pub fn mask(&self, text: String, id_token: Option<&CallerToken>) -> String {
        let account = match id_token {
            Some(id_token) => self.users.get(&user_key(id_token)),
            None => Some(Arc::clone(&self.operator)),
        };
        let Some(account) = account else {
            return text;
        };
        let tokens = account.recent_tokens.lock().clone();
        mask(text, tokens.iter().map(|token| token.value.expose_secret()))
    }

    fn account(&self, id_token: Option<&CallerToken>) -> Result<Arc<Account>, LoginError> {
        match id_token {
            Some(id_token) => {
                let key = user_key(id_token);
                self.users.get_or_insert_with(&key, || Ok(Arc::default()))
            }
            None => Ok(Arc::clone(&self.operator)),
        }
    }
}

impl Authorization {
    pub fn bearer_token(&self) -> &str {
        self.token.value.expose_secret()
    }

    /// Takes another token if `response` refuses this one and another may do, and says whether it
    /// did. Such a response means that the server has not acted on the request.
    pub async fn renew_after(&mut self, response: &Response) -> Result<bool, LoginError> {
        let challenge = match response.status() {
            StatusCode::UNAUTHORIZED if !self.was_renewed => {
                self.was_renewed = true;
                Challenge::read(response.headers())
            }
            StatusCode::FORBIDDEN if self.step_ups < MAX_STEP_UPS => {
                self.step_ups += 1;
                match self.step_up(Challenge::read(response.headers())) {
                    Some(challenge) => challenge,
                    None => return Ok(false),
                }
            }
            _ => return Ok(false),
        };

        let login = Arc::new(TokenLogin {
            challenge: Some(challenge),
            ..TokenLogin::clone(&self.login)
        });
        let grants = &login.account.grants;
        self.token = grants
            .replace(&self.token, &login, SystemTime::now())
            .await?;
        Ok(true)
    }

    /// Adds the token's scopes to a challenge for more, so that other calls lose none. Returns
    /// `None` if asking again cannot help.
    fn step_up(&self, mut challenge: Challenge) -> Option<Challenge> {
        if challenge.error != "insufficient_scope" || !self.login.client.takes_servers_scopes() {
            return None;
        }

        let requested = &self.token.requested_scopes;
        challenge.scopes.retain(|scope| !requested.contains(scope));
        if challenge.scopes.is_empty() {
            return None;
        }
        let mut wanted = self.login.account.wanted_scopes.lock();
        let room = MAX_WANTED_SCOPES.saturating_sub(wanted.len());
        wanted.extend(challenge.scopes.iter().take(room).cloned());

        challenge.scopes.extend_from_slice(requested);
        Some(challenge)
    }
}

impl Login for TokenLogin {
    type Credentials = AccessToken;

    fn service(&self) -> &str {
        &self.client.path
    }

    async fn log_in(&self) -> Result<Grant<AccessToken>, LoginError> {
        let mut target = discover(&self.client, self.challenge.as_ref()).await?;
        for scope in self.account.wanted_scopes.lock().iter() {
            if !target.scopes.contains(scope) {
                target.scopes.push(scope.clone());
            }
        }

        let requested_at = SystemTime::now();
        let issued = match request_token(&self.client, &target, self.id_token.as_ref()).await {
            Ok(issued) => issued,
            Err(error) => {
                // A scope that the issuer refuses must not fail every later login.
                self.account.wanted_scopes.lock().clear();
                return Err(error);
            }
        };
        let token = AccessToken {
            value: Arc::new(issued.value),
            requested_scopes: target.scopes.into(),
        };

        let mut recent_tokens = self.account.recent_tokens.lock();
        recent_tokens.push_front(token.clone());
        recent_tokens.truncate(MASKED_TOKENS);
        Ok(Grant {
            credentials: token,
            expires_at: requested_at + issued.lifetime,
        })
    }
}

impl PartialEq for AccessToken {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.value, &other.value)
    }
}

fn user_key(id_token: &CallerToken) -> Vec<u8> {
    let hash = digest(&SHA256, id_token.expose().as_bytes());
    hash.as_ref().to_vec()
}
