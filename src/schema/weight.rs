//! Estimates, from above, the memory that a schema takes once it is compiled.

use serde_json::{Map, Value};

use super::json::size_in_memory;

/// A value in the schema, and the validator's two copies of an `enum`'s.
const NODE_BYTES: usize = 288;
/// An object's table, and the validator's node for a subschema.
const OBJECT_BYTES: usize = 640;
/// The schema, the validator and the cache's key each hold a string.
const STRING_COPIES: usize = 4;
/// The validator keeps each keyword's path, as a pointer and as a percent-encoded URI.
const PATH_COPIES: usize = 4;
const INDEX_BYTES: usize = 4;

/// The keywords whose values an error copies.
const QUOTED_KEYWORDS: [&str; 5] = ["const", "dependentRequired", "not", "pattern", "required"];

#[derive(Default)]
pub struct Weight {
    pub bytes: usize,
    /// The most that one error copies from the schema.
    pub quoted_bytes: usize,
}

impl Weight {
    pub fn of(schema: &Value) -> Self {
        let mut weight = Self::default();
        weight.add(schema, 0);
        weight
    }

    /// `path_bytes` is the length of the path to `value`.
    fn add(&mut self, value: &Value, path_bytes: usize) {
        self.bytes += NODE_BYTES;
        match value {
            Value::Null | Value::Number(_) => {}
            // This can be a subschema.
            Value::Bool(_) => self.bytes += PATH_COPIES * path_bytes,
            Value::String(text) => self.bytes += STRING_COPIES * text.len(),
            Value::Array(items) => {
                for item in items {
                    self.add(item, path_bytes + INDEX_BYTES);
                }
            }
            Value::Object(members) => {
                self.add_object(members, path_bytes);
                // The validator compiles the keywords beside these a second time.
                for keyword in ["unevaluatedItems", "unevaluatedProperties"] {
                    if members.contains_key(keyword) {
                        self.bytes += size_in_memory(value);
                    }
                }
            }
        }
    }

    fn add_object(&mut self, members: &Map<String, Value>, path_bytes: usize) {
        self.bytes += OBJECT_BYTES + PATH_COPIES * path_bytes;
        for (name, member) in members {
            let member_path_bytes = path_bytes + 1 + name.len();
            self.bytes += STRING_COPIES * name.len() + PATH_COPIES * member_path_bytes;
            self.add(member, member_path_bytes);

            let mut quoted_bytes = PATH_COPIES * member_path_bytes;
            if QUOTED_KEYWORDS.contains(&name.as_str()) {
                quoted_bytes += size_in_memory(member);
            }
            self.quoted_bytes = self.quoted_bytes.max(quoted_bytes);

            // The validator keeps a copy of what is negated.
            if name == "not" {
                self.bytes += size_in_memory(member);
            }
        }
    }
}
