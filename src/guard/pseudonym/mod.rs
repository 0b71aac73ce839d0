//! Pseudonyms: names that stand for secrets in all that a provider sees, and that can be turned
//! back.
//!
//! A [`Vault`] holds one conversation's secrets. It learns them from texts and hides them wherever
//! they stand (`hide`), and restores them for those who may have them (`restore` and `stream`).

mod capacity;
mod form;
mod hide;
mod name;
mod restore;
mod secret;
mod stream;
#[cfg(test)]
mod tests;
mod values;
mod vault;

pub use capacity::VaultFull;
pub use form::TextFormat;
pub use hide::{HiddenCounts, Lookalikes};
pub use name::{next_cut_outside_pseudonym, unfinished_pseudonym_start};
pub use restore::{NumberForm, Recipient, RestoredTooLong, UnknownPseudonym};
pub use secret::{Secret, Source};
pub use stream::Restorer;
pub use vault::Vault;
