//! Runs a program as ECMAScript's standard describes, by backtracking.
//!
//! That can take exponential time. So each instruction and each character that is read spends a
//! step, and so does each byte by which the stack grows, which bounds a search's memory too.

use regex_syntax::hir::ClassUnicode;

use super::classes;
use super::program::{Instruction, Loop, Program, start_register};
use super::tree::{Assertion, Backreference, Count, Direction, Polarity};
use crate::compute::spend;

/// What a group's register holds until the group has matched.
const UNSET: usize = usize::MAX;

/// Whether the program matches any part of `text`.
pub fn is_match(program: &Program, text: &str) -> bool {
    spend(program.register_count);
    let mut search = Search {
        instructions: &program.instructions,
        text,
        registers: vec![UNSET; program.register_count],
        stack: Vec::new(),
        paid_frames: 0,
    };

    for position in 0..=text.len() {
        let start = Thread {
            instruction: 0,
            position,
        };
        if text.is_char_boundary(position) && search.run(start) {
            return true;
        }
    }
    false
}

/// A place in the program, and one in the text.
#[derive(Clone, Copy)]
struct Thread {
    instruction: usize,
    position: usize,
}

impl Thread {
    fn next(self) -> Self {
        self.jump(self.instruction + 1)
    }

    fn jump(self, instruction: usize) -> Self {
        Self {
            instruction,
            ..self
        }
    }

    fn at(self, position: usize) -> Self {
        Self { position, ..self }
    }
}

/// What is to be done when the search comes back to this point.
enum Frame {
    Resume(Thread),
    /// Resumes with one character less read, if that does not go past `limit`.
    GiveBack {
        thread: Thread,
        limit: usize,
    },
    Restore {
        register: usize,
        value: usize,
    },
}

struct Search<'a> {
    instructions: &'a [Instruction],
    text: &'a str,
    registers: Vec<usize>,
    stack: Vec<Frame>,
    /// The most frames that the stack has had.
    paid_frames: usize,
}

impl<'a> Search<'a> {
    /// Whether the thread can reach an `Accept`. If not, the stack and the registers are as before.
    fn run(&mut self, mut thread: Thread) -> bool {
        let base = self.stack.len();
        loop {
            spend(1);
            if matches!(self.instructions[thread.instruction], Instruction::Accept) {
                return true;
            }
            match self.execute(thread).or_else(|| self.backtrack(base)) {
                Some(next) => thread = next,
                None => return false,
            }
        }
    }

    /// Returns `None` if the thread fails.
    fn execute(&mut self, thread: Thread) -> Option<Thread> {
        let instructions = self.instructions;
        match &instructions[thread.instruction] {
            Instruction::Read {
                class,
                count,
                direction,
            } => return self.read(thread, class, *count, *direction),
            Instruction::Assert(assertion) => {
                if !self.holds(*assertion, thread.position) {
                    return None;
                }
            }
            Instruction::Split { alternative } => {
                self.push(Frame::Resume(thread.jump(*alternative)));
            }
            Instruction::Jump { target } => return Some(thread.jump(*target)),
            Instruction::SavePosition { register } => self.set(*register, thread.position),
            Instruction::EnterLoop(state) => self.set(state.rounds, 0),
            Instruction::ChooseRound { state, count, exit } => {
                return Some(self.choose_round(thread, *state, *count, *exit));
            }
            Instruction::StartRound { state, cleared } => {
                spend(cleared.len());
                self.set(state.round_start, thread.position);
                for register in cleared.clone() {
                    self.set(register, UNSET);
                }
            }
            Instruction::EndRound { state, min, choice } => {
                // A round that is not needed must read something.
                let rounds = self.registers[state.rounds];
                if rounds >= *min && thread.position == self.registers[state.round_start] {
                    return None;
                }
                self.set(state.rounds, rounds + 1);
                return Some(thread.jump(*choice));
            }
            Instruction::Look { polarity, next } => {
                let holds = self.look(thread.next()) == (*polarity == Polarity::Positive);
                return holds.then(|| thread.jump(*next));
            }
            Instruction::ReadCaptured(reference, direction) => {
                let position = self.read_captured(reference, thread.position, *direction)?;
                return Some(thread.next().at(position));
            }
            Instruction::Accept => {}
        }
        Some(thread.next())
    }

    /// Undoes all since the latest choice above `base`, and returns that choice's other thread.
    fn backtrack(&mut self, base: usize) -> Option<Thread> {
        while self.stack.len() > base {
            match self.stack.pop()? {
                Frame::Resume(thread) => return Some(thread),
                Frame::GiveBack { thread, limit } => {
                    let position = if limit < thread.position {
                        self.text.floor_char_boundary(thread.position - 1)
                    } else {
                        self.text.ceil_char_boundary(thread.position + 1)
                    };
                    return Some(self.offer_to_give_back(thread.at(position), limit));
                }
                Frame::Restore { register, value } => self.registers[register] = value,
            }
        }
        None
    }

    fn read(
        &mut self,
        thread: Thread,
        class: &ClassUnicode,
        count: Count,
        direction: Direction,
    ) -> Option<Thread> {
        let mut position = thread.position;
        let mut limit = position;
        let mut rounds = 0;
        while count.allows_more_than(rounds)
            && let Some(character) = self.peek(position, direction)
            && classes::contains(class, character)
        {
            spend(1);
            position = past(character, position, direction);
            rounds += 1;
            if rounds == count.min {
                limit = position;
            }
        }

        if rounds < count.min {
            return None;
        }
        Some(self.offer_to_give_back(thread.next().at(position), limit))
    }

    fn offer_to_give_back(&mut self, thread: Thread, limit: usize) -> Thread {
        if thread.position != limit {
            self.push(Frame::GiveBack { thread, limit });
        }
        thread
    }

    fn choose_round(&mut self, thread: Thread, state: Loop, count: Count, exit: usize) -> Thread {
        let rounds = self.registers[state.rounds];
        let another_round = thread.next();
        let leaving = thread.jump(exit);

        if rounds < count.min {
            another_round
        } else if !count.allows_more_than(rounds) {
            leaving
        } else if count.is_greedy {
            self.push(Frame::Resume(leaving));
            another_round
        } else {
            self.push(Frame::Resume(another_round));
            leaving
        }
    }

    /// Whether a lookaround's pattern matches. It keeps its captures, but is never tried again.
    fn look(&mut self, thread: Thread) -> bool {
        let base = self.stack.len();
        if !self.run(thread) {
            return false;
        }

        spend(self.stack.len() - base);
        let is_choice = |frame: &mut Frame| !matches!(frame, Frame::Restore { .. });
        self.stack.extract_if(base.., is_choice).for_each(drop);
        true
    }

    /// Reads what a group captured once more, and returns the position after that.
    fn read_captured(
        &self,
        reference: &Backreference,
        mut position: usize,
        direction: Direction,
    ) -> Option<usize> {
        let mut captured = self.captured(reference).chars();
        loop {
            let expected = match direction {
                Direction::Forward => captured.next(),
                Direction::Backward => captured.next_back(),
            };
            let Some(expected) = expected else {
                return Some(position);
            };

            spend(1);
            let found = self.peek(position, direction)?;
            let is_same = found == expected
                || (reference.ignores_case && found.to_lowercase().eq(expected.to_lowercase()));
            if !is_same {
                return None;
            }
            position = past(found, position, direction);
        }
    }

    /// A group that has not matched counts as empty.
    fn captured(&self, reference: &Backreference) -> &'a str {
        spend(reference.groups.len());
        for group in &reference.groups {
            let start = self.registers[start_register(*group)];
            let end = self.registers[start_register(*group) + 1];
            if start != UNSET && end != UNSET {
                return &self.text[start..end];
            }
        }
        ""
    }

    fn holds(&self, assertion: Assertion, position: usize) -> bool {
        let before = self.peek(position, Direction::Backward);
        let after = self.peek(position, Direction::Forward);
        match assertion {
            Assertion::Start => before.is_none(),
            Assertion::End => after.is_none(),
            Assertion::LineStart => matches!(before, None | Some('\n')),
            Assertion::LineEnd => matches!(after, None | Some('\n')),
            Assertion::WordBoundary => is_word(before) != is_word(after),
            Assertion::NoWordBoundary => is_word(before) == is_word(after),
        }
    }

    fn peek(&self, position: usize, direction: Direction) -> Option<char> {
        match direction {
            Direction::Forward => self.text[position..].chars().next(),
            Direction::Backward => self.text[..position].chars().next_back(),
        }
    }

    fn set(&mut self, register: usize, value: usize) {
        let old_value = self.registers[register];
        if old_value != value {
            self.push(Frame::Restore {
                register,
                value: old_value,
            });
            self.registers[register] = value;
        }
    }

    fn push(&mut self, frame: Frame) {
        if self.stack.len() == self.paid_frames {
            spend(size_of::<Frame>());
            self.paid_frames += 1;
        }
        self.stack.push(frame);
    }
}

fn past(character: char, position: usize, direction: Direction) -> usize {
    match direction {
        Direction::Forward => position + character.len_utf8(),
        Direction::Backward => position - character.len_utf8(),
    }
}

fn is_word(character: Option<char>) -> bool {
    character.is_some_and(|character| character.is_ascii_alphanumeric() || character == '_')
}
