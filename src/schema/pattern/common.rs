//! Tells the patterns that every engine reads from those that some engine refuses.

use std::sync::LazyLock;

use regex::Regex;

/// An escape that stands for one character.
const ESCAPE: &str = r"\\(?:
    [tnrfv] | [[:punct:]\x20--<>] | x[[:xdigit:]]{2}
    | u(?: [[:xdigit:]--dD][[:xdigit:]]{3} | [dD][0-7][[:xdigit:]]{2} )
)";

#[expect(clippy::expect_used, reason = "the pattern is a tested constant")]
static COMMON: LazyLock<Regex> = LazyLock::new(|| {
    let shorthand = r"\\[dDsSwW]";
    let member = format!(r"(?: [^\\\[\]\-] | {ESCAPE} )");
    let class = format!(r"\[ \^? -? (?: {shorthand} | {member} (?: - {member} -? )? )+ -? \]");
    let atom = format!(r"(?: [^\\\[\]{{}}(*+?] | {ESCAPE} | {shorthand} | {class} )");
    let count = r"(?: [*+?] | \{ [0-9]+ (?: , [0-9]* )? \} ) \??";
    let opening = r"\( (?: \?: )?";

    let pattern = format!(r"(?x) ^ (?: (?: {opening} )* {atom} (?: {count} )? )* $");
    Regex::new(&pattern).expect("the pattern is valid")
});

/// Whether a valid pattern keeps to the syntax that JavaScript, Python and Rust share, and needs no
/// backtracking. Such a pattern has no lookaround, backreference, flag, named group, word boundary
/// or Unicode property.
pub fn is_common_pattern(source: &str) -> bool {
    // This is a whole class to JavaScript alone, and the grammar would take its `^` as a member.
    !source.contains("[^]") && COMMON.is_match(source)
}
