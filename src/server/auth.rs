//! API keys: who is calling, and what they may do.

use std::sync::Arc;

use http::HeaderMap;
use ring::digest;
use subtle::ConstantTimeEq;
use wildmatch::WildMatch;

use crate::failure::{Failure, Faults};
use crate::kernel::Caller;
use crate::limits::ID_BYTES;
use crate::profile::Quota;
use crate::proto::ErrorReason;
use crate::proto::config::{ApiKey, Auth, Scope};

/// `None` when auth is off.
pub struct Keys(Option<Vec<Arc<Key>>>);

struct Key {
    name: String,
    hash: Vec<u8>,
    scopes: Vec<Scope>,
    profiles: Vec<WildMatch>,
    quota: Option<Quota>,
}

/// A caller who has passed.
#[derive(Clone)]
pub struct Grant {
    pub caller: Caller,
    key: Option<Arc<Key>>,
}

/// Keys are long and random, so a fast hash is enough.
pub(crate) fn hash_key(key: &[u8]) -> digest::Digest {
    digest::digest(&digest::SHA256, key)
}

impl Keys {
    pub fn new(auth: Option<&Auth>, faults: &mut Faults) -> Self {
        let Some(auth) = auth else { return Self(None) };
        if auth.keys.is_empty() {
            faults.add(
                "auth.keys",
                "name at least one key; `turnpike keygen` makes one",
            );
        }
        let amounts = |key: &Key| {
            key.quota
                .map(|it| (it.per_day, it.in_flight, it.usd_per_day, it.fail_open))
        };
        let mut keys: Vec<Arc<Key>> = Vec::new();
        for (index, source) in auth.keys.iter().enumerate() {
            let key = Key::new(source, &format!("auth.keys[{index}]"), faults);
            if !key.hash.is_empty() && keys.iter().any(|earlier| earlier.hash == key.hash) {
                faults.add(format!("auth.keys[{index}].sha256"), "is listed twice");
            }
            if keys
                .iter()
                .any(|earlier| earlier.name == key.name && amounts(earlier) != amounts(&key))
            {
                faults.add(
                    format!("auth.keys[{index}].quota"),
                    "must be the same for all the keys of one name, as they are counted together",
                );
            }
            keys.push(Arc::new(key));
        }
        Self(Some(keys))
    }

    /// The caller needs one of `scopes`.
    pub fn authenticate(&self, headers: &HeaderMap, scopes: &[Scope]) -> Result<Grant, Failure> {
        let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
        let traceparent = header("traceparent")
            .filter(|context| context.len() <= ID_BYTES)
            .map(str::to_owned);
        let Some(keys) = &self.0 else {
            return Ok(Grant {
                caller: Caller {
                    admin: true,
                    traceparent,
                    ..Caller::default()
                },
                key: None,
            });
        };
        let bearer = header("authorization")
            .and_then(|value| value.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let hash = bearer.map(|(_, key)| hash_key(key.trim().as_bytes()));
        // Every key is compared, so that the time taken says nothing of which matched.
        let key = hash.and_then(|hash| {
            keys.iter().fold(None, |found, key| {
                if key.hash.ct_eq(hash.as_ref()).into() {
                    Some(key)
                } else {
                    found
                }
            })
        });
        let key = key.ok_or_else(|| {
            Failure::new(
                ErrorReason::Unauthenticated,
                "Send a valid API key as `authorization: Bearer KEY`.",
            )
        })?;
        if !scopes.iter().any(|scope| key.scopes.contains(scope)) {
            return Err(lacks(scopes.first().copied().unwrap_or_default()));
        }
        let caller = Caller {
            key_name: key.name.clone(),
            admin: key.scopes.contains(&Scope::Admin),
            traceparent,
            quota: key.quota,
            admission_permit: None,
        };
        Ok(Grant {
            caller,
            key: Some(Arc::clone(key)),
        })
    }
}

impl Grant {
    pub fn covers(&self, profile: &str) -> bool {
        let matches = |key: &Arc<Key>| {
            key.profiles.is_empty()
                || (profile.len() <= ID_BYTES
                    && key.profiles.iter().any(|glob| glob.matches(profile)))
        };
        self.key.as_ref().is_none_or(matches)
    }

    pub fn check_profile(&self, profile: &str) -> Result<(), Failure> {
        if self.covers(profile) {
            Ok(())
        } else {
            Err(Failure::new(
                ErrorReason::PermissionDenied,
                "This API key does not cover this profile.",
            ))
        }
    }

    pub fn check_admin(&self) -> Result<(), Failure> {
        if self.caller.admin {
            Ok(())
        } else {
            Err(lacks(Scope::Admin))
        }
    }

    /// The failure as this caller may see it.
    pub fn shown(&self, failure: Failure) -> Failure {
        self.caller.visible_failure(failure)
    }
}

impl Key {
    fn new(source: &ApiKey, at: &str, faults: &mut Faults) -> Self {
        if source.name.is_empty() || source.name.len() > ID_BYTES {
            faults.add(
                format!("{at}.name"),
                format!("a key needs a name of up to {ID_BYTES} bytes"),
            );
        }
        if source.scopes.is_empty() || source.scopes().any(|scope| scope == Scope::Unspecified) {
            faults.add(
                format!("{at}.scopes"),
                "name at least one of run, catalog and admin",
            );
        }
        let hash = hex::decode(source.sha256.trim())
            .ok()
            .filter(|hash| hash.len() == digest::SHA256_OUTPUT_LEN);
        let hash = faults.check(
            format_args!("{at}.sha256"),
            hash.ok_or("must be the key's SHA-256 as 64 hex digits, and not the key"),
        );
        Self {
            name: source.name.clone(),
            hash: hash.unwrap_or_default(),
            scopes: source.scopes().collect(),
            profiles: source
                .profiles
                .iter()
                .map(|glob| WildMatch::new(glob))
                .collect(),
            quota: source
                .quota
                .as_ref()
                .map(|quota| Quota::compile(quota, &format!("{at}.quota"), faults)),
        }
    }
}

fn lacks(scope: Scope) -> Failure {
    let name = scope.word();
    Failure::new(
        ErrorReason::PermissionDenied,
        format!("This API key lacks the `{name}` scope."),
    )
}
