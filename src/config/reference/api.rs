//! The API's reference page: its services, then its messages and enums by name.

use std::collections::BTreeMap;

use prost_reflect::{DescriptorPool, FieldDescriptor, FileDescriptor, Kind};

use super::{comment, element};

const HEAD: &str = "# API reference\n\nThe package `turnpike.v1`, generated from the comments in `proto/`. [Turns](turns.md) explains how it fits together.\n";

pub fn page(pool: &DescriptorPool) -> String {
    let (mut services, mut types) = (BTreeMap::new(), BTreeMap::new());
    for file in pool
        .files()
        .filter(|file| file.package_name() == "turnpike.v1")
    {
        for service in file.services() {
            let rows = service.methods().map(|rpc| {
                let side = |name: &str, streams: bool| {
                    format!("{}{}", if streams { "stream of " } else { "" }, link(name))
                };
                let shape = format!(
                    "{} → {}",
                    side(rpc.input().name(), rpc.is_client_streaming()),
                    side(rpc.output().name(), rpc.is_server_streaming())
                );
                (rpc.name().to_owned(), shape, rpc.path().to_vec())
            });
            services.insert(
                service.name().to_owned(),
                section(
                    &file,
                    service.name(),
                    service.path(),
                    "RPC | Messages",
                    rows,
                ),
            );
        }
        for message in file.messages() {
            let rows = message.fields().map(|field| {
                (
                    field.name().to_owned(),
                    type_name(&field),
                    field.path().to_vec(),
                )
            });
            types.insert(
                message.name().to_owned(),
                section(&file, message.name(), message.path(), "Field | Type", rows),
            );
        }
        for choice in file.enums() {
            let rows = choice.values().map(|value| {
                (
                    value.name().to_owned(),
                    value.number().to_string(),
                    value.path().to_vec(),
                )
            });
            types.insert(
                choice.name().to_owned(),
                section(&file, choice.name(), choice.path(), "Value | Number", rows),
            );
        }
    }
    [HEAD.to_owned()]
        .into_iter()
        .chain(services.into_values().rev())
        .chain(types.into_values())
        .collect()
}

fn section(
    file: &FileDescriptor,
    name: &str,
    path: &[i32],
    header: &str,
    rows: impl Iterator<Item = (String, String, Vec<i32>)>,
) -> String {
    let rows: String = rows
        .map(|(name, kind, path)| format!("| `{name}` | {kind} | {} |\n", comment(file, &path)))
        .collect();
    let table = if rows.is_empty() {
        rows
    } else {
        format!("\n| {header} | Meaning |\n| --- | --- | --- |\n{rows}")
    };
    format!("\n## {name}\n\n{}\n{table}", comment(file, path))
}

fn type_name(field: &FieldDescriptor) -> String {
    let name = match element(field) {
        Kind::Message(message) if message.package_name() == "google.protobuf" => {
            message.name().to_owned()
        }
        Kind::Message(message) => link(message.name()),
        Kind::Enum(choice) => link(choice.name()),
        scalar => format!("{scalar:?}"),
    };
    match field.containing_oneof() {
        _ if field.is_map() => format!("map of {name}"),
        _ if field.is_list() => format!("repeated {name}"),
        Some(group) if group.is_synthetic() => format!("optional {name}"),
        Some(group) => format!("{name}, one of `{}`", group.name()),
        None => name,
    }
}

fn link(name: &str) -> String {
    format!("[{name}](#{})", name.to_lowercase())
}
