//! Asks the person at the terminal.

use std::io::{self, IsTerminal};

use serde::Deserialize;
use tokio::task::spawn_blocking;

use crate::cli::{CommandResult, output};
use crate::proto::{self as pb, Decision, tool_result::Value};

/// The built-in tool by which a model asks the user a question.
const ASK_USER: &str = "ask_user";

/// What the user typed when asked for consent.
pub enum ConsentReply {
    Decision(Decision),
    /// Words for the model, which leave the call undecided.
    Message(String),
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

/// Whether stdin is a terminal, so that there is someone to ask.
pub fn is_present() -> bool {
    io::stdin().is_terminal()
}

/// Returns the next line that is typed, or `None` at the end of input.
pub async fn ask(prompt: &str) -> CommandResult<Option<String>> {
    output::write_stderr(prompt);
    match spawn_blocking(|| io::stdin().lines().next()).await? {
        Some(line) => Ok(Some(line?.trim().to_owned())),
        None => Ok(None),
    }
}

/// Shows the arguments in full, as they are what is agreed to. Nothing but a yes runs the call.
pub async fn ask_consent(call: &pb::ToolCall) -> CommandResult<ConsentReply> {
    let name = &call.name;
    if !is_present() {
        let advice = format!("run at a terminal, or pass --approve {name}");
        return Err(format!("the tool {name} needs consent; {advice}").into());
    }

    let prompt = format!(
        "Run {name} with {}?\n[y]es, [a]lways where allowed, [N]o, or a message instead: ",
        call.arguments_json
    );
    let line = ask(&prompt).await?.unwrap_or_default();
    Ok(match line.to_lowercase().as_str() {
        "y" | "yes" => ConsentReply::Decision(Decision::Approve),
        "a" | "always" => ConsentReply::Decision(Decision::ApproveForSession),
        "" | "n" | "no" => ConsentReply::Decision(Decision::Deny),
        _ => ConsentReply::Message(line),
    })
}

/// Asks for the result of a call that the server leaves to its host.
pub async fn ask_result(call: &pb::ToolCall) -> CommandResult<pb::ToolResult> {
    let name = &call.name;
    if !is_present() {
        let advice = "run at a terminal to give one";
        return Err(format!("the model waits for an answer to {name}; {advice}").into());
    }

    let arguments = &call.arguments_json;
    let answer = match Question::from_call(call) {
        Some(question) => question.ask().await?,
        None => ask(&format!("The result of {name} with {arguments}: ")).await?,
    };
    let text = answer.ok_or("the input ended before an answer")?;
    Ok(pb::ToolResult {
        call_id: call.id.clone(),
        value: Some(Value::Text(text)),
        ..Default::default()
    })
}

impl Question {
    fn from_call(call: &pb::ToolCall) -> Option<Self> {
        if call.name != ASK_USER {
            return None;
        }
        serde_json::from_str(&call.arguments_json).ok()
    }

    /// Returns the answer, or the option that it picks by number, or `None` at the end of input.
    async fn ask(&self) -> CommandResult<Option<String>> {
        output::note(&self.prompt);
        for (number, option) in (1..).zip(&self.options) {
            output::note(format_args!("  {number}. {option}"));
        }

        let prompt = if self.kind == "confirm" {
            "yes or no: "
        } else {
            "answer: "
        };
        let Some(answer) = ask(prompt).await? else {
            return Ok(None);
        };
        let option = self.option_numbered(&answer).cloned();
        Ok(Some(option.unwrap_or(answer)))
    }

    fn option_numbered(&self, answer: &str) -> Option<&String> {
        let number: usize = answer.parse().ok()?;
        self.options.get(number.checked_sub(1)?)
    }
}
