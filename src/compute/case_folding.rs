//! What it costs the `regex` crate to compile a pattern that ignores case.
//!
//! It visits every character of each class, which for `(?i)\p{Any}` is over a million, and it
//! cannot be stopped. So the cost is worked out first.

use std::convert::Infallible;

use regex_syntax::ast::{self, Ast, ClassSetItem, Flag, Flags, Visitor};

const ALL_CHARACTERS: usize = char::MAX as usize;
/// This is more than the largest of `\d`, `\s` and `\w` has.
const SHORTHAND_CHARACTERS: usize = 150_000;

/// The most characters that compiling the pattern visits.
pub fn folded_characters(pattern: &Ast) -> usize {
    let Ok(characters) = ast::visit(pattern, Count::default());
    characters
}

#[derive(Default)]
struct Count {
    ignores_case: bool,
    /// How many classes are open. Each folds again what those within it have.
    depth: usize,
    characters: usize,
}

impl Count {
    fn read_flags(&mut self, flags: &Flags) {
        if flags.flag_state(Flag::CaseInsensitive) == Some(true) {
            self.ignores_case = true;
        }
    }

    fn add(&mut self, characters: usize) {
        if self.ignores_case {
            let folded = characters.saturating_mul(self.depth + 1);
            self.characters = self.characters.saturating_add(folded);
        }
    }
}

impl Visitor for Count {
    type Output = usize;
    type Err = Infallible;

    fn finish(self) -> Result<usize, Infallible> {
        Ok(self.characters)
    }

    fn visit_pre(&mut self, node: &Ast) -> Result<(), Infallible> {
        match node {
            Ast::Flags(set) => self.read_flags(&set.flags),
            Ast::Group(group) => {
                if let Some(flags) = group.flags() {
                    self.read_flags(flags);
                }
            }
            Ast::ClassUnicode(_) => self.add(ALL_CHARACTERS),
            _ => {}
        }
        Ok(())
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), Infallible> {
        match item {
            ClassSetItem::Range(range) => self.add(range.end.c as usize - range.start.c as usize),
            ClassSetItem::Perl(class) if !class.negated => self.add(SHORTHAND_CHARACTERS),
            ClassSetItem::Ascii(class) if !class.negated => {}
            ClassSetItem::Perl(_) | ClassSetItem::Ascii(_) | ClassSetItem::Unicode(_) => {
                self.add(ALL_CHARACTERS);
            }
            ClassSetItem::Bracketed(class) => {
                if class.negated {
                    self.add(ALL_CHARACTERS);
                }
                self.depth += 1;
            }
            ClassSetItem::Empty(_) | ClassSetItem::Literal(_) | ClassSetItem::Union(_) => {}
        }
        Ok(())
    }

    fn visit_class_set_item_post(&mut self, item: &ClassSetItem) -> Result<(), Infallible> {
        if let ClassSetItem::Bracketed(_) = item {
            self.depth -= 1;
        }
        Ok(())
    }
}
