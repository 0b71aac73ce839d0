//! The keywords that take the place of the validator's own, whose cost has no bound.

use std::collections::HashMap;
use std::sync::Arc;

use jsonschema::json::Node;
use jsonschema::{Keyword, ValidationError};
use serde_json::Value;

use super::metered::{Metered, View};
use super::pattern::SchemaPattern;

pub type BoxedKeyword = Box<dyn for<'a> Keyword<'a, Metered>>;

/// A schema's patterns, by their text.
pub type Patterns = HashMap<String, Arc<SchemaPattern>>;

/// `pattern`, whose searches spend steps.
pub fn pattern(patterns: &Patterns, source: &Value) -> Result<BoxedKeyword, &'static str> {
    let Some(pattern) = source.as_str().and_then(|source| patterns.get(source)) else {
        return Err("the pattern is not a string");
    };
    Ok(Box::new(Matches {
        pattern: Arc::clone(pattern),
        source: source.as_str().unwrap_or_default().to_owned(),
    }))
}

/// `const`. With its own, the validator builds a table for each union, of every value that a
/// property may have by every branch, and that can take gigabytes.
pub fn constant(expected: &Value) -> BoxedKeyword {
    Box::new(Equals(expected.clone()))
}

struct Matches {
    pattern: Arc<SchemaPattern>,
    source: String,
}

impl<'a> Keyword<'a, Metered> for Matches {
    fn validate(&self, instance: View<'a, Value>) -> Result<(), ValidationError<'a>> {
        if self.is_valid(instance) {
            return Ok(());
        }
        let message = format!("value does not match \"{}\"", self.source);
        Err(ValidationError::custom(message))
    }

    fn is_valid(&self, instance: View<'a, Value>) -> bool {
        let text = instance.as_string();
        text.is_none_or(|text| self.pattern.is_match(&text))
    }
}

struct Equals(Value);

impl<'a> Keyword<'a, Metered> for Equals {
    fn validate(&self, instance: View<'a, Value>) -> Result<(), ValidationError<'a>> {
        if self.is_valid(instance) {
            return Ok(());
        }
        Err(ValidationError::custom(format!("{} was expected", self.0)))
    }

    fn is_valid(&self, instance: View<'a, Value>) -> bool {
        instance.equals_value(&self.0)
    }
}
