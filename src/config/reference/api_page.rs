//! The API's reference page: its services, then its messages and enums by name.

use std::collections::BTreeMap;

use prost_reflect::{
    DescriptorPool, EnumDescriptor, FieldDescriptor, Kind, MessageDescriptor, ServiceDescriptor,
};

use super::descriptors::{comment, element_kind, is_well_known, link};

const HEAD: &str = "# API reference\n\n\
    The package `turnpike.v1`, generated from the comments in `proto/`. \
    [Turns](turns.md) explains how it fits together.\n";

pub fn page(pool: &DescriptorPool) -> String {
    let mut services = BTreeMap::new();
    let mut types = BTreeMap::new();
    for file in pool.files() {
        if file.package_name() != "turnpike.v1" {
            continue;
        }
        for service in file.services() {
            services.insert(service.name().to_owned(), service_section(&service));
        }
        for message in file.messages() {
            types.insert(message.name().to_owned(), message_section(&message));
        }
        for enumeration in file.enums() {
            types.insert(enumeration.name().to_owned(), enum_section(&enumeration));
        }
    }

    let mut page = HEAD.to_owned();
    page.extend(services.into_values().rev());
    page.extend(types.into_values());
    page
}

fn service_section(service: &ServiceDescriptor) -> String {
    let file = service.parent_file();
    let mut rows = String::new();
    for rpc in service.methods() {
        let request = rpc_message(&rpc.input(), rpc.is_client_streaming());
        let response = rpc_message(&rpc.output(), rpc.is_server_streaming());
        let messages = format!("{request} → {response}");
        rows += &row(rpc.name(), &messages, &comment(&file, rpc.path()));
    }
    section(
        service.name(),
        &comment(&file, service.path()),
        "RPC | Messages",
        &rows,
    )
}

fn message_section(message: &MessageDescriptor) -> String {
    let file = message.parent_file();
    let mut rows = String::new();
    for field in message.fields() {
        rows += &row(
            field.name(),
            &type_name(&field),
            &comment(&file, field.path()),
        );
    }
    section(
        message.name(),
        &comment(&file, message.path()),
        "Field | Type",
        &rows,
    )
}

fn enum_section(enumeration: &EnumDescriptor) -> String {
    let file = enumeration.parent_file();
    let mut rows = String::new();
    for value in enumeration.values() {
        let number = value.number().to_string();
        rows += &row(value.name(), &number, &comment(&file, value.path()));
    }
    let description = comment(&file, enumeration.path());
    section(enumeration.name(), &description, "Value | Number", &rows)
}

/// `columns` names the table's first two columns.
fn section(name: &str, description: &str, columns: &str, rows: &str) -> String {
    let mut section = format!("\n## {name}\n\n{description}\n");
    if !rows.is_empty() {
        section += &format!("\n| {columns} | Meaning |\n| --- | --- | --- |\n{rows}");
    }
    section
}

fn row(name: &str, detail: &str, meaning: &str) -> String {
    format!("| `{name}` | {detail} | {meaning} |\n")
}

fn rpc_message(message: &MessageDescriptor, is_stream: bool) -> String {
    let link = link(message.name());
    if is_stream {
        format!("stream of {link}")
    } else {
        link
    }
}

fn type_name(field: &FieldDescriptor) -> String {
    let name = match element_kind(field) {
        Kind::Message(message) if is_well_known(&message) => message.name().to_owned(),
        Kind::Message(message) => link(message.name()),
        Kind::Enum(enumeration) => link(enumeration.name()),
        scalar => format!("{scalar:?}"),
    };

    if field.is_map() {
        return format!("map of {name}");
    }
    if field.is_list() {
        return format!("repeated {name}");
    }
    match field.containing_oneof() {
        Some(oneof) if oneof.is_synthetic() => format!("optional {name}"),
        Some(oneof) => format!("{name}, one of `{}`", oneof.name()),
        None => name,
    }
}
