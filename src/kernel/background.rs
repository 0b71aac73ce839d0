//! Runs a helper future beside a main one, on the same task.

use std::pin::pin;

/// Runs `main` to its end. `background` runs beside it, and is dropped if `main` ends first.
pub async fn with_background<T>(
    main: impl Future<Output = T>,
    background: impl Future<Output = ()>,
) -> T {
    let mut main = pin!(main);
    tokio::select! {
        biased;
        output = &mut main => output,
        () = background => main.await,
    }
}
