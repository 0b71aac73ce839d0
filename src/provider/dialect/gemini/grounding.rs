//! Reads the sources that a candidate was grounded in, and those that it recited.

use std::ops::Range;

use super::wire::{CitationMetadata, GroundingChunk, GroundingMetadata};
use crate::proto::SourceKind;
use crate::provider::dialect::common::citations::{Citations, offset_or_zero};
use crate::provider::dialect::common::json::object;

pub fn add_grounding(citations: &mut Citations, metadata: GroundingMetadata<'_>) {
    // Every source is listed, whether or not it supports a span.
    for chunk in &metadata.grounding_chunks {
        cite(citations, chunk, None);
    }

    for support in &metadata.grounding_supports {
        let span = span(support.segment.start_index, support.segment.end_index);
        for index in &support.grounding_chunk_indices {
            let index = usize::try_from(index.unwrap_or(0)).unwrap_or(usize::MAX);
            if let Some(chunk) = metadata.grounding_chunks.get(index) {
                cite(citations, chunk, Some(span.clone()));
            }
        }
    }

    if metadata.web_search_queries.is_some() || metadata.search_entry_point.is_some() {
        citations.set_metadata(&object! {
            "webSearchQueries": metadata.web_search_queries,
            "searchEntryPoint": metadata.search_entry_point,
        });
    }
}

pub fn add_recitations(citations: &mut Citations, metadata: &CitationMetadata<'_>) {
    for source in metadata.citation_sources.iter().chain(&metadata.citations) {
        let span = span(source.start_index, source.end_index);
        citations.add(source.uri, source.title, SourceKind::Web, Some(span));
    }
}

fn cite(citations: &mut Citations, chunk: &GroundingChunk<'_>, span: Option<Range<usize>>) {
    if let Some(page) = &chunk.web {
        citations.add(page.uri, page.title, SourceKind::Web, span);
    } else if let Some(place) = &chunk.maps {
        citations.add(place.uri, place.title, SourceKind::Place, span);
    } else if let Some(document) = &chunk.retrieved_context {
        citations.add(document.uri, document.title, SourceKind::Document, span);
    }
}

fn span(start_index: Option<i32>, end_index: Option<i32>) -> Range<usize> {
    offset_or_zero(start_index)..offset_or_zero(end_index)
}
