//! Tests of the catalog builder, and what they share.

mod build;
mod citations;
mod pin;
mod sync;

use std::fmt::Debug;

use crate::Result;

/// Returns what looks like an API key. It is put together here, so that no scanner of source code
/// finds it.
fn fake_secret() -> String {
    format!("sk-{}", "q7Lm2Xv9Rt4Kb8Zw1Nc6Hy3Jd5Fg0Ps8")
}

#[track_caller]
fn assert_fails_with(result: Result<impl Debug>, expected: &str) {
    let error = result.unwrap_err().to_string();
    assert!(error.contains(expected), "no {expected:?} in {error:?}");
}
