//! Generates the API's messages and client stubs with protox, so that building needs no `protoc`.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs, io};

const API_PACKAGE: &str = "proto/turnpike/v1";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={API_PACKAGE}");
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);

    let mut compiler = protox::Compiler::new(["proto"])?;
    compiler.include_imports(true).include_source_info(true);
    compiler.open_files(proto_files()?)?;
    let with_comments = compiler.file_descriptor_set();

    // ProtoJSON needs the descriptors at run time, but not their comments.
    compiler.include_source_info(false);
    let without_comments = compiler.encode_file_descriptor_set();
    fs::write(out_dir.join("descriptors.bin"), without_comments)?;

    // The messages have the same shape as those that the server's build script generates.
    let mut config = tonic_prost_build::Config::new();
    config.enable_type_names();
    tonic_prost_build::configure()
        .build_server(false)
        .bytes(".")
        .btree_map(".")
        .compile_fds_with_config(with_comments, config)?;
    Ok(())
}

/// The files are sorted, so that the generated code is the same on every machine.
fn proto_files() -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(API_PACKAGE)? {
        let path = entry?.path();
        if path.extension() == Some("proto".as_ref()) {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}
