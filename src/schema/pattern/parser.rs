//! Parses a pattern.
//!
//! One that is valid under ECMAScript's `u` flag has that meaning. What the flag forbids is read as
//! its author would mean it: first as Python, Go and Rust have it (`(?P<name>`, `(?i)`, `\A`, `\z`,
//! `\Z`, `\pL`, `\x{e9}`, `[[:alpha:]]`, `[^]]`, `{,3}`), and else as JavaScript does with no flag,
//! by Annex B of the standard.

use regex_syntax::hir::ClassUnicode;

use super::classes;
use super::escapes::{Characters, Cursor, Fault};
use super::tree::{Assertion, Backreference, Count, Direction, Node, Polarity, Tree};
use crate::limits::MAX_COMPILED_PATTERN_BYTES;

/// Every pass over a tree recurses, so this bounds their stacks.
const MAX_NESTING: usize = 64;
const BACKSPACE: u32 = 0x08;
/// Two hyphens count only before a class, since `[+--]` is an ordinary range.
const SET_OPERATORS: [&str; 3] = ["&&", r"--\", "--["];

/// The name of each capturing group, if it has one.
type GroupNames<'a> = Vec<Option<&'a str>>;

pub fn parse(source: &str) -> Result<Tree, Fault> {
    let mut first_pass = Parser::new(source, None);
    let tree = first_pass.pattern()?;
    if !tree.has_backreferences {
        return Ok(tree);
    }

    // What `\2` or `\k<name>` means depends on the groups, and those can come after it.
    Parser::new(source, Some(first_pass.groups)).pattern()
}

#[derive(Clone, Copy, Default)]
struct Flags {
    ignores_case: bool,
    is_multiline: bool,
    dot_matches_all: bool,
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    flags: Flags,
    nesting: usize,
    /// The groups that have been opened so far.
    groups: GroupNames<'a>,
    /// All the pattern's groups, which only a second pass knows.
    all_groups: Option<GroupNames<'a>>,
    has_backreferences: bool,
    table_bytes: usize,
    /// Whether a class has what Rust and Java read as a nested class or an operator on sets.
    has_set_syntax: bool,
    /// Whether it has a bare `]`, or a range that ends in a class. The `u` flag forbids both, and
    /// they are what ECMAScript makes of that syntax.
    has_set_leftovers: bool,
}

impl<'a> Parser<'a> {
    fn new(source: &'a str, all_groups: Option<GroupNames<'a>>) -> Self {
        Self {
            cursor: Cursor { rest: source },
            flags: Flags::default(),
            nesting: 0,
            groups: Vec::new(),
            all_groups,
            has_backreferences: false,
            table_bytes: 0,
            has_set_syntax: false,
            has_set_leftovers: false,
        }
    }

    fn pattern(&mut self) -> Result<Tree, Fault> {
        let root = self.alternation()?;
        if !self.cursor.rest.is_empty() {
            return Err("has a `)` that closes no group");
        }
        Ok(Tree {
            root,
            group_count: self.groups.len(),
            has_backreferences: self.has_backreferences,
            table_bytes: self.table_bytes,
            may_combine_sets: self.has_set_syntax && self.has_set_leftovers,
        })
    }

    fn alternation(&mut self) -> Result<Node, Fault> {
        let mut branches = vec![self.sequence()?];
        while self.cursor.skip("|") {
            branches.push(self.sequence()?);
        }
        Ok(only_or(branches, Node::Alternation))
    }

    fn sequence(&mut self) -> Result<Node, Fault> {
        let mut parts = Vec::new();
        while !matches!(self.cursor.peek(), None | Some('|' | ')')) {
            match self.read_flags("(?", ")") {
                Some(flags) => self.flags = flags,
                None => parts.push(self.term()?),
            }
        }
        Ok(only_or(parts, Node::Sequence))
    }

    fn term(&mut self) -> Result<Node, Fault> {
        if self.cursor.attempt(read_count).is_some() {
            return Err("has a count with nothing to repeat");
        }
        let first_group = self.groups.len();
        let atom = self.atom()?;

        let Some(count) = self.cursor.attempt(read_count) else {
            return Ok(atom);
        };
        if count.max.is_some_and(|max| max < count.min) {
            return Err("has a count whose numbers are out of order");
        }
        Ok(Node::Repeat {
            count,
            groups: first_group..self.groups.len(),
            inner: Box::new(atom),
        })
    }

    fn atom(&mut self) -> Result<Node, Fault> {
        let characters = match self.cursor.read().ok_or("ends too soon")? {
            '^' if self.flags.is_multiline => return Ok(Node::Assertion(Assertion::LineStart)),
            '$' if self.flags.is_multiline => return Ok(Node::Assertion(Assertion::LineEnd)),
            '^' => return Ok(Node::Assertion(Assertion::Start)),
            '$' => return Ok(Node::Assertion(Assertion::End)),
            '(' => return self.group(),
            '[' => return self.class(),
            '\\' => return self.escape(),
            '.' if self.flags.dot_matches_all => Characters::Shorthand(classes::everything()),
            '.' => Characters::Shorthand(classes::within_a_line()),
            ']' => {
                self.has_set_leftovers = true;
                Characters::One(']'.into())
            }
            literal => Characters::One(literal.into()),
        };
        self.class_of(characters).map(Node::Class)
    }

    /// Reads what follows a `(`.
    fn group(&mut self) -> Result<Node, Fault> {
        if self.cursor.skip("?=") {
            return self.lookaround(Direction::Forward, Polarity::Positive);
        }
        if self.cursor.skip("?!") {
            return self.lookaround(Direction::Forward, Polarity::Negative);
        }
        if self.cursor.skip("?<=") {
            return self.lookaround(Direction::Backward, Polarity::Positive);
        }
        if self.cursor.skip("?<!") {
            return self.lookaround(Direction::Backward, Polarity::Negative);
        }
        if let Some(flags) = self.read_flags("?", ":") {
            return self.group_body(flags);
        }
        if let Some(name) = self.cursor.read_name("?P=", ")") {
            return self.named_backreference(name);
        }

        let name = self.cursor.read_name("?<", ">");
        let name = name.or_else(|| self.cursor.read_name("?P<", ">"));
        if self.cursor.peek() == Some('?') {
            return Err("has an unknown kind of group");
        }
        let index = self.groups.len();
        self.groups.push(name);
        let inner = Box::new(self.group_body(self.flags)?);
        Ok(Node::Group { index, inner })
    }

    fn lookaround(&mut self, direction: Direction, polarity: Polarity) -> Result<Node, Fault> {
        Ok(Node::Lookaround {
            direction,
            polarity,
            inner: Box::new(self.group_body(self.flags)?),
        })
    }

    fn group_body(&mut self, flags: Flags) -> Result<Node, Fault> {
        if self.nesting == MAX_NESTING {
            return Err("has groups that are nested too deeply");
        }

        let outer_flags = self.flags;
        self.flags = flags;
        self.nesting += 1;
        let body = self.alternation()?;
        self.nesting -= 1;
        self.flags = outer_flags;

        if !self.cursor.skip(")") {
            return Err("has a group that is not closed");
        }
        Ok(body)
    }

    /// Reads changes such as `i-s` between two marks, and returns the flags that they lead to.
    fn read_flags(&mut self, open: &str, close: &str) -> Option<Flags> {
        let mut flags = self.flags;
        self.cursor.attempt(|ahead| {
            if !ahead.skip(open) {
                return None;
            }
            let mut is_on = true;
            while !ahead.skip(close) {
                match ahead.read()? {
                    '-' => is_on = false,
                    'i' => flags.ignores_case = is_on,
                    'm' => flags.is_multiline = is_on,
                    's' => flags.dot_matches_all = is_on,
                    'u' => {}
                    _ => return None,
                }
            }
            Some(flags)
        })
    }

    /// Reads what follows a backslash outside a class.
    fn escape(&mut self) -> Result<Node, Fault> {
        if let Some(assertion) = self.cursor.attempt(read_assertion) {
            return Ok(Node::Assertion(assertion));
        }
        if let Some(name) = self.cursor.read_name("k<", ">") {
            return self.named_backreference(name);
        }

        if self.cursor.skip("Q") {
            return self.quoted_text();
        }

        let group_count = self.all_groups.as_ref().map_or(usize::MAX, Vec::len);
        let is_group = |number: &usize| *number <= group_count;
        if self.cursor.peek() != Some('0')
            && let Some(number) = self
                .cursor
                .attempt(|ahead| ahead.read_number().filter(is_group))
        {
            return self.backreference(vec![number - 1]);
        }

        let characters = self.cursor.read_escape()?;
        self.class_of(characters).map(Node::Class)
    }

    /// Go and Java take all from `\Q` to `\E` as plain text.
    fn quoted_text(&mut self) -> Result<Node, Fault> {
        let mut parts = Vec::new();
        while !self.cursor.skip(r"\E")
            && let Some(literal) = self.cursor.read()
        {
            parts.push(Node::Class(self.class_of(Characters::One(literal.into()))?));
        }
        Ok(only_or(parts, Node::Sequence))
    }

    fn named_backreference(&mut self, name: &str) -> Result<Node, Fault> {
        let mut groups = Vec::new();
        for (index, group_name) in self.all_groups.iter().flatten().enumerate() {
            if *group_name == Some(name) {
                groups.push(index);
            }
        }

        if groups.is_empty() && self.all_groups.is_some() {
            return Err("refers to a group that it lacks");
        }
        self.backreference(groups)
    }

    fn backreference(&mut self, groups: Vec<usize>) -> Result<Node, Fault> {
        self.has_backreferences = true;
        self.count_bytes(size_of_val(groups.as_slice()))?;
        Ok(Node::Backreference(Backreference {
            groups,
            ignores_case: self.flags.ignores_case,
        }))
    }

    /// Reads what follows a `[`.
    fn class(&mut self) -> Result<Node, Fault> {
        let is_negated = self.cursor.skip("^");
        let mut members = Vec::new();
        if starts_with_literal_bracket(self.cursor) {
            members.extend(self.class_item()?);
        }
        while !self.cursor.skip("]") {
            members.extend(self.class_item()?);
        }

        let ranges = members.iter().flat_map(ClassUnicode::iter).copied();
        let mut class = ClassUnicode::new(ranges);
        if is_negated {
            class = classes::negated(class);
        }
        Ok(Node::Class(class))
    }

    /// Reads one member or one range.
    fn class_item(&mut self) -> Result<Vec<ClassUnicode>, Fault> {
        let first = self.class_member()?;
        let is_next = |operator: &&str| self.cursor.rest.starts_with(operator);
        if SET_OPERATORS.iter().any(is_next) {
            self.has_set_syntax = true;
        }
        if self.cursor.rest.starts_with("-]") || !self.cursor.skip("-") {
            return Ok(vec![self.class_of(first)?]);
        }

        match (first, self.class_member()?) {
            (Characters::One(first), Characters::One(last)) => {
                if first > last {
                    return Err("has a range whose ends are out of order");
                }
                let range = Characters::Set(classes::range(first, last));
                Ok(vec![self.class_of(range)?])
            }
            // A hyphen beside a class, as in `[\w-.]`, is only a hyphen.
            (first, last) => {
                self.has_set_leftovers = true;
                Ok(vec![
                    self.class_of(first)?,
                    self.class_of(Characters::One('-'.into()))?,
                    self.class_of(last)?,
                ])
            }
        }
    }

    fn class_member(&mut self) -> Result<Characters, Fault> {
        if let Some(class) = self.cursor.attempt(read_posix_class) {
            return Ok(Characters::Set(class));
        }
        if self.cursor.skip(r"\b") {
            return Ok(Characters::One(BACKSPACE));
        }
        if let Some(code) = self.cursor.attempt(read_class_control) {
            return Ok(Characters::One(code));
        }

        if self.cursor.peek() == Some('[') {
            self.has_set_syntax = true;
        }
        match self.cursor.read().ok_or("has a class that is not closed")? {
            '\\' => self.cursor.read_escape(),
            literal => Ok(Characters::One(literal.into())),
        }
    }

    fn class_of(&mut self, characters: Characters) -> Result<ClassUnicode, Fault> {
        let class = match characters {
            Characters::One(code) => self.in_cases(classes::range(code, code))?,
            Characters::Set(class) => self.in_cases(class)?,
            Characters::Shorthand(class) => class,
        };
        self.count_bytes(size_of_val(class.ranges()))?;
        Ok(class)
    }

    /// Folding takes time and little memory, so each character that it visits counts as a byte.
    fn in_cases(&mut self, class: ClassUnicode) -> Result<ClassUnicode, Fault> {
        if !self.flags.ignores_case {
            return Ok(class);
        }
        self.count_bytes(classes::folding_steps(&class))?;
        Ok(classes::with_every_case(class))
    }

    fn count_bytes(&mut self, bytes: usize) -> Result<(), Fault> {
        self.table_bytes += bytes;
        if self.table_bytes > MAX_COMPILED_PATTERN_BYTES {
            return Err("is too large once compiled");
        }
        Ok(())
    }
}

fn only_or(nodes: Vec<Node>, join: fn(Vec<Node>) -> Node) -> Node {
    match <[Node; 1]>::try_from(nodes) {
        Ok([only]) => only,
        Err(nodes) => join(nodes),
    }
}

fn read_assertion(cursor: &mut Cursor<'_>) -> Option<Assertion> {
    match cursor.read()? {
        'A' => Some(Assertion::Start),
        'z' | 'Z' => Some(Assertion::End),
        'b' => Some(Assertion::WordBoundary),
        'B' => Some(Assertion::NoWordBoundary),
        _ => None,
    }
}

fn read_count(cursor: &mut Cursor<'_>) -> Option<Count> {
    let mut count = match cursor.read()? {
        '*' => Count::new(0, None),
        '+' => Count::new(1, None),
        '?' => Count::new(0, Some(1)),
        '{' => read_braced_count(cursor)?,
        _ => return None,
    };
    count.is_greedy = !cursor.skip("?");
    Some(count)
}

fn read_braced_count(cursor: &mut Cursor<'_>) -> Option<Count> {
    let min = read_spaced_number(cursor);
    let mut max = min;
    if cursor.skip(",") {
        max = read_spaced_number(cursor);
    }

    let has_number = min.is_some() || max.is_some();
    if !has_number || !cursor.skip("}") {
        return None;
    }
    Some(Count::new(min.unwrap_or(0), max))
}

fn read_spaced_number(cursor: &mut Cursor<'_>) -> Option<usize> {
    cursor.read_while(|next| next == ' ');
    let number = cursor.read_number();
    cursor.read_while(|next| next == ' ');
    number
}

fn read_posix_class(cursor: &mut Cursor<'_>) -> Option<ClassUnicode> {
    if let Some(name) = cursor.read_name("[:^", ":]") {
        return classes::posix(name).map(classes::negated);
    }
    classes::posix(cursor.read_name("[:", ":]")?)
}

/// Within a class, a digit or `_` can follow `\c` too.
fn read_class_control(cursor: &mut Cursor<'_>) -> Option<u32> {
    if !cursor.skip(r"\c") {
        return None;
    }
    let control = cursor.read_if(|next| next.is_ascii_digit() || next == '_')?;
    Some(u32::from(control) % 32)
}

/// To ECMAScript, `[]` and `[^]` are whole classes. Other languages take that `]` as a member, and
/// their patterns show it by a later `]` that would close nothing.
fn starts_with_literal_bracket(mut ahead: Cursor<'_>) -> bool {
    if !ahead.skip("]") {
        return false;
    }
    loop {
        match ahead.read() {
            None | Some('[') => return false,
            Some(']') => return true,
            Some('\\') => _ = ahead.read(),
            Some(_) => {}
        }
    }
}
