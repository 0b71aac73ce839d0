//! Reads the `WWW-Authenticate` header with which a server refuses a bearer token.

use std::sync::LazyLock;

use http::HeaderMap;
use http::header::WWW_AUTHENTICATE;
use regex::Regex;

/// A parameter with its value, or else a word by itself, which is the scheme of a new challenge.
#[expect(clippy::expect_used, reason = "the pattern is a tested constant")]
static ITEM: LazyLock<Regex> = LazyLock::new(|| {
    let value = r#""(?<quoted>(?:[^"\\]|\\.)*)"|(?<bare>[^ \t,"]*)"#;
    Regex::new(&format!(
        r#"(?<name>[^ \t,="]+)(?:[ \t]*=[ \t]*(?:{value}))?"#
    ))
    .expect("the pattern compiles")
});

/// What a server's `Bearer` challenge says. All of it is empty if there is none.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Challenge {
    pub error: String,
    pub scopes: Vec<String>,
    pub resource_metadata: String,
}

impl Challenge {
    pub fn read(headers: &HeaderMap) -> Self {
        let mut challenge = Self::default();
        for header in headers.get_all(WWW_AUTHENTICATE) {
            challenge.add_header(&String::from_utf8_lossy(header.as_bytes()));
        }
        challenge
    }

    /// None of the values that are kept may have a quote or a backslash, so none is unescaped.
    fn add_header(&mut self, header: &str) {
        let mut is_bearer = false;
        for item in ITEM.captures_iter(header) {
            let name = item["name"].to_ascii_lowercase();
            let Some(value) = item.name("quoted").or(item.name("bare")) else {
                is_bearer = name == "bearer";
                continue;
            };
            if !is_bearer {
                continue;
            }

            let value = value.as_str();
            match name.as_str() {
                "error" => self.error = value.to_owned(),
                "scope" => self.scopes = value.split_whitespace().map(str::to_owned).collect(),
                "resource_metadata" => self.resource_metadata = value.to_owned(),
                _ => {}
            }
        }
    }
}
