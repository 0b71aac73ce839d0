//! The JSON of a message's events. A member that goes back to the provider stays a `Value`.

use serde::Deserialize;
use serde_json::Value;

use crate::provider::dialect::common::lenient;

/// Any event. Each type of event has only some of these members.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Event<'a> {
    #[serde(rename = "type", deserialize_with = "lenient::optional")]
    pub kind: Option<&'a str>,
    /// The block that the event is about.
    pub index: Value,
    #[serde(deserialize_with = "lenient::object")]
    pub message: Message<'a>,
    /// [`Block`] describes it.
    pub content_block: Value,
    #[serde(deserialize_with = "lenient::object")]
    pub delta: Delta<'a>,
    pub usage: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Message<'a> {
    /// Blocks that come whole, and are not streamed.
    #[serde(deserialize_with = "lenient::values")]
    pub content: Vec<Value>,
    #[serde(deserialize_with = "lenient::optional")]
    pub stop_reason: Option<&'a str>,
    pub usage: Value,
}

/// What an event adds to a block, or to the message.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Delta<'a> {
    #[serde(rename = "type", deserialize_with = "lenient::or_default")]
    pub kind: &'a str,
    #[serde(deserialize_with = "lenient::or_default")]
    pub text: &'a str,
    #[serde(deserialize_with = "lenient::or_default")]
    pub thinking: &'a str,
    #[serde(deserialize_with = "lenient::or_default")]
    pub signature: &'a str,
    #[serde(deserialize_with = "lenient::or_default")]
    pub content: &'a str,
    #[serde(deserialize_with = "lenient::or_default")]
    pub partial_json: &'a str,
    /// [`Citation`] describes it.
    pub citation: Value,
    #[serde(deserialize_with = "lenient::optional")]
    pub stop_reason: Option<&'a str>,
}

/// What a block of any type can hold when it starts.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Block<'a> {
    #[serde(deserialize_with = "lenient::or_default")]
    pub text: &'a str,
    #[serde(deserialize_with = "lenient::or_default")]
    pub thinking: &'a str,
    #[serde(deserialize_with = "lenient::values")]
    pub citations: Vec<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ToolUse<'a> {
    #[serde(deserialize_with = "lenient::or_default")]
    pub id: &'a str,
    #[serde(deserialize_with = "lenient::or_default")]
    pub name: &'a str,
    /// What made the call: the model directly, or code that it ran.
    pub caller: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Citation<'a> {
    #[serde(deserialize_with = "lenient::optional")]
    pub url: Option<&'a str>,
    #[serde(deserialize_with = "lenient::or_default")]
    pub title: &'a str,
    #[serde(deserialize_with = "lenient::or_default")]
    pub document_title: &'a str,
}
