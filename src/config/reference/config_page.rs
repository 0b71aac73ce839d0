//! The config's reference page: a table for each message and each enum.

use prost_reflect::{EnumDescriptor, FieldDescriptor, FileDescriptor, Kind, MessageDescriptor};

use super::descriptors::{comment, element_kind, is_well_known, link, reachable_messages};
use crate::config::yaml::names;

const HEAD: &str = "# Config reference\n\n\
    Every key of the config file, generated from the comments in `proto/`. \
    [The config file](config.md) says how values are written.\n";

pub fn page(root: &MessageDescriptor) -> String {
    let messages = reachable_messages(root);

    let mut page = HEAD.to_owned();
    page.extend(messages.iter().map(message_section));
    page.extend(enums_in(&messages).iter().map(enum_section));
    page
}

/// The enums that the messages' fields use, sorted by name.
fn enums_in(messages: &[MessageDescriptor]) -> Vec<EnumDescriptor> {
    let mut enums = Vec::new();
    for field in messages.iter().flat_map(MessageDescriptor::fields) {
        if let Kind::Enum(enumeration) = element_kind(&field) {
            enums.push(enumeration);
        }
    }
    enums.sort_by_key(|enumeration| enumeration.name().to_owned());
    enums.dedup();
    enums
}

fn message_section(message: &MessageDescriptor) -> String {
    let file = message.parent_file();
    let name = message.name();
    let description = escaped_comment(&file, message.path());

    let mut section = format!("\n## {name}\n\n{description}\n\n");
    section += "| Key | Type | Meaning |\n| --- | --- | --- |\n";
    for field in message.fields() {
        let key = names::key(&field);
        let meaning = escaped_comment(&file, field.path());
        section += &format!("| `{key}` | {} | {meaning} |\n", type_name(&field));
    }
    section
}

fn enum_section(enumeration: &EnumDescriptor) -> String {
    let file = enumeration.parent_file();
    let name = enumeration.name();
    let description = escaped_comment(&file, enumeration.path());

    let mut section = format!("\n## {name}\n\n{description}\n\n");
    section += "| Value | Meaning |\n| --- | --- |\n";
    for choice in names::choices(enumeration) {
        let meaning = escaped_comment(&file, choice.value.path());
        section += &format!("| `{}` | {meaning} |\n", choice.short_name);
    }
    section
}

/// A `|` in a comment would end its table cell.
fn escaped_comment(file: &FileDescriptor, path: &[i32]) -> String {
    comment(file, path).replace('|', "\\|")
}

fn type_name(field: &FieldDescriptor) -> String {
    let name = match element_kind(field) {
        _ if names::holds_json(field) => "JSON".to_owned(),
        Kind::Message(message) if is_well_known(&message) => message.name().to_lowercase(),
        Kind::Message(message) => link(message.name()),
        Kind::Enum(enumeration) => link(enumeration.name()),
        Kind::String => "text".to_owned(),
        Kind::Bytes => "base64".to_owned(),
        Kind::Bool => "boolean".to_owned(),
        Kind::Float | Kind::Double => "number".to_owned(),
        _ => "integer".to_owned(),
    };

    if field.is_map() {
        format!("map of {name}")
    } else if field.is_list() {
        format!("list of {name}")
    } else {
        name
    }
}
