//! Reads the sources into facts. It parses, and never evaluates.
//!
//! A source's data file is first parsed into a JSON value, by its language. The source's own reader
//! then takes the facts from that value.

mod genai_prices;
pub mod javascript;
mod litellm;
mod models_dev;
mod omniroute;
pub mod python;
mod value;

use std::path::Path;

use serde_json::{Map, Value};

use crate::fact::Fact;
use crate::files::OutputFile;
use crate::pin::Pin;
use crate::{Result, secrets};

/// Makes each source's file of facts. Archives are kept in `folder`.
pub fn run(pins: &[Pin], folder: &Path) -> Result<Vec<OutputFile>> {
    let mut files = Vec::new();
    for pin in pins {
        let data = pin.fetch(folder)?;
        let mut lines = Vec::new();
        for fact in extract(pin, &data)? {
            lines.push(serde_json::to_string(&fact)? + "\n");
        }
        lines.sort();
        files.push(OutputFile::new(pin.facts_path(), lines.concat()));
    }
    Ok(files)
}

/// Takes the facts from one source's data file.
pub fn extract(pin: &Pin, data: &[u8]) -> Result<Vec<Fact>> {
    let mut facts = Vec::new();
    let value = match pin.id.as_str() {
        "genai-prices" => python::parse_assignment(str::from_utf8(data)?, "providers", &mut facts)?,
        "litellm" => litellm::parse(data)?,
        _ => parse_javascript_literals(pin, data, &mut facts)?,
    };
    secrets::scan(&pin.id, &value.to_string())?;

    match pin.id.as_str() {
        "genai-prices" => genai_prices::read(&value, &mut facts),
        "litellm" => litellm::read(&value, &mut facts),
        "models.dev" => models_dev::read(&value["providers"], &mut facts),
        "omniroute" => omniroute::read(&value, &mut facts),
        other => return Err(format!("no reader knows the source {other}").into()),
    }
    Ok(facts)
}

/// Returns an object with each of the pin's literals under its name.
fn parse_javascript_literals(pin: &Pin, data: &[u8], facts: &mut Vec<Fact>) -> Result<Value> {
    let mut literals = Map::new();
    for (name, range) in &pin.literals {
        let bytes = data
            .get(range.offset..range.offset + range.length)
            .ok_or("a literal lies outside the file")?;
        let literal = javascript::parse_literal(str::from_utf8(bytes)?, facts)?;
        literals.insert(name.clone(), literal);
    }
    Ok(literals.into())
}
