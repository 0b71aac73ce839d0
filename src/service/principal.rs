//! Who is calling. This is the one place that decides a key's scopes and its profiles.

use std::sync::Arc;

use super::keys::{ApiKey, ApiKeys};
use super::operation::Operation;
use crate::failure::Failure;
use crate::kernel::Caller;
use crate::limits::{MAX_ID_BYTES, MAX_TRACESTATE_BYTES};
use crate::proto::ErrorReason;
use crate::proto::config::Scope;

/// What a request says of its sender, before any of it is checked.
#[derive(Clone, Copy, Default)]
pub struct Credentials<'a> {
    pub api_key: Option<&'a str>,
    /// The W3C trace context that the request's spans are to join.
    pub traceparent: Option<&'a str>,
    pub tracestate: Option<&'a str>,
}

/// A caller who has presented a valid key, or who needs none because the config has no `auth`.
#[derive(Clone)]
pub struct Principal {
    /// With no `auth` there is no key, and the caller has every right.
    key: Option<Arc<ApiKey>>,
    /// The config's keys, since an admin may act for another.
    keys: ApiKeys,
    traceparent: Option<String>,
    tracestate: Option<String>,
}

/// Proof that a principal has a scope which an operation needs.
#[derive(Clone)]
pub struct Authorized {
    principal: Principal,
    operation: Operation,
}

impl Principal {
    pub(super) fn authenticate(
        keys: &ApiKeys,
        credentials: Credentials<'_>,
    ) -> Result<Self, Failure> {
        let key = credentials.api_key.and_then(|key| keys.find(key));
        if key.is_none() && keys.are_required() {
            return Err(Failure::new(
                ErrorReason::Unauthenticated,
                "Send a valid API key as `authorization: Bearer KEY`.",
            ));
        }

        let traceparent = credentials
            .traceparent
            .filter(|traceparent| traceparent.len() <= MAX_ID_BYTES);
        let tracestate = credentials
            .tracestate
            .filter(|tracestate| tracestate.len() <= MAX_TRACESTATE_BYTES);
        Ok(Self {
            key: key.cloned(),
            keys: keys.clone(),
            traceparent: traceparent.map(str::to_owned),
            tracestate: tracestate.map(str::to_owned),
        })
    }

    /// Checks that the principal may ask for `operation`.
    pub fn authorize(self, operation: Operation) -> Result<Authorized, Failure> {
        self.require_any_scope(operation.rule().scopes)?;
        Ok(Authorized {
            principal: self,
            operation,
        })
    }

    /// Fails, naming the first of `scopes`, unless the key has one of them.
    pub fn require_any_scope(&self, scopes: &[Scope]) -> Result<(), Failure> {
        if scopes.iter().any(|scope| self.has_scope(*scope)) {
            return Ok(());
        }

        let name = scopes.first().copied().unwrap_or_default().word();
        Err(Failure::new(
            ErrorReason::PermissionDenied,
            format!("This API key lacks the `{name}` scope."),
        ))
    }

    /// Says whether the key may use, see or change the profile with this id.
    pub(super) fn covers(&self, profile_id: &str) -> bool {
        let Some(key) = &self.key else {
            return true;
        };
        if key.profiles.is_empty() {
            return true;
        }
        // No profile has a longer id, and the cost of matching grows with the length.
        profile_id.len() <= MAX_ID_BYTES && key.profiles.iter().any(|glob| glob.matches(profile_id))
    }

    pub(super) fn require_profile(&self, profile_id: &str) -> Result<(), Failure> {
        if self.covers(profile_id) {
            return Ok(());
        }
        Err(Failure::new(
            ErrorReason::PermissionDenied,
            "This API key does not cover this profile.",
        ))
    }

    /// Returns the name under which the caller owns turns. It is empty with no `auth`.
    pub(super) fn key_name(&self) -> &str {
        self.key.as_ref().map_or("", |key| &key.name)
    }

    /// Describes the principal to the kernel.
    pub(super) fn to_caller(&self) -> Caller {
        Caller {
            key_name: self.key_name().to_owned(),
            admin: self.has_scope(Scope::Admin),
            traceparent: self.traceparent.clone(),
            tracestate: self.tracestate.clone(),
            quota: self.key.as_ref().and_then(|key| key.quota),
            subject_quota: self.key.as_ref().and_then(|key| key.subject_quota),
            ..Caller::default()
        }
    }

    /// Describes the key whose quotas a request is about. An empty name is the principal's own.
    ///
    /// An admin who is bound to some profiles belongs to one team, and so may name no other key.
    pub(super) fn quota_holder(&self, key_name: &str) -> Result<Caller, Failure> {
        if key_name.is_empty() || key_name == self.key_name() {
            return Ok(self.to_caller());
        }

        let is_bound = self
            .key
            .as_ref()
            .is_some_and(|key| !key.profiles.is_empty());
        if is_bound || !self.has_scope(Scope::Admin) {
            return Err(Failure::new(
                ErrorReason::PermissionDenied,
                "Another key's quotas need an API key with the `admin` scope and no `profiles`.",
            ));
        }
        let Some(key) = self.keys.named(key_name) else {
            let fault = "is not the name of an API key";
            return Err(Failure::at(ErrorReason::NotFound, "key_name", fault));
        };
        Ok(Caller {
            key_name: key.name.clone(),
            quota: key.quota,
            subject_quota: key.subject_quota,
            ..Caller::default()
        })
    }

    fn has_scope(&self, scope: Scope) -> bool {
        match &self.key {
            Some(key) => key.scopes.contains(&scope),
            None => true,
        }
    }
}

impl Authorized {
    pub(super) fn principal(&self) -> &Principal {
        &self.principal
    }

    pub(super) fn operation(&self) -> Operation {
        self.operation
    }
}
