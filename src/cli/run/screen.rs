//! Shows a turn: the answer on stdout, and everything else on stderr.

use std::io;

use crate::cli::output::{self, spaced};
use crate::proto::tool_result::Value;
use crate::proto::{self as pb, ToolStatus, turn_event::Event};

/// How much of a tool's arguments or result is shown as it runs.
const EXCERPT_CHARS: usize = 200;

/// Shows the events of one stream. Stdout and stderr often share a terminal, so it ends a line on
/// one before it writes to the other.
#[derive(Default)]
pub struct Screen {
    /// The kind of text whose last line has no end yet.
    open_line: Option<TextKind>,
    /// Whether some of the current attempt's answer has been shown.
    has_answer: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum TextKind {
    Answer,
    Thought,
}

impl Screen {
    pub fn show(&mut self, event: &Event) -> io::Result<()> {
        match event {
            Event::Text(delta) => self.write(TextKind::Answer, &delta.text),
            Event::Thought(delta) => self.write(TextKind::Thought, &delta.text),
            Event::Structured(answer) if !answer.partial && !self.has_answer => {
                self.write(TextKind::Answer, &answer.json)
            }
            Event::Tool(tool) => self.show_tool(tool),
            Event::ToolProgress(progress) => self.note(&describe_progress(progress)),
            Event::Notice(notice) => self.note(&describe_notice(notice)),
            Event::Compacted(compacted) => {
                let count = compacted.drop_count;
                self.note(&format!("summarized {count} earlier messages"))
            }
            Event::Grounding(grounding) => self.show_sources(grounding),
            Event::Reset(reset) => self.show_reset(reset),
            Event::Done(done) => self.show_done(done),
            _ => Ok(()),
        }
    }

    /// Writes a remark in brackets, on a line of its own.
    pub fn note(&mut self, remark: &str) -> io::Result<()> {
        self.end_line()?;
        output::note(format_args!("[{}]", remark.replace('\n', " ")));
        Ok(())
    }

    fn show_tool(&mut self, event: &pb::ToolEvent) -> io::Result<()> {
        let Some(call) = &event.call else {
            return Ok(());
        };
        let name = &call.name;
        let remark = match event.status() {
            ToolStatus::Started => format!("calling {name}: {}", excerpt(&call.arguments_json)),
            ToolStatus::Ok => format!("result of {name}: {}", excerpt(result_text(event))),
            ToolStatus::Error => format!("error from {name}: {}", excerpt(result_text(event))),
            _ => return Ok(()),
        };
        self.note(&remark)?;

        if let Some(content) = &event.for_user {
            output::note(format_args!("For you, from {name}: {}", content.text));
            for file in &content.media {
                self.note(&format!("not shown: a file of type {}", file.mime_type))?;
            }
        }
        Ok(())
    }

    fn show_sources(&mut self, grounding: &pb::Grounding) -> io::Result<()> {
        for source in &grounding.sources {
            self.note(&format!("source: {} {}", source.title, source.uri))?;
        }
        Ok(())
    }

    fn show_reset(&mut self, reset: &pb::Reset) -> io::Result<()> {
        if !self.has_answer {
            return Ok(());
        }
        self.has_answer = false;
        let reason = spaced(&reset.reason().word());
        self.note(&format!("that answer is withdrawn: {reason}"))
    }

    fn show_done(&mut self, done: &pb::Done) -> io::Result<()> {
        // Some answers, such as a refusal, come in no delta.
        if !self.has_answer {
            self.write(TextKind::Answer, &done.text)?;
        }
        self.note(&describe_usage(done))
    }

    fn write(&mut self, kind: TextKind, text: &str) -> io::Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        if self.open_line != Some(kind) {
            self.end_line()?;
        }
        match kind {
            TextKind::Answer => {
                output::write_stdout(text)?;
                self.has_answer = true;
            }
            TextKind::Thought => output::write_stderr(text),
        }
        self.open_line = if text.ends_with('\n') {
            None
        } else {
            Some(kind)
        };
        Ok(())
    }

    fn end_line(&mut self) -> io::Result<()> {
        match self.open_line.take() {
            Some(TextKind::Answer) => output::write_stdout("\n")?,
            Some(TextKind::Thought) => output::write_stderr("\n"),
            None => {}
        }
        Ok(())
    }
}

fn result_text(event: &pb::ToolEvent) -> &str {
    let Some(result) = &event.result else {
        return "";
    };
    match &result.value {
        Some(Value::Text(text) | Value::ResultJson(text)) => text,
        None => "",
    }
}

fn excerpt(text: &str) -> String {
    match text.char_indices().nth(EXCERPT_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

fn describe_progress(report: &pb::ToolProgress) -> String {
    let mut description = format!("progress {}", report.progress);
    if let Some(total) = report.total {
        description += &format!(" of {total}");
    }
    if !report.message.is_empty() {
        description += &format!(": {}", report.message);
    }
    description
}

fn describe_notice(notice: &pb::Notice) -> String {
    let mut description = spaced(&notice.kind().word());
    if !notice.detail.is_empty() {
        description += &format!(": {}", notice.detail);
    }
    if notice.count > 1 {
        description += &format!(", {} times", notice.count);
    }
    description
}

fn describe_usage(done: &pb::Done) -> String {
    let usage = done.usage.unwrap_or_default();
    let about = if usage.estimated { "about " } else { "" };
    let cost = done.cost.clone().unwrap_or_default();
    let cost = match cost.total_usd {
        Some(usd) if cost.partial => format!("at least ${usd}"),
        Some(usd) => format!("${usd}"),
        None => "cost unknown".to_owned(),
    };
    format!(
        "{}: {about}{} tokens in, {} out, {cost}",
        done.model, usage.input_tokens, usage.output_tokens
    )
}
