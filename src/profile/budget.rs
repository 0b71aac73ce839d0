//! Caps on spending, as a profile, a quota or a request writes them.

use rust_decimal::Decimal;

/// Parses an amount of USD above zero. Empty text means that there is no cap.
pub fn parse_budget(text: &str) -> Result<Option<Decimal>, &'static str> {
    if text.is_empty() {
        return Ok(None);
    }
    match Decimal::from_str_exact(text.trim()) {
        Ok(amount) if amount > Decimal::ZERO => Ok(Some(amount)),
        _ => Err("must be an amount of USD above zero, such as \"0.25\""),
    }
}
