//! Every sentence that Turnpike itself says to a model. Hosts store these, so changing one costs them their caches.

use serde_json::Value;

pub const INTERRUPTED: &str = "interrupted; may or may not have run";

pub const CLOSED_BY_NEW_INPUT: &str = "This call was not run: the user sent a new message first.";

pub const UNKNOWN_PSEUDONYM: &str = "This call was not run: its arguments have a placeholder for a secret that \
    is misspelled or unknown. Copy each placeholder exactly as you were given it, and make none up.";

const CONTINUE_INSTRUCTION: &str = "Your previous answer was cut off. Continue exactly where it stopped. \
    Do not repeat what is already written, and do not mention the interruption.";

/// A call that a broken stream left half written reaches nobody, so it cannot be taken up where it stopped.
pub fn continuation(artifact: &str, has_tools: bool) -> String {
    let heading = if artifact.is_empty() {
        ""
    } else {
        "This is your unfinished work so far:"
    };
    let calls = if has_tools {
        "If you were about to call a tool, make the whole call now."
    } else {
        ""
    };
    paragraphs([heading, artifact, CONTINUE_INSTRUCTION, calls])
}

pub fn repair(errors: &[String], guidance: &str) -> String {
    let errors = format!(
        "Your previous answer was not accepted:\n- {}",
        errors.join("\n- ")
    );
    paragraphs([
        errors.as_str(),
        guidance,
        "Reply with the whole corrected answer and nothing else.",
    ])
}

pub fn rephrase(reason: &str, guidance: &str) -> String {
    let blocked = format!("Your answer was withheld, and the user has not seen it: {reason}");
    paragraphs([
        blocked.as_str(),
        guidance,
        "Answer again in a way that keeps this rule.",
    ])
}

pub fn schema(schema: &Value) -> String {
    format!(
        "Give your final answer as one JSON value and nothing else. It must follow this JSON Schema:\n{schema}"
    )
}

pub fn summary(text: &str) -> String {
    format!("This is a summary of the conversation so far, for reference:\n\n{text}")
}

/// Follows a summary, since the compactor cannot read these files.
pub fn dropped_files(names: &[String]) -> String {
    format!(
        "These files were part of the conversation, and you can no longer see them:\n- {}",
        names.join("\n- ")
    )
}

pub fn summarize(conversation: &str) -> String {
    format!("Summarize the conversation below. Do not answer or continue it.\n\n{conversation}")
}

/// Joins the texts that are not empty.
pub fn paragraphs<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    texts
        .into_iter()
        .filter(|text| !text.is_empty())
        .collect::<Vec<_>>()
        .join("\n\n")
}
