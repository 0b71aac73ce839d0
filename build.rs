//! Compiles `proto/` with protox, so that building needs no `protoc`, and packs the catalog's rows.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage};
use protox::Compiler;

type BuildResult<T = ()> = Result<T, Box<dyn Error>>;

const PACKAGES: [&str; 3] = [
    "proto/turnpike/v1",
    "proto/turnpike/config/v1",
    "proto/turnpike/trace/v1",
];

/// A file of the catalog, and the message that each of its rows is.
struct Table {
    name: &'static str,
    message: &'static str,
}

const TABLES: [Table; 4] = [
    Table {
        name: "info",
        message: "turnpike.v1.CatalogInfo",
    },
    Table {
        name: "providers",
        message: "turnpike.v1.CatalogProvider",
    },
    Table {
        name: "models",
        message: "turnpike.v1.CatalogModel",
    },
    Table {
        name: "rejections",
        message: "turnpike.v1.Rejection",
    },
];

fn main() -> BuildResult {
    println!("cargo::rerun-if-changed=proto");
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);

    // Source info carries the comments that reflection and the config's JSON Schema show.
    let mut compiler = Compiler::new(["proto"])?;
    compiler.include_source_info(true).include_imports(true);
    compiler.open_files(proto_files()?)?;

    write_descriptors(&compiler, &out_dir)?;
    let pool = compiler.descriptor_pool();
    for table in &TABLES {
        pack_table(table, &pool, &out_dir)?;
    }
    generate_code(&compiler)
}

/// The files are sorted, so that the output is the same on every machine.
fn proto_files() -> BuildResult<Vec<PathBuf>> {
    let mut files = Vec::new();
    for package in PACKAGES {
        for entry in fs::read_dir(package)? {
            let path = entry?.path();
            if path.extension() == Some("proto".as_ref()) {
                files.push(path);
            }
        }
    }
    files.sort();
    Ok(files)
}

/// Writes the descriptors twice: with their comments for `proto`, and without them for `json`.
fn write_descriptors(compiler: &Compiler, out_dir: &Path) -> BuildResult {
    let with_comments = compiler.encode_file_descriptor_set();
    fs::write(out_dir.join("descriptors.bin"), with_comments)?;

    let mut bare = compiler.file_descriptor_set();
    for file in &mut bare.file {
        file.source_code_info = None;
    }
    fs::write(out_dir.join("bare_descriptors.bin"), bare.encode_to_vec())?;
    Ok(())
}

/// Converts a table from a line of JSON for each row, whose diffs can be read, to the protobuf that
/// is embedded. Its index has each row's offset, so that a row is decoded only when it is used.
fn pack_table(table: &Table, pool: &DescriptorPool, out_dir: &Path) -> BuildResult {
    let Table { name, message } = *table;
    let path = format!("catalog/data/{name}.jsonl");
    println!("cargo::rerun-if-changed={path}");
    let descriptor = pool.get_message_by_name(message).ok_or(message)?;

    let mut rows = Vec::new();
    let mut index = Vec::new();
    for line in fs::read_to_string(&path)?.lines() {
        let offset = u32::try_from(rows.len())?;
        index.extend(offset.to_le_bytes());

        let mut json = serde_json::Deserializer::from_str(line);
        let row = DynamicMessage::deserialize(descriptor.clone(), &mut json)?;
        row.encode_length_delimited(&mut rows)?;
    }

    fs::write(out_dir.join(format!("{name}.bin")), rows)?;
    fs::write(out_dir.join(format!("{name}.index")), index)?;
    Ok(())
}

/// `clients/rust/build.rs` gives the client's messages the same options.
fn generate_code(compiler: &Compiler) -> BuildResult {
    let mut config = tonic_prost_build::Config::new();
    config.enable_type_names();
    tonic_prost_build::configure()
        .bytes(".")
        // Sorted maps make encodings, and so revisions, repeatable.
        .btree_map(".")
        .compile_fds_with_config(compiler.file_descriptor_set(), config)?;
    Ok(())
}
