//! Renames the properties that Claude and Gemini refuse, in a tool's schema and in its calls.
//!
//! An alias ends in a hash of the real name. So it is the same in every request, and a key of
//! free-form data is not taken for one.

use std::collections::{HashMap, HashSet};

use ring::digest::{SHA256, digest};
use serde_json::{Map, Value};

use super::description::append;
use crate::limits::MAX_ARGUMENT_BYTES;
use crate::schema::subschemas_mut;

type Object = Map<String, Value>;

const MAX_NAME_BYTES: usize = 64;
const HASH_BYTES: usize = 3;
/// The keywords, other than `properties`, that hold properties' names as keys or in lists.
const NAMING_KEYWORDS: [&str; 5] = [
    "required",
    "propertyOrdering",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
];

/// The names under which a model knows some of one tool's properties.
#[derive(Debug, Default)]
pub struct PropertyAliases {
    by_real_name: HashMap<String, String>,
    real_names: HashMap<String, String>,
}

impl PropertyAliases {
    /// Gives an alias to each property of a rewritten schema that needs one, at any depth.
    pub fn assign(schema: &mut Value) -> Self {
        let mut taken = HashSet::new();
        collect_keys(schema, &mut taken);

        let mut assigner = Assigner {
            aliases: Self::default(),
            taken,
        };
        assigner.schema(schema);
        assigner.aliases
    }

    pub fn is_empty(&self) -> bool {
        self.by_real_name.is_empty()
    }

    /// Returns a call's arguments as the model is to read them.
    pub fn apply(&self, arguments_json: &str) -> String {
        replace_keys(arguments_json, &self.by_real_name)
    }

    /// Returns the arguments that a model wrote, with the tool's own names.
    pub fn restore(&self, arguments_json: &str) -> String {
        replace_keys(arguments_json, &self.real_names)
    }
}

struct Assigner {
    aliases: PropertyAliases,
    /// The names that an alias may not have.
    taken: HashSet<String>,
}

impl Assigner {
    fn schema(&mut self, schema: &mut Value) {
        let Value::Object(members) = schema else {
            return;
        };

        if let Some(Value::Object(properties)) = members.get_mut("properties") {
            describe_real_names(properties);
            self.rename_keys(properties);
        }
        for keyword in NAMING_KEYWORDS {
            match members.get_mut(keyword) {
                Some(Value::Array(names)) => self.rename_list(names),
                Some(Value::Object(dependents)) => {
                    self.rename_keys(dependents);
                    for names in dependents.values_mut().filter_map(Value::as_array_mut) {
                        self.rename_list(names);
                    }
                }
                _ => {}
            }
        }

        for inner in subschemas_mut(members) {
            self.schema(inner);
        }
    }

    fn rename_keys(&mut self, members: &mut Object) {
        for (mut name, member) in std::mem::take(members) {
            self.rename(&mut name);
            members.insert(name, member);
        }
    }

    fn rename_list(&mut self, names: &mut [Value]) {
        for name in names {
            if let Value::String(name) = name {
                self.rename(name);
            }
        }
    }

    fn rename(&mut self, name: &mut String) {
        if is_plain(name) {
            return;
        }
        if let Some(alias) = self.aliases.by_real_name.get(name) {
            name.clone_from(alias);
            return;
        }

        let alias = self.new_alias(name);
        let real_name = std::mem::replace(name, alias.clone());
        let aliases = &mut self.aliases;
        aliases.real_names.insert(alias.clone(), real_name.clone());
        aliases.by_real_name.insert(real_name, alias);
    }

    fn new_alias(&mut self, name: &str) -> String {
        let mut stem = name.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
        stem.truncate(MAX_NAME_BYTES - 1 - 2 * HASH_BYTES);
        let stem = stem.trim_matches('_');

        let mut hash = digest(&SHA256, name.as_bytes());
        loop {
            let alias = format!("{stem}_{}", hex::encode(&hash.as_ref()[..HASH_BYTES]));
            if self.taken.insert(alias.clone()) {
                return alias;
            }
            hash = digest(&SHA256, hash.as_ref());
        }
    }
}

/// Whether the name matches `^[a-zA-Z0-9_.-]{1,64}$`.
fn is_plain(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte);
    (1..=MAX_NAME_BYTES).contains(&name.len()) && name.bytes().all(is_allowed)
}

/// Descriptions and the errors of validation use the real names, so the model is told them.
fn describe_real_names(properties: &mut Object) {
    for (name, schema) in properties {
        if !is_plain(name)
            && let Value::Object(schema) = schema
        {
            append(schema, &format!("Stands for `{name}`."));
        }
    }
}

fn collect_keys(value: &Value, keys: &mut HashSet<String>) {
    match value {
        Value::Object(members) => {
            for (key, member) in members {
                keys.insert(key.clone());
                collect_keys(member, keys);
            }
        }
        Value::Array(items) => {
            for item in items {
                collect_keys(item, keys);
            }
        }
        _ => {}
    }
}

/// Replaces keys in the text itself, so that every digit of a number stays, and so does whatever
/// makes the arguments invalid. It stops once they are too large for any tool to be given them.
fn replace_keys(json: &str, replacements: &HashMap<String, String>) -> String {
    let mut replaced = String::with_capacity(json.len());
    let mut rest = json;
    while replaced.len() <= MAX_ARGUMENT_BYTES
        && let Some(start) = rest.find('"')
    {
        replaced.push_str(&rest[..start]);
        rest = &rest[start..];

        let mut strings = serde_json::Deserializer::from_str(rest).into_iter::<String>();
        let Some(Ok(text)) = strings.next() else {
            break;
        };
        let (literal, after) = rest.split_at(strings.byte_offset());
        rest = after;

        let is_key = after.trim_start().starts_with(':');
        match replacements.get(&text) {
            Some(name) if is_key => replaced.push_str(&Value::from(name.as_str()).to_string()),
            _ => replaced.push_str(literal),
        }
    }
    replaced + rest
}
