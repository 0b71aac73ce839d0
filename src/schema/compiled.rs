//! Compiles a JSON Schema within its bounds, and caches it.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use jsonschema::{PatternOptions, ValidationError, Validator};
use serde_json::Value;

use super::bounds::{self, Complexity};
use super::json::parse_json;
use super::keywords::{self, Patterns};
use super::metered::{Costs, Formats, Metered};
use super::name_patterns::{self, NamePatterns};
use super::normalize::normalize;
use super::pattern::SchemaPattern;
use super::weight::Weight;
use super::{formats, violations};
use crate::compute::{Cached, CompileBudget, CompileCache, Footprint, spend};
use crate::limits::{MAX_COMPILED_BYTES, MAX_COMPILED_PATTERN_BYTES, MAX_SCHEMA_BYTES};

/// What the validator of any schema takes.
const VALIDATOR_BYTES: usize = 2048;
/// What any error takes.
const ERROR_BYTES: usize = 512;
/// The subschemas that read nothing which the validator passes in one step.
const SUBSCHEMAS_PER_STEP: usize = 8;
/// `multipleOf` can divide fractions of any size.
const DIVISION_STEPS: usize = 200;

static CACHE: LazyLock<CompileCache<Schema>> =
    LazyLock::new(|| CompileCache::new(MAX_COMPILED_BYTES));
static NEXT_ID: AtomicU64 = AtomicU64::new(0);

/// A compiled JSON Schema. It reaches no file or network.
///
/// An error from compiling one is a predicate, which the caller puts after the schema's name.
pub struct Schema {
    id: u64,
    value: Value,
    validator: Validator<Metered>,
    patterns: Arc<Patterns>,
    name_patterns: NamePatterns,
    costs: Costs,
    footprint: Footprint,
}

impl Schema {
    pub fn compile(json: &str) -> Result<Arc<Self>, String> {
        Self::compile_within(json, &mut CompileBudget::default())
    }

    /// As [`Self::compile`], for one of many schemas and rules that share a budget.
    pub fn compile_within(json: &str, budget: &mut CompileBudget) -> Result<Arc<Self>, String> {
        if json.len() > MAX_SCHEMA_BYTES {
            return Err(format!(
                "is larger than the limit of {MAX_SCHEMA_BYTES} bytes"
            ));
        }
        CACHE.get_or_compile(json, budget, |budget| Self::build(json, budget))
    }

    /// Whether compiling it would take no time.
    pub fn is_cached(json: &str) -> bool {
        json.len() <= MAX_SCHEMA_BYTES && CACHE.contains(json)
    }

    /// No other schema in this process has this id, so what is made from one can be cached by it.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The schema in [its normal form](super::normalize).
    pub fn value(&self) -> &Value {
        &self.value
    }

    /// Says what is wrong with `instance`, by path. The messages never quote its values, which a
    /// guard may have withheld. It spends steps, so the caller must run it within a budget.
    pub fn violations(&self, instance: &Value) -> Vec<String> {
        self.find_violations(instance, Formats::Checked)
    }

    /// As [`Self::violations`], for a tool's arguments. A tool is the judge of its own formats.
    pub fn argument_violations(&self, arguments: &Value) -> Vec<String> {
        self.find_violations(arguments, Formats::Ignored)
    }

    /// The compiled form of one of its `pattern`s.
    pub(super) fn pattern(&self, source: &str) -> Option<&SchemaPattern> {
        self.patterns.get(source).map(Arc::as_ref)
    }

    fn find_violations(&self, instance: &Value, formats: Formats) -> Vec<String> {
        let Some(specialized) = self.name_patterns.specialize(&self.value, instance) else {
            return violations::find(&self.validator, self.costs, formats, instance);
        };

        // Building a validator takes about a step for each byte of it.
        spend(self.footprint.bytes());
        match build_validator(&specialized, &self.patterns, name_patterns::MAX_LIST_BYTES) {
            Ok(validator) => violations::find(&validator, self.costs, formats, instance),
            Err(_) => vec!["value has too many names to check against the patterns".to_owned()],
        }
    }

    fn build(json: &str, budget: &mut CompileBudget) -> Result<Self, String> {
        let spent_before = budget.spent_bytes();
        budget.take(VALIDATOR_BYTES + json.len())?;

        let document = parse_json(json).map_err(|error| format!("is not JSON: {error}"))?;
        let value = normalize(&document, budget)?;
        let weight = Weight::of(&value);
        budget.take(weight.bytes)?;

        let complexity = bounds::check(&value)?;
        let patterns = Arc::new(compile_patterns(&complexity, budget)?);
        let name_patterns = NamePatterns::compile(&complexity.name_patterns, budget)?;
        let costs = Costs {
            value_steps: complexity.idle_subschemas / SUBSCHEMAS_PER_STEP,
            number_steps: if complexity.divides {
                DIVISION_STEPS
            } else {
                0
            },
            name_byte_steps: name_patterns.byte_steps(),
            error_bytes: ERROR_BYTES + weight.quoted_bytes + complexity.longest_path_bytes,
        };

        let specialized = name_patterns.specialize(&value, &Value::Null);
        let runnable = specialized.as_ref().unwrap_or(&value);
        Ok(Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            validator: build_validator(runnable, &patterns, MAX_COMPILED_PATTERN_BYTES)?,
            value,
            patterns,
            name_patterns,
            costs,
            footprint: Footprint::new(budget.spent_bytes() - spent_before),
        })
    }
}

impl Cached for Schema {
    fn footprint(&self) -> &Footprint {
        &self.footprint
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Schema").field(&self.value).finish()
    }
}

fn compile_patterns(
    complexity: &Complexity<'_>,
    budget: &mut CompileBudget,
) -> Result<Patterns, String> {
    let mut patterns = Patterns::new();
    for source in &complexity.patterns {
        let pattern = SchemaPattern::compile(source, budget)?;
        patterns.insert((*source).to_owned(), Arc::new(pattern));
    }
    Ok(patterns)
}

fn build_validator(
    schema: &Value,
    patterns: &Arc<Patterns>,
    max_name_pattern_bytes: usize,
) -> Result<Validator<Metered>, String> {
    let patterns = Arc::clone(patterns);
    let pattern_options = PatternOptions::regex()
        .size_limit(max_name_pattern_bytes)
        .dfa_size_limit(name_patterns::CACHE_BYTES);
    let options = jsonschema::options_for::<Metered>()
        .offline()
        .with_pattern_options(pattern_options)
        .with_keyword("const", |_, expected, _| Ok(keywords::constant(expected)))
        .with_keyword("pattern", move |_, source, _| {
            keywords::pattern(&patterns, source).map_err(ValidationError::schema)
        })
        .with_keyword("format", |schema, name, _| {
            Ok(formats::keyword(name, schema))
        });

    options.build(schema).map_err(|error| {
        format!(
            "is not a valid JSON Schema at \"{}\": {}",
            error.instance_path(),
            error.masked()
        )
    })
}
