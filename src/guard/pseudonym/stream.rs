//! Restores the user's values in an answer as it streams. The result never depends on how the text was chunked.

use super::hide::Form;
use super::name::{undecided_tail, unfinished_name};
use super::restore::{Reader, TooLong};
use super::vault::Vault;

pub struct Restorer {
    form: Form,
    /// A tail that could still become a pseudonym.
    held: String,
    /// How many more bytes it may give.
    room: usize,
}

impl Restorer {
    /// `limit` is for all the restored text together.
    pub fn new(form: Form, limit: usize) -> Self {
        Self {
            form,
            held: String::new(),
            room: limit,
        }
    }

    /// Gives what is settled so far.
    pub fn push(&mut self, text: &str, vault: &Vault) -> Result<String, TooLong> {
        self.held.push_str(text);
        self.release(undecided_tail(&self.held), vault)
    }

    /// The text is whole, so the tail can be settled.
    pub fn finish(&mut self, vault: &Vault) -> Result<String, TooLong> {
        self.release(self.held.len(), vault)
    }

    /// The text broke off. Half a pseudonym is dropped, so that a continuation writes it again whole.
    pub fn cut_off(&mut self, vault: &Vault) -> Result<String, TooLong> {
        if let Some(start) = unfinished_name(&self.held) {
            self.held.truncate(start);
        }
        self.finish(vault)
    }

    fn release(&mut self, end: usize, vault: &Vault) -> Result<String, TooLong> {
        let restored = vault.restore_start(&self.held, end, self.form, Reader::User, self.room);
        self.held.drain(..end);
        let restored = restored?;
        self.room -= restored.len();
        Ok(restored)
    }
}
