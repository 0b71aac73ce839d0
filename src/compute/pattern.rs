//! Regular expressions whose searches spend steps.
//!
//! A search can take the pattern's size times the text's, which is minutes at their limits, yet
//! nearly always takes the text's alone. So a lazy DFA is driven a byte at a time, and pays for the
//! states that it does have to build. It keeps no memory between searches.

use regex_automata::Input;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::pikevm::PikeVM;
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_syntax::ast::parse::Parser;
use regex_syntax::hir::translate::Translator;
use regex_syntax::hir::{Hir, HirKind};

use super::case_folding::folded_characters;
use super::memory::CompileBudget;
use super::steps::spend;
use crate::limits::{MAX_COMPILED_PATTERN_BYTES, MAX_PATTERN_BYTES};

/// The DFA's own tables, beside its NFA.
const DFA_BYTES: usize = 4096;
/// The states of an NFA for which a DFA's cache is set up in one step.
const STATES_PER_STEP: usize = 16;
/// The bytes that a DFA reads in one step, when it has their transitions already.
const BYTES_PER_STEP: usize = 4;
/// Folding case takes time and no memory, and counts against the budget at this rate.
const FOLDED_CHARACTERS_PER_BYTE: usize = 2;
/// The least that a new transition costs.
const TRANSITION_STEPS: usize = 16;

/// A compiled regular expression, in the syntax of the `regex` crate.
pub struct Pattern {
    dfa: DFA,
    /// A DFA cannot find a Unicode word boundary in a text that is not ASCII.
    fallback: PikeVM,
    positions: usize,
}

impl Pattern {
    /// Returns `None` if the pattern is invalid or too large, and an error if the budget is spent.
    pub fn compile(source: &str, budget: &mut CompileBudget) -> Result<Option<Self>, String> {
        let mut pattern = None;
        if source.len() <= MAX_PATTERN_BYTES
            && let Ok(ast) = Parser::new().parse(source)
        {
            budget.take(folded_characters(&ast) / FOLDED_CHARACTERS_PER_BYTE)?;
            if let Ok(hir) = Translator::new().translate(source, &ast) {
                pattern = Self::build(&hir);
            }
        }
        Self::count_memory(pattern, budget)
    }

    /// As [`Self::compile`], for a pattern that is parsed already.
    pub fn from_hir(hir: &Hir, budget: &mut CompileBudget) -> Result<Option<Self>, String> {
        Self::count_memory(Self::build(hir), budget)
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        DFA_BYTES + self.dfa.get_nfa().memory_usage()
    }

    /// The most places in the pattern that a search can be at, and so the most steps for a byte.
    pub fn positions(&self) -> usize {
        self.positions
    }

    /// Whether it matches any part of `text`.
    pub fn is_match(&self, text: &str) -> bool {
        spend(self.dfa.get_nfa().states().len() / STATES_PER_STEP);
        if let Some(is_match) = self.search_with_dfa(text) {
            return is_match;
        }

        spend(self.positions.saturating_mul(text.len()));
        let mut cache = self.fallback.create_cache();
        self.fallback.is_match(&mut cache, text)
    }

    fn count_memory(
        pattern: Option<Self>,
        budget: &mut CompileBudget,
    ) -> Result<Option<Self>, String> {
        // Finding out that a pattern is too large takes as long as compiling the largest.
        let bytes = pattern
            .as_ref()
            .map_or(MAX_COMPILED_PATTERN_BYTES, Self::bytes);
        budget.take(bytes)?;
        Ok(pattern)
    }

    fn build(hir: &Hir) -> Option<Self> {
        let nfa_config = thompson::Config::new()
            .nfa_size_limit(Some(MAX_COMPILED_PATTERN_BYTES))
            .which_captures(WhichCaptures::Implicit);
        let mut compiler = thompson::Compiler::new();
        let nfa = compiler.configure(nfa_config).build_from_hir(hir).ok()?;

        let dfa_config = DFA::config()
            .unicode_word_boundary(true)
            .skip_cache_capacity_check(true);
        let mut builder = DFA::builder();
        let dfa = builder.configure(dfa_config).build_from_nfa(nfa.clone());
        Some(Self {
            dfa: dfa.ok()?,
            fallback: PikeVM::new_from_nfa(nfa).ok()?,
            positions: count_positions(hir),
        })
    }

    /// Returns `None` if the DFA cannot tell.
    fn search_with_dfa(&self, text: &str) -> Option<bool> {
        let mut cache = self.dfa.create_cache();
        let mut meter = TransitionMeter::new(&self.dfa, &cache);
        let input = Input::new(text);
        let mut state = self.dfa.start_state_forward(&mut cache, &input).ok()?;
        meter.spend(&cache);

        for (index, byte) in text.bytes().enumerate() {
            // A state is tagged only if it matches, cannot match, or gives up.
            if state.is_tagged() {
                break;
            }
            if index % BYTES_PER_STEP == 0 {
                spend(1);
            }

            let known = self.dfa.next_state_untagged(&cache, state, byte);
            if known.is_unknown() {
                state = self.dfa.next_state(&mut cache, state, byte).ok()?;
                meter.spend(&cache);
            } else {
                state = known;
            }
        }

        if !state.is_tagged() {
            state = self.dfa.next_eoi_state(&mut cache, state).ok()?;
        }
        if state.is_quit() {
            return None;
        }
        Some(state.is_match())
    }
}

/// Pays for a DFA's new transitions. One takes time in proportion to the states at its two ends,
/// whose size shows only in how much the cache grew when they were built.
struct TransitionMeter {
    /// What a state of any size takes in the table of transitions.
    row_bytes: usize,
    cache_bytes: usize,
    largest_state_bytes: usize,
}

impl TransitionMeter {
    fn new(dfa: &DFA, cache: &Cache) -> Self {
        let row_length = dfa.byte_classes().alphabet_len().next_power_of_two();
        Self {
            row_bytes: row_length * size_of::<u32>(),
            cache_bytes: cache.memory_usage(),
            largest_state_bytes: 0,
        }
    }

    fn spend(&mut self, cache: &Cache) {
        let growth = cache.memory_usage().saturating_sub(self.cache_bytes);
        let state_bytes = growth.saturating_sub(self.row_bytes);
        self.cache_bytes = cache.memory_usage();
        self.largest_state_bytes = self.largest_state_bytes.max(state_bytes);

        spend(TRANSITION_STEPS + self.largest_state_bytes);
    }
}

fn count_positions(hir: &Hir) -> usize {
    match hir.kind() {
        HirKind::Empty | HirKind::Class(_) | HirKind::Look(_) => 1,
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Capture(capture) => count_positions(&capture.sub),
        HirKind::Concat(parts) | HirKind::Alternation(parts) => {
            parts.iter().map(count_positions).sum()
        }
        HirKind::Repetition(repetition) => {
            let copies = repetition.max.unwrap_or(repetition.min).max(1);
            count_positions(&repetition.sub).saturating_mul(copies as usize)
        }
    }
}

#[cfg(test)]
mod tests {
    use regex::Regex;

    use super::*;
    use crate::compute::{OverBudget, within};

    fn compile(source: &str) -> Option<Pattern> {
        Pattern::compile(source, &mut CompileBudget::default()).unwrap()
    }

    fn random_text(random: &mut fastrand::Rng, alphabet: &[char], length: usize) -> String {
        let mut text = String::new();
        for _ in 0..length {
            text.push(*random.choice(alphabet).unwrap());
        }
        text
    }

    #[test]
    fn a_pattern_matches_what_the_regex_crate_matches() {
        let sources = [
            "",
            "^$",
            "a",
            "^a",
            "b$",
            "^(a|b)+$",
            "a.b",
            "(?i)É",
            r"\bab\b",
            r"\Bé",
            r"^\w{2,3}$",
            "(?m)^b$",
            r"[^\s\S]",
        ];
        let mut random = fastrand::Rng::with_seed(1);

        for source in sources {
            let pattern = compile(source).unwrap();
            let regex = Regex::new(source).unwrap();
            for round in 0..200 {
                let text = random_text(&mut random, &['a', 'b', 'é', ' ', '\n'], round % 6);
                let expected = regex.is_match(&text);
                assert_eq!(pattern.is_match(&text), expected, "{source} on {text:?}");
            }
        }
    }

    #[test]
    fn a_search_pays_for_what_it_takes_and_not_for_what_it_could() {
        let pattern = compile("a[ab]{1000}c").unwrap();
        let easy = "b".repeat(100_000);
        let hard = random_text(&mut fastrand::Rng::with_seed(1), &['a', 'b'], 100_000);

        assert_eq!(within(50_000, || pattern.is_match(&easy)), Ok(false));
        assert_eq!(within(500_000, || pattern.is_match(&hard)), Err(OverBudget));
    }

    #[test]
    fn a_pattern_that_is_invalid_or_too_large_does_not_compile() {
        assert!(compile("(").is_none());
        assert!(compile("(a{1000}){1000}").is_none());
        assert!(compile(&"a".repeat(MAX_PATTERN_BYTES + 1)).is_none());
    }
}
