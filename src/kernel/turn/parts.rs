//! Builds the parts of a turn from a checked request.

use std::sync::Arc;

use crate::failure::Failure;
use crate::kernel::budget::Meter;
use crate::kernel::child::ChildSpec;
use crate::kernel::compaction::{CompactionTrigger, ContextSize};
use crate::kernel::context::TurnContext;
use crate::kernel::conversation::Conversation;
use crate::kernel::engine::Engine;
use crate::kernel::events::{Host, Turn};
use crate::kernel::model::Router;
use crate::kernel::request::CheckedRequest;
use crate::kernel::tools::{SessionPermissions, ToolSet};
use crate::proto::turn_event::Event;
use crate::proto::{self as pb, ErrorReason};
use crate::tool::ToolSupply;

/// The parts of a turn whose history has been guarded, and which has had no new input yet.
///
/// Its events wait in its stream. If the request is refused later on, nobody ever reads them.
pub struct TurnParts {
    pub(super) engine: Arc<Engine>,
    pub(super) context: TurnContext,
    pub(super) conversation: Conversation,
    pub(super) tools: ToolSet,
    pub(super) permissions: SessionPermissions,
    pub(super) router: Router,
    pub(super) meter: Meter,
    pub(super) compaction: CompactionTrigger,
}

/// Whether a turn is a host's or another turn's.
pub enum Placement<'a> {
    Root {
        host: Arc<Host>,
    },
    Child {
        spec: &'a ChildSpec,
        parent_meter: &'a Meter,
    },
}

impl Placement<'_> {
    /// A turn for a host that answers no questions while it runs.
    pub fn unhosted() -> Self {
        Self::Root {
            host: Arc::new(Host::absent()),
        }
    }
}

impl TurnParts {
    /// Returns the parts, and the stream of the turn's events.
    pub fn open(
        engine: &Arc<Engine>,
        request: CheckedRequest,
        supply: &ToolSupply,
        placement: Placement<'_>,
    ) -> Result<(Self, Turn), Failure> {
        let (host, meter, child) = match placement {
            Placement::Root { host } => (host, Meter::new(&request.spec), None),
            Placement::Child { spec, parent_meter } => {
                let meter = parent_meter.child(&request.spec, spec.max_budget);
                (Arc::new(Host::absent()), meter, Some(spec))
            }
        };
        let health = Arc::clone(&engine.process.provider_health);
        let pacer = Arc::clone(&engine.process.pacer);
        let router = Router::new(&request.spec, request.models, &meter, health, pacer);
        let configured_tools = Arc::clone(&supply.tools);
        let (context, stream) = engine.open_context(request.spec, host, configured_tools);
        announce_start(&context, &router);

        let requested = request.tools;
        let mut tools = ToolSet::default();
        if child.is_none_or(|child| child.has_tools) {
            let toolbox = &engine.toolbox;
            tools = ToolSet::new(
                &context,
                toolbox,
                supply,
                requested.dynamic_tools,
                &requested.switches,
            )?;
        }

        let history = request.history;
        let context_size = ContextSize::new(&history);
        let conversation = Conversation::open(&context, history.transcript, history.field)?;
        tools.load_from_history(&context, conversation.messages());
        tools.set_choice(requested.choice)?;
        context.count_compiled(tools.compiled_bytes())?;
        let compaction = match child {
            Some(_) => CompactionTrigger::disabled(),
            None => CompactionTrigger::new(context_size?),
        };

        let parts = Self {
            engine: Arc::clone(engine),
            context,
            conversation,
            tools,
            permissions: SessionPermissions::new(requested.session_permissions),
            router,
            meter,
            compaction,
        };
        Ok((parts, stream))
    }

    /// Refuses a host that lacks a hook which the profile needs on any of the turn's models.
    pub fn check_hooks(&self) -> Result<(), Failure> {
        let profile = &self.context.spec.profile;
        let targets = std::iter::once(self.router.current()).chain(self.router.fallbacks());
        for hook in targets.flat_map(|target| profile.required_hooks(&target.choice)) {
            if !self.context.host.has_hook(hook) {
                let name = hook.as_str_name();
                let message = format!("This profile needs `RunHostedTurn` with {name}.");
                return Err(Failure::new(ErrorReason::HookFailed, message));
            }
        }
        Ok(())
    }
}

fn announce_start(context: &TurnContext, router: &Router) {
    let spec = &context.spec;
    context.events.emit(Event::Started(pb::Started {
        turn_id: spec.turn_id.clone(),
        profile: spec.profile.id().to_owned(),
        revision: spec.profile.revision.clone(),
        model: router.current().model().id.clone(),
    }));
    router.current().announce(&context.events);
}
