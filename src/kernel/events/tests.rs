use std::time::Duration;

use futures_util::StreamExt;

use super::questions::{Approve, DecideCompaction};
use super::{Host, Unanswered, media_events};
use crate::kernel::context::TurnContext;
use crate::kernel::events::Turn;
use crate::kernel::interrupt::Cause;
use crate::kernel::testing::{Fixture, PLAIN_PROFILE, ask, sent_events, sent_lines};
use crate::limits::{MAX_MEDIA_PIECE_BYTES, MAX_QUEUED_BYTES};
use crate::proto::host_reply::Answer;
use crate::proto::trace::{Guard, Verdict};
use crate::proto::turn_event::Event;
use crate::proto::{self as pb, ErrorReason, Hook, NoticeKind};

const TIMEOUT: Duration = Duration::from_secs(10);

fn text_event(text: &str) -> Event {
    Event::Text(pb::Delta {
        text: text.to_owned(),
    })
}

async fn plain_context() -> (TurnContext, Turn) {
    Fixture::new(PLAIN_PROFILE).await.context()
}

async fn context_with_approve_hook() -> (TurnContext, Turn) {
    let host = Host::with_hooks(&[Hook::Approve.into()]).unwrap();
    let fixture = Fixture::new(PLAIN_PROFILE).await;
    fixture.context_for(ask(""), host)
}

/// Asks for an approval, and has the host reply to that request with `answer`.
async fn approval_answered_with(answer: Answer) -> Result<pb::CallDecision, Unanswered> {
    let (context, mut stream) = context_with_approve_hook().await;
    let reply = async {
        let Some(Event::HostRequest(request)) = stream.next().await.unwrap().event else {
            panic!("the first event is not a host request");
        };
        context.host.deliver(pb::HostReply {
            request_id: request.id,
            answer: Some(answer),
        });
    };
    let asking = context.ask_host(Approve(pb::ToolCall::default()), TIMEOUT);
    tokio::join!(asking, reply).0
}

#[tokio::test]
async fn events_are_numbered_from_one() {
    let (context, stream) = plain_context().await;
    context.events.emit(text_event("a"));
    context.events.finish(pb::Done::default());

    let numbers: Vec<i32> = stream.map(|event| event.seq).collect().await;

    assert_eq!(numbers, [1, 2]);
}

#[tokio::test]
async fn a_notice_of_nothing_is_not_sent() {
    let (context, mut stream) = plain_context().await;

    context.events.notice(NoticeKind::Masked, 0, "");
    context.events.notice(NoticeKind::Retry, 1, "why");

    assert_eq!(sent_lines(&mut stream), ["notice Retry why"]);
}

#[tokio::test]
async fn a_failed_turn_sends_its_error_before_done() {
    let (context, mut stream) = plain_context().await;
    let done = pb::Done {
        stop: Some(pb::Stop::default()),
        error: Some(pb::Error {
            reason: ErrorReason::Timeout.into(),
            ..Default::default()
        }),
        ..Default::default()
    };

    context.events.finish(done);

    let expected = ["error Timeout", "done Unspecified \"\""];
    assert_eq!(sent_lines(&mut stream), expected);
}

#[tokio::test]
async fn dropping_the_stream_interrupts_the_turn() {
    let (context, stream) = plain_context().await;

    drop(stream);

    assert_eq!(context.interrupt.cause(), Some(Cause::Disconnected));
}

#[tokio::test(start_paused = true)]
async fn a_reader_that_takes_nothing_from_a_full_queue_has_stalled() {
    let (context, _stream) = plain_context().await;
    context
        .events
        .emit(text_event(&"x".repeat(MAX_QUEUED_BYTES)));

    let waited = context.events.wait_for_reader(TIMEOUT).await;

    assert_eq!(waited, Err(Cause::Stalled));
}

#[tokio::test(start_paused = true)]
async fn a_reader_that_catches_up_lets_the_turn_go_on() {
    let (context, mut stream) = plain_context().await;
    context
        .events
        .emit(text_event(&"x".repeat(MAX_QUEUED_BYTES)));

    let (waited, _) = tokio::join!(context.events.wait_for_reader(TIMEOUT), stream.next());

    assert_eq!(waited, Ok(()));
}

#[test]
fn a_large_file_is_sent_in_pieces_and_the_last_says_so() {
    let file = pb::Media {
        data: vec![0; MAX_MEDIA_PIECE_BYTES + 1].into(),
        ..Default::default()
    };

    let mut pieces = Vec::new();
    for event in media_events(&file) {
        if let Event::Media(piece) = event {
            pieces.push((piece.data.len(), piece.last));
        }
    }

    assert_eq!(pieces, [(MAX_MEDIA_PIECE_BYTES, false), (1, true)]);
}

#[tokio::test]
async fn a_guards_strongest_verdict_stands_in_the_trace() {
    let (context, _stream) = plain_context().await;
    let trace = &context.events.trace;
    trace.set_verdict(Guard::Egress, Verdict::Blocked);
    trace.set_verdict(Guard::Egress, Verdict::Passed);

    let record = context.events.finish(pb::Done::default());

    let mut guards = record.guards.iter();
    let egress = guards.find(|entry| entry.guard() == Guard::Egress);
    assert_eq!(egress.unwrap().verdict(), Verdict::Blocked);
}

#[tokio::test]
async fn the_trace_starts_at_the_time_of_the_clock_that_was_passed_in() {
    let (context, _stream) = plain_context().await;

    let record = context.events.finish(pb::Done::default());

    let start_time = record.start_time.unwrap();
    assert_eq!(start_time.to_string(), "2030-01-01T12:00:00Z");
}

#[tokio::test]
async fn a_host_without_the_hook_is_not_asked() {
    let (context, mut stream) = context_with_approve_hook().await;

    let question = DecideCompaction(pb::CompactionQuestion::default());
    let answer = context.ask_host(question, TIMEOUT).await;

    assert_eq!(answer, Err(Unanswered::Later));
    assert_eq!(sent_events(&mut stream), []);
}

#[tokio::test]
async fn a_reply_reaches_the_question_that_it_names() {
    let decision = pb::CallDecision {
        note: "go ahead".to_owned(),
        ..Default::default()
    };

    let answer = approval_answered_with(Answer::Approve(decision.clone())).await;

    assert_eq!(answer, Ok(decision));
}

#[tokio::test]
async fn a_reply_of_the_wrong_kind_is_a_failure() {
    let answer = approval_answered_with(Answer::RunTool(pb::ToolResult::default())).await;

    let reason = "its reply was of the wrong kind".to_owned();
    assert_eq!(answer, Err(Unanswered::Failed(reason)));
}

#[tokio::test(start_paused = true)]
async fn a_silent_host_times_out() {
    let (context, _stream) = context_with_approve_hook().await;

    let question = Approve(pb::ToolCall::default());
    let answer = context.ask_host(question, TIMEOUT).await;

    assert_eq!(answer, Err(Unanswered::TimedOut));
}

#[tokio::test]
async fn a_host_that_hangs_up_answers_its_open_questions_with_later() {
    let (context, mut stream) = context_with_approve_hook().await;
    let hang_up = async {
        stream.next().await;
        context.host.hang_up();
    };

    let asking = context.ask_host(Approve(pb::ToolCall::default()), TIMEOUT);
    let (answer, ()) = tokio::join!(asking, hang_up);

    assert_eq!(answer, Err(Unanswered::Later));
}
