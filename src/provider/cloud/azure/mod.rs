//! Entra ID's access tokens, for Azure OpenAI and AI Foundry.

mod audience;
mod source;
mod transport;

use azure_core::credentials::Secret;
use url::Url;

use self::audience::Audience;
use self::source::Source;
use super::chain::Chain;
use crate::config::Environment;
use crate::outbound::login::{Grant, Login, LoginError};
use crate::provider::auth::set_key_header;

pub struct AzureLogin {
    base_url: Option<Url>,
    chain: Chain<Source>,
}

#[derive(Clone)]
pub struct AzureToken(Secret);

impl AzureLogin {
    pub fn new(base_url: &str) -> Self {
        Self {
            base_url: Url::parse(base_url).ok(),
            chain: Chain::default(),
        }
    }
}

impl Login for AzureLogin {
    type Credentials = AzureToken;

    fn service(&self) -> &str {
        "Azure"
    }

    async fn log_in(&self) -> Result<Grant<AzureToken>, LoginError> {
        let environment = Environment::of_process();
        let audience = Audience::new(self.base_url.as_ref(), &environment);
        let sources = Source::candidates(&environment)?;

        let log_in = |source: Source| source.token(&audience, &environment);
        let token = self.chain.first_success(sources, log_in).await?;
        Ok(Grant {
            credentials: AzureToken(token.token),
            expires_at: token.expires_on.into(),
        })
    }
}

impl AzureToken {
    /// A token goes in `Authorization` in every dialect, wherever that dialect puts a key.
    pub fn add_to(self, request: &mut reqwest::Request) -> Result<(), LoginError> {
        set_key_header(request, "authorization", self.0.secret())?;
        Ok(())
    }
}
