//! `turnpike keygen`.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::json;

use super::Outcome;
use super::output::print;
use crate::server::hash_key;

#[derive(clap::Args)]
pub struct Args {
    /// The key's name in the config and in traces
    #[arg(long, default_value = "my-service")]
    name: String,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Outcome {
    let (key, sha256) = generate()?;
    if args.json {
        return print(json!({"name": args.name, "key": key, "sha256": sha256}));
    }
    print(format_args!(
        "The key, which is not shown again. Callers send it as `authorization: Bearer KEY`:\n\n{key}\n"
    ))?;
    print(format_args!(
        "For the config file:\n\nauth:\n  keys:\n    - {{ name: {}, sha256: {sha256}, scopes: [run] }}",
        json!(args.name)
    ))
}

/// A key and its hash.
pub fn generate() -> Outcome<(String, String)> {
    let random = ring::rand::generate::<[u8; 32]>(&ring::rand::SystemRandom::new())
        .map_err(|_| "the system gave no random bytes")?;
    let key = format!("tpk_{}", URL_SAFE_NO_PAD.encode(random.expose()));
    let hash = hex::encode(hash_key(key.as_bytes()));
    Ok((key, hash))
}
