//! Connections under users' own tokens, and the lists of tools that each user was last given.

use std::sync::Arc;
use std::time::Duration;

use quick_cache::Weighter;
use quick_cache::sync::Cache;
use ring::digest::{SHA256, digest};
use tokio::time::Instant;

use super::connection::Connection;
use super::connector::{Connector, Party, within};
use super::listing::Listing;
use super::rpc::McpError;
use crate::tool::credentials::CallerToken;

/// How long a turn waits for its user's list.
const LISTING_TIMEOUT: Duration = Duration::from_secs(15);
/// How long a list is kept if the server does not say.
const DEFAULT_TTL: Duration = Duration::from_mins(1);
const MAX_TTL: Duration = Duration::from_mins(5);
const MAX_CACHED_BYTES: u64 = 32 * 1024 * 1024;
const EXPECTED_USERS: usize = 256;
/// An entry's key, and its place in the cache, count for this much.
const ENTRY_BYTES: usize = 1024;

/// The end user of one API key, with the token that the request has for a server.
#[derive(Clone, Copy)]
pub(in crate::tool) struct Account<'a> {
    pub key_name: &'a str,
    pub subject: &'a str,
    pub token: &'a CallerToken,
}

/// A user's tools for one turn.
pub(in crate::tool) struct CallerListing {
    pub connection: Arc<Connection>,
    pub listing: Arc<Listing>,
}

/// Keeps lists of tools, and no tokens. A list serves only the owner and the token that got it.
pub(in crate::tool) struct CallerConnections {
    connector: Arc<Connector>,
    listings: Arc<Cache<Key, Entry, BySize>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    key_name: String,
    subject: String,
    token_hash: Vec<u8>,
}

#[derive(Clone)]
struct Entry {
    listing: Arc<Listing>,
    stale_at: Instant,
}

#[derive(Clone)]
struct BySize;

impl CallerConnections {
    pub(super) fn new(connector: &Arc<Connector>) -> Self {
        let listings = Cache::with_weighter(EXPECTED_USERS, MAX_CACHED_BYTES, BySize);
        Self {
            connector: Arc::clone(connector),
            listings: Arc::new(listings),
        }
    }

    /// With a fresh list at hand, this makes no request: the connection opens at the first call.
    pub async fn open(&self, account: Account<'_>) -> Result<CallerListing, CallerError> {
        let key = Key::of(account);
        let listings = Arc::clone(&self.listings);
        let changed_key = key.clone();
        let party = Party {
            caller_token: Some(account.token.clone()),
            on_change: Arc::new(move || _ = listings.remove(&changed_key)),
        };
        let connection = Connection::new(Arc::clone(&self.connector), party);

        if let Some(entry) = self.listings.get(&key)
            && Instant::now() < entry.stale_at
        {
            return Ok(CallerListing {
                connection,
                listing: entry.listing,
            });
        }

        let listing = match within(LISTING_TIMEOUT, connection.list()).await {
            Ok(listing) => Arc::new(listing),
            Err(error) => return Err(CallerError::new(&connection, account.token, &error)),
        };
        let ttl = listing.ttl.unwrap_or(DEFAULT_TTL).min(MAX_TTL);
        if !ttl.is_zero() {
            let entry = Entry {
                listing: Arc::clone(&listing),
                stale_at: Instant::now() + ttl,
            };
            self.listings.insert(key, entry);
        }
        Ok(CallerListing {
            connection,
            listing,
        })
    }
}

/// Why a user has no tools from a server.
#[derive(Clone, Copy)]
pub(in crate::tool) enum CallerError {
    TokenRefused,
    ServerDown,
}

impl CallerError {
    fn new(connection: &Connection, token: &CallerToken, error: &McpError) -> Self {
        let server = connection.server_name();
        let cause = connection.describe(error);
        if error.is_unauthorized() || token.was_refused() {
            tracing::info!(server, cause, "an MCP server refused a user's token");
            Self::TokenRefused
        } else {
            tracing::warn!(server, cause, "an MCP server is down");
            Self::ServerDown
        }
    }
}

impl Key {
    fn of(account: Account<'_>) -> Self {
        let token_hash = digest(&SHA256, account.token.expose().as_bytes());
        Self {
            key_name: account.key_name.to_owned(),
            subject: account.subject.to_owned(),
            token_hash: token_hash.as_ref().to_vec(),
        }
    }
}

impl Weighter<Key, Entry> for BySize {
    fn weight(&self, _: &Key, entry: &Entry) -> u64 {
        (ENTRY_BYTES + entry.listing.size_in_memory()) as u64
    }
}
