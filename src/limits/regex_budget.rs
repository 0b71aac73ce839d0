//! Bounds the regular expressions that are compiled together, as a few bytes of pattern can take a megabyte.

use crate::limits::{COMPILED_PATTERN_BYTES, COMPILED_PATTERNS_BYTES};

/// Nearly every real pattern fits this.
const USUAL_BYTES: usize = 64 * 1024;

/// What is left for one schema, one rule, or all the tools that a turn's host declares.
pub struct RegexBudget(usize);

impl Default for RegexBudget {
    fn default() -> Self {
        Self(COMPILED_PATTERNS_BYTES)
    }
}

impl RegexBudget {
    /// `compile` is given the most that each of its `count` patterns may take. No engine says what a pattern
    /// did take, so each try costs all that it was allowed.
    pub fn fit<T>(
        &mut self,
        count: usize,
        compile: impl Fn(usize) -> Result<T, String>,
    ) -> Result<T, String> {
        if count == 0 {
            return compile(USUAL_BYTES);
        }
        let full = || {
            format!(
                "has patterns past the limit of {COMPILED_PATTERNS_BYTES} bytes in all, once compiled"
            )
        };
        self.0 = self.0.checked_sub(count * USUAL_BYTES).ok_or_else(full)?;
        compile(USUAL_BYTES).or_else(|fault| {
            let share = COMPILED_PATTERN_BYTES.min(self.0 / count);
            self.0 -= share * count;
            let compiled = if share > USUAL_BYTES {
                compile(share)
            } else {
                Err(fault)
            };
            compiled.map_err(|fault| {
                if share < COMPILED_PATTERN_BYTES {
                    format!("{fault}; or it {}", full())
                } else {
                    fault
                }
            })
        })
    }
}
