//! Pages of a list, as in AIP-158.

use ring::digest::{SHA256, digest};

use crate::failure::Failure;
use crate::limits::{DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE};
use crate::proto::ErrorReason;

const FINGERPRINT_BYTES: usize = 4;

/// One page of a list.
///
/// A page token is a fingerprint of the list's query and then an offset, both in hex. So it needs
/// no storage, and is refused for any other list.
#[derive(Debug)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// This is empty on the last page.
    pub next_page_token: String,
    /// The size of the whole list.
    pub total_size: i32,
}

impl<T> Page<T> {
    /// Cuts the page that a request asks for out of `all`. `query` is whatever chose the list.
    pub fn of(
        mut all: Vec<T>,
        page_size: i32,
        page_token: &str,
        query: &[&str],
    ) -> Result<Self, Failure> {
        let size = effective_size(page_size)?;
        let fingerprint = fingerprint(query);
        let total = all.len();
        let start = offset(page_token, &fingerprint)?.min(total);
        let end = total.min(start + size);

        let next_page_token = if end < total {
            format!("{fingerprint}{end:x}")
        } else {
            String::new()
        };
        Ok(Self {
            items: all.drain(start..end).collect(),
            next_page_token,
            total_size: total.try_into().unwrap_or(i32::MAX),
        })
    }
}

fn effective_size(page_size: i32) -> Result<usize, Failure> {
    match usize::try_from(page_size) {
        Ok(0) => Ok(DEFAULT_PAGE_SIZE),
        Ok(size) => Ok(size.min(MAX_PAGE_SIZE)),
        Err(_) => Err(Failure::at(
            ErrorReason::InvalidRequest,
            "page_size",
            "must not be negative",
        )),
    }
}

fn fingerprint(query: &[&str]) -> String {
    let json = serde_json::Value::from(query).to_string();
    let hash = digest(&SHA256, json.as_bytes());
    hex::encode(&hash.as_ref()[..FINGERPRINT_BYTES])
}

fn offset(page_token: &str, fingerprint: &str) -> Result<usize, Failure> {
    if page_token.is_empty() {
        return Ok(0);
    }
    if let Some(digits) = page_token.strip_prefix(fingerprint)
        && let Ok(offset) = usize::from_str_radix(digits, 16)
    {
        return Ok(offset);
    }
    Err(Failure::at(
        ErrorReason::InvalidRequest,
        "page_token",
        "is not from a page of this same list",
    ))
}
