//! Renders events as short text that is the same on every run.
//!
//! An event takes one line if it fits, and is otherwise laid out like YAML. Ids become `[id-1]`,
//! `[id-2]` and so on, so a snapshot still shows which events share one. Times, revisions, ports
//! and sealed bytes become fixed placeholders.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

/// An inline snapshot is indented, and must still fit in 100 columns.
const MAX_WIDTH: usize = 92;

static LOOPBACK_PORT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"127\.0\.0\.1:\d+").unwrap());

/// Renders `events` without their `seq`, which is checked when they are read.
pub fn render(events: &[&Value]) -> String {
    let mut redactor = Redactor::default();
    let mut lines = Vec::new();
    for event in events {
        for (kind, content) in event.as_object().unwrap() {
            if kind != "seq" {
                let mut content = content.clone();
                redactor.redact(kind, &mut content);
                write_lines(&mut lines, 0, &format!("{kind}:"), &content);
            }
        }
    }
    lines.join("\n")
}

/// Replaces the values that differ from run to run.
#[derive(Default)]
struct Redactor {
    /// The ids seen so far, in order.
    ids: Vec<String>,
}

impl Redactor {
    /// Redacts `value`, which is the member `name` of its parent.
    fn redact(&mut self, name: &str, value: &mut Value) {
        match value {
            Value::Object(members) => {
                for (name, member) in members {
                    self.redact(name, member);
                }
            }
            Value::Array(items) => {
                for item in items {
                    self.redact(name, item);
                }
            }
            Value::String(text) => *text = self.redacted_text(name, text),
            _ => {}
        }
    }

    fn redacted_text(&mut self, name: &str, text: &str) -> String {
        match name {
            "id" | "turnId" | "callId" => format!("[id-{}]", self.id_number(text)),
            "revision" => "[revision]".into(),
            "deadline" | "resumeExpiresAt" => "[time]".into(),
            "providerState" | "resumeToken" | "interactionId" => "[sealed]".into(),
            _ => LOOPBACK_PORT.replace_all(text, "127.0.0.1:[port]").into(),
        }
    }

    fn id_number(&mut self, id: &str) -> usize {
        if let Some(index) = self.ids.iter().position(|seen| seen == id) {
            return index + 1;
        }
        self.ids.push(id.to_owned());
        self.ids.len()
    }
}

/// Writes `value` after `label`, on one line if it fits and with a line for each child if not.
fn write_lines(lines: &mut Vec<String>, indent: usize, label: &str, value: &Value) {
    let head = format!("{:indent$}{label}", "");
    let line = format!("{head} {}", one_line(value));
    let is_too_long = line.chars().count() > MAX_WIDTH;
    match value {
        Value::Object(members) if is_too_long => {
            lines.push(head);
            for (name, member) in members {
                write_lines(lines, indent + 2, &format!("{name}:"), member);
            }
        }
        Value::Array(items) if is_too_long => {
            lines.push(head);
            for item in items {
                write_lines(lines, indent + 2, "-", item);
            }
        }
        _ => lines.push(line),
    }
}

fn one_line(value: &Value) -> String {
    match value {
        Value::Object(members) => {
            let members: Vec<_> = members
                .iter()
                .map(|(name, member)| format!("{name}: {}", one_line(member)))
                .collect();
            format!("{{{}}}", members.join(", "))
        }
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(one_line).collect();
            format!("[{}]", items.join(", "))
        }
        scalar => scalar.to_string(),
    }
}
