//! Lets JSON be taken apart and put together as a tree, while its numbers stay as they are written.

use serde_json::{Number, Value};

use super::scan::replace_numbers;

/// The numbers of the trees that it has parsed. Each number in such a tree is an index into the
/// table, so a tree must be given no number from elsewhere.
#[derive(Default)]
pub struct NumberTable {
    numbers: Vec<Box<str>>,
}

impl NumberTable {
    pub fn parse(&mut self, json: &str) -> serde_json::Result<Value> {
        let indexed = replace_numbers(json, |number| {
            let index = self.numbers.len();
            self.numbers.push(number.into());
            Some(index.to_string())
        });
        serde_json::from_str(&indexed)
    }

    /// Writes compact JSON for a tree that this table parsed, or that is made of parts of those.
    pub fn write(&self, tree: &Value) -> String {
        let indexed = tree.to_string();
        replace_numbers(&indexed, |index| self.get(index.parse().ok()?)).into_owned()
    }

    /// The text that a number in one of the trees stands for.
    pub fn text_of(&self, index: &Number) -> Option<&str> {
        self.get(index.as_u64()?.try_into().ok()?)
    }

    fn get(&self, index: usize) -> Option<&str> {
        self.numbers.get(index).map(Box::as_ref)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn parts_of_trees_are_written_with_their_own_digits() {
        let mut table = NumberTable::default();
        let first = table.parse(r#"{"a": 1, "a": [1.10, -0, "\"7"], "b": 2}"#);
        let second = table.parse("1E400");

        let joined = json!({"1": second.unwrap(), "2": first.unwrap()["a"]});

        assert_eq!(table.write(&joined), r#"{"1":1E400,"2":[1.10,-0,"\"7"]}"#);
    }

    #[test]
    fn a_malformed_number_is_refused() {
        for text in ["[01]", "[1.]", "[1.2.3]", "[-]", "[1e]", "[+1]", "[.5]"] {
            assert!(NumberTable::default().parse(text).is_err(), "{text}");
        }
    }
}
