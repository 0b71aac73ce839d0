//! Compiles `proto/` with protox, so that building needs no `protoc`, and packs the catalog's rows.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage};

const PACKAGES: [&str; 3] = [
    "proto/turnpike/v1",
    "proto/turnpike/config/v1",
    "proto/turnpike/trace/v1",
];
const TABLES: [(&str, &str); 4] = [
    ("info", "CatalogInfo"),
    ("providers", "CatalogProvider"),
    ("models", "CatalogModel"),
    ("rejections", "Rejection"),
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto");
    let mut files = Vec::new();
    for package in PACKAGES {
        for entry in fs::read_dir(package)? {
            files.push(entry?.path());
        }
    }
    files.retain(|file| {
        file.extension()
            .is_some_and(|extension| extension == "proto")
    });
    files.sort();

    // Source info carries the comments that reflection and the config's JSON Schema show.
    let mut compiler = protox::Compiler::new(["proto"])?;
    compiler
        .include_source_info(true)
        .include_imports(true)
        .open_files(files)?;
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(
        out_dir.join("descriptors.bin"),
        compiler.encode_file_descriptor_set(),
    )?;
    let mut bare = compiler.file_descriptor_set();
    bare.file
        .iter_mut()
        .for_each(|file| file.source_code_info = None);
    fs::write(out_dir.join("bare_descriptors.bin"), bare.encode_to_vec())?;
    pack_catalog(&compiler.descriptor_pool(), &out_dir)?;

    let mut prost = tonic_prost_build::Config::new();
    prost.enable_type_names();
    tonic_prost_build::configure()
        .bytes(".")
        // Sorted maps make encodings, and so revisions, repeatable.
        .btree_map(".")
        .compile_fds_with_config(compiler.file_descriptor_set(), prost)?;
    Ok(())
}

/// The catalog is kept as a line of JSON for each row, so that a diff can be read, and embedded as protobuf.
fn pack_catalog(pool: &DescriptorPool, out_dir: &Path) -> Result<(), Box<dyn Error>> {
    for (table, message) in TABLES {
        let path = format!("catalog/data/{table}.jsonl");
        println!("cargo::rerun-if-changed={path}");
        let descriptor = pool
            .get_message_by_name(&format!("turnpike.v1.{message}"))
            .ok_or(message)?;
        let (mut packed, mut starts) = (Vec::new(), Vec::new());
        for line in fs::read_to_string(&path)?.lines() {
            let row = DynamicMessage::deserialize(
                descriptor.clone(),
                &mut serde_json::Deserializer::from_str(line),
            )?;
            starts.extend(u32::try_from(packed.len())?.to_le_bytes());
            row.encode_length_delimited(&mut packed)?;
        }
        fs::write(out_dir.join(format!("{table}.bin")), packed)?;
        fs::write(out_dir.join(format!("{table}.index")), starts)?;
    }
    Ok(())
}
