//! Puts an MCP server's question to the person at the terminal.

use std::collections::BTreeMap;

use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::user;
use crate::cli::{CommandResult, output};
use crate::proto::elicitation::Mode;
use crate::proto::{self as pb, ElicitationAction};

/// Nothing but a yes accepts. A URL is shown, and never opened.
pub async fn ask(question: &pb::Elicitation) -> CommandResult<pb::ElicitationAnswer> {
    let server = &question.server;
    if !user::is_present() {
        let advice = "run at a terminal to give one";
        return Err(format!("the MCP server {server} waits for an answer; {advice}").into());
    }

    output::note(format_args!(
        "The MCP server {server} asks: {}",
        question.message
    ));
    let prompt = match &question.mode {
        Some(Mode::Url(url)) => format!("Open {url} if you trust it. Go on? [y]es or [n]o: "),
        _ => "Answer it? [y]es or [n]o: ".to_owned(),
    };
    let line = user::ask(&prompt).await?.unwrap_or_default();
    let action = match line.to_lowercase().as_str() {
        "y" | "yes" => ElicitationAction::Accept,
        "n" | "no" => ElicitationAction::Decline,
        _ => ElicitationAction::Cancel,
    };

    let mut answer = pb::ElicitationAnswer {
        question_id: question.id.clone(),
        action: action.into(),
        ..Default::default()
    };
    if action == ElicitationAction::Accept
        && let Some(Mode::SchemaJson(schema)) = &question.mode
    {
        answer.content_json = fill_in(&serde_json::from_str(schema)?).await?;
    }
    Ok(answer)
}

/// Returns the form's content. An empty line leaves its field out, and so takes its default.
async fn fill_in(schema: &Value) -> CommandResult<String> {
    let mut content = BTreeMap::new();
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let line = user::ask(&field_prompt(name, field)).await?;
        let line = line.ok_or("the input ended before an answer")?;
        if !line.is_empty() {
            content.insert(name, read_value(&line, field)?);
        }
    }
    Ok(serde_json::to_string(&content)?)
}

fn field_prompt(name: &str, field: &Value) -> String {
    let mut prompt = field["title"].as_str().unwrap_or(name).to_owned();
    if let Some(description) = field["description"].as_str() {
        prompt += &format!(" ({description})");
    }

    let choices = choices(field);
    if field["type"] == "boolean" {
        prompt += ", yes or no";
    } else if field["type"] == "array" {
        prompt += &format!(", any of {}", choices.join(", "));
    } else if !choices.is_empty() {
        prompt += &format!(", one of {}", choices.join(", "));
    }

    if !field["default"].is_null() {
        prompt += &format!(" [{}]", field["default"]);
    }
    prompt + ": "
}

/// The values that a field allows, each with its title if it has one.
fn choices(field: &Value) -> Vec<String> {
    let field = field.get("items").unwrap_or(field);
    let mut choices = Vec::new();
    for keyword in ["enum", "oneOf", "anyOf"] {
        for choice in field[keyword].as_array().into_iter().flatten() {
            let Some(value) = choice.get("const").unwrap_or(choice).as_str() else {
                continue;
            };
            match choice["title"].as_str() {
                Some(title) => choices.push(format!("{value} ({title})")),
                None => choices.push(value.to_owned()),
            }
        }
    }
    choices
}

/// A line that is not of the field's type stays text, so that the server says what is wrong.
fn read_value(line: &str, field: &Value) -> serde_json::Result<Box<RawValue>> {
    match field["type"].as_str() {
        Some("boolean") => match line.to_lowercase().as_str() {
            "y" | "yes" | "true" => to_raw_value(&true),
            "n" | "no" | "false" => to_raw_value(&false),
            _ => to_raw_value(line),
        },
        Some("number" | "integer") => serde_json::from_str(line).or_else(|_| to_raw_value(line)),
        Some("array") => to_raw_value(&line.split(',').map(str::trim).collect::<Vec<_>>()),
        _ => to_raw_value(line),
    }
}
