//! A model's key, which is its provider's id and its name with a slash between them.

use crate::failure::Failure;
use crate::limits::MAX_ID_BYTES;
use crate::proto::ErrorReason;

/// Splits a key into the provider's id and the model's name. Only the first slash counts, since a
/// gateway's names have slashes of their own.
pub fn split_key(key: &str) -> Result<(&str, &str), Failure> {
    if let Some((provider, name)) = key.split_once('/')
        && !provider.is_empty()
        && !name.is_empty()
    {
        return Ok((provider, name));
    }

    let key = truncate_name(key);
    let message = format!("{key:?} names no provider; write `provider/model`");
    Err(Failure::new(ErrorReason::BareModel, message))
}

/// Cuts a name that a request sent, before it is quoted or compared with every known name.
pub(super) fn truncate_name(name: &str) -> &str {
    &name[..name.floor_char_boundary(MAX_ID_BYTES)]
}
