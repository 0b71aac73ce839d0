use std::collections::VecDeque;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;

use super::split::Split;
use super::summarize::summarize;
use super::{CompactionPlan, CompactionTrigger, ContextSize, LastExchange};
use crate::failure::Failure;
use crate::kernel::child::{ChildRunner, ChildSpec};
use crate::kernel::conversation::Conversation;
use crate::kernel::history::{Transcript, text};
use crate::kernel::outcome::Conclusion;
use crate::kernel::prompts;
use crate::kernel::testing::{
    Fixture, PLAIN_PROFILE, ask_with_history, assistant, sent_lines, user,
};
use crate::profile::KeepRecent;
use crate::proto::{self as pb, ErrorReason, Origin, Role, StopKind};

const COMPACTS_AT_200_TOKENS: &str = "
profiles:
  - id: agent
    model:
      allow: [lab/large]
      config:
        lab/large:
          compaction: { max_tokens: 400, compact_at: 0.5, profile: compactor }
  - id: compactor
    model: { allow: [lab/small] }
";

/// Stands in for the compactor. Each child gives the next answer, and its prompt is recorded.
struct ScriptedChildren {
    answers: Mutex<VecDeque<Result<&'static str, ErrorReason>>>,
    prompts: Mutex<Vec<String>>,
    max_calls: u32,
}

impl ScriptedChildren {
    fn new(answers: &[Result<&'static str, ErrorReason>]) -> Self {
        Self {
            answers: Mutex::new(answers.iter().copied().collect()),
            prompts: Mutex::default(),
            max_calls: 10,
        }
    }
}

impl ChildRunner for ScriptedChildren {
    fn run(&self, spec: ChildSpec) -> BoxFuture<'_, Result<pb::Done, Failure>> {
        self.prompts.lock().push(spec.input.text);
        let done = match self.answers.lock().pop_front().unwrap() {
            Ok(summary) => pb::Done {
                stop: Some(Conclusion::new(StopKind::Completed, "stop").stop()),
                text: summary.to_owned(),
                ..Default::default()
            },
            Err(reason) => pb::Done {
                error: Some(Failure::provider(reason, "").into()),
                ..Default::default()
            },
        };
        Box::pin(async { Ok(done) })
    }

    fn calls_left(&self) -> u32 {
        self.max_calls - u32::try_from(self.prompts.lock().len()).unwrap()
    }
}

/// A message for each letter: `s`ystem, `u`ser, `a`ssistant, `t`ool, su`m`mary or `r`epair prompt.
fn history(letters: &str) -> Vec<pb::Message> {
    let message = |letter| {
        let mut message = pb::Message::default();
        message.set_role(match letter {
            's' => Role::System,
            'a' => Role::Assistant,
            't' => Role::Tool,
            _ => Role::User,
        });
        message.set_origin(match letter {
            'm' => Origin::Summary,
            'r' => Origin::Repair,
            _ => Origin::Unspecified,
        });
        message
    };
    letters.chars().map(message).collect()
}

/// Each message has ten tokens.
fn find_split(letters: &str, keep: KeepRecent, last_exchange: LastExchange) -> Option<Split> {
    let sizes = vec![10; letters.len()];
    Split::find(&history(letters), keep, last_exchange, &sizes)
}

fn cut_in_progress(letters: &str, keep: KeepRecent) -> Option<usize> {
    find_split(letters, keep, LastExchange::InProgress).map(|split| split.cut)
}

fn cut_finished(letters: &str, keep: KeepRecent) -> Option<usize> {
    find_split(letters, keep, LastExchange::Finished).map(|split| split.cut)
}

#[test]
fn a_count_of_recent_exchanges_is_kept_beside_the_one_in_progress() {
    let cut = |count| cut_in_progress("uauatauau", KeepRecent::Exchanges(count));

    assert_eq!(cut(0), Some(8));
    assert_eq!(cut(2), Some(2));
    assert_eq!(cut(3), None);
}

#[test]
fn as_many_recent_exchanges_are_kept_as_fit_their_tokens() {
    let cut = |tokens| cut_in_progress("uauatauau", KeepRecent::Tokens(tokens));

    assert_eq!(cut(60), Some(2));
    assert_eq!(cut(59), Some(6));
}

#[test]
fn a_repair_prompt_starts_no_exchange() {
    assert_eq!(cut_finished("uauara", KeepRecent::Exchanges(1)), Some(2));
}

#[test]
fn a_finished_exchange_can_be_summarized_too() {
    assert_eq!(cut_finished("uaua", KeepRecent::Exchanges(0)), Some(4));
}

#[test]
fn a_long_tool_loop_is_cut_before_its_last_step() {
    let cut = cut_in_progress("smuatattat", KeepRecent::Exchanges(0));

    assert_eq!(cut, Some(8));
}

#[test]
fn a_summary_is_not_summarized_alone() {
    assert_eq!(cut_in_progress("smuat", KeepRecent::Exchanges(0)), None);
}

#[test]
fn an_empty_history_has_no_cut() {
    assert_eq!(cut_finished("", KeepRecent::Exchanges(0)), None);
}

#[test]
fn no_split_parts_a_call_from_its_result_or_loses_a_message() {
    const PIECES: [&str; 8] = ["u", "u", "a", "at", "att", "s", "ar", "m"];
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..2_000 {
        let letters: String = (0..random.usize(1..12))
            .map(|_| PIECES[random.usize(..PIECES.len())])
            .collect();
        let keep = if random.bool() {
            KeepRecent::Exchanges(random.usize(..4))
        } else {
            KeepRecent::Tokens(random.u64(..80))
        };
        let last_exchange = if random.bool() {
            LastExchange::InProgress
        } else {
            LastExchange::Finished
        };
        let Some(split) = find_split(&letters, keep, last_exchange) else {
            continue;
        };

        assert!(!letters[split.cut..].starts_with('t'), "{letters}");

        let messages = history(&letters);
        let summarized = split.summarized(&messages).count();
        let kept = split.system_messages(&messages).len();
        assert_eq!(summarized + kept, split.cut, "{letters}");

        let is_open_and_cut_off =
            |index: &usize| last_exchange == LastExchange::InProgress && *index < split.cut;
        let question = letters.rfind('u').filter(is_open_and_cut_off);
        assert_eq!(split.question, question, "{letters}");
    }
}

#[tokio::test]
async fn text_that_overflows_the_compactor_is_read_in_halves() {
    let overflow = Err(ErrorReason::ContextOverflow);
    let children = ScriptedChildren::new(&[overflow, Ok("Of the left."), Ok("Of both.")]);

    let summary = summarize(&children, "compactor", "left right").await;

    assert_eq!(summary.unwrap(), "Of both.");
    let prompts = children.prompts.lock();
    assert!(prompts[1].ends_with("\n\nleft "));
    assert!(prompts[2].ends_with("Of the left.\n\nright"));
}

#[tokio::test]
async fn the_last_provider_call_is_not_spent_on_a_summary() {
    let children = ScriptedChildren {
        max_calls: 1,
        ..ScriptedChildren::new(&[])
    };

    let failure = summarize(&children, "compactor", "text").await.unwrap_err();

    assert_eq!(failure.reason(), ErrorReason::LimitExceeded);
}

/// Compacts all but the last exchange. Returns the texts that history has then, and the events.
async fn compact_with(answer: Result<&'static str, ErrorReason>) -> (Vec<String>, Vec<String>) {
    let (context, mut stream) = Fixture::new(PLAIN_PROFILE).await.context();
    let history = vec![user("One?"), assistant("One."), user("Two?")];
    let transcript = Transcript::new(history, "history", context.limits()).unwrap();
    let mut conversation = Conversation::open(&context, transcript, "history").unwrap();
    let keep = [KeepRecent::Exchanges(0)];
    let messages = conversation.messages();
    let plan = CompactionPlan::new(&context, messages, &keep, LastExchange::InProgress);
    let plan = plan.await.unwrap().unwrap();

    let children = ScriptedChildren::new(&[answer]);
    let compacted = plan.run(&context, &mut conversation, &children, "compactor");
    assert_eq!(compacted.await.is_ok(), answer.is_ok());

    let texts = conversation.messages().iter().map(text).collect();
    (texts, sent_lines(&mut stream))
}

#[tokio::test]
async fn a_summary_replaces_the_start_of_history() {
    let (texts, events) = compact_with(Ok("They counted.")).await;

    assert_eq!(texts, [&prompts::summary("They counted."), "Two?"]);
    assert_eq!(events, ["compacted 2 messages"]);
}

#[tokio::test]
async fn a_compactor_that_fails_leaves_history_as_it_was() {
    let (texts, events) = compact_with(Err(ErrorReason::Unavailable)).await;

    assert_eq!(texts, ["One?", "One.", "Two?"]);
    assert!(events.is_empty());
}

#[tokio::test]
async fn compaction_is_due_once_the_hosts_count_passes_the_threshold() {
    let fixture = Fixture::new(COMPACTS_AT_200_TOKENS).await;
    let (context, _stream) = fixture.context();
    let choice = &context.spec.profile.models.choices["lab/large"];
    let policy = choice.compaction.as_ref().unwrap();
    let is_due_at = async |history_tokens| {
        let mut request = ask_with_history("Two?", vec![user("One?"), assistant("One.")]);
        request.input.as_mut().unwrap().history_tokens = Some(history_tokens);
        let history = fixture.check(request).unwrap().0.history;
        let trigger = CompactionTrigger::new(ContextSize::new(&history).unwrap());
        let messages = history.transcript.messages();
        trigger.is_due(&context, policy, messages, true).await
    };

    assert_eq!(is_due_at(200).await, Ok(false));
    assert_eq!(is_due_at(201).await, Ok(true));
}
