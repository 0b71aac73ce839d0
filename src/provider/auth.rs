//! What API keys and the clouds' credentials have in common.

use http::HeaderValue;

use crate::failure::Failure;
use crate::proto::ErrorReason;

/// Puts a key in a header that is marked as sensitive. `authorization` carries it as a bearer
/// token.
pub fn set_key_header(
    request: &mut reqwest::Request,
    header: &'static str,
    key: &str,
) -> Result<(), Failure> {
    let scheme = match header {
        "authorization" => "Bearer ",
        _ => "",
    };
    let mut value = HeaderValue::try_from([scheme, key].concat())
        .map_err(|_| missing_credentials("the key cannot go in a header"))?;
    value.set_sensitive(true);
    request.headers_mut().insert(header, value);
    Ok(())
}

pub fn missing_credentials(message: impl Into<String>) -> Failure {
    Failure::new(ErrorReason::MissingCredentials, message)
}
