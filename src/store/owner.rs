//! The owner of a turn, as the store's operations take it.

/// Whose a turn is. What one owner stores, no other can find.
#[derive(Clone, Copy, Debug)]
pub struct TurnOwner<'a> {
    /// The name of the API key that started the turn.
    pub key_name: &'a str,
    /// The end user whom the request named.
    pub subject: &'a str,
}
