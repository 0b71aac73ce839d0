//! Takes each of a server's messages to the request that it concerns.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::{mpsc, oneshot};

use super::error::{McpError, RpcError};
use super::incoming::{Incoming, Outcome, read_id};
use super::outgoing::Outgoing;

/// Progress that a call has no room for is dropped.
const MAX_QUEUED_EVENTS: usize = 64;

/// Is called whenever the server's tools may have changed, or the server may be gone.
pub type OnChange = Arc<dyn Fn() + Send + Sync>;

/// Knows the requests that wait for an answer on one connection.
pub struct Router {
    state: Mutex<State>,
    on_change: OnChange,
}

#[derive(Default)]
struct State {
    last_id: u64,
    waiting: BTreeMap<u64, Waiter>,
    /// Whether a call has ended here that may run on in the server.
    has_abandoned_call: bool,
    /// Whether a question has been refused for that reason.
    refuses_questions: bool,
    /// Why no more answers will come.
    closed: Option<McpError>,
}

struct Waiter {
    kind: RequestKind,
    response: oneshot::Sender<Outcome>,
    events: mpsc::Sender<CallEvent>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RequestKind {
    /// A call to a tool, which is made for a user.
    Call,
    /// A request that Turnpike makes for itself.
    Own,
}

/// What a server says about a call before it answers it.
pub enum CallEvent {
    Progress(Box<RawValue>),
    Question {
        id: Box<RawValue>,
        params: Box<RawValue>,
    },
}

/// The receiving ends of one request.
pub struct Registration {
    pub id: u64,
    pub response: oneshot::Receiver<Outcome>,
    pub events: mpsc::Receiver<CallEvent>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ProgressParams<'a> {
    #[serde(borrow)]
    progress_token: &'a RawValue,
}

impl Router {
    pub fn new(on_change: OnChange) -> Arc<Self> {
        Arc::new(Self {
            state: Mutex::default(),
            on_change,
        })
    }

    /// Gives a new request its id. It must be followed by [`Self::forget`].
    pub fn register(&self, kind: RequestKind) -> Result<Registration, McpError> {
        let mut state = self.state.lock();
        if let Some(error) = &state.closed {
            return Err(McpError::NotSent(error.to_string()));
        }

        let (response_sender, response) = oneshot::channel();
        let (event_sender, events) = mpsc::channel(MAX_QUEUED_EVENTS);
        state.last_id += 1;
        let id = state.last_id;
        let waiter = Waiter {
            kind,
            response: response_sender,
            events: event_sender,
        };
        state.waiting.insert(id, waiter);
        Ok(Registration {
            id,
            response,
            events,
        })
    }

    /// Stops waiting for a request that the server may still be working on. Returns whether it had
    /// no answer yet.
    pub fn forget(&self, id: u64) -> bool {
        let mut state = self.state.lock();
        let Some(waiter) = state.waiting.remove(&id) else {
            return false;
        };
        if waiter.kind == RequestKind::Call {
            state.has_abandoned_call = true;
        }
        true
    }

    pub fn is_waiting_for(&self, id: u64) -> bool {
        self.state.lock().waiting.contains_key(&id)
    }

    /// Ends a request. An outcome for one that has ended already is dropped.
    pub fn resolve(&self, id: u64, outcome: Outcome) {
        let mut state = self.state.lock();
        let Some(waiter) = state.waiting.remove(&id) else {
            return;
        };
        if waiter.kind == RequestKind::Call && matches!(outcome, Err(McpError::Broken(_))) {
            state.has_abandoned_call = true;
        }
        _ = waiter.response.send(outcome);
    }

    /// `stream_of` is the request on whose own HTTP stream the message came. Returns the reply, if
    /// the message needs one at once.
    pub fn route(&self, message: Incoming, stream_of: Option<u64>) -> Option<Outgoing> {
        match message {
            Incoming::Response { id, outcome } => {
                self.resolve(id.or(stream_of)?, outcome);
                None
            }
            Incoming::Notification { method, params } => {
                self.notify(&method, params);
                None
            }
            Incoming::Request { id, method, params } => match (method.as_str(), params) {
                ("ping", _) => Some(Outgoing::result(&id, "{}")),
                ("elicitation/create", Some(params)) => self.pass_question(id, params, stream_of),
                _ => {
                    let code = RpcError::METHOD_NOT_FOUND;
                    Some(Outgoing::error(&id, code, "Method not found"))
                }
            },
        }
    }

    /// Fails every request, now and later.
    pub fn close(&self, error: McpError) {
        let mut state = self.state.lock();
        for waiter in std::mem::take(&mut state.waiting).into_values() {
            _ = waiter.response.send(Err(error.clone()));
        }
        state.closed.get_or_insert(error);
    }

    pub fn is_closed(&self) -> bool {
        self.state.lock().closed.is_some()
    }

    pub fn refuses_questions(&self) -> bool {
        self.state.lock().refuses_questions
    }

    /// Has the server's tools listed again, which also shows whether it is still there.
    pub fn report_change(&self) {
        (self.on_change)();
    }

    fn notify(&self, method: &str, params: Option<Box<RawValue>>) {
        match (method, params) {
            // Tools may have changed between their last listing and the start of a subscription.
            (
                "notifications/tools/list_changed" | "notifications/subscriptions/acknowledged",
                _,
            ) => {
                self.report_change();
            }
            ("notifications/progress", Some(params)) => {
                let progress = serde_json::from_str::<ProgressParams<'_>>(params.get());
                let id = progress.ok().and_then(|it| read_id(it.progress_token));
                let state = self.state.lock();
                if let Some(waiter) = id.and_then(|id| state.waiting.get(&id)) {
                    _ = waiter.events.try_send(CallEvent::Progress(params));
                }
            }
            _ => {}
        }
    }

    fn pass_question(
        &self,
        id: Box<RawValue>,
        params: Box<RawValue>,
        stream_of: Option<u64>,
    ) -> Option<Outgoing> {
        let message = "The client cannot tell which user this question is for.";
        let refusal = Outgoing::error(&id, RpcError::INTERNAL, message);

        let mut state = self.state.lock();
        if let Some(call) = state.asking_call(stream_of)
            && let Ok(place) = call.events.try_reserve()
        {
            place.send(CallEvent::Question { id, params });
            return None;
        }
        if stream_of.is_none() && state.has_abandoned_call {
            state.refuses_questions = true;
        }
        Some(refusal)
    }
}

impl State {
    /// A question does not name its call. Unless it came on that call's own stream, it is passed on
    /// only while no other call can be the one that asks, lest one user see another's question.
    fn asking_call(&self, stream_of: Option<u64>) -> Option<&Waiter> {
        let is_call = |waiter: &&Waiter| waiter.kind == RequestKind::Call;
        if let Some(id) = stream_of {
            return self.waiting.get(&id).filter(is_call);
        }

        if self.has_abandoned_call {
            return None;
        }
        let mut calls = self.waiting.values().filter(is_call);
        let first = calls.next()?;
        match calls.next() {
            Some(_) => None,
            None => Some(first),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::incoming::parse;
    use super::*;

    const QUESTION: &str = r#"{"id":"q","method":"elicitation/create","params":{}}"#;

    fn router() -> Arc<Router> {
        Router::new(Arc::new(|| {}))
    }

    fn route(router: &Router, message: &str, stream_of: Option<u64>) -> Option<String> {
        let message = parse(message.as_bytes()).remove(0);
        router.route(message, stream_of).map(|reply| reply.json)
    }

    #[test]
    fn a_question_goes_to_the_only_call() {
        let router = router();
        let _listing = router.register(RequestKind::Own).unwrap();
        let mut call = router.register(RequestKind::Call).unwrap();

        assert_eq!(route(&router, QUESTION, None), None);

        assert!(call.events.try_recv().is_ok());
    }

    #[test]
    fn a_question_goes_to_neither_of_two_calls() {
        let router = router();
        let mut anns = router.register(RequestKind::Call).unwrap();
        let mut bobs = router.register(RequestKind::Call).unwrap();

        let reply = route(&router, QUESTION, None).unwrap();

        assert!(reply.contains("which user"), "{reply}");
        assert!(anns.events.try_recv().is_err());
        assert!(bobs.events.try_recv().is_err());
    }

    #[test]
    fn a_question_goes_to_the_call_on_whose_stream_it_came() {
        let router = router();
        let mut anns = router.register(RequestKind::Call).unwrap();
        let mut bobs = router.register(RequestKind::Call).unwrap();

        assert_eq!(route(&router, QUESTION, Some(bobs.id)), None);

        assert!(anns.events.try_recv().is_err());
        assert!(bobs.events.try_recv().is_ok());
    }

    #[test]
    fn the_question_of_a_call_that_timed_out_does_not_go_to_the_next() {
        let router = router();
        let anns = router.register(RequestKind::Call).unwrap();
        router.forget(anns.id);
        let _bobs = router.register(RequestKind::Call).unwrap();

        assert!(route(&router, QUESTION, None).is_some());
        assert!(router.refuses_questions());
    }

    #[test]
    fn a_ping_is_answered_and_any_other_request_refused() {
        let router = router();

        let pong = route(&router, r#"{"id":"a","method":"ping"}"#, None).unwrap();
        let refusal = route(&router, r#"{"id":2,"method":"roots/list"}"#, None).unwrap();

        assert_eq!(pong, r#"{"jsonrpc":"2.0","id":"a","result":{}}"#);
        assert!(refusal.contains("-32601"), "{refusal}");
    }
}
