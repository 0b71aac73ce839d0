//! ProtoJSON for any message, from the descriptors that are built in.

use std::fmt::Display;
use std::sync::LazyLock;

use prost::{Message, Name};
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor};

use crate::failure::Failure;
use crate::proto::ErrorReason;

/// Without their comments, which would take more memory than all the rest.
const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/bare_descriptors.bin"));

/// The message as one line of canonical ProtoJSON.
pub fn to_string<M: Message + Name>(message: &M) -> Result<String, Failure> {
    let mut dynamic = DynamicMessage::new(descriptor::<M>()?);
    dynamic.transcode_from(message).map_err(internal)?;
    serde_json::to_string(&dynamic).map_err(internal)
}

/// Reads ProtoJSON. An unknown field is an error.
pub fn from_str<M: Message + Name + Default>(json: &str) -> Result<M, Failure> {
    let invalid = |error| {
        Failure::new(
            ErrorReason::InvalidRequest,
            format!("not a valid {}: {error}", M::NAME),
        )
    };
    let mut reader = serde_json::Deserializer::from_str(json);
    let dynamic = DynamicMessage::deserialize(descriptor::<M>()?, &mut reader).map_err(invalid)?;
    reader.end().map_err(invalid)?;
    dynamic.transcode_to().map_err(internal)
}

/// Whether the text is one JSON value.
pub(crate) fn is_json(text: &str) -> bool {
    serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

pub(crate) fn descriptor<M: Name>() -> Result<MessageDescriptor, Failure> {
    static POOL: LazyLock<Result<DescriptorPool, Failure>> =
        LazyLock::new(|| DescriptorPool::decode(DESCRIPTORS).map_err(internal));
    let name = M::full_name();
    let pool = POOL.as_ref().map_err(Failure::clone)?;
    pool.get_message_by_name(&name)
        .ok_or_else(|| internal(format!("{name} has no descriptor")))
}

fn internal(error: impl Display) -> Failure {
    Failure::new(
        ErrorReason::Internal,
        format!("cannot convert a message: {error}"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::proto as pb;

    #[test]
    fn a_message_survives_the_round_trip() {
        let error = pb::Error {
            reason: ErrorReason::Quota.into(),
            provider_status: 429,
            ..Default::default()
        };
        let json = to_string(&error).unwrap();
        assert_eq!(
            json,
            r#"{"reason":"ERROR_REASON_QUOTA","providerStatus":429}"#
        );
        assert_eq!(from_str::<pb::Error>(&json).unwrap(), error);
    }

    #[test]
    fn unknown_fields_and_trailing_text_are_refused() {
        assert!(
            from_str::<pb::Error>(r#"{"reasn":1}"#)
                .unwrap_err()
                .message
                .contains("reasn")
        );
        assert!(from_str::<pb::Error>("{} {}").is_err());
    }
}
