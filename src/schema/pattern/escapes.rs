//! Reads a pattern's text, and the escapes that mean the same inside a class and outside it.

use regex_syntax::hir::ClassUnicode;

use super::classes;

/// What is wrong with a pattern, as a predicate.
pub type Fault = &'static str;

/// What an escape or a member of a class stands for.
pub enum Characters {
    /// A code point, which can be a surrogate.
    One(u32),
    /// A class such as `\d`, which is the same whether or not case is ignored.
    Shorthand(ClassUnicode),
    Set(ClassUnicode),
}

/// The part of a pattern that is not read yet. To look ahead, read from a copy.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub rest: &'a str,
}

impl<'a> Cursor<'a> {
    pub fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    pub fn read(&mut self) -> Option<char> {
        self.read_if(|_| true)
    }

    pub fn read_if(&mut self, test: impl Fn(char) -> bool) -> Option<char> {
        let next = self.peek().filter(|next| test(*next))?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    pub fn read_while(&mut self, test: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest.trim_start_matches(test);
        let read = &self.rest[..self.rest.len() - rest.len()];
        self.rest = rest;
        read
    }

    /// Moves past `prefix`, if that is next.
    pub fn skip(&mut self, prefix: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(prefix) else {
            return false;
        };
        self.rest = rest;
        true
    }

    /// Runs `read`, and stays in place if that finds nothing.
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        let found = read(&mut ahead)?;
        *self = ahead;
        Some(found)
    }

    /// Reads the name of a group or a class between two marks.
    pub fn read_name(&mut self, open: &str, close: &str) -> Option<&'a str> {
        self.attempt(|ahead| {
            if !ahead.skip(open) {
                return None;
            }
            let name = ahead.read_while(|next| next.is_alphanumeric() || "_$=".contains(next));
            if name.is_empty() || !ahead.skip(close) {
                return None;
            }
            Some(name)
        })
    }

    /// Reads a decimal number. One that is too large to hold is more than any text's length.
    pub fn read_number(&mut self) -> Option<usize> {
        match self.read_while(|next| next.is_ascii_digit()) {
            "" => None,
            digits => Some(digits.parse().unwrap_or(usize::MAX)),
        }
    }

    /// Reads what follows a backslash. An escape that has no meaning stands for its own character.
    pub fn read_escape(&mut self) -> Result<Characters, Fault> {
        if let Some(code) = self.attempt(Self::read_code) {
            return Ok(Characters::One(code));
        }
        // A `\c` with no letter is a backslash and a `c`.
        if self.peek() == Some('c') {
            return Ok(Characters::One('\\'.into()));
        }

        let letter = self.read().ok_or("ends in a backslash")?;
        if let Some(class) = classes::shorthand(letter) {
            return Ok(Characters::Shorthand(class));
        }
        if matches!(letter, 'p' | 'P')
            && let Some(name) = self.attempt(Self::read_property_name)
        {
            let class = classes::property(name).ok_or("has an unknown Unicode property")?;
            return Ok(Characters::Set(match letter {
                'P' => classes::negated(class),
                _ => class,
            }));
        }
        Ok(Characters::One(letter.into()))
    }

    /// Go and Rust write a general category with no braces, as in `\pL`.
    fn read_property_name(&mut self) -> Option<&'a str> {
        let start = self.rest;
        if self.read_if(|next| "CLMNPSZ".contains(next)).is_some() {
            return Some(&start[..1]);
        }

        if !self.skip("{") {
            return None;
        }
        let name = self.read_while(|next| !matches!(next, '}' | '\\'));
        if !self.skip("}") {
            return None;
        }
        Some(name)
    }

    /// Reads an escape that gives a character by its code.
    fn read_code(&mut self) -> Option<u32> {
        let code = match self.read()? {
            'a' => 0x07,
            'e' => 0x1b,
            't' => 0x09,
            'n' => 0x0a,
            'v' => 0x0b,
            'f' => 0x0c,
            'r' => 0x0d,
            'c' => u32::from(self.read_if(|next| next.is_ascii_alphabetic())?) % 32,
            'x' | 'u' | 'U' if self.peek() == Some('{') => {
                u32::from_str_radix(self.read_name("{", "}")?, 16).ok()?
            }
            'x' => self.read_hex(2)?,
            'u' => self.read_utf16()?,
            'U' => self.read_hex(8)?,
            first @ '0'..='7' => self.read_octal(first.to_digit(8)?),
            _ => return None,
        };
        (code <= char::MAX.into()).then_some(code)
    }

    fn read_hex(&mut self, digits: usize) -> Option<u32> {
        let mut code = 0;
        for _ in 0..digits {
            code = 16 * code + self.read()?.to_digit(16)?;
        }
        Some(code)
    }

    /// Two escapes that are a surrogate pair are one character.
    fn read_utf16(&mut self) -> Option<u32> {
        let first = self.read_hex(4)?;
        let pair = self.attempt(|ahead| {
            if !(0xd800..0xdc00).contains(&first) || !ahead.skip(r"\u") {
                return None;
            }
            let units = [first as u16, ahead.read_hex(4)? as u16];
            char::decode_utf16(units).next()?.ok()
        });
        Some(pair.map_or(first, u32::from))
    }

    /// An octal escape has up to three digits, and is at most `\377`.
    fn read_octal(&mut self, first_digit: u32) -> u32 {
        let more_digits = if first_digit < 4 { 2 } else { 1 };
        let mut code = first_digit;
        for _ in 0..more_digits {
            if let Some(digit) = self.attempt(|ahead| ahead.read()?.to_digit(8)) {
                code = 8 * code + digit;
            }
        }
        code
    }
}
