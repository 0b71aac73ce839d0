//! Compiles a JSON Schema within its bounds, caches it, and validates values against it.

use std::fmt;
use std::sync::{Arc, LazyLock};

use jsonschema::{PatternOptions, ValidationError, Validator};
use quick_cache::sync::Cache;
use serde_json::Value;

use super::bounds::{self, Complexity};
use super::json::{self, parse_json};
use crate::limits::{MAX_SCHEMA_BYTES, RegexBudget};

/// More violations would not help a model, and would cost tokens.
const MAX_VIOLATIONS: usize = 20;
/// Violations are not listed if that could take more branches of a recursive schema than this.
const MAX_BRANCHES: u64 = 4096;
const MAX_CACHED_SCHEMAS: usize = 512;
/// A schema with a longer text is not cached.
const MAX_CACHED_SCHEMA_BYTES: usize = 4096;

/// Compiled schemas, by their text.
static CACHE: LazyLock<Cache<String, Arc<Schema>>> =
    LazyLock::new(|| Cache::new(MAX_CACHED_SCHEMAS));

/// A compiled JSON Schema. It reaches no file or network, and its patterns run in linear time.
///
/// An error from compiling one is a predicate, which the caller puts after the schema's name.
pub struct Schema {
    value: Value,
    validator: Validator,
    complexity: Complexity,
}

impl Schema {
    pub fn compile(json: &str) -> Result<Self, String> {
        Self::build(json, &mut RegexBudget::default())
    }

    /// Compiles a schema that a request brings. Those are much the same from one request to the
    /// next, so they are cached.
    pub fn compile_cached(json: &str) -> Result<Arc<Self>, String> {
        Self::compile_within(json, &mut RegexBudget::default())
    }

    /// As [`Self::compile_cached`], for one of many schemas that share a budget.
    pub fn compile_within(json: &str, budget: &mut RegexBudget) -> Result<Arc<Self>, String> {
        if json.len() > MAX_CACHED_SCHEMA_BYTES {
            return Self::build(json, budget).map(Arc::new);
        }
        if let Some(cached) = CACHE.get(json) {
            return Ok(cached);
        }

        let schema = Arc::new(Self::build(json, budget)?);
        // A compiled pattern can be far larger than its text.
        if schema.complexity.patterns == 0 {
            CACHE.insert(json.to_owned(), Arc::clone(&schema));
        }
        Ok(schema)
    }

    pub fn value(&self) -> &Value {
        &self.value
    }

    /// Says what is wrong with `instance`, by path. The messages never quote its values, which a
    /// guard may have withheld.
    pub fn violations(&self, instance: &Value) -> Vec<String> {
        if self.validator.is_valid(instance) {
            return Vec::new();
        }

        // The verdict is memoized, but listing errors tries every branch of a recursion at every
        // level.
        let depth = json::depth(instance) as u32;
        let branches = self.complexity.recursions.saturating_pow(depth);
        if branches > MAX_BRANCHES {
            return vec!["it does not follow the schema".to_owned()];
        }

        self.validator
            .iter_errors(instance)
            .take(MAX_VIOLATIONS)
            .map(|error| describe_violation(&error))
            .collect()
    }

    fn build(json: &str, budget: &mut RegexBudget) -> Result<Self, String> {
        if json.len() > MAX_SCHEMA_BYTES {
            return Err(format!(
                "is larger than the limit of {MAX_SCHEMA_BYTES} bytes"
            ));
        }

        let value = parse_json(json).map_err(|error| format!("is not JSON: {error}"))?;
        let complexity = bounds::check(&value)?;
        let validator = budget.compile(complexity.patterns, |size_limit| {
            build_validator(&value, size_limit)
        })?;
        Ok(Self {
            value,
            validator,
            complexity,
        })
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Schema").field(&self.value).finish()
    }
}

fn build_validator(schema: &Value, pattern_size_limit: usize) -> Result<Validator, String> {
    let patterns = PatternOptions::regex().size_limit(pattern_size_limit);
    let options = jsonschema::options()
        .offline()
        .with_pattern_options(patterns)
        .should_validate_formats(true);

    options.build(schema).map_err(|error| {
        format!(
            "is not a valid JSON Schema at \"{}\": {}",
            error.instance_path(),
            error.masked()
        )
    })
}

fn describe_violation(error: &ValidationError<'_>) -> String {
    match error.instance_path().as_str() {
        "" => error.masked().to_string(),
        path => format!("{path}: {}", error.masked()),
    }
}
