//! The JSON of an interaction's events. A member that goes back to the provider stays a `Value`.

use serde::Deserialize;
use serde_json::Value;

use super::usage::Usage;
use crate::provider::dialect::common::billing::ServedTier;
use crate::provider::dialect::common::lenient;

/// Any event. Its `step` and its `delta` are read apart, because some go back whole.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Event<'a> {
    #[serde(deserialize_with = "lenient::optional")]
    pub event_type: Option<&'a str>,
    /// The step that the event is about.
    pub index: Value,
    #[serde(deserialize_with = "lenient::object")]
    pub interaction: Interaction<'a>,
    pub error: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Interaction<'a> {
    #[serde(deserialize_with = "lenient::optional")]
    pub id: Option<&'a str>,
    #[serde(deserialize_with = "lenient::or_default")]
    pub status: &'a str,
    #[serde(deserialize_with = "lenient::optional")]
    pub continuation_token: Option<&'a str>,
    #[serde(deserialize_with = "lenient::values")]
    pub errors: Vec<Value>,
    #[serde(deserialize_with = "lenient::object")]
    pub usage: Usage,
    #[serde(deserialize_with = "lenient::optional")]
    pub service_tier: Option<ServedTier>,
}

/// What an event adds to a step. The content that a step starts with has the same form.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Delta<'a> {
    #[serde(rename = "type", deserialize_with = "lenient::or_default")]
    pub kind: &'a str,
    #[serde(deserialize_with = "lenient::or_default")]
    pub text: &'a str,
    /// The text of a thought's summary is nested in this.
    #[serde(deserialize_with = "lenient::present")]
    pub content: Option<Summary<'a>>,
    #[serde(deserialize_with = "lenient::or_default")]
    pub signature: &'a str,
    #[serde(deserialize_with = "lenient::or_default")]
    pub arguments: &'a str,
    #[serde(deserialize_with = "lenient::optional")]
    pub mime_type: Option<&'a str>,
    #[serde(deserialize_with = "lenient::optional")]
    pub data: Option<&'a str>,
    #[serde(deserialize_with = "lenient::optional")]
    pub sample_rate: Option<u64>,
    #[serde(deserialize_with = "lenient::optional")]
    pub channels: Option<u64>,
    #[serde(deserialize_with = "lenient::objects")]
    pub annotations: Vec<Annotation<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Summary<'a> {
    #[serde(deserialize_with = "lenient::or_default")]
    pub text: &'a str,
}

/// A citation. Its offsets count bytes of its step's text, and its type says which member is its
/// title.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Annotation<'a> {
    #[serde(rename = "type", deserialize_with = "lenient::or_default")]
    pub kind: &'a str,
    #[serde(deserialize_with = "lenient::or_default")]
    pub url: &'a str,
    #[serde(deserialize_with = "lenient::or_default")]
    pub title: &'a str,
    #[serde(deserialize_with = "lenient::or_default")]
    pub name: &'a str,
    #[serde(deserialize_with = "lenient::or_default")]
    pub file_name: &'a str,
    #[serde(deserialize_with = "lenient::count")]
    pub start_index: Option<i32>,
    #[serde(deserialize_with = "lenient::count")]
    pub end_index: Option<i32>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ThoughtStep<'a> {
    #[serde(deserialize_with = "lenient::or_default")]
    pub signature: &'a str,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct FunctionCallStep<'a> {
    #[serde(deserialize_with = "lenient::or_default")]
    pub id: &'a str,
    #[serde(deserialize_with = "lenient::or_default")]
    pub name: &'a str,
    pub signature: Value,
}
