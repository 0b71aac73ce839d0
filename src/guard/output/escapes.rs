//! Decodes the escapes in streaming JSON so that patterns see its real text, and restores those that JSON needs.

use std::collections::VecDeque;

#[derive(Default)]
pub struct Unescaper {
    /// An escape that is not whole yet.
    open: String,
}

#[derive(Default)]
pub struct Escaper {
    in_string: bool,
    after_backslash: bool,
}

/// Decodes text, and remembers how it was written until it is released.
#[derive(Default)]
pub struct Spelling {
    unescaper: Unescaper,
    written: String,
    /// For each decoded character, how many bytes of `written` it stands for.
    widths: VecDeque<usize>,
    undecoded: usize,
}

impl Spelling {
    pub fn decode(&mut self, text: &str) -> String {
        let mut plain = String::with_capacity(text.len());
        self.written.push_str(text);
        for sign in text.chars() {
            let before = plain.len();
            self.unescaper.decode(sign, &mut plain);
            self.undecoded += sign.len_utf8();
            self.widths.extend(
                plain[before..]
                    .chars()
                    .map(|_| std::mem::take(&mut self.undecoded)),
            );
        }
        plain
    }

    /// `plain` is the next of what was decoded.
    pub fn restore(&mut self, plain: &str) -> String {
        let bytes: usize = plain.chars().filter_map(|_| self.widths.pop_front()).sum();
        self.written.drain(..bytes).collect()
    }

    pub fn rest(&mut self) -> String {
        std::mem::take(self).written
    }
}

impl Unescaper {
    pub fn push(&mut self, text: &str) -> String {
        let mut plain = String::with_capacity(text.len());
        text.chars().for_each(|sign| self.decode(sign, &mut plain));
        plain
    }

    fn decode(&mut self, sign: char, plain: &mut String) {
        if self.open.is_empty() && sign != '\\' {
            return plain.push(sign);
        }
        self.open.push(sign);
        if self.open.len() >= self.whole_length() {
            match serde_json::from_str::<char>(&format!("\"{}\"", self.open)) {
                Ok(sign @ ('"' | '\\')) => plain.extend(['\\', sign]),
                Ok(sign) => plain.push(sign),
                Err(_) => plain.push_str(&self.open),
            }
            self.open.clear();
        }
    }

    fn whole_length(&self) -> usize {
        match self.open.as_bytes() {
            [
                _,
                b'u',
                b'd' | b'D',
                b'8' | b'9' | b'a' | b'b' | b'A' | b'B',
                ..,
            ] => 12,
            [_, b'u', ..] => 6,
            _ => 2,
        }
    }
}

impl Escaper {
    pub fn push(&mut self, text: &str) -> String {
        let mut json = String::with_capacity(text.len());
        for sign in text.chars() {
            if self.in_string && sign < ' ' {
                json.push_str(
                    serde_json::Value::from(sign.to_string())
                        .to_string()
                        .trim_matches('"'),
                );
            } else {
                json.push(sign);
            }
            self.in_string ^= sign == '"' && !self.after_backslash;
            self.after_backslash = sign == '\\' && !self.after_backslash;
        }
        json
    }
}
