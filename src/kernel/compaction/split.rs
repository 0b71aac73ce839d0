//! Where history is cut. A cut falls before a user's message or between two finished steps, so no call loses its result.

use crate::profile::KeepRecent;
use crate::proto::{self as pb, Origin, Role};

#[derive(Debug, PartialEq, Eq)]
pub struct Split {
    /// How many messages are replaced.
    pub cut: usize,
    /// For a cut inside a tool loop: the user's message that the loop answers, which is kept word for word.
    question: Option<usize>,
}

impl Split {
    /// The last exchange is never among the previous ones while it `is_under_way`. `sizes` are the messages' tokens.
    pub fn find(
        messages: &[pb::Message],
        keep: KeepRecent,
        is_under_way: bool,
        sizes: &[u64],
    ) -> Option<Self> {
        let opens_exchange = |index: &usize| {
            messages[*index].role() == Role::User
                && messages[*index].origin() == Origin::Unspecified
        };
        let mut starts: Vec<usize> = (0..messages.len()).filter(opens_exchange).collect();
        let end = if is_under_way {
            starts.pop()?
        } else {
            messages.len()
        };
        let kept = match keep {
            KeepRecent::Exchanges(count) => count.min(starts.len()),
            KeepRecent::Tokens(room) => {
                let (mut used, mut until) = (0, end);
                let fits = |start: &&usize| {
                    used += sizes[**start..std::mem::replace(&mut until, **start)]
                        .iter()
                        .sum::<u64>();
                    used <= room
                };
                starts.iter().rev().take_while(fits).count()
            }
        };
        let between_exchanges = Self {
            cut: starts.get(starts.len() - kept).copied().unwrap_or(end),
            question: None,
        };
        let follows_results = |index: &usize| {
            messages[*index].role() == Role::Assistant && messages[index - 1].role() == Role::Tool
        };
        let inside_loop = (end + 1..messages.len())
            .rfind(follows_results)
            .map(|cut| Self {
                cut,
                question: Some(end),
            });
        // A summary of nothing but the last summary would be paid for again at every step.
        let saves = |split: &Self| {
            split
                .summarized(messages)
                .any(|message| message.origin() != Origin::Summary)
        };
        [between_exchanges]
            .into_iter()
            .chain(inside_loop)
            .find(saves)
    }

    /// The question is among them, so that the summary knows what the steps were for.
    pub fn summarized<'a>(
        &self,
        messages: &'a [pb::Message],
    ) -> impl Iterator<Item = &'a pb::Message> {
        messages[..self.cut]
            .iter()
            .filter(|message| message.role() != Role::System)
    }

    /// The summarized messages that history loses, which the question is not.
    pub fn dropped<'a>(
        &self,
        messages: &'a [pb::Message],
    ) -> impl Iterator<Item = &'a pb::Message> {
        let question = self.question;
        let replaced = messages[..self.cut].iter().enumerate();
        replaced
            .filter(move |(index, message)| {
                Some(*index) != question && message.role() != Role::System
            })
            .map(|(_, message)| message)
    }

    pub fn kept_before(&self, messages: &[pb::Message]) -> Vec<pb::Message> {
        messages[..self.cut]
            .iter()
            .filter(|message| message.role() == Role::System)
            .cloned()
            .collect()
    }

    pub fn kept_after(&self, messages: &[pb::Message]) -> Vec<pb::Message> {
        self.question
            .map(|index| messages[index].clone())
            .into_iter()
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A letter for each message: `s`ystem, `u`ser, `a`ssistant, `t`ool, su`m`mary, `r`epair prompt.
    fn history(letters: &str) -> Vec<pb::Message> {
        let message = |letter| {
            let (role, origin) = match letter {
                's' => (Role::System, Origin::Unspecified),
                'a' => (Role::Assistant, Origin::Unspecified),
                't' => (Role::Tool, Origin::Unspecified),
                'm' => (Role::User, Origin::Summary),
                'r' => (Role::User, Origin::Repair),
                _ => (Role::User, Origin::Unspecified),
            };
            pb::Message {
                role: role.into(),
                origin: origin.into(),
                ..Default::default()
            }
        };
        letters.chars().map(message).collect()
    }

    fn cut(letters: &str, keep: KeepRecent, is_under_way: bool) -> Option<usize> {
        Split::find(
            &history(letters),
            keep,
            is_under_way,
            &vec![10; letters.len()],
        )
        .map(|split| split.cut)
    }

    #[test]
    fn previous_exchanges_is_a_count_a_share_or_none() {
        assert_eq!(cut("uauatauau", KeepRecent::Exchanges(0), true), Some(8));
        assert_eq!(cut("uauatauau", KeepRecent::Exchanges(2), true), Some(2));
        assert_eq!(cut("uauatauau", KeepRecent::Exchanges(3), true), None);
        assert_eq!(cut("uauatauau", KeepRecent::Tokens(60), true), Some(2));
        assert_eq!(cut("uauatauau", KeepRecent::Tokens(59), true), Some(6));
        assert_eq!(cut("uauara", KeepRecent::Exchanges(1), false), Some(2));
        assert_eq!(cut("uaua", KeepRecent::Exchanges(0), false), Some(4));
    }

    #[test]
    fn a_long_loop_is_cut_before_its_last_step_and_a_summary_is_not_summarized_alone() {
        assert_eq!(cut("smuatattat", KeepRecent::Exchanges(0), true), Some(8));
        assert_eq!(cut("smuat", KeepRecent::Exchanges(0), true), None);
        assert_eq!(cut("", KeepRecent::Exchanges(0), false), None);
    }

    #[test]
    fn no_split_parts_a_call_from_its_result_or_loses_a_message() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..2_000 {
            let letters: String = (0..random.usize(1..12))
                .map(|_| ["u", "u", "a", "at", "att", "s", "ar", "m"][random.usize(..8)])
                .collect();
            let keep = if random.bool() {
                KeepRecent::Exchanges(random.usize(..4))
            } else {
                KeepRecent::Tokens(random.u64(..80))
            };
            let (messages, is_under_way) = (history(&letters), random.bool());
            let Some(split) = Split::find(&messages, keep, is_under_way, &vec![10; letters.len()])
            else {
                continue;
            };
            assert!(
                !letters[split.cut..].starts_with('t'),
                "{letters} at {}",
                split.cut
            );
            assert_eq!(
                split.summarized(&messages).count() + split.kept_before(&messages).len(),
                split.cut
            );
            let question = letters
                .rfind('u')
                .filter(|question| is_under_way && *question < split.cut);
            assert_eq!(split.question, question, "{letters}");
        }
    }
}
