//! The reference page: a table for each message and each enum.

use prost_reflect::{EnumDescriptor, FieldDescriptor, Kind, MessageDescriptor};

use super::{comment, element, messages};
use crate::config::yaml::names;

const HEAD: &str = "# Config reference

Every key of the config file, generated from the comments in `proto/`. [The config file](config.md) says how values are written.
";

pub fn page(root: &MessageDescriptor) -> String {
    let messages = messages(root);
    let fields = messages.iter().flat_map(MessageDescriptor::fields);
    let mut enums: Vec<_> = fields
        .filter_map(|field| element(&field).as_enum().cloned())
        .collect();
    enums.sort_by_key(|enumeration| enumeration.name().to_owned());
    enums.dedup();
    let sections: String = messages
        .iter()
        .map(message_section)
        .chain(enums.iter().map(enum_section))
        .collect();
    format!("{HEAD}{sections}")
}

fn message_section(message: &MessageDescriptor) -> String {
    let about = |path: &[i32]| comment(&message.parent_file(), path).replace('|', "\\|");
    let row = |field| {
        format!(
            "| `{}` | {} | {} |\n",
            names::key(&field),
            type_name(&field),
            about(field.path())
        )
    };
    let rows: String = message.fields().map(row).collect();
    format!(
        "\n## {}\n\n{}\n\n| Key | Type | Meaning |\n| --- | --- | --- |\n{rows}",
        message.name(),
        about(message.path())
    )
}

fn enum_section(choice: &EnumDescriptor) -> String {
    let about = |path: &[i32]| comment(&choice.parent_file(), path).replace('|', "\\|");
    let rows: String = names::choices(choice)
        .iter()
        .map(|(name, value)| format!("| `{name}` | {} |\n", about(value.path())))
        .collect();
    format!(
        "\n## {}\n\n{}\n\n| Value | Meaning |\n| --- | --- |\n{rows}",
        choice.name(),
        about(choice.path())
    )
}

fn type_name(field: &FieldDescriptor) -> String {
    let link = |name: &str| format!("[{name}](#{})", name.to_lowercase());
    let name = match element(field) {
        _ if names::holds_json(field) => "JSON".to_owned(),
        Kind::Message(message) if message.package_name() == "google.protobuf" => {
            message.name().to_lowercase()
        }
        Kind::Message(message) => link(message.name()),
        Kind::Enum(choice) => link(choice.name()),
        Kind::String => "text".to_owned(),
        Kind::Bytes => "base64".to_owned(),
        Kind::Bool => "boolean".to_owned(),
        Kind::Float | Kind::Double => "number".to_owned(),
        _ => "integer".to_owned(),
    };
    match (field.is_map(), field.is_list()) {
        (true, _) => format!("map of {name}"),
        (_, true) => format!("list of {name}"),
        _ => name,
    }
}
