//! The scenarios that do not pass, and why.

/// Scenarios that need a person at a browser for the same reason.
pub struct BrowserGroup {
    pub reason: &'static str,
    pub scenarios: &'static [&'static str],
    /// The only checks that they may fail.
    pub checks: &'static [&'static str],
}

pub const BROWSER_GROUPS: &[BrowserGroup] = &[
    BrowserGroup {
        reason: "They require a visit to the authorization endpoint, where a person signs in",
        scenarios: &[
            "auth/metadata-default",
            "auth/metadata-var1",
            "auth/metadata-var2",
            "auth/metadata-var3",
            "auth/token-endpoint-auth-basic",
            "auth/token-endpoint-auth-post",
            "auth/token-endpoint-auth-none",
            "auth/2025-03-26-oauth-metadata-backcompat",
            "auth/2025-03-26-oauth-endpoint-fallback",
        ],
        checks: &[
            "authorization-request",
            "client-registration",
            "resource-parameter-in-authorization",
        ],
    },
    BrowserGroup {
        reason: "They read the scopes or the client's id only from the browser's request",
        scenarios: &[
            "auth/basic-cimd",
            "auth/scope-from-www-authenticate",
            "auth/scope-from-scopes-supported",
            "auth/scope-omitted-when-undefined",
            "auth/scope-step-up",
            "auth/scope-retry-limit",
            "auth/offline-access-scope",
            "auth/offline-access-not-supported",
        ],
        checks: &[
            "cimd-client-id-used",
            "scope-from-www-authenticate",
            "scope-from-scopes-supported",
            "scope-omitted-when-undefined",
            "scope-step-up-initial",
            "scope-step-up-escalation",
            "sep-2350-scope-union-on-reauth",
            "scope-retry-limit",
            "sep-2207-offline-access-requested",
            "sep-2207-offline-access-not-requested",
        ],
    },
    BrowserGroup {
        reason: "They spoil the redirect that the browser brings back",
        scenarios: &[
            "auth/iss-supported-missing",
            "auth/iss-wrong-issuer",
            "auth/iss-unexpected",
            "auth/iss-normalized",
        ],
        checks: &[
            "sep-2468-client-reject-missing-iss",
            "sep-2468-client-compare-iss-supported",
            "sep-2468-client-compare-iss-unadvertised",
            "sep-2468-client-no-normalization",
        ],
    },
    BrowserGroup {
        reason: "They count a proof only in a request that redeems the browser's code",
        scenarios: &["auth/dpop", "auth/dpop-nonce"],
        checks: &[
            "sep-1932-client-token-request-proof",
            "sep-1932-client-dpop-auth-scheme",
            "sep-1932-client-fresh-proof",
            "sep-1932-client-as-nonce",
            "sep-1932-client-rs-nonce",
        ],
    },
    BrowserGroup {
        reason: "It requires registering with a new server, which offers only the browser's grant",
        scenarios: &["auth/authorization-server-migration"],
        checks: &["sep-2352-reregister-on-as-change"],
    },
];

/// The suite makes no check in these of a client that does not ask for skills.
pub const SKIPPED_SCENARIOS: &[&str] = &[
    "sep-2640-client-no-prefetch",
    "sep-2640-client-verify-digest",
    "sep-2640-client-verify-size",
    "sep-2640-client-verify-frontmatter",
];

pub fn browser_group(scenario: &str) -> Option<&'static BrowserGroup> {
    BROWSER_GROUPS
        .iter()
        .find(|group| group.scenarios.contains(&scenario))
}

pub fn all() -> impl Iterator<Item = &'static str> {
    let in_browser = BROWSER_GROUPS.iter().flat_map(|group| group.scenarios);
    in_browser.chain(SKIPPED_SCENARIOS).copied()
}
