//! Builds the attributes of a span or a resource.

use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue, any_value::Value};

/// Attributes in the order in which they were added.
#[derive(Default)]
pub(super) struct Attributes(Vec<KeyValue>);

impl Attributes {
    pub fn add(&mut self, key: &str, value: Value) {
        self.0.push(KeyValue {
            key: key.into(),
            value: Some(AnyValue { value: Some(value) }),
            ..Default::default()
        });
    }

    /// Adds `text` unless it is empty, which is how a record says that a field is unset.
    pub fn add_text(&mut self, key: &str, text: &str) {
        if !text.is_empty() {
            self.add(key, Value::StringValue(text.into()));
        }
    }

    pub fn into_vec(self) -> Vec<KeyValue> {
        self.0
    }
}
