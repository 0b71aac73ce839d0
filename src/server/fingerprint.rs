//! Tells whether any file that a config was built from has changed.

use std::fs;
use std::path::PathBuf;

use ring::digest;

use crate::config::Settings;

/// A hash of the config file, and of the certificates, key files and overlay that it names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fingerprint(Vec<u8>);

impl Fingerprint {
    /// Reads the files as they are on disk, and blocks while it does.
    pub fn of(settings: &Settings) -> Self {
        let mut hash = digest::Context::new(&digest::SHA256);
        for path in watched_paths(settings) {
            // Anything else may be a pipe, which can be read only once.
            if path.is_file() {
                hash.update(&fs::read(path).unwrap_or_default());
            }
        }
        Self(hash.finish().as_ref().to_vec())
    }
}

fn watched_paths(settings: &Settings) -> Vec<PathBuf> {
    let config = &settings.config;
    let mut names = Vec::new();
    if let Some(tls) = &config.tls {
        names.extend([&tls.cert, &tls.key, &tls.client_ca]);
    }
    for provider in config.providers.values() {
        names.extend(provider.keys.values().map(|key| &key.api_key_file));
        names.extend([&provider.api_key_file, &provider.ca]);
    }
    names.push(&config.catalog_overlay);

    let mut paths: Vec<PathBuf> = names
        .into_iter()
        .filter(|name| !name.is_empty())
        .map(|name| settings.environment.path(name))
        .collect();
    if let Some(config_file) = settings.path() {
        paths.push(config_file.into());
    }
    paths
}
