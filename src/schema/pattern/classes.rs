//! Sets of characters: those that have a name, and those that a pattern lists.

use std::sync::LazyLock;

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

use crate::compute::spend;

const DIGITS: [(char, char); 1] = [('0', '9')];
const WORD_CHARACTERS: [(char, char); 4] = [('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')];
const LINE_TERMINATORS: [(char, char); 3] = [('\n', '\n'), ('\r', '\r'), ('\u{2028}', '\u{2029}')];
const WHITESPACE: [(char, char); 10] = [
    ('\t', '\r'),
    (' ', ' '),
    ('\u{a0}', '\u{a0}'),
    ('\u{1680}', '\u{1680}'),
    ('\u{2000}', '\u{200a}'),
    ('\u{2028}', '\u{2029}'),
    ('\u{202f}', '\u{202f}'),
    ('\u{205f}', '\u{205f}'),
    ('\u{3000}', '\u{3000}'),
    ('\u{feff}', '\u{feff}'),
];
const POSIX_NAMES: [&str; 14] = [
    "alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph", "lower", "print", "punct",
    "space", "upper", "word", "xdigit",
];

/// Every character that has another case. Folding a class visits each of its characters, so only
/// these are folded.
static CASED: LazyLock<ClassUnicode> =
    LazyLock::new(|| parse(r"[\p{Cased}\p{Changes_When_Casemapped}]").unwrap_or_else(everything));

pub fn everything() -> ClassUnicode {
    negated(ClassUnicode::empty())
}

/// What `.` matches.
pub fn within_a_line() -> ClassUnicode {
    negated(from_table(&LINE_TERMINATORS))
}

/// The class of an escape such as `\d`, by its letter.
pub fn shorthand(letter: char) -> Option<ClassUnicode> {
    let class = match letter.to_ascii_lowercase() {
        'd' => from_table(&DIGITS),
        's' => from_table(&WHITESPACE),
        'w' => from_table(&WORD_CHARACTERS),
        _ => return None,
    };
    if letter.is_ascii_uppercase() {
        return Some(negated(class));
    }
    Some(class)
}

/// The class of `\p{name}`. Java also writes POSIX's classes so, as in `\p{Alnum}`.
pub fn property(name: &str) -> Option<ClassUnicode> {
    // The library has no table of surrogates, as no text has one.
    if matches!(name, "Cs" | "Surrogate") {
        return Some(ClassUnicode::empty());
    }
    parse(&format!(r"\p{{{name}}}")).or_else(|| posix(&name.to_ascii_lowercase()))
}

/// The class of `[:name:]`.
pub fn posix(name: &str) -> Option<ClassUnicode> {
    if !POSIX_NAMES.contains(&name) {
        return None;
    }
    parse(&format!("[[:{name}:]]"))
}

/// The characters between two code points. No text has a surrogate, so those are left out.
pub fn range(first: u32, last: u32) -> ClassUnicode {
    let first = char::from_u32(first).unwrap_or('\u{e000}');
    let last = char::from_u32(last).unwrap_or('\u{d7ff}');
    if first > last {
        return ClassUnicode::empty();
    }
    from_table(&[(first, last)])
}

pub fn negated(class: ClassUnicode) -> ClassUnicode {
    let mut others = class.clone();
    others.negate();
    // The library leaves in the two characters beside the surrogates, if a range ends at each.
    others.difference(&class);
    others
}

/// How many characters [`with_every_case`] visits.
pub fn folding_steps(class: &ClassUnicode) -> usize {
    let mut cased = class.clone();
    cased.intersect(&CASED);
    cased.iter().map(ClassUnicodeRange::len).sum()
}

pub fn with_every_case(mut class: ClassUnicode) -> ClassUnicode {
    let mut cased = class.clone();
    cased.intersect(&CASED);
    spend(cased.iter().map(ClassUnicodeRange::len).sum());

    cased.case_fold_simple();
    class.union(&cased);
    class
}

pub fn contains(class: &ClassUnicode, character: char) -> bool {
    let ranges = class.ranges();
    let index = ranges.partition_point(|range| range.end() < character);
    ranges
        .get(index)
        .is_some_and(|range| range.start() <= character)
}

fn from_table(table: &[(char, char)]) -> ClassUnicode {
    let ranges = table
        .iter()
        .map(|(first, last)| ClassUnicodeRange::new(*first, *last));
    ClassUnicode::new(ranges)
}

/// Reads one class in the syntax of the `regex` crate, which has Unicode's tables.
fn parse(source: &str) -> Option<ClassUnicode> {
    match regex_syntax::parse(source).ok()?.into_kind() {
        HirKind::Class(Class::Unicode(class)) => Some(class),
        HirKind::Literal(literal) => {
            let only = str::from_utf8(&literal.0).ok()?.chars().next()?;
            Some(from_table(&[(only, only)]))
        }
        _ => None,
    }
}
