//! Shows a turn: the answer on stdout, and everything else on stderr.

use std::io;

use crate::cli::output::{self, words};
use crate::proto::{self as pb, turn_event::Event};

/// How much of a tool's arguments or result is shown as it runs.
const EXCERPT_CHARS: usize = 200;

#[derive(Default)]
pub struct Screen {
    /// The stream whose last line has no end yet.
    open: Option<Line>,
    /// Some of the current attempt's answer has been shown.
    answered: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Line {
    Answer,
    Thought,
}

impl Screen {
    pub fn show(&mut self, event: &Event) -> io::Result<()> {
        match event {
            Event::Text(delta) => self.write(Line::Answer, &delta.text),
            Event::Thought(delta) => self.write(Line::Thought, &delta.text),
            Event::Structured(answer) if !answer.partial && !self.answered => {
                self.write(Line::Answer, &answer.json)
            }
            Event::Tool(tool) => describe_tool(tool).map_or(Ok(()), |line| self.note(&line)),
            Event::Notice(notice) => self.note(&describe_notice(notice)),
            Event::Compacted(compacted) => self.note(&format!(
                "summarized {} earlier messages",
                compacted.drop_count
            )),
            Event::Grounding(grounding) => grounding.sources.iter().try_for_each(|source| {
                self.note(&format!("source: {} {}", source.title, source.uri))
            }),
            Event::Reset(reset) if std::mem::take(&mut self.answered) => self.note(&format!(
                "that answer is withdrawn: {}",
                words(reset.reason().word())
            )),
            Event::Done(done) => {
                // A refusal, for one, comes in no delta.
                if !self.answered {
                    self.write(Line::Answer, &done.text)?;
                }
                self.note(&describe_spend(done))
            }
            _ => Ok(()),
        }
    }

    pub fn note(&mut self, line: &str) -> io::Result<()> {
        self.end_line()?;
        output::note(format_args!("[{}]", line.replace('\n', " ")));
        Ok(())
    }

    pub fn end_line(&mut self) -> io::Result<()> {
        match self.open.take() {
            Some(Line::Answer) => return output::stream("\n"),
            Some(Line::Thought) => output::aside("\n"),
            None => {}
        }
        Ok(())
    }

    fn write(&mut self, line: Line, text: &str) -> io::Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        if self.open != Some(line) {
            self.end_line()?;
        }
        match line {
            Line::Answer => output::stream(text)?,
            Line::Thought => output::aside(text),
        }
        self.answered |= line == Line::Answer;
        self.open = (!text.ends_with('\n')).then_some(line);
        Ok(())
    }
}

fn describe_tool(event: &pb::ToolEvent) -> Option<String> {
    use pb::tool_result::Value::{ResultJson, Text};

    let call = event.call.as_ref()?;
    let result = match event
        .result
        .as_ref()
        .and_then(|result| result.value.as_ref())
    {
        Some(Text(text) | ResultJson(text)) => text.as_str(),
        None => "",
    };
    let (verb, text) = match event.status() {
        pb::ToolStatus::Started => ("calling", call.arguments_json.as_str()),
        pb::ToolStatus::Ok => ("result of", result),
        pb::ToolStatus::Error => ("error from", result),
        _ => return None,
    };
    let end = text
        .char_indices()
        .nth(EXCERPT_CHARS)
        .map_or(text.len(), |(index, _)| index);
    Some(format!(
        "{verb} {}: {}{}",
        call.name,
        &text[..end],
        if end < text.len() { "…" } else { "" }
    ))
}

fn describe_notice(notice: &pb::Notice) -> String {
    let kind = words(notice.kind().word());
    let detail = if notice.detail.is_empty() {
        String::new()
    } else {
        format!(": {}", notice.detail)
    };
    let times = if notice.count > 1 {
        format!(", {} times", notice.count)
    } else {
        String::new()
    };
    format!("{kind}{detail}{times}")
}

fn describe_spend(done: &pb::Done) -> String {
    let usage = done.usage.unwrap_or_default();
    let about = if usage.estimated { "about " } else { "" };
    let cost = match &done.cost {
        Some(pb::Cost {
            total_usd: Some(total),
            partial: true,
            ..
        }) => format!("at least ${total}"),
        Some(pb::Cost {
            total_usd: Some(total),
            ..
        }) => format!("${total}"),
        _ => "cost unknown".to_owned(),
    };
    format!(
        "{}: {about}{} tokens in, {} out, {cost}",
        done.model, usage.input_tokens, usage.output_tokens
    )
}
