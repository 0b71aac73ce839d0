//! Compares both engines with Node's `RegExp`, on random patterns and texts.

use std::io::{Seek, Write};
use std::process::Command;

use fastrand::Rng;
use serde_json::json;

use super::program::Program;
use super::{SchemaPattern, parser};
use crate::compute::CompileBudget;

const PATTERNS: usize = 20_000;
const TEXTS: usize = 40;

/// Prints, for each pattern, whether it matches each text, or null where Node has no say.
///
/// A pattern that the `u` flag forbids is read with no flag, unless it has syntax that only the
/// flag gives a meaning, or that Turnpike reads as other languages do. Searches are sticky, since
/// V8 would also start one within a surrogate pair.
const JUDGE: &str = r#"
const { patterns, texts } = JSON.parse(require("fs").readFileSync(0, "utf8"));
const compile = (source, flags) => { try { return new RegExp(source, flags); } catch {} };
const verdicts = patterns.map((source) => {
  const differsWithNoFlag = /\\[pPk]|\\u[{D]|😀|\[\^?\]|\[(\\.|[^\]])*(\[|&&|--)/.test(source);
  const regex = compile(source, "uy") ?? (differsWithNoFlag ? null : compile(source, "y"));
  return texts.map((text) => {
    if (!regex || (!regex.unicode && text.includes("😀"))) return null;
    let start = 0;
    for (const character of [...text, ""]) {
      regex.lastIndex = start;
      if (regex.test(text)) return true;
      start += character.length;
    }
    return false;
  });
});
console.log(JSON.stringify(verdicts));
"#;

const ATOMS: &str = r"a a a b b c . ^ $ - 1 é 😀 ] { } \d \D \w \W \s \S \b \B \n \. \- \_ \1 \1 \2
    \k<n> \0 \12 \141 \8 \x61 \x6 \u0062 \u{e9} \uD83D\uDE00 \uD83D \cJ \c \p{L} \P{Ll} [] [^]";
const MEMBERS: &str = r"a b a-c 0-9 - . ^ [ é 😀 & \w \W \d \s \b \] \- \n \1 \c1 \p{Lu} \0-\uFFFF";
const OPENINGS: &str = "( ( ( (?: (?: (?<n> (?= (?! (?<= (?<!";
const COUNTS: &str = "* + ? *? +? ?? {2} {0} {1,2} {2,} {0,2}?";
const ALPHABET: [char; 15] = [
    'a', 'a', 'a', 'a', 'b', 'b', 'b', 'c', 'A', '1', '-', ' ', '\n', 'é', '😀',
];

fn pick(random: &mut Rng, choices: &'static str) -> &'static str {
    let choices: Vec<&str> = choices.split_whitespace().collect();
    random.choice(choices).unwrap()
}

fn random_pattern(random: &mut Rng, depth: usize) -> String {
    let mut pattern = String::new();
    for _ in 0..random.usize(1..=3) {
        match random.usize(..10) {
            0..4 if depth < 3 => {
                pattern += pick(random, OPENINGS);
                pattern += &random_pattern(random, depth + 1);
                pattern += ")";
            }
            4 => pattern += &random_class(random),
            5 | 6 => pattern += pick(random, "a b ."),
            _ => pattern += pick(random, ATOMS),
        }
        match random.usize(..10) {
            0..3 => pattern += pick(random, COUNTS),
            3 => pattern += "|",
            _ => {}
        }
    }
    pattern
}

fn random_class(random: &mut Rng) -> String {
    let mut class = pick(random, "[ [ [^").to_owned();
    for _ in 0..random.usize(1..=3) {
        class += pick(random, MEMBERS);
    }
    class + "]"
}

fn random_text(random: &mut Rng) -> String {
    let mut text = String::new();
    for _ in 0..random.usize(..7) {
        text.push(random.choice(ALPHABET).unwrap());
    }
    text
}

fn ask_node(patterns: &[String], texts: &[String]) -> Vec<Vec<Option<bool>>> {
    let corpus = json!({"patterns": patterns, "texts": texts}).to_string();
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(corpus.as_bytes()).unwrap();
    input.rewind().unwrap();

    let mut node = Command::new("node");
    let output = node.args(["--eval", JUDGE]).stdin(input).output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{errors}");
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
#[ignore = "needs Node"]
fn patterns_match_what_they_match_in_node() {
    let mut random = Rng::with_seed(1);
    let mut patterns = Vec::new();
    for _ in 0..PATTERNS / 2 {
        patterns.push(random_pattern(&mut random, 0));
        patterns.push(format!("^(?:{})$", random_pattern(&mut random, 0)));
    }
    let mut texts = Vec::new();
    for _ in 0..TEXTS {
        texts.push(random_text(&mut random));
    }

    let mut compared = 0;
    for (source, verdicts) in patterns.iter().zip(ask_node(&patterns, &texts)) {
        if verdicts.iter().all(Option::is_none) {
            continue;
        }
        compared += 1;

        let tree = parser::parse(source).unwrap_or_else(|fault| panic!("{source} {fault}"));
        let backtracking = SchemaPattern::Backtracking(Program::new(tree));
        let chosen = SchemaPattern::compile(source, &mut CompileBudget::default()).unwrap();
        for (text, verdict) in texts.iter().zip(verdicts) {
            if let Some(verdict) = verdict {
                assert_eq!(chosen.is_match(text), verdict, "{source} on {text:?}");
                assert_eq!(backtracking.is_match(text), verdict, "{source} on {text:?}");
            }
        }
    }
    assert!(compared > PATTERNS / 2, "{compared}");
}
