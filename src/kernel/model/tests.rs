use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::call::CallReport;
use super::usage::CallUsage;
use super::{ModelCall, PromptSource, ProviderHealth, Router};
use crate::failure::Failure;
use crate::kernel::budget::Meter;
use crate::kernel::caller::Owner;
use crate::kernel::context::TurnContext;
use crate::kernel::events::{Host, Turn};
use crate::kernel::outcome::Outcome;
use crate::kernel::testing::{
    Fixture, ask, assistant_calls, call, sent_lines, text_reply, tool_result, user,
};
use crate::kernel::tools::ToolSet;
use crate::proto::{self as pb, ErrorReason, Purpose, StopKind};
use crate::provider::testing::ScriptedTransport;
use crate::provider::{Ending, ModelEvent};

const WITH_FALLBACKS: &str = "
profiles:
  - id: agent
    model:
      allow: [lab/large, lab/medium, lab/small]
      fallback: [lab/medium, lab/small]
      retry: { max_attempts: 2 }
";

/// A turn's context and router, with nothing else of the turn.
struct Routed {
    context: TurnContext,
    stream: Turn,
    router: Router,
    tools: ToolSet,
}

impl Routed {
    fn new(fixture: &Fixture, health: &Arc<ProviderHealth>) -> Self {
        let (checked, _) = fixture.check(ask("")).unwrap();
        let pacer = Arc::clone(&fixture.engine().process.pacer);
        let meter = Meter::new(&checked.spec);
        let router = Router::new(
            &checked.spec,
            checked.models,
            &meter,
            Arc::clone(health),
            pacer,
        );
        let host = Arc::new(Host::absent());
        let (context, stream) = fixture
            .engine()
            .open_context(checked.spec, host, Arc::default());
        Self {
            context,
            stream,
            router,
            tools: ToolSet::default(),
        }
    }

    async fn with_models(models: ScriptedTransport) -> Self {
        let fixture = Fixture::with_models(WITH_FALLBACKS, models).await;
        Self::new(&fixture, &Arc::default())
    }

    async fn plain() -> Self {
        Self::with_models(ScriptedTransport::default()).await
    }

    fn current_model(&self) -> &str {
        &self.router.current().model().id
    }

    fn fail(&mut self, reason: ErrorReason) {
        self.fail_with(Failure::provider(reason, ""));
    }

    fn fail_with(&mut self, failure: Failure) {
        let slot = self.router.try_start(&self.context).unwrap();
        let outcome = Outcome::failed(failure);
        self.router.record_call(&self.context, slot, &outcome);
    }

    fn owned_by(mut self, key_name: &str, subject: &str) -> Self {
        self.context.spec.owner = Owner {
            key_name: key_name.to_owned(),
            subject: subject.to_owned(),
        };
        self
    }

    fn skips_first_model(mut self) -> bool {
        self.router.skip_failing_model(&self.context, |_| true)
    }

    fn source<'a>(&'a self, messages: &'a [pb::Message]) -> PromptSource<'a> {
        PromptSource::new(&self.context, messages, &self.tools)
    }

    fn request_body(&self, messages: &[pb::Message]) -> Value {
        let target = self.router.current();
        let permit = target.uncapped_permit();
        let prepared = self.source(messages).prepare(target, permit, None);
        serde_json::from_slice(&prepared.unwrap().call.into_body()).unwrap()
    }

    /// Makes one call, and returns its report and the text that it handed on.
    async fn call(&self) -> (CallReport, String) {
        let messages = [user("Hello")];
        let source = self.source(&messages);
        let target = self.router.current();
        let permit = target.uncapped_permit();
        let prepared = source.prepare(target, permit, None).unwrap();

        let mut received = String::new();
        let on_content = |event| {
            if let ModelEvent::Text(text) = event {
                received.push_str(&text);
            }
            Ok(())
        };
        let mut call = ModelCall::new(&source, target, None, Purpose::Step);
        let report = call.run(prepared.call, on_content).await;
        (report, received)
    }
}

/// Has five turns in a row fail on the first model for this reason.
fn fail_five_turns(fixture: &Fixture, health: &Arc<ProviderHealth>, reason: ErrorReason) {
    for _ in 0..5 {
        Routed::new(fixture, health).fail(reason);
    }
}

fn skips_first_model(fixture: &Fixture, health: &Arc<ProviderHealth>) -> bool {
    Routed::new(fixture, health).skips_first_model()
}

#[tokio::test]
async fn a_call_hands_on_its_reply_and_reports_what_it_used() {
    let models = ScriptedTransport::default().reply(200, text_reply("Hi."));
    let mut turn = Routed::with_models(models).await;

    let (report, received) = turn.call().await;

    assert_eq!(received, "Hi.");
    let native = "stop".to_owned();
    assert_eq!(report.outcome, Outcome::Finished { native });
    assert_eq!(report.charge.unwrap().usage.total_tokens, 15);
    let expected = ["tokens of lab/large for Step"];
    assert_eq!(sent_lines(&mut turn.stream), expected);
}

#[tokio::test]
async fn a_call_that_the_provider_refuses_is_not_charged() {
    let models = ScriptedTransport::default().reply(429, "{}");
    let turn = Routed::with_models(models).await;

    let (report, _) = turn.call().await;

    assert!(matches!(report.outcome, Outcome::Failed { .. }));
    assert_eq!(report.charge, None);
}

#[test]
fn a_reply_that_is_cut_off_is_charged_by_an_estimate() {
    let mut usage = CallUsage::default();
    usage.set_billable(true);
    usage.observe(&ModelEvent::Text("x".repeat(400)));
    let failure = Failure::provider(ErrorReason::BadResponse, "");
    usage.observe(&ModelEvent::End(Ending::CutOff(failure)));

    let usage = usage.usage(|| 70).unwrap();

    assert!(usage.estimated);
    assert_eq!(usage.input_tokens, 70);
    assert_eq!(usage.output_tokens, 100);
}

#[tokio::test]
async fn every_call_is_followed_by_a_result_in_the_order_of_the_calls() {
    let turn = Routed::plain().await;
    let calls = [call("c1", "lookup", "{}"), call("c2", "lookup", "{}")];
    let messages = [
        user("Look both up."),
        assistant_calls(&calls),
        tool_result("c2", "found"),
    ];

    let body = turn.request_body(&messages);

    let first = &body["messages"][2];
    assert_eq!(first["tool_call_id"], "c1");
    assert!(first["content"].as_str().unwrap().contains("interrupted"));
    let second = json!({ "role": "tool", "tool_call_id": "c2", "content": "found" });
    assert_eq!(body["messages"][3], second);
}

#[tokio::test]
async fn a_model_is_retried_until_its_attempts_are_used_up() {
    let mut turn = Routed::plain().await;
    let failure = Failure::provider(ErrorReason::Unavailable, "");

    turn.fail(ErrorReason::Unavailable);
    assert!(turn.router.take_retry(&turn.context, &failure).is_some());

    turn.fail(ErrorReason::Unavailable);
    assert_eq!(turn.router.take_retry(&turn.context, &failure), None);
}

#[tokio::test]
async fn a_fallback_that_cannot_take_the_turn_is_passed_over() {
    let mut turn = Routed::plain().await;
    let failure = Failure::provider(ErrorReason::Unavailable, "");

    let router = &mut turn.router;
    router.find_fallback(|target| target.model().id == "lab/small");
    router.fall_back(failure, &turn.context.events);

    assert_eq!(turn.current_model(), "lab/small");
    let expected = ["notice Fallback lab/large: unavailable; now lab/small"];
    assert_eq!(sent_lines(&mut turn.stream), expected);
}

#[tokio::test]
async fn when_a_fallback_fails_too_the_first_failure_is_reported() {
    let mut turn = Routed::plain().await;
    let first = Failure::provider(ErrorReason::Billing, "no credit");
    turn.router.fall_back(first, &turn.context.events);
    let last = Failure::provider(ErrorReason::Timeout, "too slow");

    let reported = turn.router.failure_to_report(last, StopKind::ProviderError);

    assert_eq!(reported.reason(), ErrorReason::Billing);
    let detail = "no credit; then lab/medium: timeout: too slow";
    assert_eq!(reported.detail, detail);
}

#[tokio::test(start_paused = true)]
async fn a_model_that_keeps_failing_is_skipped_for_thirty_seconds() {
    let fixture = Fixture::new(WITH_FALLBACKS).await;
    let health = Arc::default();
    fail_five_turns(&fixture, &health, ErrorReason::Unavailable);

    tokio::time::advance(Duration::from_secs(29)).await;
    assert!(skips_first_model(&fixture, &health));

    tokio::time::advance(Duration::from_secs(1)).await;
    assert!(!skips_first_model(&fixture, &health));
}

#[tokio::test]
async fn one_callers_bad_requests_do_not_take_a_model_from_others() {
    let fixture = Fixture::new(WITH_FALLBACKS).await;
    let health = Arc::default();

    fail_five_turns(&fixture, &health, ErrorReason::RejectedRequest);

    assert!(!skips_first_model(&fixture, &health));
}

#[tokio::test]
async fn a_failure_that_the_request_may_have_caused_never_opens_the_breaker() {
    let fixture = Fixture::new(WITH_FALLBACKS).await;
    let health = Arc::default();

    for _ in 0..5 {
        let failure = Failure::provider(ErrorReason::Billing, "").specific_to_request();
        Routed::new(&fixture, &health).fail_with(failure);
    }

    assert!(!skips_first_model(&fixture, &health));
}

#[tokio::test]
async fn a_breaker_opens_only_for_the_group_that_met_the_failures() {
    let fixture = Fixture::new(WITH_FALLBACKS).await;
    let health = Arc::default();
    let turn = |key_name, subject| Routed::new(&fixture, &health).owned_by(key_name, subject);

    for _ in 0..5 {
        turn("web", "ann").fail(ErrorReason::Unavailable);
    }
    assert!(turn("web", "ann").skips_first_model());
    assert!(!turn("web", "bob").skips_first_model());

    turn("web", "bob").fail(ErrorReason::Unavailable);
    assert!(turn("web", "cy").skips_first_model());
    assert!(!turn("batch", "ann").skips_first_model());

    turn("batch", "ann").fail(ErrorReason::Unavailable);
    assert!(turn("mail", "dee").skips_first_model());
}
