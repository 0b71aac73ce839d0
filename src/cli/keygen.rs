//! `turnpike keygen`: makes an API key, and the hash of it that goes in the config.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::rand::{self, SystemRandom};
use serde_json::json;

use super::CommandResult;
use super::output::print;
use crate::service::hash_key;

#[derive(clap::Args)]
pub struct Args {
    /// The key's name in the config and in traces
    #[arg(long, default_value = "my-service")]
    name: String,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// A random API key. Callers send `key`, and a config holds only `sha256`.
pub struct NewKey {
    pub key: String,
    pub sha256: String,
}

impl NewKey {
    pub fn generate() -> CommandResult<Self> {
        let random = rand::generate::<[u8; 32]>(&SystemRandom::new())
            .map_err(|_| "the system gave no random bytes")?;
        let key = format!("tpk_{}", URL_SAFE_NO_PAD.encode(random.expose()));
        let sha256 = hex::encode(hash_key(key.as_bytes()));
        Ok(Self { key, sha256 })
    }
}

pub fn run(args: &Args) -> CommandResult {
    let NewKey { key, sha256 } = NewKey::generate()?;
    if args.json {
        return print(json!({"name": args.name, "key": key, "sha256": sha256}));
    }

    // A JSON string is valid YAML, whatever characters the name has.
    let name = json!(args.name);
    print("The key, which is not shown again. Callers send it as `authorization: Bearer KEY`:")?;
    print(format_args!("\n{key}\n"))?;
    print("For the config file:\n\nauth:\n  keys:")?;
    print(format_args!(
        "    - {{ name: {name}, sha256: {sha256}, scopes: [run] }}"
    ))
}
