//! The part of a key that stands for text which users chose.

use ring::digest::{SHA256, digest};

const DIGEST_BYTES: usize = 16;

/// Returns hex digits that have a fixed length and reveal nothing of `parts`.
pub fn digest_of(parts: &[&str]) -> String {
    // JSON keeps the parts apart, whatever characters they hold.
    let json = serde_json::Value::from(parts).to_string();
    let hash = digest(&SHA256, json.as_bytes());
    hex::encode(&hash.as_ref()[..DIGEST_BYTES])
}
