//! Takes JSON out of a frame with its numbers as the provider wrote them.

use std::cell::OnceCell;

use serde_json::Value;

use crate::digits::NumberTable;
use crate::provider::dialect::Frame;

/// A frame that has been parsed. Few frames have JSON to pass on, so it is parsed for its digits
/// only once they are asked for.
pub struct FrameText<'a> {
    data: &'a [u8],
    parsed: OnceCell<Parsed>,
}

struct Parsed {
    tree: Value,
    numbers: NumberTable,
}

impl<'a> FrameText<'a> {
    pub fn new(frame: Frame<'a>) -> Self {
        Self {
            data: frame.data,
            parsed: OnceCell::new(),
        }
    }

    /// Returns what is at a JSON pointer, as compact JSON.
    pub fn json_at(&self, pointer: &str) -> Option<String> {
        let Parsed { tree, numbers } = self.parsed.get_or_init(|| self.parse());
        Some(numbers.write(tree.pointer(pointer)?))
    }

    fn parse(&self) -> Parsed {
        let mut numbers = NumberTable::default();
        let text = String::from_utf8_lossy(self.data.trim_ascii());
        let tree = numbers.parse(&text).unwrap_or_default();
        Parsed { tree, numbers }
    }
}
