//! Takes up a changed config, certificate or key file. A bad one leaves the last good one serving.

use std::sync::Arc;
use std::time::Duration;

use ring::digest;

use super::Server;
use super::listen::check_exposure;
use super::live::Live;
use crate::config::Settings;
use crate::failure::Failure;
use crate::proto::ErrorReason;

/// Polled, since Kubernetes swaps a mounted file by a symbolic link that watches do not follow.
const POLL: Duration = Duration::from_millis(500);

impl Server {
    /// Reads the config file and the files that it names again, and logs how that went. Running turns go on as they began.
    pub async fn reload(&self) -> Result<(), Failure> {
        let outcome = self.replace_live().await;
        match &outcome {
            Ok(()) => tracing::info!("reloaded the config"),
            Err(failure) => {
                tracing::error!(faults = ?failure.message, "the changed config is refused, and the last good one still serves")
            }
        }
        outcome
    }

    pub(super) async fn watch_files(self) {
        let (mut last_seen, mut last_tried) = (Vec::new(), Vec::new());
        loop {
            tokio::time::sleep(POLL).await;
            let live = self.0.live.load_full();
            let (serving, now) = (
                live.fingerprint.clone(),
                tokio::task::spawn_blocking(move || fingerprint(&live.settings))
                    .await
                    .unwrap_or_default(),
            );
            // The same content twice running, so that a file which is being written is not read half way.
            if now == last_seen && now != last_tried && now != serving {
                self.reload().await.ok();
            }
            if now == last_seen {
                last_tried.clone_from(&now);
            }
            last_seen = now;
        }
    }

    async fn replace_live(&self) -> Result<(), Failure> {
        let (address, old) = (self.0.address.lock().await, self.0.live.load_full());
        let settings = match old.settings.path() {
            Some(path) => Settings::load(path, old.settings.environment.clone())?,
            None => old.settings.clone(),
        };
        let located =
            |failure: Failure| Failure::new(ErrorReason::InvalidConfig, settings.locate(&failure));
        address
            .map_or(Ok(()), |address| check_exposure(&settings.config, address))
            .map_err(located)?;
        let live = Live::new(settings.clone(), Some(&old.kernel), &self.0.lasting)
            .await
            .map_err(located)?;
        let (before, after) = (&old.settings.config, &settings.config);
        let limits = (old.kernel.limits(), live.kernel.limits());
        let fixed = [
            ("listen", before.listen != after.listen),
            ("store", before.store != after.store),
            ("traces", before.traces != after.traces),
            ("otlp", before.otlp != after.otlp),
            ("metrics", before.metrics != after.metrics),
            (
                "limits.memory_store_entries",
                limits.0.memory_store_entries != limits.1.memory_store_entries,
            ),
            (
                "limits.memory_store_bytes",
                limits.0.memory_store_bytes != limits.1.memory_store_bytes,
            ),
        ];
        for (key, _) in fixed.into_iter().filter(|(_, changed)| *changed) {
            tracing::warn!(key, "this change takes effect at the next start");
        }
        self.0.live.store(Arc::new(live));
        Ok(())
    }
}

pub fn fingerprint(settings: &Settings) -> Vec<u8> {
    let config = &settings.config;
    let of_tls = config
        .tls
        .iter()
        .flat_map(|tls| [&tls.cert, &tls.key, &tls.client_ca]);
    let of_providers = config.providers.values().flat_map(|it| {
        it.keys
            .values()
            .map(|key| &key.api_key_file)
            .chain([&it.api_key_file, &it.ca])
    });
    let named = of_tls
        .chain(of_providers)
        .chain([&config.catalog_overlay])
        .filter(|name| !name.is_empty());
    let mut hash = digest::Context::new(&digest::SHA256);
    // A pipe can be read only once.
    for path in named
        .map(|name| settings.environment.path(name))
        .chain(settings.path().map(Into::into))
        .filter(|path| path.is_file())
    {
        hash.update(&std::fs::read(path).unwrap_or_default());
    }
    hash.finish().as_ref().to_vec()
}
