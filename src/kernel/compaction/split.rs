//! Where history is cut. An *exchange* is a user's message and all that follows it until the next.

use crate::profile::KeepRecent;
use crate::proto::{self as pb, Origin, Role};

/// Whether the model is still working on the exchange that history ends with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LastExchange {
    /// It is kept, and does not count among the recent ones that the policy keeps.
    InProgress,
    Finished,
}

/// A place to cut history. It is before a user's message or between two finished steps, so no call
/// is parted from its result.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Split {
    /// How many messages are replaced.
    pub cut: usize,
    /// For a cut inside a tool loop, the index of the user's message that the loop answers. That
    /// message is kept word for word.
    pub question: Option<usize>,
}

impl Split {
    /// Returns `None` if no cut would save anything. `sizes` has the tokens of each message, and is
    /// read only for [`KeepRecent::Tokens`].
    pub fn find(
        messages: &[pb::Message],
        keep: KeepRecent,
        last_exchange: LastExchange,
        sizes: &[u64],
    ) -> Option<Self> {
        let mut starts = exchange_starts(messages);
        let finished_end = match last_exchange {
            LastExchange::InProgress => starts.pop()?,
            LastExchange::Finished => messages.len(),
        };

        let kept_count = match keep {
            KeepRecent::Exchanges(count) => count.min(starts.len()),
            KeepRecent::Tokens(max) => exchanges_within(&starts, &sizes[..finished_end], max),
        };
        let first_kept = starts.get(starts.len() - kept_count);
        let between_exchanges = Self {
            cut: first_kept.copied().unwrap_or(finished_end),
            question: None,
        };
        if between_exchanges.saves_anything(messages) {
            return Some(between_exchanges);
        }

        let inside_loop = Self {
            cut: last_step_start(messages, finished_end)?,
            question: Some(finished_end),
        };
        inside_loop.saves_anything(messages).then_some(inside_loop)
    }

    /// The messages that the compactor reads. The question is among them, so that it knows what the
    /// steps were for.
    pub fn summarized<'a>(
        &self,
        messages: &'a [pb::Message],
    ) -> impl Iterator<Item = &'a pb::Message> {
        let replaced = messages[..self.cut].iter();
        replaced.filter(|message| message.role() != Role::System)
    }

    /// The messages that history loses: all that are summarized but the question.
    pub fn dropped<'a>(&self, messages: &'a [pb::Message]) -> Vec<&'a pb::Message> {
        let mut dropped = Vec::new();
        for (index, message) in messages[..self.cut].iter().enumerate() {
            if self.question != Some(index) && message.role() != Role::System {
                dropped.push(message);
            }
        }
        dropped
    }

    /// The system messages before the cut, which are kept in front of the summary.
    pub fn system_messages(&self, messages: &[pb::Message]) -> Vec<pb::Message> {
        messages[..self.cut]
            .iter()
            .filter(|message| message.role() == Role::System)
            .cloned()
            .collect()
    }

    /// A summary of nothing but the last summary would be paid for again at every step.
    fn saves_anything(&self, messages: &[pb::Message]) -> bool {
        let mut summarized = self.summarized(messages);
        summarized.any(|message| message.origin() != Origin::Summary)
    }
}

/// The indexes of the user's own messages. Those that Turnpike wrote in that role start nothing.
fn exchange_starts(messages: &[pb::Message]) -> Vec<usize> {
    let mut starts = Vec::new();
    for (index, message) in messages.iter().enumerate() {
        if message.role() == Role::User && message.origin() == Origin::Unspecified {
            starts.push(index);
        }
    }
    starts
}

/// How many of the newest exchanges fit in `max_tokens`. The last one ends where `sizes` does.
fn exchanges_within(starts: &[usize], sizes: &[u64], max_tokens: u64) -> usize {
    let mut count = 0;
    let mut tokens = 0;
    let mut end = sizes.len();
    for &start in starts.iter().rev() {
        tokens += sizes[start..end].iter().sum::<u64>();
        if tokens > max_tokens {
            break;
        }
        count += 1;
        end = start;
    }
    count
}

/// The index of the last reply after `question` that follows the results of an earlier one.
fn last_step_start(messages: &[pb::Message], question: usize) -> Option<usize> {
    (question + 1..messages.len()).rfind(|&index| {
        messages[index].role() == Role::Assistant && messages[index - 1].role() == Role::Tool
    })
}
