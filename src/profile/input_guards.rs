//! What a profile does about injections and secrets in untrusted text.

use crate::failure::Faults;
use crate::guard::{DEFAULT_KINDS, Detector, InputGuard, PSEUDONYMIZED_KINDS};
use crate::proto::{self as pb, SensitiveKind};

/// What is done about prompt injections.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Injections {
    Ignore,
    Report,
    Remove,
}

#[derive(Debug)]
pub struct InputGuards {
    pub injections: Injections,
    pub reject_injection: bool,
    /// Whether secrets are hidden or removed.
    pub guards_secrets: bool,
    /// Removes, for good, what the profile asks to have removed.
    pub remover: InputGuard,
    /// Finds the secrets that get pseudonyms.
    pub to_hide: Detector,
}

impl InputGuards {
    /// `at` is the path of `rails`.
    pub(super) fn compile(rails: &pb::Guardrails, at: &str, faults: &mut Faults) -> Self {
        let injections = match rails.sanitize_input {
            None => Injections::Report,
            Some(true) => Injections::Remove,
            Some(false) => Injections::Ignore,
        };
        if rails.reject_injection && injections == Injections::Ignore {
            faults.add(
                format!("{at}.reject_injection"),
                "has no effect while `sanitize_input` is off",
            );
        }

        let named_to_remove: Vec<SensitiveKind> = rails.redact_kinds().collect();
        let named_to_hide: Vec<SensitiveKind> = rails.pseudonymize_kinds().collect();
        let hides = rails.redact_sensitive.is_none() && named_to_remove.is_empty();
        let removes = !hides && rails.redact_sensitive != Some(false);
        if !removes && !named_to_remove.is_empty() {
            faults.add(
                format!("{at}.redact_kinds"),
                "has no effect while `redact_sensitive` is off",
            );
        }
        if !hides && !named_to_hide.is_empty() {
            faults.add(
                format!("{at}.pseudonymize_kinds"),
                "is not allowed beside `redact_sensitive` or `redact_kinds`, which turn pseudonyms off",
            );
        }

        let to_remove = kinds(removes, &named_to_remove, &DEFAULT_KINDS);
        let to_hide = kinds(hides, &named_to_hide, &PSEUDONYMIZED_KINDS);
        Self {
            injections,
            reject_injection: rails.reject_injection,
            guards_secrets: hides || removes,
            remover: InputGuard::new(injections == Injections::Remove, to_remove),
            to_hide: Detector::for_pseudonyms(to_hide),
        }
    }
}

fn kinds<'a>(
    is_on: bool,
    named: &'a [SensitiveKind],
    usual: &'a [SensitiveKind],
) -> &'a [SensitiveKind] {
    if !is_on {
        &[]
    } else if named.is_empty() {
        usual
    } else {
        named
    }
}
