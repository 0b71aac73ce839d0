//! Walks the tree beside the descriptors, and records every problem instead of stopping at the
//! first.

use std::collections::HashMap;
use std::fmt::Display;

use prost_reflect::{
    DynamicMessage, FieldDescriptor, Kind, MapKey, MessageDescriptor, ReflectMessage,
    Value as FieldValue,
};

use super::places::{Place, Places, Problem};
use super::tree::{Entry, Node, Value};
use super::{json, names, scalar};

const EXPECTED_MAP: &str = "a map of keys and values";

/// Builds a message from a tree. A method that returns `None` has recorded the problem, and its
/// caller leaves that value out and goes on.
pub(super) struct Reader {
    pub places: Places,
    pub problems: Vec<Problem>,
}

/// For each field or oneof of a message that has been set, the key that set it.
type SetBy<'a> = HashMap<String, &'a str>;

impl Reader {
    /// An empty document is an empty message.
    pub fn read_document(
        &mut self,
        descriptor: MessageDescriptor,
        root: Option<&Node>,
    ) -> DynamicMessage {
        let message = match root {
            Some(root) => self.read_message(&descriptor, root, ""),
            None => None,
        };
        message.unwrap_or_else(|| DynamicMessage::new(descriptor))
    }

    fn read_message(
        &mut self,
        descriptor: &MessageDescriptor,
        node: &Node,
        path: &str,
    ) -> Option<DynamicMessage> {
        let mut message = DynamicMessage::new(descriptor.clone());
        match (&node.value, names::wrapped_list(descriptor)) {
            (Value::Map(entries), _) => {
                let mut set_by = SetBy::new();
                for entry in entries {
                    // As in a Compose file, top-level `x-` keys are a place to define anchors.
                    let is_extension = path.is_empty() && entry.key.starts_with("x-");
                    if !is_extension {
                        self.read_entry(&mut message, &mut set_by, entry, path);
                    }
                }
            }
            (Value::List(_), Some(field)) => {
                let list = self.read_list(&field, node, &join(path, field.name()))?;
                message.try_set_field(&field, list).ok()?;
            }
            _ if node.is_null() => {}
            _ => {
                self.add_mismatch(node, path, EXPECTED_MAP);
                return None;
            }
        }
        Some(message)
    }

    /// Sets the field of `message` that `entry` names.
    fn read_entry<'a>(
        &mut self,
        message: &mut DynamicMessage,
        set_by: &mut SetBy<'a>,
        entry: &'a Entry,
        parent_path: &str,
    ) {
        let descriptor = message.descriptor();
        let key = entry.key.as_str();
        let Some(field) = names::field(&descriptor, key) else {
            self.add_problem(entry.place, parent_path, unknown_key(&descriptor, key));
            return;
        };

        // A later fault may name the field by its key or by its name in the proto.
        let path = join(parent_path, names::key(&field));
        self.places.record(&path, entry.place);
        self.places
            .record(&join(parent_path, field.name()), entry.place);

        if is_empty(&entry.node)
            && let Some(meaning) = names::unset_list_means(&field)
        {
            let problem =
                format!("cannot be empty; name one, or leave the key out to mean {meaning}");
            self.add_problem(entry.place, &path, problem);
            return;
        }
        if entry.node.is_null() {
            return;
        }
        if let Some(earlier) = set_by.insert(oneof_or_field_name(&field), key) {
            let problem = format!("`{earlier}` and `{key}` cannot both be set");
            self.add_problem(entry.place, parent_path, problem);
            return;
        }

        if let Some(value) = self.read_field(&field, entry, &path) {
            // The value was read as this field's type, so it fits.
            message.try_set_field(&field, value).ok();
        }
    }

    fn read_field(
        &mut self,
        field: &FieldDescriptor,
        entry: &Entry,
        path: &str,
    ) -> Option<FieldValue> {
        let node = &entry.node;
        match field.kind() {
            Kind::Message(map_entry) if field.is_map() => self.read_map(&map_entry, node, path),
            _ if field.is_list() => self.read_list(field, node, path),
            _ if names::holds_json(field) && !is_json_text(entry) => {
                Some(FieldValue::String(json::to_text(node)))
            }
            _ => self.read_single(field, node, path),
        }
    }

    fn read_list(
        &mut self,
        field: &FieldDescriptor,
        node: &Node,
        path: &str,
    ) -> Option<FieldValue> {
        let Value::List(items) = &node.value else {
            self.add_mismatch(node, path, "a list, such as `[a, b]`");
            return None;
        };

        let mut values = Vec::new();
        for (index, item) in items.iter().enumerate() {
            let item_path = format!("{path}[{index}]");
            self.places.record(&item_path, item.place);
            if let Some(value) = self.read_single(field, item, &item_path) {
                values.push(value);
            }
        }
        Some(FieldValue::List(values))
    }

    fn read_map(
        &mut self,
        map_entry: &MessageDescriptor,
        node: &Node,
        path: &str,
    ) -> Option<FieldValue> {
        let Value::Map(entries) = &node.value else {
            self.add_mismatch(node, path, EXPECTED_MAP);
            return None;
        };

        let key_kind = map_entry.map_entry_key_field().kind();
        let value_field = map_entry.map_entry_value_field();
        let mut map = HashMap::new();
        for entry in entries {
            let entry_path = join(path, &entry.key);
            self.places.record(&entry_path, entry.place);
            let Some(key) = self.read_map_key(&key_kind, entry, &entry_path) else {
                continue;
            };
            if let Some(value) = self.read_single(&value_field, &entry.node, &entry_path) {
                map.insert(key, value);
            }
        }
        Some(FieldValue::Map(map))
    }

    fn read_map_key(&mut self, kind: &Kind, entry: &Entry, path: &str) -> Option<MapKey> {
        self.read_scalar(kind, &entry.key, entry.place, path)?
            .into_map_key()
    }

    /// Reads one value of the field's type: the field itself, an item of its list or a value of
    /// its map.
    fn read_single(
        &mut self,
        field: &FieldDescriptor,
        node: &Node,
        path: &str,
    ) -> Option<FieldValue> {
        let kind = field.kind();
        if let Kind::Message(descriptor) = &kind
            && !scalar::is_written_as_scalar(descriptor)
        {
            return self
                .read_message(descriptor, node, path)
                .map(FieldValue::Message);
        }

        let text = match &node.value {
            Value::Scalar { text, .. } if !node.is_null() => text,
            _ => {
                self.add_mismatch(node, path, scalar::expected(&kind));
                return None;
            }
        };
        if kind == Kind::String && field.name().contains("usd") {
            return Some(scalar::money(text));
        }
        self.read_scalar(&kind, text, node.place, path)
    }

    fn read_scalar(
        &mut self,
        kind: &Kind,
        text: &str,
        place: Place,
        path: &str,
    ) -> Option<FieldValue> {
        match scalar::read(kind, text) {
            Ok(value) => Some(value),
            Err(problem) => {
                self.add_problem(place, path, problem);
                None
            }
        }
    }

    fn add_mismatch(&mut self, node: &Node, path: &str, expected: &str) {
        let found = match &node.value {
            _ if node.is_null() => "nothing",
            Value::Scalar { .. } => "a single value",
            Value::List(_) => "a list",
            Value::Map(_) => "a map",
        };
        let problem = format!("expected {expected}, but found {found}");
        self.add_problem(node.place, path, problem);
    }

    fn add_problem(&mut self, place: Place, path: &str, message: impl Display) {
        let message = if path.is_empty() {
            message.to_string()
        } else {
            format!("{path}: {message}")
        };
        self.problems.push(Problem::new(place, message));
    }
}

fn unknown_key(descriptor: &MessageDescriptor, key: &str) -> String {
    let valid: Vec<String> = descriptor
        .fields()
        .map(|field| names::key(&field).to_owned())
        .collect();
    format!("unknown key `{key}`; {}", names::suggest(key, &valid))
}

fn is_empty(node: &Node) -> bool {
    match &node.value {
        Value::List(items) => items.is_empty(),
        _ => node.is_null(),
    }
}

/// Whether an entry gives JSON as text, as in `parameters_json: '{}'`, and not as nested YAML.
fn is_json_text(entry: &Entry) -> bool {
    let is_scalar = matches!(entry.node.value, Value::Scalar { .. });
    is_scalar && names::normalize(&entry.key).ends_with("json")
}

/// The fields of a oneof share one name here, since only one of them can be set.
fn oneof_or_field_name(field: &FieldDescriptor) -> String {
    match field.containing_oneof() {
        Some(oneof) => oneof.name().to_owned(),
        None => field.name().to_owned(),
    }
}

fn join(path: &str, key: &str) -> String {
    if path.is_empty() {
        key.to_owned()
    } else {
        format!("{path}.{key}")
    }
}
