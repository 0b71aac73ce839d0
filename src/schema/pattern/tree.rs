//! A parsed pattern, and its translation for the linear engine.

use std::ops::Range;

use regex_syntax::hir::{self, Class, ClassUnicode, Hir, Look};

pub struct Tree {
    pub root: Node,
    pub group_count: usize,
    pub has_backreferences: bool,
    /// The memory of its classes and backreferences, which can be far more than their text.
    pub table_bytes: usize,
    /// Whether its author more likely meant a class such as `[a-z&&[^aeiou]]` as Rust does.
    pub may_combine_sets: bool,
}

/// A part of a pattern. Flags such as `(?i)` are applied already.
pub enum Node {
    /// One character of these.
    Class(ClassUnicode),
    Assertion(Assertion),
    Sequence(Vec<Node>),
    Alternation(Vec<Node>),
    /// A capturing group. The first has the index 0.
    Group {
        index: usize,
        inner: Box<Node>,
    },
    Repeat {
        count: Count,
        /// The indices of the groups within it.
        groups: Range<usize>,
        inner: Box<Node>,
    },
    Lookaround {
        direction: Direction,
        polarity: Polarity,
        inner: Box<Node>,
    },
    Backreference(Backreference),
}

#[derive(Clone, Copy)]
pub enum Assertion {
    Start,
    End,
    LineStart,
    LineEnd,
    WordBoundary,
    NoWordBoundary,
}

#[derive(Clone, Copy)]
pub struct Count {
    pub min: usize,
    pub max: Option<usize>,
    pub is_greedy: bool,
}

/// The way in which text is read. A lookbehind reads it backwards.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

/// Whether a lookaround holds where its pattern matches, or where it does not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Polarity {
    Positive,
    Negative,
}

pub struct Backreference {
    /// Groups in different alternatives can share a name.
    pub groups: Vec<usize>,
    pub ignores_case: bool,
}

#[derive(Clone, Copy)]
enum Edge {
    First,
    Last,
}

impl Tree {
    /// Cuts a repetition at either end to its least count. A search asks only whether some part of
    /// a text matches, so `.{1,5000}` finds what `.` does.
    pub fn shorten_edges(&mut self) {
        if !self.has_backreferences {
            self.root.shorten(Edge::First);
            self.root.shorten(Edge::Last);
        }
    }
}

impl Node {
    /// Returns `None` if the linear engine cannot run it.
    pub fn to_hir(&self) -> Option<Hir> {
        let hir = match self {
            Self::Class(class) => Hir::class(Class::Unicode(class.clone())),
            Self::Assertion(assertion) => Hir::look(assertion.to_look()?),
            Self::Sequence(parts) => Hir::concat(all_to_hir(parts)?),
            Self::Alternation(branches) => Hir::alternation(all_to_hir(branches)?),
            Self::Group { inner, .. } => inner.to_hir()?,
            Self::Repeat { count, inner, .. } => Hir::repetition(hir::Repetition {
                min: u32::try_from(count.min).ok()?,
                max: count.max.map(u32::try_from).transpose().ok()?,
                greedy: count.is_greedy,
                sub: Box::new(inner.to_hir()?),
            }),
            Self::Lookaround { .. } | Self::Backreference(_) => return None,
        };
        Some(hir)
    }

    /// Whether it is like `^.{0,32767}$`, which is common. The linear engine would copy the class
    /// for each count, while backtracking only counts, and takes linear time too.
    pub fn is_one_counted_class(&self) -> bool {
        let Self::Sequence(parts) = self.ungrouped() else {
            return false;
        };
        let [
            Self::Assertion(Assertion::Start),
            middle,
            Self::Assertion(Assertion::End),
        ] = parts.as_slice()
        else {
            return false;
        };
        let Self::Repeat { count, inner, .. } = middle.ungrouped() else {
            return false;
        };
        count.max.unwrap_or(count.min) > 1 && matches!(inner.ungrouped(), Self::Class(_))
    }

    fn ungrouped(&self) -> &Self {
        match self {
            Self::Group { inner, .. } => inner.ungrouped(),
            _ => self,
        }
    }

    fn shorten(&mut self, edge: Edge) {
        match self {
            Self::Sequence(parts) => {
                let outermost = match edge {
                    Edge::First => parts.first_mut(),
                    Edge::Last => parts.last_mut(),
                };
                if let Some(part) = outermost {
                    part.shorten(edge);
                }
            }
            Self::Alternation(branches) => {
                for branch in branches {
                    branch.shorten(edge);
                }
            }
            Self::Group { inner, .. } => inner.shorten(edge),
            Self::Repeat { count, .. } => count.max = Some(count.min),
            _ => {}
        }
    }
}

impl Count {
    pub fn new(min: usize, max: Option<usize>) -> Self {
        Self {
            min,
            max,
            is_greedy: true,
        }
    }

    /// Whether there may be one more round after so many.
    pub fn allows_more_than(self, rounds: usize) -> bool {
        self.max.is_none_or(|max| rounds < max)
    }
}

impl Assertion {
    fn to_look(self) -> Option<Look> {
        match self {
            Self::Start => Some(Look::Start),
            Self::End => Some(Look::End),
            Self::LineStart => Some(Look::StartLF),
            Self::LineEnd => Some(Look::EndLF),
            Self::WordBoundary => Some(Look::WordAscii),
            // The linear engine reads bytes, and would find this between those of one character.
            Self::NoWordBoundary => None,
        }
    }
}

fn all_to_hir(nodes: &[Node]) -> Option<Vec<Hir>> {
    nodes.iter().map(Node::to_hir).collect()
}
