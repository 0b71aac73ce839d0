//! Tests of what patterns mean, and of what they may cost.

use super::{SchemaPattern, is_common_pattern};
use crate::compute::{CompileBudget, OverBudget, within};
use crate::limits::MAX_PATTERN_BYTES;

fn compile(source: &str) -> Result<SchemaPattern, String> {
    SchemaPattern::compile(source, &mut CompileBudget::default())
}

/// Each case is a pattern, a text that it matches, and one that it does not.
#[track_caller]
fn assert_meanings(cases: &[[&str; 3]]) {
    for [source, matching, other] in cases {
        let pattern = compile(source).unwrap();
        assert!(pattern.is_match(matching), "{source} on {matching:?}");
        assert!(!pattern.is_match(other), "{source} on {other:?}");
    }
}

#[test]
fn classes_and_anchors_are_those_of_ecmascript() {
    assert_meanings(&[
        [r"^\d$", "1", "١"],
        [r"^\w$", "a", "é"],
        [r"^\s$", "\u{feff}", "\u{85}"],
        [r"a\b", "aé", "ab"],
        [r"\B", "ab", "aéa"],
        ["^a$", "a", "a\n"],
        ["^[a&&b[]+$", "a&[", "c"],
        [r"^[^\p{Cs}]$", "a", ""],
        [r"^[^\u0000-\uD7FF\uE000-\uFFFF]$", "😀", "\u{e000}"],
        ["^.$", "😀", "\r"],
        ["^[^]$", "\n", ""],
        ["a[]|b", "b", "a"],
        [r"^\p{Script=Greek}\P{L}$", "α1", "αa"],
        [r"^\uD83D\uDE00\u{e9}\cJ[\b]$", "😀é\n\u{8}", "😀"],
        [r"^[\u0020-\uD7FF\uD800\uDC00-\uDBFF\uDFFF]$", "😀", "\n"],
    ]);
}

#[test]
fn lookaround_and_backreferences_work() {
    assert_meanings(&[
        [r"^(?!\.)(?!.*\.\.)[a-z.]+$", "a.b", "a..b"],
        [r"^(?=.*\d)(?=.*[A-Z]).{4,}$", "abC1", "abc1"],
        [r"(?<=\$\d+)\.", "$12.", "12."],
        [r"(?<!a|bc)d", "cd", "bcd"],
        [r#"^(['"]).*\1$"#, "'a'", "'a\""],
        [r"^(?<half>.+)\k<half>$", "abab", "abba"],
        [r"(?<=\1(a))b", "aab", "cab"],
        [r"^(?:(a)|b)*\1$", "ab", "aba"],
        [r"^(?=(a+?))\1b", "ab", "aab"],
    ]);
}

#[test]
fn what_javascript_reads_with_no_flag_is_read() {
    assert_meanings(&[
        [r"^[\w-.]+$", "v1.2-rc", "a,b"],
        [r"^\_\@\<\y$", "_@<y", "_@y"],
        ["^{a}]$", "{a}]", "a"],
        [r"^\101\8$", "A8", "1018"],
    ]);
}

#[test]
fn what_python_go_and_rust_write_is_read() {
    assert_meanings(&[
        [r"^(?P<a>.)(?P=a)$", "aa", "ab"],
        [r"(?i)^é[a-c](?-i:d)$", "ÉBd", "ÉBD"],
        [r"(?i)^(a)\1[^b]\W$", "aAc!", "aAB!"],
        [r"\Aa\z", "a", "Aaz"],
        [r"\Aa\Z", "a", "a\n"],
        ["(?s)^a.b$", "a\nb", "ab"],
        ["(?m)^b$", "a\nb", "ab"],
        [r"^\pL\x{e9}\U0001F600$", "aé😀", "1é😀"],
        [r"^[[:alpha:]_]\p{Alnum}$", "a1", ":1"],
        ["^[^]]$", "a", "]"],
        ["^a{,2}b{1, 2}$", "bb", "aaab"],
        [r"^\Qa.b\E[^\a\e]$", "a.be", "axbe"],
        ["^[a-z&&[^aeiou]]+$", "bcd", "a]"],
        ["^[[a-z][0-9]]+$", "a1", "a1]"],
        [r"^[\w--\d]+$", "abc", "123"],
        ["(?x) ^ a b $ # A comment.", "ab", "a b"],
    ]);
}

#[test]
fn a_pattern_that_needs_no_backtracking_takes_linear_time() {
    let pattern = compile("^(a+)+$").unwrap();
    let text = "a".repeat(10_000) + "!";

    assert_eq!(within(10_000, || pattern.is_match(&text)), Ok(false));
}

#[test]
fn a_search_that_would_take_too_long_is_stopped() {
    let text = "a".repeat(5000) + "!";
    for source in [
        "^(?=a)(a+)+$",
        r"^(a*)*\1$",
        "(?=.*b)",
        "(?<=b.*)",
        "^(?:(?=a)){99999999999}b",
    ] {
        let pattern = compile(source).unwrap();
        let outcome = within(200_000, || pattern.is_match(&text));
        assert_eq!(outcome, Err(OverBudget), "{source}");
    }
}

#[test]
fn a_search_pays_for_its_stack() {
    let text = "a".repeat(10_000);
    let flat = compile("^(?=a)a*$").unwrap();
    let deep = compile("^(?=a)(?:a|b)*$").unwrap();

    assert_eq!(within(11_000, || flat.is_match(&text)), Ok(true));
    assert_eq!(within(500_000, || deep.is_match(&text)), Err(OverBudget));
}

#[test]
fn a_large_count_takes_little_memory() {
    for source in ["^.{0,32767}$", r"^([\w-.]{1,2048})$", r"[\s\S]{1,32767}"] {
        let mut budget = CompileBudget::default();

        let pattern = SchemaPattern::compile(source, &mut budget).unwrap();

        assert!(pattern.is_match("abc"), "{source}");
        assert!(budget.spent_bytes() < 16 * 1024, "{source}");
    }
}

#[test]
fn a_pattern_too_large_for_the_linear_engine_still_runs() {
    assert_meanings(&[[r"^id-\p{L}{1,5000}$", "id-é", "id-1"]]);
}

#[test]
fn a_refusal_says_what_is_wrong() {
    let cases = [
        ["(a", "a group that is not closed"],
        ["[a", "a class that is not closed"],
        ["*a", "nothing to repeat"],
        ["[z-a]", "out of order"],
        [r"(?<a>.)\k<b>", "a group that it lacks"],
        [r"\p{Nonsense}", "unknown Unicode property"],
        [&"(?=".repeat(5000), "nested too deeply"],
        [&r"(?=\p{L})".repeat(1000), "too large once compiled"],
        [
            &format!("(?i)[{}]", " -\u{ffff}".repeat(3000)),
            "once compiled",
        ],
        [
            &format!("(?xi){}", r"\p{Any}".repeat(2000)),
            "once compiled",
        ],
        [&"a".repeat(MAX_PATTERN_BYTES + 1), "limit of 16384 bytes"],
    ];
    for [source, cause] in cases {
        let error = compile(source).err().unwrap();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn only_the_syntax_that_engines_share_is_common() {
    for source in [
        "",
        r"^(?:[A-Za-z0-9_'+\-]+\.)*@(a|b){2,}?$",
        r"^[^a-z-_][\w.-]\d{1,3}\/\u00e9$",
        r"\(?=\\b",
    ] {
        assert!(is_common_pattern(source), "{source}");
    }
    for source in [
        "(?=a)",
        "(?<!a)",
        "(?<n>a)",
        "(?i)a",
        r"(a)\1",
        r"\ba",
        r"\p{L}",
        r"[\w-.]",
        r"a\z",
        r"\uD83D",
        "[^]",
        "[[:alpha:]]",
        "a{,2}",
        "a++",
    ] {
        assert!(!is_common_pattern(source), "{source}");
    }
}
