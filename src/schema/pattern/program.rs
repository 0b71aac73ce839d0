//! Compiles a parsed pattern into instructions for the engine that backtracks.
//!
//! A repetition counts its rounds in a register, so a program grows only with its pattern's text.

use std::ops::Range;

use regex_syntax::hir::ClassUnicode;

use super::tree::{Assertion, Backreference, Count, Direction, Node, Polarity, Tree};

pub struct Program {
    pub instructions: Vec<Instruction>,
    /// Each group has two registers, for its start and its end. Those of the loops come after them.
    pub register_count: usize,
}

/// Unless it says otherwise, an instruction that succeeds is followed by the next.
pub enum Instruction {
    /// Reads as many characters of a class as it may, and gives them back one at a time.
    Read {
        class: ClassUnicode,
        count: Count,
        direction: Direction,
    },
    Assert(Assertion),
    /// Leaves `alternative` to be tried if what follows fails.
    Split {
        alternative: usize,
    },
    Jump {
        target: usize,
    },
    SavePosition {
        register: usize,
    },
    /// Starts a loop with no rounds done.
    EnterLoop(Loop),
    /// Chooses between another round, which follows, and `exit`.
    ChooseRound {
        state: Loop,
        count: Count,
        exit: usize,
    },
    /// Notes where a round starts, and clears the registers of the groups within it.
    StartRound {
        state: Loop,
        cleared: Range<usize>,
    },
    /// Counts a round, and goes back to `choice`.
    EndRound {
        state: Loop,
        min: usize,
        choice: usize,
    },
    /// Runs the instructions that follow, up to their `Accept`, and then goes on at `next`.
    Look {
        polarity: Polarity,
        next: usize,
    },
    ReadCaptured(Backreference, Direction),
    Accept,
}

/// The registers of one loop.
#[derive(Clone, Copy)]
pub struct Loop {
    pub rounds: usize,
    pub round_start: usize,
}

/// The register with the start of a group's capture. The one after it has the end.
pub fn start_register(group: usize) -> usize {
    2 * group
}

impl Program {
    pub fn new(tree: Tree) -> Self {
        let mut program = Self {
            instructions: Vec::new(),
            register_count: start_register(tree.group_count),
        };
        program.add(tree.root, Direction::Forward);
        program.push(Instruction::Accept);
        program
    }

    /// The memory that it takes, apart from its tree's tables.
    pub fn bytes(&self) -> usize {
        self.instructions.capacity() * size_of::<Instruction>()
    }

    fn add(&mut self, node: Node, direction: Direction) {
        match node {
            Node::Class(class) => self.push(Instruction::Read {
                class,
                count: Count::new(1, Some(1)),
                direction,
            }),
            Node::Assertion(assertion) => self.push(Instruction::Assert(assertion)),
            Node::Sequence(parts) => self.add_sequence(parts, direction),
            Node::Alternation(branches) => self.add_alternation(branches, direction),
            Node::Group { index, inner } => self.add_group(index, *inner, direction),
            Node::Repeat {
                count,
                groups,
                inner,
            } => match *inner {
                Node::Class(class) if count.is_greedy => self.push(Instruction::Read {
                    class,
                    count,
                    direction,
                }),
                inner => self.add_loop(count, groups, inner, direction),
            },
            Node::Lookaround {
                direction,
                polarity,
                inner,
            } => self.add_lookaround(polarity, *inner, direction),
            Node::Backreference(reference) => {
                self.push(Instruction::ReadCaptured(reference, direction));
            }
        }
    }

    fn add_sequence(&mut self, mut parts: Vec<Node>, direction: Direction) {
        if direction == Direction::Backward {
            parts.reverse();
        }
        for part in parts {
            self.add(part, direction);
        }
    }

    fn add_alternation(&mut self, mut branches: Vec<Node>, direction: Direction) {
        let Some(last_branch) = branches.pop() else {
            return;
        };

        let mut jumps = Vec::new();
        for branch in branches {
            let split = self.reserve();
            self.add(branch, direction);
            jumps.push(self.reserve());

            let alternative = self.instructions.len();
            self.instructions[split] = Instruction::Split { alternative };
        }
        self.add(last_branch, direction);

        let target = self.instructions.len();
        for jump in jumps {
            self.instructions[jump] = Instruction::Jump { target };
        }
    }

    fn add_group(&mut self, index: usize, inner: Node, direction: Direction) {
        let start = start_register(index);
        let mut registers = [start, start + 1];
        if direction == Direction::Backward {
            registers.reverse();
        }

        self.push(Instruction::SavePosition {
            register: registers[0],
        });
        self.add(inner, direction);
        self.push(Instruction::SavePosition {
            register: registers[1],
        });
    }

    fn add_loop(&mut self, count: Count, groups: Range<usize>, inner: Node, direction: Direction) {
        let state = Loop {
            rounds: self.register_count,
            round_start: self.register_count + 1,
        };
        self.register_count += 2;

        self.push(Instruction::EnterLoop(state));
        let choice = self.reserve();
        self.push(Instruction::StartRound {
            state,
            cleared: start_register(groups.start)..start_register(groups.end),
        });
        self.add(inner, direction);
        self.push(Instruction::EndRound {
            state,
            min: count.min,
            choice,
        });

        let exit = self.instructions.len();
        self.instructions[choice] = Instruction::ChooseRound { state, count, exit };
    }

    fn add_lookaround(&mut self, polarity: Polarity, inner: Node, direction: Direction) {
        let look = self.reserve();
        self.add(inner, direction);
        self.push(Instruction::Accept);

        let next = self.instructions.len();
        self.instructions[look] = Instruction::Look { polarity, next };
    }

    fn push(&mut self, instruction: Instruction) {
        self.instructions.push(instruction);
    }

    /// Keeps a place for an instruction whose target is not known yet.
    fn reserve(&mut self) -> usize {
        self.push(Instruction::Accept);
        self.instructions.len() - 1
    }
}
