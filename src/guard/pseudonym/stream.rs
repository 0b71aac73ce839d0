//! Restores the user's values in an answer as it streams.

use super::form::TextFormat;
use super::name::{undecided_tail, unfinished_pseudonym_start};
use super::restore::{Recipient, RestoredTooLong};
use super::vault::Vault;

/// Restores one stream for the user. The result never depends on how the text was chunked.
pub struct Restorer {
    form: TextFormat,
    /// A tail that could still become a pseudonym.
    held: String,
    remaining_bytes: usize,
}

impl Restorer {
    /// `max_bytes` is for all the restored text together.
    pub fn new(form: TextFormat, max_bytes: usize) -> Self {
        Self {
            form,
            held: String::new(),
            remaining_bytes: max_bytes,
        }
    }

    /// Takes the next chunk, and returns the restored text that no later chunk can change.
    pub fn push(&mut self, text: &str, vault: &Vault) -> Result<String, RestoredTooLong> {
        self.held.push_str(text);
        self.release(undecided_tail(&self.held), vault)
    }

    /// Ends a text that is whole, and returns the tail that was held.
    pub fn finish(&mut self, vault: &Vault) -> Result<String, RestoredTooLong> {
        self.release(self.held.len(), vault)
    }

    /// Ends a text that broke off. Half a pseudonym is dropped, so that a continuation writes it
    /// again whole.
    pub fn cut_off(&mut self, vault: &Vault) -> Result<String, RestoredTooLong> {
        if let Some(start) = unfinished_pseudonym_start(&self.held) {
            self.held.truncate(start);
        }
        self.finish(vault)
    }

    /// Restores the held text up to `end`, and lets go of it even if the result is too long.
    fn release(&mut self, end: usize, vault: &Vault) -> Result<String, RestoredTooLong> {
        let outcome = vault.restore_prefix(
            &self.held,
            end,
            self.form,
            Recipient::User,
            self.remaining_bytes,
        );
        self.held.drain(..end);

        let restored = outcome?;
        self.remaining_bytes -= restored.len();
        Ok(restored)
    }
}
