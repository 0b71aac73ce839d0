//! ProtoJSON for any message, from the descriptors that are built in.

use std::sync::LazyLock;

use prost::{Message, Name};
use prost_reflect::{
    DescriptorError, DescriptorPool, DeserializeOptions, DynamicMessage, MessageDescriptor,
};
use serde::de::Error as _;
use serde_json::Deserializer;
pub use serde_json::Error;

const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

static POOL: LazyLock<Result<DescriptorPool, DescriptorError>> =
    LazyLock::new(|| DescriptorPool::decode(DESCRIPTORS));

/// Writes a message as one line of canonical ProtoJSON.
pub fn to_string<M: Message + Name>(message: &M) -> Result<String, Error> {
    let mut dynamic = DynamicMessage::new(descriptor::<M>()?);
    dynamic.transcode_from(message).map_err(Error::custom)?;
    serde_json::to_string(&dynamic)
}

/// Reads ProtoJSON. An unknown field is skipped, as a later release may have written it.
pub fn from_str<M: Message + Name + Default>(json: &str) -> Result<M, Error> {
    let options = DeserializeOptions::new().deny_unknown_fields(false);
    let mut reader = Deserializer::from_str(json);
    let dynamic =
        DynamicMessage::deserialize_with_options(descriptor::<M>()?, &mut reader, &options)?;
    reader.end()?;
    dynamic.transcode_to().map_err(Error::custom)
}

fn descriptor<M: Name>() -> Result<MessageDescriptor, Error> {
    let pool = POOL.as_ref().map_err(Error::custom)?;
    let name = M::full_name();
    pool.get_message_by_name(&name)
        .ok_or_else(|| Error::custom(format!("{name} has no descriptor")))
}
