//! The tokens with which a user's calls are made to that user's own accounts.

use std::collections::BTreeMap;

use secrecy::{ExposeSecret, SecretString};

/// A user's bearer token for one MCP server or HTTP tool. It lives only as long as its request.
#[derive(Clone, Debug)]
pub struct CallerToken(SecretString);

/// A request's tokens, by the name of the MCP server or HTTP tool that each is for.
#[derive(Clone, Debug, Default)]
pub struct ToolCredentials(BTreeMap<String, CallerToken>);

impl CallerToken {
    pub(super) fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}

impl ToolCredentials {
    /// Takes a request's `tool_credentials`. The error names an entry, and never quotes its value.
    pub(crate) fn new(tokens: BTreeMap<String, String>) -> Result<Self, String> {
        let mut checked = BTreeMap::new();
        for (name, text) in tokens {
            let token = without_scheme(text.trim());
            if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
                return Err(format!("the entry {name:.64?} is not a bearer token"));
            }
            checked.insert(name, CallerToken(token.into()));
        }
        Ok(Self(checked))
    }

    pub fn get(&self, name: &str) -> Option<&CallerToken> {
        self.0.get(name)
    }
}

/// A host may pass on the whole `Authorization` header that it was sent.
fn without_scheme(text: &str) -> &str {
    match text.split_once(' ') {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => token.trim_start(),
        _ => text,
    }
}
