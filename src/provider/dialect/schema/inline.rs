//! Decides which references are replaced by their targets, so that a schema cannot grow without
//! bound.

use std::collections::HashMap;
use std::ptr;

use serde_json::{Map, Value};

use super::types::TYPE_NAMES;
use crate::schema::{resolve, size_in_memory};

/// The copies of targets may together be this many times the schema's size.
const MAX_GROWTH: usize = 4;
/// A reference that lies within more schemas than this is not followed.
const MAX_DEPTH: usize = 32;

/// Follows the references of one schema.
pub struct Inliner<'a> {
    root: &'a Value,
    /// The targets that are being copied, outermost first.
    open: Vec<&'a Value>,
    /// The size of each target that has been met, by its address.
    target_bytes: HashMap<usize, usize>,
    spare_bytes: usize,
}

/// What takes the place of a reference.
pub enum Expansion<'a> {
    /// A copy of this target, after which [`Inliner::leave`] must be called.
    Whole(&'a Value),
    /// This schema, which has the target's type and names the target in its description.
    Mention(Map<String, Value>),
}

impl<'a> Inliner<'a> {
    pub fn new(root: &'a Value) -> Self {
        Self {
            root,
            open: vec![root],
            target_bytes: HashMap::new(),
            spare_bytes: MAX_GROWTH * size_in_memory(root),
        }
    }

    pub fn enter(&mut self, reference: &str, depth: usize) -> Expansion<'a> {
        let Some(target) = resolve(self.root, reference) else {
            return Expansion::Mention(Map::new());
        };

        let is_recursive = self.open.iter().any(|open| ptr::eq(*open, target));
        if is_recursive || depth > MAX_DEPTH || !self.take_room(target) {
            return Expansion::Mention(mention(reference, target));
        }
        self.open.push(target);
        Expansion::Whole(target)
    }

    /// Ends the copy of a target, and gives it the name by which it may be mentioned.
    pub fn leave(&mut self, reference: &str, copy: &mut Map<String, Value>) {
        self.open.pop();
        copy.entry("title").or_insert(name(reference).into());
    }

    /// The first copy of a definition takes no room, since it replaces the definition itself.
    fn take_room(&mut self, target: &Value) -> bool {
        let address = ptr::from_ref(target).addr();
        let is_first_copy = !self.target_bytes.contains_key(&address);
        let known_bytes = self.target_bytes.entry(address);
        let bytes = *known_bytes.or_insert_with(|| size_in_memory(target));

        if is_first_copy {
            return true;
        }
        if bytes > self.spare_bytes {
            return false;
        }
        self.spare_bytes -= bytes;
        true
    }
}

fn mention(reference: &str, target: &Value) -> Map<String, Value> {
    let description = match reference {
        "#" => "Has the same form as the outermost object.".to_owned(),
        _ => format!("Has the same form as {}.", name(reference)),
    };

    let mut schema = Map::new();
    if let Some(name) = TYPE_NAMES.into_iter().find(|name| target["type"] == *name) {
        schema.insert("type".into(), name.into());
    }
    schema.insert("description".into(), description.into());
    schema
}

fn name(reference: &str) -> &str {
    reference.strip_prefix("#/$defs/").unwrap_or(reference)
}
