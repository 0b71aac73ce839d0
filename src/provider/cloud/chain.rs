//! Tries a machine's sources of credentials in order.

use std::fmt::Display;
use std::sync::OnceLock;

use crate::outbound::login::LoginError;

/// Keeps to the first source that has worked. Otherwise an outage of a metadata server would make
/// the process act as whoever is logged in to the cloud's command.
pub struct Chain<S> {
    chosen: OnceLock<S>,
}

impl<S> Default for Chain<S> {
    fn default() -> Self {
        Self {
            chosen: OnceLock::new(),
        }
    }
}

impl<S: Copy + Display> Chain<S> {
    /// The error says why each source failed.
    pub async fn first_success<T, F>(
        &self,
        sources: &[S],
        log_in: impl Fn(S) -> F,
    ) -> Result<T, LoginError>
    where
        F: Future<Output = Result<T, LoginError>>,
    {
        let sources = self.chosen.get().map_or(sources, std::slice::from_ref);

        let mut errors = Vec::new();
        for &source in sources {
            match log_in(source).await {
                Ok(credentials) => {
                    self.chosen.get_or_init(|| source);
                    return Ok(credentials);
                }
                Err(error) => errors.push(error.context(source)),
            }
        }
        Err(LoginError::all_of(errors))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn log_in(chain: &Chain<char>, working: &str) -> Result<char, String> {
        let try_source = |source| async move {
            if working.contains(source) {
                Ok(source)
            } else {
                Err(LoginError::new("down"))
            }
        };
        let outcome = chain.first_success(&['a', 'b', 'c'], try_source).await;
        outcome.map_err(|error| error.masked())
    }

    #[tokio::test]
    async fn the_first_source_that_works_is_the_only_one_from_then_on() {
        let chain = Chain::default();

        let all_down = "a: down; b: down; c: down".to_owned();
        assert_eq!(log_in(&chain, "").await, Err(all_down));
        assert_eq!(log_in(&chain, "bc").await, Ok('b'));
        assert_eq!(log_in(&chain, "ac").await, Err("b: down".to_owned()));
    }
}
