//! Takes up a changed config, certificate or key file. A bad one leaves the last good one serving.

use std::sync::Arc;
use std::time::Duration;

use super::active_config::ActiveConfig;
use super::address::check_exposure;
use super::fingerprint::Fingerprint;
use super::state::ServerState;
use crate::config::Settings;
use crate::failure::Failure;
use crate::proto::ErrorReason;

/// The files are polled, since Kubernetes swaps a mounted file by a symbolic link that file
/// watchers do not follow.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// Replaces the active config with what its files hold, and logs how that went.
pub async fn reload(state: &ServerState) -> Result<(), Failure> {
    let outcome = replace_active_config(state).await;
    match &outcome {
        Ok(()) => tracing::info!("reloaded the config"),
        Err(failure) => tracing::error!(
            faults = ?failure.message,
            "the changed config is refused, and the last good one still serves"
        ),
    }
    outcome
}

/// Reloads once for each change to the files, for ever.
pub async fn watch_files(state: Arc<ServerState>) {
    let mut last_seen = Fingerprint::default();
    let mut last_stable = Fingerprint::default();
    loop {
        tokio::time::sleep(POLL_INTERVAL).await;
        let active = state.active.load_full();
        let serving = active.fingerprint.clone();
        let reading = tokio::task::spawn_blocking(move || Fingerprint::of(&active.settings));
        let on_disk = reading.await.unwrap_or_default();

        // The content must be the same twice running, so that a file which is being written is not
        // read half way.
        if on_disk != last_seen {
            last_seen = on_disk;
            continue;
        }

        // Content that was refused is not tried again until it changes.
        if on_disk != last_stable && on_disk != serving {
            reload(&state).await.ok();
        }
        last_stable = on_disk;
    }
}

async fn replace_active_config(state: &ServerState) -> Result<(), Failure> {
    let address = state.address.lock().await;
    let old = state.active.load_full();
    let settings = match old.settings.path() {
        Some(path) => Settings::load(path, old.settings.environment.clone())?,
        None => old.settings.clone(),
    };

    let with_locations =
        |failure: Failure| Failure::new(ErrorReason::InvalidConfig, settings.locate(&failure));
    if let Some(address) = *address {
        check_exposure(&settings.config, address).map_err(with_locations)?;
    }
    let new = ActiveConfig::new(settings.clone(), Some(&old), &state.health)
        .await
        .map_err(with_locations)?;

    warn_of_changes_that_need_a_restart(&old, &new);
    state.active.store(Arc::new(new));
    Ok(())
}

fn warn_of_changes_that_need_a_restart(old: &ActiveConfig, new: &ActiveConfig) {
    let before = &old.settings.config;
    let after = &new.settings.config;
    warn_if_changed("listen", &before.listen, &after.listen);
    warn_if_changed("store", &before.store, &after.store);
    warn_if_changed("traces", &before.traces, &after.traces);
    warn_if_changed("otlp", &before.otlp, &after.otlp);
    warn_if_changed("metrics", &before.metrics, &after.metrics);

    let before = old.kernel().limits();
    let after = new.kernel().limits();
    warn_if_changed(
        "limits.memory_store_entries",
        &before.memory_store_entries,
        &after.memory_store_entries,
    );
    warn_if_changed(
        "limits.memory_store_bytes",
        &before.memory_store_bytes,
        &after.memory_store_bytes,
    );
}

fn warn_if_changed<T: PartialEq>(key: &str, before: &T, after: &T) {
    if before != after {
        tracing::warn!(key, "this change takes effect at the next start");
    }
}
