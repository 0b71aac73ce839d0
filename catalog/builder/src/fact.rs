//! What is kept of a source: facts in one shape, and none of its code or prose.
//!
//! `sync` writes one fact to each line of `facts/<source>.jsonl`, and `build` reads them. In every
//! field, empty means that the source does not say.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fact {
    Provider(Provider),
    Model(Box<Model>),
    /// A row or a value that was not read. It goes to the ledger of rejections.
    Skipped {
        key: String,
        class: String,
        reason: String,
    },
}

/// Declares a struct whose empty fields are left out of its JSON. serde can say that only field by
/// field.
macro_rules! sparse_struct {
    (
        $(#[$attribute:meta])*
        $name:ident { $($(#[$field_attribute:meta])* $field:ident: $type:ty,)* }
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
        #[serde(default)]
        pub struct $name {
            $(
                $(#[$field_attribute])*
                #[serde(skip_serializing_if = "is_default")]
                pub $field: $type,
            )*
        }
    };
}

sparse_struct! {
    /// What one source says of a provider.
    Provider {
        id: String,
        name: String,
        /// How the provider is reached, such as `api-key` or `oauth`.
        category: String,
        /// The source's own word for the dialect.
        format: String,
        /// The URL of its API.
        url: String,
        #[serde(rename = "site")]
        website: String,
        key_variables: Vec<String>,
    }
}

sparse_struct! {
    /// What one source says of a model.
    Model {
        /// The source's id for the provider.
        provider: String,
        id: String,
        name: String,
        /// The id that the model has whoever serves it.
        #[serde(rename = "canonical")]
        canonical_id: String,
        /// What the model is for, such as `image`. It is empty for chat.
        kind: String,
        status: String,
        #[serde(rename = "released")]
        released_on: String,
        deprecated_on: String,
        /// The source's word for the model's dialect, where that may not be its provider's.
        format: String,
        /// The URL of the model's API, where that may not be its provider's.
        url: String,
        #[serde(rename = "context")]
        context_window: Option<i32>,
        #[serde(rename = "max_input")]
        max_input_tokens: Option<i32>,
        #[serde(rename = "max_output")]
        max_output_tokens: Option<i32>,
        #[serde(rename = "input")]
        input_modalities: Vec<String>,
        #[serde(rename = "output")]
        output_modalities: Vec<String>,
        #[serde(rename = "tools")]
        tool_calling: Option<bool>,
        #[serde(rename = "structured")]
        structured_output: Option<bool>,
        #[serde(rename = "temperature")]
        takes_temperature: Option<bool>,
        reasoning: Option<bool>,
        /// The named levels of reasoning effort that it takes.
        efforts: Vec<String>,
        #[serde(rename = "budget")]
        takes_thinking_budget: bool,
        #[serde(rename = "toggle")]
        has_thinking_switch: bool,
        /// Whether its reasoning must be sent back to it in later requests.
        echo_reasoning: bool,
        cards: Vec<Card>,
    }
}

sparse_struct! {
    /// A model's prices for one class of service.
    Card {
        /// The class of service, such as `batch`. It is empty for standard.
        class: String,
        /// The day on which the prices start.
        #[serde(rename = "from")]
        valid_from: String,
        rates: Rates,
        tiers: Vec<Tier>,
    }
}

/// Prices in USD per million tokens. In JSON they are an array, in the order of these fields.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(from = "[String; 5]", into = "[String; 5]")]
pub struct Rates {
    pub input: String,
    pub output: String,
    pub cache_read: String,
    pub cache_write: String,
    pub cache_write_long: String,
}

/// The prices for a prompt above some size. In JSON it is a pair.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(from = "(i32, Rates)", into = "(i32, Rates)")]
pub struct Tier {
    pub above_input_tokens: i32,
    pub rates: Rates,
}

impl Fact {
    pub fn model(model: Model) -> Self {
        Self::Model(Box::new(model))
    }

    pub fn skipped(key: impl Into<String>, class: &str, reason: impl Into<String>) -> Self {
        Self::Skipped {
            key: key.into(),
            class: class.to_owned(),
            reason: reason.into(),
        }
    }
}

impl Model {
    pub fn key(&self) -> String {
        format!("{}/{}", self.provider, self.id)
    }
}

impl Card {
    /// Whether it has the two rates that no cost can do without.
    pub fn is_complete(&self) -> bool {
        !self.rates.input.is_empty() && !self.rates.output.is_empty()
    }
}

impl From<[String; 5]> for Rates {
    fn from([input, output, cache_read, cache_write, cache_write_long]: [String; 5]) -> Self {
        Self {
            input,
            output,
            cache_read,
            cache_write,
            cache_write_long,
        }
    }
}

impl From<Rates> for [String; 5] {
    fn from(rates: Rates) -> Self {
        [
            rates.input,
            rates.output,
            rates.cache_read,
            rates.cache_write,
            rates.cache_write_long,
        ]
    }
}

impl From<(i32, Rates)> for Tier {
    fn from((above_input_tokens, rates): (i32, Rates)) -> Self {
        Self {
            above_input_tokens,
            rates,
        }
    }
}

impl From<Tier> for (i32, Rates) {
    fn from(tier: Tier) -> Self {
        (tier.above_input_tokens, tier.rates)
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
