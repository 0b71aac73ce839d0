//! What each kind of sensitive text looks like. Input and output guards share this table.

mod checks;

pub use checks::Candidate;

use crate::proto::SensitiveKind::{
    self, ApiKey, Card, Email, Iban, IpAddress, Jwt, Phone, PrivateKey, Ssn, Token,
};

/// What a profile hides behind pseudonyms when it names no kinds. IBANs and SSNs are left out,
/// since people ask models to work on them.
pub const PSEUDONYMIZED_KINDS: [SensitiveKind; 5] = [ApiKey, Token, Jwt, PrivateKey, Card];

/// What is removed for good when no kinds are named.
pub const REDACTED_KINDS: [SensitiveKind; 7] = [ApiKey, Token, Jwt, PrivateKey, Card, Iban, Ssn];

/// One form that a kind of secret takes.
pub struct Shape {
    pub kind: SensitiveKind,
    /// Finds candidates. It is ASCII only, and must be compiled with Unicode off. If it has a
    /// group, only the group is the secret.
    pub pattern: &'static str,
    /// Tells a real secret from an order number or a placeholder.
    pub is_real: fn(Candidate<'_>) -> bool,
}

pub static SHAPES: [Shape; 12] = [
    // A key with a vendor's prefix.
    Shape {
        kind: ApiKey,
        pattern: concat!(
            r"\b(?:(?:sk-|xai-|gsk_|pplx-|csk-|nvapi-|[sr]k_live_|whsec_|GOCSPX-)[\w-]{20,}",
            r"|AIza[\w-]{35}",
            r"|A[KS]IA[A-Z2-7]{16}\b",
            r"|ABSK[A-Za-z0-9+/]{60,}=*",
            r"|SG\.[\w-]{22}\.[\w-]{43})",
        ),
        is_real: checks::looks_random,
    },
    // A key that is known by the name before it.
    Shape {
        kind: ApiKey,
        pattern: concat!(
            r"(?:_access_key|_ACCESS_KEY|AccessKey|AccountKey",
            r"|api[_-]key|API[_-]KEY|[aA]piKey|client_secret|CLIENT_SECRET)",
            r#"(?:\\?["'])? ?[=:] ?(?:\\?["'])?"#,
            r"([A-Za-z0-9+/_-]{32,}=*)",
        ),
        is_real: checks::looks_random,
    },
    Shape {
        kind: Token,
        pattern: concat!(
            r"\b(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|xapp-|npm_|pypi-AgE|hf_|dop_v1_",
            r"|shpat_|ya29\.)[\w-]{20,}",
        ),
        is_real: checks::looks_random,
    },
    Shape {
        kind: Token,
        pattern: r"\bBearer ([\w.~+/-]{24,}=*)",
        is_real: checks::looks_random,
    },
    Shape {
        kind: Jwt,
        pattern: r"\beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{16,}",
        is_real: |_| true,
    },
    Shape {
        kind: PrivateKey,
        pattern: concat!(
            r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----",
            // Headers may come before the full lines of base64.
            r"(?:\s|\\[rn]|[\w-]+: [\w,. -]+)*",
            r"(?:[A-Za-z0-9+/=]{32,}(?:\s|\\[rn])*)+",
            // A key that was pasted without its last line is still a key.
            r"(?:(?:[A-Za-z0-9+/=]+(?:\s|\\[rn])*){0,2}-----END [A-Z ]{0,37}-----)?",
        ),
        is_real: |_| true,
    },
    Shape {
        kind: Card,
        pattern: concat!(
            r"\b[2-6]\d{3}",
            r"(?:\d{10,12}|(?: \d{4}){3}|(?:-\d{4}){3}| \d{6} \d{4,5}|-\d{6}-\d{4,5})\b",
        ),
        is_real: checks::is_card,
    },
    Shape {
        kind: Iban,
        pattern: r"\b[A-Z]{2}\d\d(?:[A-Z\d]{11,30}|(?: [A-Z\d]{4}){2,7}(?: [A-Z\d]{1,3})?)\b",
        is_real: checks::is_iban,
    },
    Shape {
        kind: Ssn,
        pattern: r"\b\d{3}-\d\d-\d{4}\b",
        is_real: checks::is_ssn,
    },
    Shape {
        kind: Email,
        pattern: r"\b[\w.+%-]+@(?:[A-Za-z\d-]+\.)+[A-Za-z]{2,24}\b",
        is_real: |_| true,
    },
    // An international number, or a North American one.
    Shape {
        kind: Phone,
        pattern: concat!(
            r"\+[1-9](?:[ .-]?\(?\d\)?){7,14}\b",
            r"|(?:\([2-9]\d\d\) ?|\b[2-9]\d\d[.-])[2-9]\d\d[.-]\d{4}\b",
        ),
        is_real: checks::stands_alone,
    },
    Shape {
        kind: IpAddress,
        pattern: concat!(
            r"\b(?:\d{1,3}(?:\.\d{1,3}){3}",
            r"|[[:xdigit:]]{4}(?::{1,2}[[:xdigit:]]{1,4}){1,7})\b",
        ),
        is_real: checks::is_ip_address,
    },
];
