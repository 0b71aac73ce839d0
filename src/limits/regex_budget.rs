//! Bounds the regular expressions that are compiled together, since a few bytes of pattern can
//! take a megabyte.

use super::fixed::{KIB, MAX_COMPILED_PATTERN_BYTES, MAX_TOTAL_PATTERN_BYTES};

/// Nearly every real pattern fits in this size.
const USUAL_PATTERN_BYTES: usize = 64 * KIB;

/// The memory left for the patterns of one schema, one rule, or all the tools that a turn's host
/// declares. Together they never take more than [`MAX_TOTAL_PATTERN_BYTES`].
pub struct RegexBudget {
    remaining_bytes: usize,
}

impl Default for RegexBudget {
    fn default() -> Self {
        Self {
            remaining_bytes: MAX_TOTAL_PATTERN_BYTES,
        }
    }
}

impl RegexBudget {
    /// Runs `compile`, which compiles `count` patterns and is given the size limit for each. If it
    /// fails at the usual size, it runs once more at the largest size that is left.
    ///
    /// No engine says what a pattern did take, so each try costs all that it was allowed.
    pub fn compile<T>(
        &mut self,
        count: usize,
        compile: impl Fn(usize) -> Result<T, String>,
    ) -> Result<T, String> {
        if count == 0 {
            return compile(USUAL_PATTERN_BYTES);
        }

        self.spend(count * USUAL_PATTERN_BYTES)?;
        let mut error = match compile(USUAL_PATTERN_BYTES) {
            Ok(compiled) => return Ok(compiled),
            Err(error) => error,
        };

        let size_limit = MAX_COMPILED_PATTERN_BYTES.min(self.remaining_bytes / count);
        self.spend(count * size_limit)?;
        if size_limit > USUAL_PATTERN_BYTES {
            error = match compile(size_limit) {
                Ok(compiled) => return Ok(compiled),
                Err(error) => error,
            };
        }

        // Under a reduced limit, the cause may be the budget and not the pattern.
        if size_limit < MAX_COMPILED_PATTERN_BYTES {
            return Err(format!("{error}; or it {}", exhausted_message()));
        }
        Err(error)
    }

    fn spend(&mut self, bytes: usize) -> Result<(), String> {
        if bytes > self.remaining_bytes {
            return Err(exhausted_message());
        }
        self.remaining_bytes -= bytes;
        Ok(())
    }
}

fn exhausted_message() -> String {
    format!("has patterns past the limit of {MAX_TOTAL_PATTERN_BYTES} bytes in all, once compiled")
}
