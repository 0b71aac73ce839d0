//! The JSON of a generateContent chunk. A member that is passed on as it came stays a `Value`.

use serde::Deserialize;
use serde_json::Value;

use super::usage::Usage;
use crate::provider::dialect::common::lenient;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Chunk<'a> {
    #[serde(borrow, deserialize_with = "lenient::objects")]
    pub candidates: Vec<Candidate<'a>>,
    #[serde(deserialize_with = "lenient::object")]
    pub prompt_feedback: PromptFeedback<'a>,
    #[serde(deserialize_with = "lenient::object")]
    pub usage_metadata: Usage,
    pub error: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PromptFeedback<'a> {
    #[serde(deserialize_with = "lenient::optional")]
    pub block_reason: Option<&'a str>,
}

/// A candidate without its content, whose parts are read one by one because some go back whole.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Candidate<'a> {
    #[serde(deserialize_with = "lenient::optional")]
    pub finish_reason: Option<&'a str>,
    #[serde(deserialize_with = "lenient::optional")]
    pub continuation_token: Option<&'a str>,
    #[serde(deserialize_with = "lenient::object")]
    pub grounding_metadata: GroundingMetadata<'a>,
    #[serde(deserialize_with = "lenient::object")]
    pub citation_metadata: CitationMetadata<'a>,
    #[serde(deserialize_with = "lenient::present_value")]
    pub url_context_metadata: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Part<'a> {
    #[serde(deserialize_with = "lenient::optional")]
    pub text: Option<&'a str>,
    #[serde(deserialize_with = "lenient::or_default")]
    pub thought: bool,
    #[serde(deserialize_with = "lenient::present_value")]
    pub thought_signature: Option<Value>,
    #[serde(deserialize_with = "lenient::present")]
    pub function_call: Option<FunctionCall<'a>>,
    #[serde(deserialize_with = "lenient::present")]
    pub inline_data: Option<InlineData<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct InlineData<'a> {
    #[serde(deserialize_with = "lenient::or_default")]
    pub mime_type: &'a str,
    #[serde(deserialize_with = "lenient::or_default")]
    pub data: &'a str,
}

/// A whole call or, on Vertex, a fragment of one. Only the first fragment has the name. Its `args`
/// are read from the frame's text.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FunctionCall<'a> {
    pub id: Value,
    #[serde(deserialize_with = "lenient::optional")]
    pub name: Option<&'a str>,
    #[serde(deserialize_with = "lenient::objects")]
    pub partial_args: Vec<PartialArgument<'a>>,
    #[serde(deserialize_with = "lenient::or_default")]
    pub will_continue: bool,
}

/// One value in a call's arguments. A `numberValue` is read from the frame's text, and one with
/// no value of any kind is a null.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PartialArgument<'a> {
    #[serde(deserialize_with = "lenient::or_default")]
    pub json_path: &'a str,
    #[serde(deserialize_with = "lenient::optional")]
    pub string_value: Option<&'a str>,
    #[serde(deserialize_with = "lenient::optional")]
    pub bool_value: Option<bool>,
    #[serde(deserialize_with = "lenient::or_default")]
    pub will_continue: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GroundingMetadata<'a> {
    #[serde(borrow, deserialize_with = "lenient::objects")]
    pub grounding_chunks: Vec<GroundingChunk<'a>>,
    #[serde(deserialize_with = "lenient::objects")]
    pub grounding_supports: Vec<GroundingSupport>,
    #[serde(deserialize_with = "lenient::present_value")]
    pub web_search_queries: Option<Value>,
    #[serde(deserialize_with = "lenient::present_value")]
    pub search_entry_point: Option<Value>,
}

/// A source, under the member that names its kind.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GroundingChunk<'a> {
    #[serde(borrow, deserialize_with = "lenient::present")]
    pub web: Option<Source<'a>>,
    #[serde(deserialize_with = "lenient::present")]
    pub maps: Option<Source<'a>>,
    #[serde(deserialize_with = "lenient::present")]
    pub retrieved_context: Option<Source<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Source<'a> {
    #[serde(deserialize_with = "lenient::or_default")]
    pub uri: &'a str,
    #[serde(deserialize_with = "lenient::or_default")]
    pub title: &'a str,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GroundingSupport {
    #[serde(deserialize_with = "lenient::object")]
    pub segment: Segment,
    #[serde(deserialize_with = "lenient::or_default")]
    pub grounding_chunk_indices: Vec<Option<u64>>,
}

/// A span of the reply's text, in bytes.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Segment {
    #[serde(deserialize_with = "lenient::count")]
    pub start_index: Option<i32>,
    #[serde(deserialize_with = "lenient::count")]
    pub end_index: Option<i32>,
}

/// The sources that the model quoted at length.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CitationMetadata<'a> {
    #[serde(borrow, deserialize_with = "lenient::objects")]
    pub citation_sources: Vec<Recitation<'a>>,
    /// Vertex uses this name for `citation_sources`.
    #[serde(deserialize_with = "lenient::objects")]
    pub citations: Vec<Recitation<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Recitation<'a> {
    #[serde(deserialize_with = "lenient::or_default")]
    pub uri: &'a str,
    #[serde(deserialize_with = "lenient::or_default")]
    pub title: &'a str,
    #[serde(deserialize_with = "lenient::count")]
    pub start_index: Option<i32>,
    #[serde(deserialize_with = "lenient::count")]
    pub end_index: Option<i32>,
}
