//! Converts JSON into the values that a rule reads.

use std::collections::HashMap;

use cel::common::types::{
    CelBool, CelDouble, CelInt, CelList, CelMap, CelMapKey, CelNull, CelString,
};
use cel::common::value::{CowVal, Val};
use cel::context::VariableResolver;
use serde_json::{Number, Value};

use super::numbers::exact_number;
use crate::compute::spend;
use crate::digits::NumberTable;

const VALUE_STEPS: usize = 8;
const BYTES_PER_STEP: usize = 64;

/// Variables that are converted for CEL. That spends steps in proportion to their size, so several
/// tests can share them.
#[derive(Default)]
pub struct Variables(Vec<(String, Box<dyn Val>)>);

impl Variables {
    pub fn new(variables: &[(&str, &Value)]) -> Self {
        let mut converted = Vec::with_capacity(variables.len());
        for (name, value) in variables {
            converted.push(((*name).to_owned(), to_cel(value, &nearest_number)));
        }
        Self(converted)
    }

    /// One variable, in which a number that CEL cannot hold is unknown.
    pub(super) fn exact(name: &str, json: &str) -> Result<Self, String> {
        spend(json.len());
        let mut numbers = NumberTable::default();
        let tree = numbers.parse(json).map_err(|error| error.to_string())?;

        let to_number = |index: &Number| exact_number(numbers.text_of(index).unwrap_or_default());
        Ok(Self(vec![(name.to_owned(), to_cel(&tree, &to_number))]))
    }
}

impl VariableResolver for Variables {
    fn resolve<'b>(&'b self, variable: &str) -> Option<CowVal<'b, 'b>> {
        let (_, value) = self.0.iter().find(|(name, _)| name == variable)?;
        Some(CowVal::Borrowed(value.as_ref()))
    }
}

/// Whole numbers become `int`, which is what a literal such as `100` is. Converting with serde
/// would make them `uint`.
fn nearest_number(number: &Number) -> Box<dyn Val> {
    match number.as_i64() {
        Some(whole) => Box::new(CelInt::from(whole)),
        None => Box::new(CelDouble::from(number.as_f64().unwrap_or(f64::NAN))),
    }
}

fn to_cel(value: &Value, to_number: &impl Fn(&Number) -> Box<dyn Val>) -> Box<dyn Val> {
    spend(VALUE_STEPS);
    match value {
        Value::Null => Box::new(CelNull),
        Value::Bool(value) => Box::new(CelBool::from(*value)),
        Value::Number(number) => to_number(number),
        Value::String(text) => Box::new(to_cel_string(text)),
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(|item| to_cel(item, to_number)).collect();
            Box::new(CelList::from(items))
        }
        Value::Object(members) => {
            let mut entries = HashMap::with_capacity(members.len());
            for (key, member) in members {
                entries.insert(
                    CelMapKey::String(to_cel_string(key)),
                    to_cel(member, to_number),
                );
            }
            Box::new(CelMap::from(entries))
        }
    }
}

fn to_cel_string(text: &str) -> CelString<'static> {
    spend(text.len() / BYTES_PER_STEP);
    CelString::from(text.to_owned())
}
