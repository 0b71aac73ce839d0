//! Keeps rounding from deciding a rule.
//!
//! CEL has 64-bit integers and doubles. Any other number is *unknown*, and an operator that is
//! given one fails. NaN stands for it, since JSON has no such number.

use std::ops::Range;

use cel::common::ast::{Expr, IdedExpr, LiteralValue};
use cel::common::types::{CelDouble, CelInt, CelList, CelMap};
use cel::common::value::Val;

use crate::digits::fits_double;

/// CEL compares an integer with a double by rounding the integer, which can change the answer only
/// for a double of this size. Every such double is whole.
const AMONG_LARGE_INTEGERS: Range<f64> = (1_u64 << 53) as f64..(1_u64 << 63) as f64;

/// Converts a number from the text that JSON has for it.
pub fn exact_number(text: &str) -> Box<dyn Val> {
    if let Ok(whole) = text.parse::<i64>() {
        return Box::new(CelInt::from(whole));
    }

    match text.parse::<f64>() {
        Ok(double) if fits_double(text) && !AMONG_LARGE_INTEGERS.contains(&double.abs()) => {
            Box::new(CelDouble::from(double))
        }
        _ => Box::new(CelDouble::from(f64::NAN)),
    }
}

pub fn is_unknown(value: &dyn Val) -> bool {
    let double = value.downcast_ref::<CelDouble>();
    double.is_some_and(|double| double.inner().is_nan())
}

/// Whether a value is unknown, or has an unknown number at any depth.
pub fn holds_unknown(value: &dyn Val) -> bool {
    if let Some(list) = value.downcast_ref::<CelList<'_>>() {
        return list.inner().iter().any(|item| holds_unknown(item.as_ref()));
    }
    if let Some(map) = value.downcast_ref::<CelMap<'_>>() {
        let mut members = map.inner().values();
        return members.any(|member| holds_unknown(member.as_ref()));
    }
    is_unknown(value)
}

/// Turns an operand such as `1e18` into an integer, so that the other operand is not rounded.
pub fn compare_as_integer(operand: &mut IdedExpr) {
    let Expr::Literal(LiteralValue::Double(literal)) = &operand.expr else {
        return;
    };
    let double = *literal.inner();
    if AMONG_LARGE_INTEGERS.contains(&double.abs()) {
        operand.expr = Expr::Literal(LiteralValue::Int(CelInt::from(double as i64)));
    }
}
