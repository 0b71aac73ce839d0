//! How secrets count toward the most that one conversation can hide.

use std::fmt;

use crate::limits::MAX_HIDDEN_BYTES;

/// What a secret takes beside its value when it is sealed: its pseudonym and its sources.
const OVERHEAD_BYTES: usize = 64;

/// The secrets would pass [`MAX_HIDDEN_BYTES`].
#[derive(Debug, PartialEq, Eq)]
pub struct VaultFull;

/// The bytes that a secret with this value counts for.
pub fn size(value: &str) -> usize {
    value.len() + OVERHEAD_BYTES
}

/// The bytes in use once `value` is added to `used_bytes`, if it fits.
pub fn add(used_bytes: usize, value: &str) -> Result<usize, VaultFull> {
    let total = used_bytes + size(value);
    if total > MAX_HIDDEN_BYTES {
        return Err(VaultFull);
    }
    Ok(total)
}

impl fmt::Display for VaultFull {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "has more secrets than the {MAX_HIDDEN_BYTES} bytes that one conversation can hide"
        )
    }
}
