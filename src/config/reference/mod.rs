//! Writes the reference pages and the config's JSON Schema from the protos' comments, and checks the committed copies.

mod api;
mod markdown;
mod schema;

use std::path::Path;

use prost_reflect::{DescriptorPool, FieldDescriptor, FileDescriptor, Kind, MessageDescriptor};

use crate::proto::DESCRIPTORS;

#[test]
fn the_reference_page_is_current() {
    assert_current("docs/config-reference.md", &markdown::page(&config()));
}

#[test]
fn the_api_page_is_current() {
    assert_current("docs/api-reference.md", &api::page(config().parent_pool()));
}

#[test]
fn the_json_schema_is_current() {
    let schema = schema::document(&config());
    assert_current("docs/turnpike.schema.json", &format!("{schema:#}\n"));
}

fn config() -> MessageDescriptor {
    DescriptorPool::decode(DESCRIPTORS)
        .unwrap()
        .get_message_by_name("turnpike.config.v1.Config")
        .unwrap()
}

fn assert_current(file: &str, generated: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    if std::env::var_os("REGENERATE").is_some() {
        std::fs::write(&path, generated).unwrap();
    }
    let committed = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    assert!(
        committed == generated,
        "{file} is stale; run `REGENERATE=1 cargo test --workspace --lib reference`"
    );
}

/// `root` and the messages that can be written under it, in the order in which a reader meets them.
fn messages(root: &MessageDescriptor) -> Vec<MessageDescriptor> {
    fn visit(message: MessageDescriptor, found: &mut Vec<MessageDescriptor>) {
        if message.package_name() != "google.protobuf" && !found.contains(&message) {
            found.push(message.clone());
            let inner = message
                .fields()
                .filter_map(|field| element(&field).as_message().cloned());
            inner.for_each(|inner| visit(inner, found));
        }
    }
    let mut found = Vec::new();
    visit(root.clone(), &mut found);
    found
}

/// The type of a field's value, of its list's items or of its map's values.
fn element(field: &FieldDescriptor) -> Kind {
    match field.kind() {
        Kind::Message(entry) if field.is_map() => entry.map_entry_value_field().kind(),
        kind => kind,
    }
}

/// The comment above the definition at `path`, as one line.
fn comment(file: &FileDescriptor, path: &[i32]) -> String {
    let locations = &file
        .file_descriptor_proto()
        .source_code_info
        .as_ref()
        .unwrap()
        .location;
    let location = locations
        .iter()
        .find(|location| location.path == path)
        .unwrap();
    location
        .leading_comments()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}
