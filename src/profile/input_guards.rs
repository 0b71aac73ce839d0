//! What a profile does about injections and secrets in untrusted text.

use crate::failure::Faults;
use crate::guard::{Detector, InputGuard, PSEUDONYMIZED_KINDS, REDACTED_KINDS};
use crate::proto::{self as pb, SensitiveKind};

/// What is done about prompt injections.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Injections {
    Ignore,
    Report,
    Remove,
}

/// What is done about secrets.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Secrets {
    Ignore,
    Pseudonymize,
    Remove,
}

/// The guards on text that goes to the model. A profile gives secrets pseudonyms or removes them,
/// and never both.
#[derive(Debug)]
pub struct InputGuards {
    pub injections: Injections,
    pub reject_injection: bool,
    /// Whether secrets are hidden or removed.
    pub guards_secrets: bool,
    /// Removes, for good, what the profile asks to have removed.
    pub remover: InputGuard,
    /// Finds the secrets that get pseudonyms.
    pub pseudonym_detector: Detector,
}

impl InputGuards {
    /// `path` is the path of `guardrails`.
    pub(super) fn compile(guardrails: &pb::Guardrails, path: &str, faults: &mut Faults) -> Self {
        let injections = match guardrails.sanitize_input {
            None => Injections::Report,
            Some(true) => Injections::Remove,
            Some(false) => Injections::Ignore,
        };
        if guardrails.reject_injection && injections == Injections::Ignore {
            let message = "has no effect while `sanitize_input` is off";
            faults.add(format!("{path}.reject_injection"), message);
        }

        let redact_kinds: Vec<_> = guardrails.redact_kinds().collect();
        let pseudonymize_kinds: Vec<_> = guardrails.pseudonymize_kinds().collect();
        let secrets = match guardrails.redact_sensitive {
            None if redact_kinds.is_empty() => Secrets::Pseudonymize,
            None | Some(true) => Secrets::Remove,
            Some(false) => Secrets::Ignore,
        };
        if secrets != Secrets::Remove && !redact_kinds.is_empty() {
            let message = "has no effect while `redact_sensitive` is off";
            faults.add(format!("{path}.redact_kinds"), message);
        }
        if secrets != Secrets::Pseudonymize && !pseudonymize_kinds.is_empty() {
            let message = "is not allowed beside `redact_sensitive` or `redact_kinds`, which turn \
                           pseudonyms off";
            faults.add(format!("{path}.pseudonymize_kinds"), message);
        }

        let to_remove = match secrets {
            Secrets::Remove => named_or(&redact_kinds, &REDACTED_KINDS),
            _ => &[],
        };
        let pseudonym_detector = match secrets {
            Secrets::Pseudonymize => named_or(&pseudonymize_kinds, &PSEUDONYMIZED_KINDS),
            _ => &[],
        };
        Self {
            injections,
            reject_injection: guardrails.reject_injection,
            guards_secrets: secrets != Secrets::Ignore,
            remover: InputGuard::new(injections == Injections::Remove, to_remove),
            pseudonym_detector: Detector::for_pseudonyms(pseudonym_detector),
        }
    }
}

fn named_or<'a>(named: &'a [SensitiveKind], default: &'a [SensitiveKind]) -> &'a [SensitiveKind] {
    if named.is_empty() { default } else { named }
}
