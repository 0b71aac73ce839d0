//! What the generators read from the protos' descriptors.

use prost_reflect::{FieldDescriptor, FileDescriptor, Kind, MessageDescriptor};

/// Whether the message is one of protobuf's own, such as `Duration`.
pub fn is_well_known(message: &MessageDescriptor) -> bool {
    message.package_name() == "google.protobuf"
}

/// `root` and the messages that can be written under it, in the order in which a reader meets
/// them.
pub fn reachable_messages(root: &MessageDescriptor) -> Vec<MessageDescriptor> {
    let mut found = Vec::new();
    collect_messages(root, &mut found);
    found
}

fn collect_messages(message: &MessageDescriptor, found: &mut Vec<MessageDescriptor>) {
    if is_well_known(message) || found.contains(message) {
        return;
    }

    found.push(message.clone());
    for field in message.fields() {
        if let Kind::Message(inner) = element_kind(&field) {
            collect_messages(&inner, found);
        }
    }
}

/// The type of a field's value, of its list's items or of its map's values.
pub fn element_kind(field: &FieldDescriptor) -> Kind {
    match field.kind() {
        Kind::Message(entry) if field.is_map() => entry.map_entry_value_field().kind(),
        kind => kind,
    }
}

/// The comment above the definition at `path`, as one line.
pub fn comment(file: &FileDescriptor, path: &[i32]) -> String {
    let source = file.file_descriptor_proto().source_code_info.as_ref();
    let mut locations = source.unwrap().location.iter();
    let location = locations.find(|location| location.path == path).unwrap();

    let words: Vec<&str> = location.leading_comments().split_whitespace().collect();
    words.join(" ")
}

/// A Markdown link to the section of a message or an enum, on the same page.
pub fn link(name: &str) -> String {
    format!("[{name}](#{})", name.to_lowercase())
}
