//! Compiles the guards' own patterns.

use regex_automata::meta::Regex;
use regex_automata::util::syntax;

/// Compiles a constant pattern to match bytes, with Unicode off.
#[expect(
    clippy::expect_used,
    reason = "the patterns are constants, and tests compile every one"
)]
pub fn built_in_regex(pattern: &str) -> Regex {
    let syntax = syntax::Config::new().unicode(false).utf8(false);
    // Automata that are built as text needs them make a start quicker and an idle server smaller.
    let lazy = Regex::config().onepass(false).dfa(false);

    Regex::builder()
        .syntax(syntax)
        .configure(lazy)
        .build(pattern)
        .expect("a built-in pattern compiles")
}
