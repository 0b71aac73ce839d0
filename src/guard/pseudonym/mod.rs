//! Pseudonyms: names that stand for secrets in all that a provider sees, and that can be turned back.
//!
//! A [`Vault`] holds one conversation's secrets. It learns them from texts, hides them wherever they stand, and
//! restores them for those who may have them.

mod hide;
mod name;
mod restore;
mod stream;
#[cfg(test)]
mod tests;
mod values;
mod vault;

pub use hide::{Form, Hidden, Lookalikes};
pub use name::{cut_outside_name, unfinished_name};
pub use restore::{Digits, Reader, TooLong, Unknown};
pub use stream::Restorer;
pub use vault::{Full, Secret, Source, Vault};
