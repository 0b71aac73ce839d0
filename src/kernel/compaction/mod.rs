//! Replaces the start of a long history with a summary.

mod describe;
mod gauge;
mod requests;
mod split;
mod summarize;

use std::sync::Arc;

use prost::Message as _;

pub use gauge::Gauge;

use super::history::{files, without_bytes};
use super::prompts;
use super::run::Run;
use crate::failure::Failure;
use crate::file::is_text;
use crate::limits::EVENT_BYTES;
use crate::profile::{Compaction, KeepRecent};
use crate::proto::turn_event::Event;
use crate::proto::{self as pb, ErrorReason, NoticeKind, Origin};
use describe::{Reading, describe};
use split::Split;

impl Run {
    pub(super) async fn compact_if_due(&mut self) {
        let choice = Arc::clone(&self.route.leg.choice);
        // A reply that the provider has paused must go on from the same history.
        let may_compact = self.may_compact() && !self.draft.has_output();
        let Some(policy) = choice
            .compaction
            .as_ref()
            .filter(|policy| !policy.after_turn && may_compact)
        else {
            return;
        };
        let compact = async {
            if self.is_due(policy).await? {
                self.compact(policy, &[policy.keep], true).await?;
            }
            Ok(())
        };
        if let Err(failure) = Box::pin(compact).await {
            self.give_up_compacting(&failure);
        }
    }

    pub(super) fn may_compact_for_overflow(&self) -> bool {
        self.route.leg.choice.compaction.is_some()
            && self.may_compact()
            && !self.gauge.has_overflowed
    }

    /// Whether history is now shorter.
    pub(super) async fn compact_for_overflow(&mut self) -> bool {
        self.gauge.has_overflowed = true;
        let choice = Arc::clone(&self.route.leg.choice);
        let Some(policy) = &choice.compaction else {
            return false;
        };
        let compacted = self
            .compact(policy, &[policy.keep, KeepRecent::Exchanges(0)], true)
            .await;
        compacted
            .inspect_err(|failure| self.give_up_compacting(failure))
            .is_ok_and(|compacted| compacted.is_some())
    }

    /// A compactor never compacts, and one provider call is always left for the step itself.
    fn may_compact(&self) -> bool {
        !self.gauge.is_off
            && self.has_steps_left()
            && self.calls_left() > 1
            && self.interrupt.cause().is_none()
    }

    fn give_up_compacting(&mut self, failure: &Failure) {
        self.gauge.is_off = true;
        self.emitter
            .notice(NoticeKind::CompactionFailed, 1, &failure.message);
    }

    /// By the first of `keeps` that leaves anything to summarize. `None` if none does.
    async fn compact(
        &mut self,
        policy: &Compaction,
        keeps: &[KeepRecent],
        is_under_way: bool,
    ) -> Result<Option<pb::Compacted>, Failure> {
        let sizes = self.sizes(keeps).await?;
        let messages = self.transcript.messages();
        let Some(split) = keeps
            .iter()
            .find_map(|keep| Split::find(messages, *keep, is_under_way, &sizes))
        else {
            return Ok(None);
        };
        let before = split.kept_before(messages);
        let mut after = split.kept_after(messages);
        for question in &mut after {
            // The host may have given it in the clear, and gets it back with pseudonyms.
            self.plan.secrets.seal(question, &[]);
        }
        if before
            .iter()
            .chain(&after)
            .map(|message| without_bytes(message).encoded_len())
            .sum::<usize>()
            > EVENT_BYTES / 2
        {
            return Err(Failure::new(
                ErrorReason::LimitExceeded,
                "The messages that must be kept are too large to compact around.",
            ));
        }
        let has_text_files = split
            .summarized(messages)
            .flat_map(files)
            .any(|file| is_text(&file.mime_type));
        let summary = match self.write_summary(policy, &split, Reading::TextFiles).await {
            // Files that the compactor cannot get through must not keep history from ever shrinking.
            Err(failure) if has_text_files && failure.reason() == ErrorReason::ContextOverflow => {
                self.write_summary(policy, &split, Reading::NoFiles).await?
            }
            written => written?,
        };
        let replacement: Vec<_> = before.into_iter().chain([summary]).chain(after).collect();
        let drop_count = split.cut.try_into().unwrap_or(i32::MAX);
        let compacted = pb::Compacted {
            drop_count,
            replacement: replacement.iter().map(without_bytes).collect(),
        };
        self.emitter.emit(Event::Compacted(compacted.clone()));
        self.transcript.replace_start(split.cut, replacement);
        self.offer
            .recall(&self.plan.profile, self.transcript.messages());
        self.gauge.forget();
        self.prepared = None;
        Ok(Some(compacted))
    }

    /// The message that stands for those that `split` drops.
    async fn write_summary(
        &mut self,
        policy: &Compaction,
        split: &Split,
        reading: Reading,
    ) -> Result<pb::Message, Failure> {
        let secrets = Arc::clone(&self.plan.secrets);
        let messages = secrets.conceal(self.transcript.messages(), &self.offer.configured)?;
        let conversation = describe(split.summarized(&messages), reading);
        let unread = describe::unread_files(split.dropped(&messages), reading);
        let unread_count = unread.len();
        let unread_list = describe::list_unread(&unread);

        let text = self.summarize(&policy.profile, &conversation).await?;
        let text = prompts::paragraphs([prompts::summary(&text).as_str(), &unread_list]);
        let mut summary = self.own_message(Origin::Summary, text);
        secrets.seal_summary(&mut summary, &self.transcript.messages()[split.cut..]);
        self.emitter
            .notice(NoticeKind::FileDropped, unread_count, "");
        Ok(summary)
    }

    /// The tokens of each message, if a split needs them.
    async fn sizes(&self, keeps: &[KeepRecent]) -> Result<Vec<u64>, Failure> {
        if keeps
            .iter()
            .any(|keep| matches!(keep, KeepRecent::Tokens(_)))
        {
            gauge::count_each(self.transcript.messages().to_vec()).await
        } else {
            Ok(Vec::new())
        }
    }
}
