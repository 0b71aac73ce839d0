//! The rules on order, names and signatures for which real providers answer 400.

use std::collections::{HashSet, VecDeque};

use serde_json::Value;

use super::json::{conversation, list};
use super::wire::{DIALECTS, signature};

/// Checks the body of a request. The error names the first rule that it breaks.
pub fn check(dialect: &str, body: &Value) -> Result<(), String> {
    let mut checker = Checker {
        dialect,
        body,
        last_role: "",
        unanswered_calls: VecDeque::new(),
        used_call_ids: HashSet::new(),
        is_partly_answered: false,
    };
    checker.check_signatures()?;
    for entry in conversation(body) {
        checker.check_entry(entry)?;
    }
    checker.check_end()
}

/// Walks one request's conversation from its first entry to its last.
struct Checker<'a> {
    dialect: &'a str,
    body: &'a Value,
    /// It is empty before the first entry.
    last_role: &'a str,
    unanswered_calls: VecDeque<&'a str>,
    used_call_ids: HashSet<&'a str>,
    /// Whether some of the last step's calls have results and others do not.
    is_partly_answered: bool,
}

impl<'a> Checker<'a> {
    fn check_signatures(&self) -> Result<(), String> {
        let text = self.body.to_string();
        let has_foreign_signature = DIALECTS
            .iter()
            .any(|other| *other != self.dialect && text.contains(&signature(other)));
        self.require(!has_foreign_signature, "a signature is another provider's")
    }

    fn check_entry(&mut self, entry: &'a Value) -> Result<(), String> {
        let role = entry["role"]
            .as_str()
            .or(entry["type"].as_str())
            .unwrap_or_default();
        if matches!(self.dialect, "anthropic" | "bedrock") {
            let alternates = match self.last_role {
                "" => role == "user",
                last_role => role != last_role,
            };
            self.require(alternates, "roles alternate, from the user")?;
        }
        self.last_role = role;

        // In some dialects the entry is itself a call or a result.
        self.check_block(role, entry)?;
        for name in ["content", "parts", "tool_calls"] {
            for block in list(&entry[name]) {
                self.check_block(role, block)?;
            }
        }
        Ok(())
    }

    fn check_block(&mut self, role: &str, block: &'a Value) -> Result<(), String> {
        if self.dialect != "gemini" {
            self.require(block["text"] != "", "no text is empty")?;
        }
        if let Some(id) = call_id(block) {
            return self.check_call(id, block);
        }
        if let Some(id) = result_id(block) {
            return self.check_result(id);
        }

        let is_text = block["text"].is_string() || block["content"].is_string();
        if is_text && matches!(role, "user" | "user_input") {
            let is_answered = self.unanswered_calls.is_empty();
            self.require(is_answered, "results come before the user's text")?;
        }
        Ok(())
    }

    fn check_call(&mut self, id: &'a str, block: &Value) -> Result<(), String> {
        if self.dialect != "gemini" {
            let is_new = self.used_call_ids.insert(id);
            self.require(is_portable(id) && is_new, "call ids are plain and unique")?;
        }
        if self.dialect == "gemini" && self.unanswered_calls.is_empty() {
            let is_signed = block["thoughtSignature"].is_string();
            self.require(is_signed, "a step's first call is signed")?;
        }
        if self.dialect == "bedrock" {
            let has_tools = self.body["toolConfig"].is_object();
            self.require(has_tools, "calls need a toolConfig")?;
        }
        self.require(
            !self.is_partly_answered,
            "every call is answered before the next step",
        )?;
        self.unanswered_calls.push_back(id);
        Ok(())
    }

    fn check_result(&mut self, id: &str) -> Result<(), String> {
        let next_call = self.unanswered_calls.pop_front();
        self.is_partly_answered = !self.unanswered_calls.is_empty();
        self.require(
            next_call == Some(id),
            "results follow their calls, in order",
        )
    }

    fn check_end(&self) -> Result<(), String> {
        self.require(self.unanswered_calls.is_empty(), "every call is answered")?;
        let is_prefill = matches!(
            self.last_role,
            "assistant" | "model" | "model_output" | "reasoning" | ""
        );
        self.require(!is_prefill, "there is no prefill")
    }

    fn require(&self, holds: bool, rule: &str) -> Result<(), String> {
        if holds {
            Ok(())
        } else {
            Err(format!("{}: {rule}: {}", self.dialect, self.body))
        }
    }
}

/// Says whether every provider accepts `id` as the id of a call.
fn is_portable(id: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    id.len() <= 40 && id.bytes().all(is_allowed)
}

/// Returns the id of `block` if it is a call. Gemini pairs calls and results by the tool's name.
fn call_id(block: &Value) -> Option<&str> {
    match block["type"].as_str() {
        Some("function" | "function_call" | "tool_use") => {
            block["call_id"].as_str().or(block["id"].as_str())
        }
        _ => block["toolUse"]["toolUseId"]
            .as_str()
            .or(block["functionCall"]["name"].as_str()),
    }
}

/// Returns the id of the call that `block` answers, if it is a result.
fn result_id(block: &Value) -> Option<&str> {
    let ids = [
        &block["tool_call_id"],
        &block["call_id"],
        &block["tool_use_id"],
        &block["toolResult"]["toolUseId"],
        &block["functionResponse"]["name"],
    ];
    ids.into_iter().find_map(Value::as_str)
}
