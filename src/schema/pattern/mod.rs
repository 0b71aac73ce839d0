//! A schema's patterns, with the meaning that ECMAScript gives them under its `u` flag.
//!
//! Most run on the linear engine, [`Pattern`]. Those with lookaround or backreferences need one
//! that backtracks, and no library's can be held to a budget: `regress` has no limit, and
//! `fancy-regex` counts only its failures, cannot be cancelled, and has Oniguruma's meaning.

mod backtrack;
mod classes;
mod common;
mod escapes;
#[cfg(test)]
mod node_tests;
mod parser;
mod program;
#[cfg(test)]
mod tests;
mod tree;

pub use self::common::is_common_pattern;
use self::program::Program;
use self::tree::Tree;
use super::bounds::shortened;
use crate::compute::{CompileBudget, Pattern};
use crate::limits::MAX_PATTERN_BYTES;

/// A compiled pattern, whose searches spend steps.
pub enum SchemaPattern {
    Linear(Box<Pattern>),
    Backtracking(Program),
}

impl SchemaPattern {
    /// An error is a predicate, which the caller puts after the schema's name.
    pub fn compile(source: &str, budget: &mut CompileBudget) -> Result<Self, String> {
        if source.len() > MAX_PATTERN_BYTES {
            return Err(format!(
                "has a pattern that is longer than the limit of {MAX_PATTERN_BYTES} bytes"
            ));
        }

        match parser::parse(source) {
            Ok(tree) => {
                if tree.may_combine_sets
                    && let Some(pattern) = Pattern::compile(source, budget)?
                {
                    return Ok(Self::Linear(Box::new(pattern)));
                }
                Self::from_tree(tree, budget)
            }
            // Pydantic runs its patterns on the `regex` crate, which has more syntax, such as
            // `(?x)`.
            Err(fault) => match Pattern::compile(source, budget)? {
                Some(pattern) => Ok(Self::Linear(Box::new(pattern))),
                None => Err(format!(
                    "is not a valid JSON Schema: the pattern {:?} {fault}",
                    shortened(source)
                )),
            },
        }
    }

    /// Whether it matches any part of `text`.
    pub fn is_match(&self, text: &str) -> bool {
        match self {
            Self::Linear(pattern) => pattern.is_match(text),
            Self::Backtracking(program) => backtrack::is_match(program, text),
        }
    }

    fn from_tree(mut tree: Tree, budget: &mut CompileBudget) -> Result<Self, String> {
        budget.take(tree.table_bytes)?;
        tree.shorten_edges();

        if !tree.root.is_one_counted_class()
            && let Some(hir) = tree.root.to_hir()
            && let Some(pattern) = Pattern::from_hir(&hir, budget)?
        {
            return Ok(Self::Linear(Box::new(pattern)));
        }

        let program = Program::new(tree);
        budget.take(program.bytes())?;
        Ok(Self::Backtracking(program))
    }
}
