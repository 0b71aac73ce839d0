//! The verdict that stops a stream.

/// Why output may not be released.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockReason {
    /// The output leaks the canary.
    Canary,
    /// The output matches a deny rule, or a mask rule where it may not be changed.
    Denied,
}
