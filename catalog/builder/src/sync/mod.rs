//! Reads the sources into facts. It parses, and never evaluates.

mod genai_prices;
pub mod javascript;
mod litellm;
mod models_dev;
mod omniroute;
pub mod python;

use std::path::Path;

use rust_decimal::Decimal;
use serde_json::Value;
use turnpike::internal::{DEFAULT_KINDS, Findings, InputGuard};

use crate::Outcome;
use crate::fact::Fact;
use crate::pin::Pin;

pub fn run(pins: &[Pin], folder: &Path) -> Outcome<Vec<(String, String)>> {
    let file = |pin: &Pin| {
        let facts = extract(pin, &pin.fetch(folder)?)?;
        let mut lines = facts
            .iter()
            .map(|fact| Ok(serde_json::to_string(fact)? + "\n"))
            .collect::<Outcome<Vec<_>>>()?;
        lines.sort();
        Ok((format!("facts/{}.jsonl", pin.id), lines.concat()))
    };
    pins.iter().map(file).collect()
}

pub fn extract(pin: &Pin, data: &[u8]) -> Outcome<Vec<Fact>> {
    let mut facts = Vec::new();
    let literal = match pin.id.as_str() {
        "genai-prices" => python::assigned(std::str::from_utf8(data)?, "providers", &mut facts)?,
        "litellm" => litellm::parse(data)?,
        _ => {
            let read = |(name, (offset, length)): (&String, &(usize, usize))| {
                let text = data
                    .get(*offset..offset + length)
                    .ok_or("a literal lies outside the file")?;
                Ok((
                    name.clone(),
                    javascript::literal(std::str::from_utf8(text)?, &mut facts)?,
                ))
            };
            pin.literals.iter().map(read).collect::<Outcome<Value>>()?
        }
    };
    scan_for_secrets(&pin.id, &literal.to_string())?;
    match pin.id.as_str() {
        "genai-prices" => genai_prices::read(&literal, &mut facts),
        "litellm" => litellm::read(&literal, &mut facts),
        "models.dev" => models_dev::read(&literal["providers"], &mut facts),
        "omniroute" => omniroute::read(&literal, &mut facts),
        other => return Err(format!("no reader knows the source {other}").into()),
    }
    Ok(facts)
}

pub fn scan_for_secrets(name: &str, text: &str) -> Outcome {
    let mut findings = Findings::default();
    InputGuard::new(false, &DEFAULT_KINDS).scrub(text, &mut findings);
    if findings.redactions.is_empty() {
        Ok(())
    } else {
        Err(format!(
            "{name} holds what looks like a secret: {:?}",
            findings.redactions
        )
        .into())
    }
}

// In a literal, a number is the text that it was written as, so that no price passes through a float.

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn number(value: &Value) -> Option<Decimal> {
    let text = value.as_str()?;
    text.parse()
        .or_else(|_| Decimal::from_scientific(text))
        .ok()
        .filter(|number| *number >= Decimal::ZERO)
}

/// Zero stands for unknown.
fn count(value: &Value) -> Option<i32> {
    number(value)?.try_into().ok().filter(|count| *count > 0)
}

/// Rounded far below any real price's last digit, to drop the noise of a source that used floats.
fn rate(per_million: Option<Decimal>) -> String {
    per_million
        .map(|rate| rate.round_dp(9).normalize().to_string())
        .unwrap_or_default()
}
