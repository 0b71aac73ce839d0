//! Asks the person at the terminal.

use std::io::{self, IsTerminal};

use serde::Deserialize;

use crate::cli::{Outcome, output};
use crate::proto::{self as pb, Decision};

pub const ASK_USER: &str = "ask_user";

pub fn is_present() -> bool {
    io::stdin().is_terminal()
}

/// The next line typed, or `None` at the end of input.
pub async fn ask(prompt: &str) -> Outcome<Option<String>> {
    output::aside(prompt);
    let line = tokio::task::spawn_blocking(|| io::stdin().lines().next())
        .await?
        .transpose()?;
    Ok(line.map(|line| line.trim().to_owned()))
}

/// What the user typed when asked for consent.
pub enum Reply {
    Decision(Decision),
    /// Words for the model, which leave the call undecided.
    Message(String),
}

/// Shows the arguments in full, as they are what is agreed to. Nothing but a yes runs the call.
pub async fn consent(call: &pb::ToolCall) -> Outcome<Reply> {
    if !is_present() {
        let name = &call.name;
        return Err(format!(
            "the tool {name} needs consent; run at a terminal, or pass --approve {name}"
        )
        .into());
    }
    let prompt = format!(
        "Run {} with {}?\n[y]es, [a]lways where allowed, [N]o, or a message instead: ",
        call.name, call.arguments_json
    );
    let line = ask(&prompt).await?.unwrap_or_default();
    Ok(match line.to_lowercase().as_str() {
        "y" | "yes" => Reply::Decision(Decision::Approve),
        "a" | "always" => Reply::Decision(Decision::ApproveForSession),
        "" | "n" | "no" => Reply::Decision(Decision::Deny),
        _ => Reply::Message(line),
    })
}

/// The result of a call that the server leaves to its host.
pub async fn answer(call: &pb::ToolCall) -> Outcome<pb::ToolResult> {
    if !is_present() {
        return Err(format!(
            "the model waits for an answer to {}; run at a terminal to give one",
            call.name
        )
        .into());
    }
    let question = serde_json::from_str::<Question>(&call.arguments_json)
        .ok()
        .filter(|_| call.name == ASK_USER);
    let answer = match question {
        Some(question) => question.put().await?,
        None => {
            ask(&format!(
                "The result of {} with {}: ",
                call.name, call.arguments_json
            ))
            .await?
        }
    };
    let text = answer.ok_or("the input ended before an answer")?;
    Ok(pb::ToolResult {
        call_id: call.id.clone(),
        value: Some(pb::tool_result::Value::Text(text)),
        ..Default::default()
    })
}

/// The arguments of `ask_user`.
#[derive(Deserialize)]
struct Question {
    #[serde(default)]
    kind: String,
    prompt: String,
    #[serde(default)]
    options: Vec<String>,
}

impl Question {
    async fn put(&self) -> Outcome<Option<String>> {
        output::note(&self.prompt);
        for (number, option) in (1..).zip(&self.options) {
            output::note(format_args!("  {number}. {option}"));
        }
        let answer = ask(if self.kind == "confirm" {
            "yes or no: "
        } else {
            "answer: "
        })
        .await?;
        let chosen = |answer: &str| {
            self.options
                .get(answer.parse::<usize>().ok()?.checked_sub(1)?)
                .cloned()
        };
        Ok(answer.map(|answer| chosen(&answer).unwrap_or(answer)))
    }
}
