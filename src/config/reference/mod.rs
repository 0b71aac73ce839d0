//! Writes the reference pages and the config's JSON Schema from the protos' comments, and checks
//! the committed copies.

mod api_page;
mod config_page;
mod descriptors;
mod schema;

use std::path::Path;
use std::{env, fs};

use prost_reflect::{DescriptorPool, MessageDescriptor};

use crate::proto::DESCRIPTORS;

#[test]
fn the_reference_page_is_current() {
    assert_current("docs/config-reference.md", &config_page::page(&config()));
}

#[test]
fn the_api_page_is_current() {
    assert_current("docs/api-reference.md", &api_page::page(&pool()));
}

#[test]
fn the_json_schema_is_current() {
    let schema = schema::document(&config());
    assert_current("docs/turnpike.schema.json", &format!("{schema:#}\n"));
}

fn pool() -> DescriptorPool {
    DescriptorPool::decode(DESCRIPTORS).unwrap()
}

fn config() -> MessageDescriptor {
    pool()
        .get_message_by_name("turnpike.config.v1.Config")
        .unwrap()
}

fn assert_current(file: &str, generated: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    if env::var_os("REGENERATE").is_some() {
        fs::write(&path, generated).unwrap();
    }

    let committed = fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    assert!(
        committed == generated,
        "{file} is stale; run `REGENERATE=1 cargo test --workspace --lib reference`"
    );
}
