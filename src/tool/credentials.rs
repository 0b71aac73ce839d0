//! The tokens with which a user's calls are made to that user's own accounts.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use regex::Regex;
use secrecy::{ExposeSecret, SecretString};

use super::output::ToolOutput;
use super::result::append_to_result;
use crate::outbound::masking::MIN_SECRET_BYTES;
use crate::proto::elicitation::Mode;
use crate::proto::{self as pb, tool_result::Value};
use crate::schema::parse_json;

/// Tells the model that calling again cannot help, and who can.
const REFUSED_NOTE: &str = "[The user's token for this tool was refused, and may have expired. \
                            The user may need to sign in to it again.]";

/// A user's bearer token for one MCP server or HTTP tool. It lives only as long as its request.
#[derive(Clone, Debug)]
pub struct CallerToken(Arc<TokenState>);

/// A token's clones share this, so that the turn knows what became of it in any of them.
#[derive(Debug)]
struct TokenState {
    value: SecretString,
    was_refused: AtomicBool,
    /// The access tokens that requests carried in its place, if it is an ID token.
    exchanged_for: Mutex<Vec<SecretString>>,
}

/// A request's tokens, by the name of the MCP server or HTTP tool that each is for.
#[derive(Clone, Debug, Default)]
pub struct ToolCredentials(BTreeMap<String, CallerToken>);

impl CallerToken {
    fn new(value: &str) -> Self {
        Self(Arc::new(TokenState {
            value: value.into(),
            was_refused: AtomicBool::new(false),
            exchanged_for: Mutex::default(),
        }))
    }

    pub(super) fn expose(&self) -> &str {
        self.0.value.expose_secret()
    }

    /// Whether a server has said, during this request, that the token is not valid.
    pub fn was_refused(&self) -> bool {
        self.0.was_refused.load(Ordering::Relaxed)
    }

    pub(super) fn mark_refused(&self) {
        self.0.was_refused.store(true, Ordering::Relaxed);
    }

    pub(super) fn record_exchange(&self, access_token: &str) {
        let mut known = self.0.exchanged_for.lock();
        if !known.iter().any(|it| it.expose_secret() == access_token) {
            known.push(access_token.into());
        }
    }

    /// Finishes the output of a call that carried the token. A tool that echoes its request would
    /// otherwise put the token in history, in traces and before the model.
    pub(super) fn review_output(&self, output: &mut ToolOutput) {
        let result = &mut output.result;
        result.value = match result.value.take() {
            Some(Value::Text(text)) => Some(Value::Text(self.hide_in(&text))),
            Some(Value::ResultJson(json)) => Some(self.hide_in_json(&json)),
            None => None,
        };
        if let Some(content) = &mut output.for_user {
            content.text = self.hide_in(&content.text);
        }

        if result.is_error && self.was_refused() {
            append_to_result(result, "\n", REFUSED_NOTE);
        }
    }

    /// A question is kept in resume tokens, claims and turns' logs, where the token must not be.
    pub(super) fn review_question(&self, question: &mut pb::Elicitation) {
        question.message = self.hide_in(&question.message);
        if let Some(Mode::SchemaJson(text) | Mode::Url(text)) = &mut question.mode {
            *text = self.hide_in(text);
        }
    }

    /// A token of digits can stand in JSON where no text can.
    fn hide_in_json(&self, json: &str) -> Value {
        let hidden = self.hide_in(json);
        if hidden == json || parse_json(&hidden).is_ok() {
            Value::ResultJson(hidden)
        } else {
            Value::Text(hidden)
        }
    }

    fn hide_in(&self, text: &str) -> String {
        let mut tokens = self.0.exchanged_for.lock().clone();
        tokens.push(self.0.value.clone());

        let mut text = text.to_owned();
        for token in tokens.iter().map(ExposeSecret::expose_secret) {
            if token.len() >= MIN_SECRET_BYTES {
                text = text.replace(token, "[secret]");
                if text.contains(['\\', '%'])
                    && let Some(escaped) = escaped_spellings(token)
                {
                    text = escaped.replace_all(&text, "[secret]").into_owned();
                }
            }
        }
        text
    }
}

impl ToolCredentials {
    /// Takes a request's `tool_credentials`. The error names an entry, and never quotes its value.
    pub(crate) fn new(tokens: BTreeMap<String, String>) -> Result<Self, String> {
        let mut checked = BTreeMap::new();
        for (name, text) in tokens {
            let token = without_scheme(text.trim());
            if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
                return Err(format!("the entry `{name:.64}` is not a bearer token"));
            }
            checked.insert(name, CallerToken::new(token));
        }
        Ok(Self(checked))
    }

    pub fn get(&self, name: &str) -> Option<&CallerToken> {
        self.0.get(name)
    }

    /// Names the entries whose tokens have been refused so far.
    pub fn refused(&self) -> impl Iterator<Item = &str> {
        let refused = self.0.iter().filter(|(_, token)| token.was_refused());
        refused.map(|(name, _)| name.as_str())
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }
}

/// Matches a token in Base64 whichever of its `+`, `/` and `=` are escaped, as writers of JSON and
/// of URLs each escape some. A token with none of them has no other spelling.
fn escaped_spellings(token: &str) -> Option<Regex> {
    const ESCAPED: [char; 3] = ['+', '/', '='];
    if !token.contains(ESCAPED) {
        return None;
    }

    let mut pattern = String::new();
    for character in token.chars() {
        let literal = regex::escape(&character.to_string());
        if ESCAPED.contains(&character) {
            let code = u32::from(character);
            pattern += &format!(r"(?:\\?{literal}|(?i:(?:\\u00|%){code:x}))");
        } else {
            pattern += &literal;
        }
    }
    Regex::new(&pattern).ok()
}

/// A host may pass on the whole `Authorization` header that it was sent.
fn without_scheme(text: &str) -> &str {
    match text.split_once(' ') {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => token.trim_start(),
        _ => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_hidden_however_it_is_escaped() {
        let token = CallerToken::new("ab+cd/efgh==");
        let spellings = [
            r"ab+cd\/efgh==",
            r"ab\u002Bcd/efgh==",
            r"ab+cd/efgh\u003d\u003d",
            "ab%2Bcd%2fefgh%3D%3D",
        ];
        for spelling in spellings {
            assert_eq!(token.hide_in(&format!("<{spelling}>")), "<[secret]>");
        }
    }
}
