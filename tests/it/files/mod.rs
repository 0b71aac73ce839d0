//! Files as people save and label them, and as tools send them.

mod attachments;
mod compaction;
mod tool_results;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::support::*;

const JPEG: &[u8] = b"\xff\xd8\xff\xe0\0\x10JFIF\0";
const ZIP: &[u8] = b"PK\x03\x04\x14\0\0\0\x08\0";

fn file(mime_type: &str, name: &str, bytes: &[u8]) -> Value {
    json!({"mime_type": mime_type, "name": name, "data": STANDARD.encode(bytes)})
}

/// Builds a history of one exchange, in which the user sent `files`.
fn history_with(files: &[Value]) -> Vec<Value> {
    let parts: Vec<_> = files.iter().map(|file| json!({"media": file})).collect();
    vec![
        json!({"role": "ROLE_USER", "parts": parts}),
        json!({"role": "ROLE_ASSISTANT", "content": "I have read them."}),
    ]
}
