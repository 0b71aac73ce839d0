//! One compaction, from choosing the cut to replacing the messages.

use prost::Message as _;

use super::context_size::count_each;
use super::describe::{IncludedFiles, describe, list_unread_files, unread_file_names};
use super::split::{LastExchange, Split};
use super::summarize::summarize;
use crate::failure::Failure;
use crate::file::is_text;
use crate::kernel::child::ChildRunner;
use crate::kernel::context::TurnContext;
use crate::kernel::conversation::{Conversation, turnpike_message};
use crate::kernel::history::{files, without_file_bytes};
use crate::kernel::prompts;
use crate::limits::MAX_EVENT_BYTES;
use crate::profile::KeepRecent;
use crate::proto::turn_event::Event;
use crate::proto::{self as pb, ErrorReason, NoticeKind, Origin};

/// The kept messages go in the `compacted` event, and the summary needs the other half of it.
const MAX_KEPT_BYTES: usize = MAX_EVENT_BYTES / 2;

/// A compaction that is worth making. Making a plan spends nothing, and history changes only once
/// the whole summary has been written.
pub struct CompactionPlan {
    split: Split,
    /// The system messages from before the cut, which go in front of the summary.
    system_messages: Vec<pb::Message>,
    /// The user's message that an unfinished tool loop answers, which follows the summary.
    question: Option<pb::Message>,
}

impl CompactionPlan {
    /// Plans by the first of the `keep_options` that leaves anything to summarize. Returns `None`
    /// if none does.
    pub async fn new(
        context: &TurnContext,
        messages: &[pb::Message],
        keep_options: &[KeepRecent],
        last_exchange: LastExchange,
    ) -> Result<Option<Self>, Failure> {
        let is_by_tokens = |keep: &KeepRecent| matches!(keep, KeepRecent::Tokens(_));
        let mut sizes = Vec::new();
        if keep_options.iter().any(is_by_tokens) {
            sizes = count_each(messages.to_vec()).await?;
        }
        let find_split = |keep: &KeepRecent| Split::find(messages, *keep, last_exchange, &sizes);
        let Some(split) = keep_options.iter().find_map(find_split) else {
            return Ok(None);
        };

        let mut question = split.question.map(|index| messages[index].clone());
        if let Some(question) = &mut question {
            // The host may have given it in the clear, and will get it back with pseudonyms.
            context.secrets.seal(question, &[]);
        }
        let plan = Self {
            system_messages: split.system_messages(messages),
            question,
            split,
        };
        plan.check_size()?;
        Ok(Some(plan))
    }

    /// Has the `compactor` profile write the summary, puts it in history, and tells the host.
    pub async fn run(
        self,
        context: &TurnContext,
        conversation: &mut Conversation,
        children: &dyn ChildRunner,
        compactor: &str,
    ) -> Result<pb::Compacted, Failure> {
        let writer = SummaryWriter {
            context,
            messages: conversation.messages(),
            split: &self.split,
            children,
            compactor,
        };
        let summary = writer.write().await?;

        let mut replacement = self.system_messages;
        replacement.push(summary);
        replacement.extend(self.question);
        let compacted = pb::Compacted {
            drop_count: self.split.cut.try_into().unwrap_or(i32::MAX),
            replacement: replacement.iter().map(without_file_bytes).collect(),
        };
        context.events.emit(Event::Compacted(compacted.clone()));
        conversation.replace_start(self.split.cut, replacement);
        Ok(compacted)
    }

    fn check_size(&self) -> Result<(), Failure> {
        let kept = self.system_messages.iter().chain(&self.question);
        let sizes = kept.map(|message| without_file_bytes(message).encoded_len());
        if sizes.sum::<usize>() > MAX_KEPT_BYTES {
            return Err(Failure::new(
                ErrorReason::LimitExceeded,
                "The messages that must be kept are too large to compact around.",
            ));
        }
        Ok(())
    }
}

/// Writes the message that stands for those that a split drops.
struct SummaryWriter<'a> {
    context: &'a TurnContext,
    messages: &'a [pb::Message],
    split: &'a Split,
    children: &'a dyn ChildRunner,
    compactor: &'a str,
}

impl SummaryWriter<'_> {
    async fn write(&self) -> Result<pb::Message, Failure> {
        let written = self.write_with(IncludedFiles::Text).await;
        // Files that the compactor cannot get through must not keep history from ever shrinking.
        if let Err(failure) = &written
            && failure.reason() == ErrorReason::ContextOverflow
            && self.has_text_files()
        {
            return self.write_with(IncludedFiles::None).await;
        }
        written
    }

    async fn write_with(&self, included: IncludedFiles) -> Result<pb::Message, Failure> {
        let context = self.context;
        let concealed = context.secrets.conceal(self.messages)?;
        let description = describe(self.split.summarized(&concealed), included);
        let dropped = self.split.dropped(&concealed);
        let unread_files = unread_file_names(dropped.into_iter(), included);
        let unread_count = unread_files.len();

        let summary = summarize(self.children, self.compactor, &description).await?;
        let summary = prompts::summary(&summary);
        let text = prompts::paragraphs([summary.as_str(), &list_unread_files(unread_files)]);

        let mut message = turnpike_message(context, Origin::Summary, text);
        let kept = &self.messages[self.split.cut..];
        context.secrets.seal_summary(&mut message, kept);
        let events = &context.events;
        events.notice(NoticeKind::FileDropped, unread_count, "");
        Ok(message)
    }

    fn has_text_files(&self) -> bool {
        let mut files = self.split.summarized(self.messages).flat_map(files);
        files.any(|file| is_text(&file.mime_type))
    }
}
