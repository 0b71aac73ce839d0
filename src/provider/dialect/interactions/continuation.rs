//! What it takes to go on with an unfinished interaction.

/// The provider's token, with the id of its interaction. The encoder needs both, and only one
/// string travels from the decoder back to it.
pub struct Continuation<'a> {
    pub interaction_id: &'a str,
    pub token: &'a str,
}

impl<'a> Continuation<'a> {
    pub fn encode(&self) -> String {
        format!("{} {}", self.interaction_id, self.token)
    }

    pub fn decode(text: &'a str) -> Option<Self> {
        let (interaction_id, token) = text.split_once(' ')?;
        Some(Self {
            interaction_id,
            token,
        })
    }
}
