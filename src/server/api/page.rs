//! Pages of a list, as in AIP-158.

use crate::failure::Failure;
use crate::limits::{MAX_PAGE_SIZE, PAGE_SIZE};
use crate::proto::ErrorReason;

/// The items, the next page's token, and the size of the whole list. A token works only with the same `query`.
pub fn page<T>(
    mut items: Vec<T>,
    size: i32,
    token: &str,
    query: &[&str],
) -> Result<(Vec<T>, String, i32), Failure> {
    let invalid =
        |field: &str, message: &str| Failure::at(ErrorReason::InvalidRequest, field, message);
    let size =
        match usize::try_from(size).map_err(|_| invalid("page_size", "must not be negative"))? {
            0 => PAGE_SIZE,
            size => size.min(MAX_PAGE_SIZE),
        };
    let query = serde_json::Value::from(query).to_string();
    let hash = ring::digest::digest(&ring::digest::SHA256, query.as_bytes());
    let seal = &hex::encode(&hash.as_ref()[..4]);
    let total = items.len();
    let start = if token.is_empty() {
        Some(0)
    } else {
        token
            .strip_prefix(seal)
            .and_then(|start| usize::from_str_radix(start, 16).ok())
    };
    let start = start
        .ok_or_else(|| invalid("page_token", "is not from a page of this same list"))?
        .min(total);
    let end = total.min(start + size);
    let next = if end < total {
        format!("{seal}{end:x}")
    } else {
        String::new()
    };
    Ok((
        items.drain(start..end).collect(),
        next,
        total.try_into().unwrap_or(i32::MAX),
    ))
}
