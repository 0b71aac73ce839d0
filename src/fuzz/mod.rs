//! What must hold for any input.
//!
//! The targets in `fuzz/` call these functions, and the tests call them on the seeds kept there.
#![allow(clippy::unwrap_used, reason = "a panic is how a fuzz target reports")]

mod config;
mod dialects;
mod guards;
mod sealed;

pub use config::config;
pub use dialects::{replies, schemas};
pub use guards::guards;
pub use sealed::sealed;

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn run_seeds(name: &str, target: fn(&[u8])) {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/seeds");
        let seeds: Vec<_> = folder.join(name).read_dir().unwrap().collect();
        assert!(!seeds.is_empty());
        for seed in seeds {
            let input = std::fs::read(seed.unwrap().path()).unwrap();
            target(&input);
        }
    }

    #[test]
    fn the_seeds_for_configs_pass() {
        run_seeds("config", config);
    }

    #[test]
    fn the_seeds_for_guards_pass() {
        run_seeds("guards", guards);
    }

    #[test]
    fn the_seeds_for_replies_pass() {
        run_seeds("replies", replies);
    }

    #[test]
    fn the_seeds_for_schemas_pass() {
        run_seeds("schemas", schemas);
    }

    #[test]
    fn the_seeds_for_sealed_state_pass() {
        run_seeds("sealed", sealed);
    }
}
