//! Says why a login failed, and keeps secrets out of what it says.
//!
//! The libraries quote token endpoints, whose words are what an operator needs. But an error page
//! may quote the request, and a parser may quote a key.

use std::error::Error;
use std::fmt::Display;
use std::sync::LazyLock;
use std::time::Duration;

use regex::{Captures, Regex};

use crate::guard::redact;
use crate::outbound::masking;

/// Each source's cause is cut to this, since it may hold a whole web page.
const MAX_CAUSE_CHARS: usize = 1_000;
/// No word of a message has this many letters and digits in a row, with both cases and a digit.
const MIN_RANDOM_RUN: usize = 20;

/// A word of the characters that tokens have, or bytes as `Debug` prints them.
#[expect(clippy::expect_used, reason = "the pattern is a tested constant")]
static CANDIDATES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?<bytes>\[(?:[0-9]+, ){8,}[0-9]+\])|[A-Za-z0-9+/_.~%-]{20,}")
        .expect("the pattern compiles")
});

/// Why a login failed. Its text can be had only masked.
#[derive(Clone, Debug, PartialEq)]
pub struct LoginError {
    causes: Vec<String>,
    /// The login was made with a user's own token, and that token is what was refused.
    pub blames_user: bool,
}

impl LoginError {
    pub fn new(cause: impl Into<String>) -> Self {
        Self {
            causes: vec![cause.into()],
            blames_user: false,
        }
    }

    /// Describes an error with all of its sources. Some errors repeat their source's words.
    pub fn of(error: &dyn Error) -> Self {
        let mut cause = error.to_string();
        for source in std::iter::successors(error.source(), |&error| error.source()) {
            let words = source.to_string();
            if !cause.contains(words.trim()) {
                cause = format!("{cause}: {words}");
            }
        }
        Self::new(cause)
    }

    pub fn all_of(errors: Vec<Self>) -> Self {
        Self {
            causes: errors.into_iter().flat_map(|error| error.causes).collect(),
            blames_user: false,
        }
    }

    /// Says first what it was that failed.
    pub fn context(self, subject: impl Display) -> Self {
        self.rewrite(|cause| format!("{subject}: {cause}"))
    }

    /// Takes out secrets that are known, whatever they look like.
    pub fn hiding(self, secrets: &[&str]) -> Self {
        self.rewrite(|cause| masking::mask(cause, secrets.iter().copied()))
    }

    pub fn rewrite(self, change: impl Fn(String) -> String) -> Self {
        Self {
            causes: self.causes.into_iter().map(change).collect(),
            ..self
        }
    }

    /// One line, for the log and for a failure's detail.
    pub fn masked(&self) -> String {
        let mut lines = Vec::new();
        for cause in &self.causes {
            let masked = mask_tokens(&redact(cause));
            let words: Vec<&str> = masked.split_whitespace().collect();
            let line: String = words.join(" ").chars().take(MAX_CAUSE_CHARS).collect();
            lines.push(line);
        }
        lines.join("; ")
    }
}

impl<E: Error> From<E> for LoginError {
    fn from(error: E) -> Self {
        Self::of(&error)
    }
}

/// Fails a step of a login that takes longer than `limit`.
pub async fn within<T>(
    limit: Duration,
    step: impl Future<Output = Result<T, LoginError>>,
) -> Result<T, LoginError> {
    let Ok(outcome) = tokio::time::timeout(limit, step).await else {
        let cause = format!("no answer within {} seconds", limit.as_secs());
        return Err(LoginError::new(cause));
    };
    outcome
}

/// Replaces whatever looks random. Most of the clouds' tokens have no prefix to be known by, and
/// pass only through their libraries.
pub fn mask_tokens(text: &str) -> String {
    let masked = CANDIDATES.replace_all(text, |found: &Captures<'_>| {
        if found.name("bytes").is_some() || looks_random(&found[0]) {
            "[secret]".to_owned()
        } else {
            found[0].to_owned()
        }
    });
    masked.into_owned()
}

fn looks_random(word: &str) -> bool {
    let mut runs = word.split(|character: char| !character.is_ascii_alphanumeric());
    runs.any(|run| {
        run.len() >= MIN_RANDOM_RUN
            && run.bytes().any(|byte| byte.is_ascii_digit())
            && run.bytes().any(|byte| byte.is_ascii_lowercase())
            && run.bytes().any(|byte| byte.is_ascii_uppercase())
    })
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};

    use super::*;

    #[test]
    fn a_random_token_is_masked_whole_in_any_encoding() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let mut bytes = [0; 96];
            random.fill(&mut bytes);
            let standard = BASE64_STANDARD.encode(bytes);
            let tokens = [
                format!("ya29.{}", BASE64_URL_SAFE_NO_PAD.encode(bytes)),
                standard.replace('/', "%2F"),
                standard,
                format!("{bytes:?}"),
            ];
            for token in tokens {
                let masked = mask_tokens(&format!("token={token}&next"));
                assert_eq!(masked, "token=[secret]&next");
            }
        }
    }

    #[test]
    fn names_paths_and_codes_stay() {
        for text in [
            "Ec2InstanceMetadata: AssumeRoleWithWebIdentity",
            "/home/ann/.aws/sso/cache/0ad374308c5a4e22f723adf10145eafad7c4031c.json",
            "AADSTS7000215 for 7b795fb9-09d3-42f4-a494-38864f99ba3c, codes [7000215]",
            "arn:aws:sts::123456789012:assumed-role/AWSReservedSSO_Admin_0123456789abcdef/ann",
        ] {
            assert_eq!(mask_tokens(text), text);
        }
    }

    #[test]
    fn a_long_cause_leaves_room_for_the_next() {
        let page = LoginError::new("<p>\n".repeat(10_000));
        let error = LoginError::all_of(vec![page, LoginError::new("not found")]);

        let line = "<p> ".repeat(MAX_CAUSE_CHARS / 4);
        assert_eq!(error.masked(), format!("{line}; not found"));
    }
}
