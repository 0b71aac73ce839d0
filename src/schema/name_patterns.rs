//! The patterns of `patternProperties`, which the validator runs on an engine of its own.
//!
//! That engine does not backtrack, and reads only the common syntax as ECMAScript does. Any other
//! pattern is run here first, on all the names in a value. The validator is then given a copy of
//! the schema in which the pattern is a list of the names that it matched.

use std::collections::{BTreeSet, HashMap};
use std::mem;

use jsonschema_regex::Search;
use serde_json::{Map, Value};

use super::pattern::{SchemaPattern, is_common_pattern};
use super::subschemas::subschemas_mut;
use crate::compute::{CompileBudget, Pattern, spend};
use crate::limits::MAX_PATTERN_BYTES;

/// The memory that the validator may keep between searches with a pattern.
pub const CACHE_BYTES: usize = 32 * 1024;
/// The most that a list of names may take once compiled.
pub const MAX_LIST_BYTES: usize = 16 * 1024 * 1024;
/// The validator compiles a pattern forwards and backwards, and for several engines.
const COPIES: usize = 4;
/// The most that the validator's tables take for a pattern such as `^.{1,500}$`.
const REPEATED_CLASS_BYTES: usize = 16 * 1024;
/// What the validator takes to compile one byte of a list of names. This bounds its memory too.
const LIST_BYTE_STEPS: usize = 256;
/// What it takes to put a name in order among the others.
const NAME_STEPS: usize = 16;
/// A search is seldom at many places in its pattern at once, and names are short.
const POSITIONS_PER_STEP: usize = 8;

#[derive(Default)]
pub struct NamePatterns {
    /// Those that the validator cannot run, by their text.
    uncommon: HashMap<String, SchemaPattern>,
    /// The most places in all the patterns that the validator's searches can be at.
    positions: usize,
}

impl NamePatterns {
    pub fn compile(sources: &BTreeSet<&str>, budget: &mut CompileBudget) -> Result<Self, String> {
        let mut patterns = Self::default();
        for source in sources {
            budget.take(2 * CACHE_BYTES)?;
            if let Some(positions) = measure_in_validator(source, budget)? {
                patterns.positions += positions;
            } else {
                let pattern = SchemaPattern::compile(source, budget)?;
                patterns.uncommon.insert((*source).to_owned(), pattern);
                patterns.positions += POSITIONS_PER_STEP;
            }
        }
        Ok(patterns)
    }

    /// The steps that the validator takes for each byte of a member's name.
    pub fn byte_steps(&self) -> usize {
        self.positions.div_ceil(POSITIONS_PER_STEP)
    }

    /// Returns a schema that the validator can run, and that says the same of `instance`. It is
    /// `None` if `schema` is such a one. This spends steps.
    pub fn specialize(&self, schema: &Value, instance: &Value) -> Option<Value> {
        if self.uncommon.is_empty() {
            return None;
        }
        let mut names = BTreeSet::new();
        gather_names(instance, &mut names);

        let mut copy = schema.clone();
        let mut unvisited = vec![&mut copy];
        while let Some(schema) = unvisited.pop() {
            let Value::Object(keywords) = schema else {
                continue;
            };
            if let Some(Value::Object(by_pattern)) = keywords.get_mut("patternProperties") {
                self.replace_patterns(by_pattern, &names);
            }
            unvisited.extend(subschemas_mut(keywords));
        }
        Some(copy)
    }

    fn replace_patterns(&self, by_pattern: &mut Map<String, Value>, names: &BTreeSet<&str>) {
        for (index, (source, schema)) in mem::take(by_pattern).into_iter().enumerate() {
            let key = match self.uncommon.get(&source) {
                Some(pattern) => list_matches(pattern, names, index),
                None => source,
            };
            by_pattern.insert(key, schema);
        }
    }
}

/// The validator does not say what its patterns take, so this counts their memory from a copy.
/// It returns the pattern's positions, or `None` if the validator cannot run it.
fn measure_in_validator(source: &str, budget: &mut CompileBudget) -> Result<Option<usize>, String> {
    if source.len() > MAX_PATTERN_BYTES || !is_common_pattern(source) {
        return Ok(None);
    }
    let Ok(translated) = jsonschema_regex::to_rust_regex(source) else {
        return Ok(None);
    };

    let copy = match jsonschema_regex::search_form(source, &translated) {
        Some(Search::RepeatedClass(_)) => {
            budget.take(REPEATED_CLASS_BYTES)?;
            return Ok(Some(1));
        }
        Some(Search::Collapsed(shorter)) => Pattern::compile(&shorter, budget)?,
        None => Pattern::compile(&translated, budget)?,
    };
    let Some(copy) = copy else {
        return Ok(None);
    };
    budget.take(COPIES * copy.bytes())?;
    Ok(Some(copy.positions()))
}

fn gather_names<'a>(value: &'a Value, names: &mut BTreeSet<&'a str>) {
    match value {
        Value::Object(members) => {
            for (name, member) in members {
                spend(NAME_STEPS + name.len());
                names.insert(name);
                gather_names(member, names);
            }
        }
        Value::Array(items) => {
            for item in items {
                gather_names(item, names);
            }
        }
        _ => {}
    }
}

/// Writes a pattern for just those of `names` that `pattern` matches.
fn list_matches(pattern: &SchemaPattern, names: &BTreeSet<&str>, index: usize) -> String {
    // This branch matches nothing, and keeps two lists of the same names from being one key.
    let mut list = format!("^(?:$-{index}");
    for name in names {
        spend(1);
        if !pattern.is_match(name) {
            continue;
        }

        spend(LIST_BYTE_STEPS * (1 + name.len()));
        list.push('|');
        for character in name.chars() {
            if character.is_ascii_alphanumeric() {
                list.push(character);
            } else {
                list.extend(character.escape_unicode());
            }
        }
    }
    list + ")$"
}
