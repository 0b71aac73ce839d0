//! Walks the tree beside the descriptors, and notes every problem instead of stopping at the first.

use std::collections::HashMap;
use std::fmt::Display;

use prost_reflect::{
    DynamicMessage, FieldDescriptor, Kind, MessageDescriptor, ReflectMessage, Value as Field,
};

use super::places::{Place, Places, Problem};
use super::tree::{Entry, Node, Value};
use super::{json, names, scalar};

pub(super) struct Reader {
    pub places: Places,
    pub problems: Vec<Problem>,
}

impl Reader {
    pub fn document(
        &mut self,
        descriptor: MessageDescriptor,
        root: Option<&Node>,
    ) -> DynamicMessage {
        root.and_then(|root| self.message(&descriptor, root, ""))
            .unwrap_or_else(|| DynamicMessage::new(descriptor))
    }

    fn message(
        &mut self,
        descriptor: &MessageDescriptor,
        node: &Node,
        path: &str,
    ) -> Option<DynamicMessage> {
        let mut message = DynamicMessage::new(descriptor.clone());
        match (&node.value, names::wrapped_list(descriptor)) {
            (Value::Map(entries), _) => {
                let mut given = HashMap::new();
                // As in a Compose file, top-level `x-` keys are a place to define anchors.
                for entry in entries
                    .iter()
                    .filter(|entry| !(path.is_empty() && entry.key.starts_with("x-")))
                {
                    self.entry(&mut message, &mut given, entry, path);
                }
            }
            (Value::List(_), Some(field)) => {
                let list = self.list(&field, node, &join(path, field.name()))?;
                message.try_set_field(&field, list).ok()?;
            }
            _ if node.is_null() => {}
            _ => return self.mismatch(node, path, "a map of keys and values"),
        }
        Some(message)
    }

    /// `given` holds the key that set each field or oneof.
    fn entry<'a>(
        &mut self,
        message: &mut DynamicMessage,
        given: &mut HashMap<String, &'a str>,
        entry: &'a Entry,
        parent: &str,
    ) -> Option<()> {
        let (descriptor, key) = (message.descriptor(), entry.key.as_str());
        let Some(field) = names::field(&descriptor, key) else {
            let valid: Vec<String> = descriptor
                .fields()
                .map(|field| names::key(&field).to_owned())
                .collect();
            return self.fault(
                entry.place,
                parent,
                format!("unknown key `{key}`; {}", names::suggest(key, &valid)),
            );
        };
        let path = join(parent, names::key(&field));
        self.places.note(&path, entry.place);
        self.places.note(&join(parent, field.name()), entry.place);
        let is_empty = entry.node.is_null()
            || matches!(&entry.node.value, Value::List(items) if items.is_empty());
        if let Some(meaning) = names::unset_list_means(&field).filter(|_| is_empty) {
            return self.fault(
                entry.place,
                &path,
                format!("cannot be empty; name one, or leave the key out to mean {meaning}"),
            );
        }
        if entry.node.is_null() {
            return None;
        }
        let slot = field
            .containing_oneof()
            .map_or_else(|| field.name().to_owned(), |oneof| oneof.name().to_owned());
        if let Some(earlier) = given.insert(slot, key) {
            return self.fault(
                entry.place,
                parent,
                format!("`{earlier}` and `{key}` cannot both be set"),
            );
        }
        let is_json_text =
            names::fold(key).ends_with("json") && matches!(entry.node.value, Value::Scalar { .. });
        let value = match field.kind() {
            Kind::Message(pair) if field.is_map() => self.map(&pair, &entry.node, &path),
            _ if field.is_list() => self.list(&field, &entry.node, &path),
            _ if names::holds_json(&field) && !is_json_text => {
                Some(Field::String(json::text(&entry.node)))
            }
            _ => self.single(&field, &entry.node, &path),
        };
        message.try_set_field(&field, value?).ok()
    }

    fn list(&mut self, field: &FieldDescriptor, node: &Node, path: &str) -> Option<Field> {
        let Value::List(items) = &node.value else {
            return self.mismatch(node, path, "a list, such as `[a, b]`");
        };
        let items = items.iter().enumerate().filter_map(|(index, item)| {
            let path = format!("{path}[{index}]");
            self.places.note(&path, item.place);
            self.single(field, item, &path)
        });
        Some(Field::List(items.collect()))
    }

    fn map(&mut self, pair: &MessageDescriptor, node: &Node, path: &str) -> Option<Field> {
        let Value::Map(entries) = &node.value else {
            return self.mismatch(node, path, "a map of keys and values");
        };
        let (key_kind, value_field) = (
            pair.map_entry_key_field().kind(),
            pair.map_entry_value_field(),
        );
        let pairs = entries.iter().filter_map(|entry| {
            let path = join(path, &entry.key);
            self.places.note(&path, entry.place);
            let key = self
                .checked(scalar::read(&key_kind, &entry.key), entry.place, &path)?
                .into_map_key()?;
            Some((key, self.single(&value_field, &entry.node, &path)?))
        });
        Some(Field::Map(pairs.collect()))
    }

    fn single(&mut self, field: &FieldDescriptor, node: &Node, path: &str) -> Option<Field> {
        let kind = field.kind();
        match (&kind, &node.value) {
            (Kind::Message(message), _) if !scalar::fits(&kind) => {
                self.message(message, node, path).map(Field::Message)
            }
            _ if node.is_null() => self.mismatch(node, path, scalar::expected(&kind)),
            (Kind::String, Value::Scalar { text, .. }) if field.name().contains("usd") => {
                Some(scalar::money(text))
            }
            (_, Value::Scalar { text, .. }) => {
                self.checked(scalar::read(&kind, text), node.place, path)
            }
            _ => self.mismatch(node, path, scalar::expected(&kind)),
        }
    }

    fn checked(
        &mut self,
        result: Result<Field, String>,
        place: Place,
        path: &str,
    ) -> Option<Field> {
        result.map_or_else(|message| self.fault(place, path, message), Some)
    }

    fn mismatch<T>(&mut self, node: &Node, path: &str, expected: &str) -> Option<T> {
        let found = match &node.value {
            _ if node.is_null() => "nothing",
            Value::Scalar { .. } => "a single value",
            Value::List(_) => "a list",
            Value::Map(_) => "a map",
        };
        self.fault(
            node.place,
            path,
            format!("expected {expected}, but found {found}"),
        )
    }

    fn fault<T>(&mut self, place: Place, path: &str, message: impl Display) -> Option<T> {
        let message = if path.is_empty() {
            message.to_string()
        } else {
            format!("{path}: {message}")
        };
        self.problems.push(Problem { place, message });
        None
    }
}

fn join(path: &str, key: &str) -> String {
    if path.is_empty() {
        key.to_owned()
    } else {
        format!("{path}.{key}")
    }
}
