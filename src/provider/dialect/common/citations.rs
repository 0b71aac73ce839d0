//! What a reply cites.

use serde_json::Value;

use super::Lenient;
use crate::proto::{self as pb, SourceKind};
use crate::provider::ModelEvent;

/// Gathers a reply's citations into one event, with each source once.
#[derive(Default)]
pub struct Citations(pb::Grounding);

impl Citations {
    const SOURCES: usize = 1_000;
    const SPANS: usize = 10_000;

    /// `span` is in bytes of the reply's text.
    pub fn add(&mut self, uri: &str, title: &str, kind: SourceKind, span: Option<(usize, usize)>) {
        let pb::Grounding { sources, spans, .. } = &mut self.0;
        let known = sources
            .iter()
            .position(|source| source.uri == uri && (!uri.is_empty() || source.title == title));
        let index = known.unwrap_or(sources.len());
        if index >= Self::SOURCES || spans.len() >= Self::SPANS {
            return;
        }
        if known.is_none() {
            sources.push(pb::Source {
                uri: uri.to_owned(),
                title: title.to_owned(),
                kind: kind.into(),
            });
        }
        let offset = |bytes: usize| i32::try_from(bytes).unwrap_or(i32::MAX);
        if let Some((start, end)) = span.filter(|(start, end)| start < end) {
            spans.push(pb::SupportedSpan {
                start: offset(start),
                end: offset(end),
                source_indexes: vec![offset(index)],
            });
        }
    }

    /// One of OpenAI's annotations, whose offsets count the characters of `text`, which starts at byte `base`.
    pub fn annotate(&mut self, annotation: &Value, text: &str, base: usize) {
        let byte = |index: &Value| {
            let index = usize::try_from(index.as_u64()?).ok()?;
            Some(
                base + text
                    .char_indices()
                    .nth(index)
                    .map_or(text.len(), |(byte, _)| byte),
            )
        };
        let span = byte(&annotation["start_index"]).zip(byte(&annotation["end_index"]));
        match annotation["url"].as_str() {
            Some(url) => self.add(url, annotation["title"].text(), SourceKind::Web, span),
            None => self.add(
                "",
                annotation["filename"].text(),
                SourceKind::Document,
                span,
            ),
        }
    }

    pub fn describe(&mut self, metadata: &Value) {
        self.0.metadata_json = metadata.to_string();
    }

    pub fn take(&mut self) -> Option<ModelEvent> {
        let grounding = std::mem::take(&mut self.0);
        (grounding != pb::Grounding::default()).then_some(ModelEvent::Grounding(grounding))
    }
}
