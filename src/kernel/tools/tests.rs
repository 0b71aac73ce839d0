use std::collections::BTreeMap;
use std::time::Duration;

use super::dispatcher::StepResults;
use super::{
    Pause, QueuedCall, ResultReader, Resumption, SavedProgress, SessionPermissions, ToolDispatcher,
    ToolSet,
};
use crate::failure::Failure;
use crate::kernel::context::TurnContext;
use crate::kernel::events::{Host, Turn};
use crate::kernel::history::LastCall;
use crate::kernel::interrupt::Cause;
use crate::kernel::prompts::{CLOSED_BY_NEW_INPUT, NOT_RUN};
use crate::kernel::testing::{Fixture, ask, assistant_calls, call, message, result_text};
use crate::proto::part::Kind;
use crate::proto::{self as pb, Decision, ErrorReason, Hook, Need, Role};

const CONFIG: &str = "
tools:
  - name: lookup
    http: { url: 'https://tools.invalid/lookup' }
    parameters_json: '{\"type\": \"object\", \"required\": [\"id\"]}'
  - name: refund
    http: { url: 'https://tools.invalid/refund' }
    permission_tier: always_confirm
  - name: email
    http: { url: 'https://tools.invalid/email' }
    permission_tier: session_consent
  - name: weather
    description: Gives the forecast for a city.
    http: { url: 'https://tools.invalid/weather' }
    load_tier: t2
  - name: clock
  - name: delete_all
    http: { url: 'https://tools.invalid/delete' }
profiles:
  - id: agent
    model: { allow: [lab/large] }
    tools: { allow: [lookup, refund, email, weather, clock] }
";

/// A turn's tools, with nothing else of the turn.
struct Tools {
    fixture: Fixture,
    context: TurnContext,
    _stream: Turn,
    set: ToolSet,
    permissions: SessionPermissions,
}

impl Tools {
    async fn new() -> Self {
        Self::open(Host::absent(), BTreeMap::new()).await
    }

    async fn open(host: Host, switches: BTreeMap<String, bool>) -> Self {
        let fixture = Fixture::new(CONFIG).await;
        let (context, stream) = fixture.context_for(ask(""), host);
        let toolbox = &fixture.engine().toolbox;
        Self {
            set: ToolSet::new(
                &context,
                toolbox,
                &toolbox.tools().into(),
                Vec::new(),
                &switches,
            )
            .unwrap(),
            permissions: SessionPermissions::new(Vec::new()),
            fixture,
            context,
            _stream: stream,
        }
    }

    fn shown(&self) -> Vec<&str> {
        self.set.specs().iter().map(|spec| spec.name).collect()
    }

    /// How many calls reached an HTTP tool.
    fn runs(&self) -> usize {
        self.fixture.tools.arguments().len()
    }

    async fn dispatch(&self, calls: Vec<QueuedCall>) -> StepResults {
        let dispatcher = ToolDispatcher {
            context: &self.context,
            tools: &self.set,
            permissions: &self.permissions,
            reader: ResultReader::Model,
            may_pause: true,
        };
        dispatcher.dispatch(calls).await
    }

    async fn dispatch_new(&self, call: &pb::ToolCall) -> StepResults {
        self.dispatch(vec![QueuedCall::new(call.clone())]).await
    }

    /// Dispatches a call that waits, and returns the token of its pause.
    async fn pause_on(&self, call: &pb::ToolCall) -> String {
        let pending = self.dispatch_new(call).await.pending;
        let pause = Pause::issue(&self.context, pending, SavedProgress::default()).await;
        pause.unwrap().token
    }

    /// Resumes with a decision, or with new input if there is none.
    async fn resume(
        &self,
        token: &str,
        call: &pb::ToolCall,
        decision: Option<Decision>,
    ) -> Result<StepResults, Failure> {
        let decide = |decision: Decision| pb::CallDecision {
            call_id: call.id.clone(),
            decision: decision.into(),
            ..Default::default()
        };
        let resume = pb::Resume {
            token: token.to_owned(),
            decisions: decision.map(decide).into_iter().collect(),
            ..Default::default()
        };
        let paused = [LastCall {
            call,
            has_result: false,
        }];
        let has_new_input = decision.is_none();
        let resumption = Resumption::check(&self.context, &resume, &paused, has_new_input).await?;
        Ok(self.dispatch(resumption.calls).await)
    }

    async fn approve(&self, token: &str, call: &pb::ToolCall) -> Result<StepResults, Failure> {
        self.resume(token, call, Some(Decision::Approve)).await
    }
}

fn refund() -> pb::ToolCall {
    call("c1", "refund", r#"{"usd": 5}"#)
}

fn only_result(step: &StepResults) -> &str {
    assert_eq!(step.outputs.len(), 1);
    result_text(&step.outputs[0].result)
}

#[tokio::test]
async fn the_model_is_shown_the_allowed_t0_tools_and_a_loader_for_the_rest() {
    let tools = Tools::new().await;

    let expected = ["clock", "email", "load_tools", "lookup", "refund"];
    assert_eq!(tools.shown(), expected);
}

#[tokio::test]
async fn there_is_no_loader_when_nothing_is_left_to_load() {
    let switches = [("weather".to_owned(), false)].into();
    let tools = Tools::open(Host::absent(), switches).await;

    assert_eq!(tools.shown(), ["clock", "email", "lookup", "refund"]);
}

#[tokio::test]
async fn a_tool_is_shown_once_the_loaders_result_is_in_history() {
    let mut tools = Tools::new().await;
    let search = call("c1", "load_tools", r#"{"query": "forecasts"}"#);
    let mut step = tools.dispatch_new(&search).await;
    assert!(!tools.shown().contains(&"weather"));
    let result = Kind::ToolResult(step.outputs.remove(0).result);
    let history = [assistant_calls(&[search]), message(Role::Tool, result)];

    tools.set.load_from_history(&tools.context, &history);

    assert!(tools.shown().contains(&"weather"));
}

#[tokio::test]
async fn a_call_that_needs_no_consent_goes_through_the_tool_transport() {
    let tools = Tools::new().await;

    let step = tools
        .dispatch_new(&call("c1", "lookup", r#"{"id": 7}"#))
        .await;

    assert_eq!(only_result(&step), "done");
    assert_eq!(tools.fixture.tools.arguments(), [r#"{"id": 7}"#]);
}

#[tokio::test]
async fn a_call_that_may_not_run_gets_an_error_and_reaches_no_tool() {
    let calls = [
        call("not_allowed", "delete_all", "{}"),
        call("not_loaded", "weather", "{}"),
        call("breaks_the_schema", "lookup", "{}"),
    ];
    let tools = Tools::new().await;

    for call in calls {
        let step = tools.dispatch_new(&call).await;
        assert!(step.outputs[0].result.is_error, "{}", call.id);
        assert_eq!(tools.runs(), 0, "{}", call.id);
    }
}

#[tokio::test]
async fn calls_that_need_an_absent_host_wait_for_it() {
    let tools = Tools::new().await;
    let calls = [refund(), call("c2", "clock", "{}")];

    let step = tools.dispatch(calls.map(QueuedCall::new).into()).await;

    let needs: Vec<Need> = step.pending.iter().map(|call| call.wait.need()).collect();
    assert_eq!(needs, [Need::Approval, Need::Result]);
    assert_eq!(tools.runs(), 0);
}

#[tokio::test]
async fn a_turn_that_is_cancelled_while_it_asks_leaves_nothing_to_resume() {
    let host = Host::with_hooks(&[Hook::Approve.into()]).unwrap();
    let tools = Tools::open(host, BTreeMap::new()).await;
    let refund = refund();
    let cancel = async { tools.context.interrupt.raise(Cause::Cancelled) };

    // `join!` polls in order, so the question is open by the time of the cancellation.
    let (step, ()) = tokio::join!(tools.dispatch_new(&refund), cancel);

    assert!(step.pending.is_empty());
    assert_eq!(only_result(&step), NOT_RUN);
}

#[tokio::test]
async fn an_approved_call_runs_once_however_often_it_is_resumed() {
    let tools = Tools::new().await;
    let token = tools.pause_on(&refund()).await;
    tools.approve(&token, &refund()).await.unwrap();

    let repeat = tools.approve(&token, &refund()).await.unwrap();

    assert_eq!(only_result(&repeat), "done");
    assert_eq!(tools.runs(), 1);
}

#[tokio::test]
async fn an_approval_is_void_on_a_store_that_has_lost_its_data() {
    let before = Tools::new().await;
    let token = before.pause_on(&refund()).await;
    let after = Tools::new().await;

    let failure = after.approve(&token, &refund()).await.err().unwrap();

    assert_eq!(failure.reason(), ErrorReason::ExpiredToken);
    assert_eq!(after.runs(), 0);
}

#[tokio::test]
async fn an_approval_is_not_good_for_other_arguments() {
    let tools = Tools::new().await;
    let token = tools.pause_on(&refund()).await;
    let larger = call("c1", "refund", r#"{"usd": 500}"#);

    let failure = tools.approve(&token, &larger).await.err().unwrap();

    assert_eq!(failure.reason(), ErrorReason::BadToken);
}

#[tokio::test]
async fn a_token_expires_by_the_clock_that_was_passed_in() {
    let tools = Tools::new().await;
    let token = tools.pause_on(&refund()).await;
    tools.fixture.clock.advance(Duration::from_hours(25));

    let failure = tools.approve(&token, &refund()).await.err().unwrap();

    assert_eq!(failure.reason(), ErrorReason::ExpiredToken);
}

#[tokio::test]
async fn a_call_that_new_input_closed_cannot_be_approved_later() {
    let tools = Tools::new().await;
    let token = tools.pause_on(&refund()).await;
    tools.resume(&token, &refund(), None).await.unwrap();

    let late = tools.approve(&token, &refund()).await.unwrap();

    assert_eq!(only_result(&late), CLOSED_BY_NEW_INPUT);
    assert_eq!(tools.runs(), 0);
}

#[tokio::test]
async fn only_a_session_consent_tool_can_be_approved_for_the_session() {
    let tools = Tools::new().await;

    for call in [refund(), call("c2", "email", "{}")] {
        let token = tools.pause_on(&call).await;
        let decision = Some(Decision::ApproveForSession);
        tools.resume(&token, &call, decision).await.unwrap();
    }

    assert_eq!(tools.permissions.into_names(), ["email"]);
}
