//! JSON Schemas, and JSON as models write it.

mod bounds;
mod json;
mod loosen;
mod partial;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use jsonschema::{PatternOptions, Validator};
use serde_json::Value;

pub use json::{parse_json, repeats_a_key, select, unfence};
pub use loosen::{StandIn, loosen};
pub use partial::Partials;

use crate::limits::RegexBudget;
use crate::limits::SCHEMA_BYTES;
use bounds::Shape;

/// More would not help a model, and would cost tokens.
const VIOLATIONS: usize = 20;
const BRANCHES: u64 = 4096;
const CACHED_SCHEMAS: usize = 512;
const CACHED_BYTES: usize = 4096;

/// A schema that reaches no file or network, and whose patterns run in linear time.
pub struct Schema {
    value: Value,
    validator: Validator,
    shape: Shape,
}

impl Schema {
    pub fn compile(json: &str) -> Result<Self, String> {
        Self::build(json, &mut RegexBudget::default())
    }

    /// For the schemas that requests bring, which are much the same from one to the next.
    pub fn compile_cached(json: &str) -> Result<Arc<Self>, String> {
        Self::compile_within(json, &mut RegexBudget::default())
    }

    /// As [`Self::compile_cached`], for one of many.
    pub fn compile_within(json: &str, room: &mut RegexBudget) -> Result<Arc<Self>, String> {
        static CACHE: Mutex<BTreeMap<String, Arc<Schema>>> = Mutex::new(BTreeMap::new());
        let cache = || CACHE.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = cache().get(json) {
            return Ok(Arc::clone(known));
        }
        let schema = Arc::new(Self::build(json, room)?);
        // A compiled pattern can be far larger than its text.
        if json.len() <= CACHED_BYTES && schema.shape.patterns == 0 {
            let mut cache = cache();
            if cache.len() >= CACHED_SCHEMAS {
                cache.clear();
            }
            cache.insert(json.to_owned(), Arc::clone(&schema));
        }
        Ok(schema)
    }

    pub fn value(&self) -> &Value {
        &self.value
    }

    /// What is wrong with `instance`, by path. They never quote its values, which a guard may have withheld.
    pub fn violations(&self, instance: &Value) -> Vec<String> {
        if self.validator.is_valid(instance) {
            return Vec::new();
        }
        // The verdict is memoized, but listing errors tries every branch of a recursion at every level.
        if self
            .shape
            .recursions
            .saturating_pow(json::depth(instance) as u32)
            > BRANCHES
        {
            return vec!["it does not follow the schema".to_owned()];
        }
        let describe = |error: jsonschema::ValidationError<'_>| match error.instance_path().as_str()
        {
            "" => error.masked().to_string(),
            path => format!("{path}: {}", error.masked()),
        };
        self.validator
            .iter_errors(instance)
            .take(VIOLATIONS)
            .map(describe)
            .collect()
    }

    fn build(json: &str, room: &mut RegexBudget) -> Result<Self, String> {
        if json.len() > SCHEMA_BYTES {
            return Err(format!("is larger than the limit of {SCHEMA_BYTES} bytes"));
        }
        let value = parse_json(json).map_err(|error| format!("is not JSON: {error}"))?;
        let shape = bounds::check(&value)?;
        let validator = room.fit(shape.patterns, |bytes| {
            let patterns = PatternOptions::regex().size_limit(bytes);
            let options = jsonschema::options()
                .offline()
                .with_pattern_options(patterns)
                .should_validate_formats(true);
            options.build(&value).map_err(|error| {
                format!(
                    "is not a valid JSON Schema at \"{}\": {}",
                    error.instance_path(),
                    error.masked()
                )
            })
        })?;
        Ok(Self {
            value,
            validator,
            shape,
        })
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Schema").field(&self.value).finish()
    }
}
