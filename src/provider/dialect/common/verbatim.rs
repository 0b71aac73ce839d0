//! Writes a body that has some of its JSON as text, since a tree would change the numbers in that.

use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::request::Body;

/// The places in a body where its protocol takes an object. A string there is the object's text.
pub enum Places {
    Here,
    /// They are in each item of a list.
    Items(&'static Places),
    /// They are in these members of an object.
    Members(&'static [(&'static str, Places)]),
}

/// A body in which the text at each of `places` is written as it is, and not as a string.
pub struct VerbatimBody {
    pub tree: Value,
    pub places: &'static Places,
}

impl Body for VerbatimBody {
    fn remove_parameter(&mut self, name: &str) -> bool {
        self.tree.remove_parameter(name)
    }
}

impl Serialize for VerbatimBody {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let root = Node {
            value: &self.tree,
            places: Some(self.places),
        };
        root.serialize(serializer)
    }
}

/// A value in a body, and the places that are at or below it.
struct Node<'a> {
    value: &'a Value,
    places: Option<&'a Places>,
}

impl Serialize for Node<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match (self.places, self.value) {
            (Some(Places::Here), Value::String(text)) => match raw_object(text) {
                Some(object) => object.serialize(serializer),
                // A block of the provider's own, which goes back whole, may have any string there.
                None => text.serialize(serializer),
            },
            (Some(Places::Items(places)), Value::Array(items)) => {
                let places = Some(*places);
                serializer.collect_seq(items.iter().map(|value| Node { value, places }))
            }
            (Some(Places::Members(named)), Value::Object(members)) => {
                serializer.collect_map(members.iter().map(|(name, value)| {
                    let places = places_in(named, name);
                    (name, Node { value, places })
                }))
            }
            (_, value) => value.serialize(serializer),
        }
    }
}

fn places_in<'a>(named: &'a [(&str, Places)], member: &str) -> Option<&'a Places> {
    let (_, places) = named.iter().find(|(name, _)| *name == member)?;
    Some(places)
}

fn raw_object(text: &str) -> Option<&RawValue> {
    let raw: &RawValue = serde_json::from_str(text).ok()?;
    raw.get().starts_with('{').then_some(raw)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_an_objects_text_in_one_of_the_places_loses_its_quotes() {
        let body = VerbatimBody {
            tree: json!([{"a": "{\"n\":1.10}", "b": "{}"}, {"a": "1"}, {"a": "{},\"c\":1"}]),
            places: &Places::Items(&Places::Members(&[("a", Places::Here)])),
        };

        assert_eq!(
            serde_json::to_string(&body).unwrap(),
            r#"[{"a":{"n":1.10},"b":"{}"},{"a":"1"},{"a":"{},\"c\":1"}]"#
        );
    }
}
