//! What must hold for any input. The targets in `fuzz/` call these, and the tests call them on the inputs kept there.
#![allow(clippy::unwrap_used, reason = "a panic is how a fuzz target reports")]

mod dialects;
mod guards;
mod sealed;

pub use dialects::{replies, schemas};
pub use guards::guards;
pub use sealed::sealed;

use crate::config::yaml::parse;
use crate::proto::CatalogOverlay;
use crate::proto::config::Config;

/// A config or an overlay is read, or refused with a message.
pub fn config(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let failures = [
        parse::<Config>(&text).err(),
        parse::<CatalogOverlay>(&text).err(),
    ];
    assert!(
        failures
            .iter()
            .flatten()
            .all(|failure| !failure.message.is_empty())
    );
}

#[test]
fn the_kept_inputs_pass() {
    let targets: [fn(&[u8]); 5] = [config, guards, replies, schemas, sealed];
    for (name, target) in ["config", "guards", "replies", "schemas", "sealed"]
        .into_iter()
        .zip(targets)
    {
        let files: Vec<_> =
            std::fs::read_dir(format!("{}/fuzz/seeds/{name}", env!("CARGO_MANIFEST_DIR")))
                .unwrap()
                .collect();
        assert!(!files.is_empty());
        files
            .into_iter()
            .for_each(|file| target(&std::fs::read(file.unwrap().path()).unwrap()));
    }
}
