//! A tool: how one is made from a declaration, and how it is called.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::credentials::{CallerToken, ToolCredentials};
use super::declaration::{self, ARGUMENTS_VARIABLE};
use super::executor::{Executor, RemoteExecutor};
use super::output::CallOutcome;
use super::request::{Continuation, ToolRequest};
use super::result::{error_result, timeout_message};
use super::timer::CallTimer;
use super::transport::CallContext;
use super::{arguments, name};
use crate::compute::CompileBudget;
use crate::failure::Faults;
use crate::proto::elicitation::Mode;
use crate::proto::trace::ToolSource;
use crate::proto::{self as pb, PermissionTier};
use crate::provider::ToolSpec;
use crate::rule::Rule;
use crate::schema::Schema;

/// The wait before a call is sent again to a server that asked only for that. It doubles each time.
const FIRST_RESEND_DELAY: Duration = Duration::from_millis(50);
const MAX_RESEND_DELAY: Duration = Duration::from_secs(2);

/// Tools by name.
pub type Tools = BTreeMap<String, Arc<Tool>>;

/// A declaration that passed its checks, and what runs it.
///
/// Every provider accepts its name, its parameters are the schema of an object, and its tiers are
/// never unspecified.
pub struct Tool {
    pub declaration: pb::ToolDeclaration,
    pub source: ToolSource,
    /// Its results skip the input guards.
    pub trusted_result: bool,
    /// Its own limit on a call, in place of the config's `tool_timeout`.
    pub timeout: Option<Duration>,
    parameters: Arc<Schema>,
    confirm_when: Option<Arc<Rule>>,
    pub(super) executor: Executor,
}

impl Tool {
    /// A tool that the host runs, from the declaration at `path`.
    pub(crate) fn for_host(
        declaration: pb::ToolDeclaration,
        path: &str,
        faults: &mut Faults,
    ) -> Option<Self> {
        Self::for_host_with_budget(declaration, path, &mut CompileBudget::default(), faults)
    }

    /// As [`Self::for_host`], for one of a request's tools, which share a budget.
    pub(crate) fn for_host_with_budget(
        declaration: pb::ToolDeclaration,
        path: &str,
        budget: &mut CompileBudget,
        faults: &mut Faults,
    ) -> Option<Self> {
        if name::is_reserved(&declaration.name) {
            faults.add(
                format!("{path}.name"),
                format_args!("`{}` is a built-in tool", declaration.name),
            );
            return None;
        }
        let mut tool = Self::built_in(declaration, Executor::Host, path, budget, faults)?;
        tool.source = ToolSource::Dynamic;
        Some(tool)
    }

    /// One of Turnpike's own tools, which may have a reserved name.
    pub(crate) fn built_in(
        mut declaration: pb::ToolDeclaration,
        executor: Executor,
        path: &str,
        budget: &mut CompileBudget,
        faults: &mut Faults,
    ) -> Option<Self> {
        let compiled = declaration::check(&mut declaration, path, budget, faults)?;
        Some(Self {
            declaration,
            source: ToolSource::Turnpike,
            trusted_result: false,
            timeout: None,
            parameters: compiled.parameters,
            confirm_when: compiled.confirm_when,
            executor,
        })
    }

    pub fn name(&self) -> &str {
        &self.declaration.name
    }

    /// The tool as a model is told of it.
    pub fn spec(&self) -> ToolSpec<'_> {
        ToolSpec {
            name: self.name(),
            description: &self.declaration.description,
            parameters: self.parameters.value(),
        }
    }

    pub fn parameters(&self) -> &Schema {
        &self.parameters
    }

    pub fn executor(&self) -> &Executor {
        &self.executor
    }

    /// Names who gets its arguments. Tools of one origin may be given each other's secrets. Hosts
    /// store origins, sealed, so their form must not change.
    pub fn origin(&self) -> String {
        self.executor.origin()
    }

    /// The name of the MCP server that runs it, if one does.
    pub fn server_name(&self) -> Option<&str> {
        match &self.executor {
            Executor::Mcp(mcp) => Some(mcp.server_name()),
            _ => None,
        }
    }

    /// The entry of a request's `tool_credentials` that its calls need, if they need one.
    pub fn token_name(&self) -> Option<&str> {
        match &self.executor {
            Executor::Http(http) if http.endpoint.takes_caller_token() => Some(self.name()),
            Executor::Mcp(mcp) if mcp.connection.is_callers() => Some(mcp.server_name()),
            _ => None,
        }
    }

    /// An error is a message from which the model can correct the arguments. This spends steps.
    pub fn check_arguments(&self, json: &str) -> Result<(), String> {
        arguments::check(json, &self.parameters)
    }

    /// The consent that a call with these arguments needs. A `confirm_when` that fails to evaluate
    /// counts as true. This spends steps.
    pub fn consent(&self, arguments_json: &str) -> PermissionTier {
        let arguments_json = arguments::or_empty_object(arguments_json);
        if let Some(condition) = &self.confirm_when
            && let Ok(false) = condition.test_exactly(ARGUMENTS_VARIABLE, arguments_json)
        {
            return PermissionTier::Auto;
        }
        self.declaration.permission_tier()
    }

    /// Takes the secrets that the tool was given out of a text that it wrote.
    pub fn mask(&self, text: String, credentials: &ToolCredentials) -> String {
        match self.executor.as_remote() {
            Some(executor) => executor.mask(text, self.caller_token(credentials)),
            None => text,
        }
    }

    /// Checks that its server may ask, and takes credentials out of the question. An error
    /// follows the words "its server".
    pub fn review_question(
        &self,
        question: &mut pb::Elicitation,
        credentials: &ToolCredentials,
    ) -> Result<(), String> {
        let Executor::Mcp(mcp) = &self.executor else {
            return Ok(());
        };
        if !mcp.connection.offers_elicitation() {
            return Err("asked the user a question, which `elicitation: false` forbids".to_owned());
        }

        question.message = mcp.connection.mask(std::mem::take(&mut question.message));
        if let Some(Mode::SchemaJson(text) | Mode::Url(text)) = &mut question.mode {
            *text = mcp.connection.mask_credentials(std::mem::take(text));
        }
        if let Some(token) = self.caller_token(credentials) {
            token.review_question(question);
        }
        Ok(())
    }

    /// Runs a call to an HTTP or MCP tool, until it has a result or questions for the user.
    /// Whatever goes wrong becomes an error result, for the model to read.
    pub async fn run(&self, call: &pb::ToolCall, context: CallContext<'_>) -> CallOutcome {
        let Some(executor) = self.executor.as_remote() else {
            let result = error_result(&call.id, "Only the host can run this tool.");
            return CallOutcome::Finished(result.into());
        };
        let limits = executor.limits();
        let timeout = self.timeout.unwrap_or(limits.tool_timeout);

        let timer = CallTimer::new(context.listener);
        let context = CallContext {
            listener: &timer,
            ..context
        };
        let outcome = tokio::select! {
            biased;
            outcome = self.send(call, context, executor) => outcome,
            () = timer.expire(timeout) => Err(timeout_message(timeout)),
        };

        let mut outcome = match outcome {
            Ok(outcome) => outcome,
            Err(message) => CallOutcome::Finished(error_result("", message).into()),
        };
        if let CallOutcome::Finished(output) = &mut outcome {
            output.result.call_id.clone_from(&call.id);
            if let Some(token) = self.caller_token(context.credentials) {
                token.review_output(output);
            }
            output.truncate(limits);
        }
        outcome
    }

    /// Sends the call, and sends it again for as long as its server asks only for that.
    async fn send(
        &self,
        call: &pb::ToolCall,
        context: CallContext<'_>,
        executor: RemoteExecutor<'_>,
    ) -> Result<CallOutcome, String> {
        let caller_token = self.caller_token(context.credentials);
        let mut resend: Option<Continuation> = None;
        let mut delay = FIRST_RESEND_DELAY;
        loop {
            let request = ToolRequest {
                arguments: arguments::or_empty_object(&call.arguments_json),
                subject: context.subject,
                tool_context: context.tool_context,
                idempotency_key: context.idempotency_key,
                hidden_values: context.hidden_values,
                caller_token,
                trace_context: context.trace_context,
                continuation: resend.as_ref().or(context.continuation),
                listener: context.listener,
            };
            // The transport's future is boxed, so a turn's future needs no room for either client.
            let reply = context
                .transport
                .send(self.name(), request, executor)
                .await?;

            let mask = |error| executor.mask(error, caller_token);
            let request_state = match reply.read(executor.limits(), mask)? {
                CallOutcome::InputRequired(input) if input.questions.is_empty() => {
                    input.request_state
                }
                outcome => return Ok(outcome),
            };
            resend = Some(Continuation {
                input_responses: None,
                request_state,
            });
            tokio::time::sleep(delay).await;
            delay = MAX_RESEND_DELAY.min(delay * 2);
        }
    }

    fn caller_token<'a>(&self, credentials: &'a ToolCredentials) -> Option<&'a CallerToken> {
        credentials.get(self.token_name()?)
    }
}

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tool")
            .field("name", &self.name())
            .finish_non_exhaustive()
    }
}
