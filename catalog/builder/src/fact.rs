//! What is kept of a source: facts in one shape, and none of its code or prose.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fact {
    Provider(Provider),
    Model(Box<Model>),
    /// A row or a value that was not read.
    Skipped {
        key: String,
        class: String,
        reason: String,
    },
}

/// A struct whose empty fields are left out of its JSON.
macro_rules! sparse {
    ($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$about])*
        #[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
        #[serde(default)]
        pub struct $name {
            $($(#[$doc])* #[serde(skip_serializing_if = "is_empty")] pub $field: $type,)*
        }
    };
}

sparse!(Provider {
    id: String,
    name: String,
    category: String,
    /// The source's own word for the dialect.
    format: String,
    url: String,
    site: String,
    key_variables: Vec<String>,
});

sparse!(Model {
    provider: String,
    id: String,
    name: String,
    canonical: String,
    /// Empty for chat.
    kind: String,
    status: String,
    released: String,
    deprecated_on: String,
    format: String,
    url: String,
    context: Option<i32>,
    max_input: Option<i32>,
    max_output: Option<i32>,
    input: Vec<String>,
    output: Vec<String>,
    tools: Option<bool>,
    structured: Option<bool>,
    temperature: Option<bool>,
    reasoning: Option<bool>,
    efforts: Vec<String>,
    budget: bool,
    toggle: bool,
    echo_reasoning: bool,
    cards: Vec<Card>,
});

sparse!(Card {
    /// Empty for standard.
    class: String,
    from: String,
    rates: Rates,
    tiers: Vec<(i32, Rates)>,
});

/// USD per million tokens: input, output, cache read, cache write, long cache write. Empty is unknown.
pub type Rates = [String; 5];

impl Fact {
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
    pub fn is_whole(&self) -> bool {
        !self.rates[0].is_empty() && !self.rates[1].is_empty()
    }
}

fn is_empty<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
