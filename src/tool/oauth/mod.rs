//! Gets access tokens for an HTTP tool or an MCP server, by the OAuth grants that need no browser.
//!
//! The config names the authorization server, so a tool cannot have the client's credentials sent
//! anywhere. An MCP server may only confirm that issuer, and name its own resource and scopes.

mod account;
mod challenge;
mod client;
mod discovery;
mod grant;
mod jwt;
mod reply;
mod secret;
#[cfg(test)]
mod tests;
mod token;

pub(super) use account::Accounts;
pub(super) use client::{OAuthClient, ResourceKind};
