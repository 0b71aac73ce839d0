//! Checks a request and builds its turn's parts, off the async threads if that has to compile.

use std::sync::Arc;

use super::Kernel;
use crate::failure::Failure;
use crate::kernel::caller::Caller;
use crate::kernel::engine::Engine;
use crate::kernel::events::Turn;
use crate::kernel::request::InputFields;
use crate::kernel::tools::has_load_records;
use crate::kernel::turn::{Placement, TurnParts};
use crate::proto::{self as pb, ErrorReason};
use crate::schema::Schema;
use crate::tool::{Selection, ToolSupply, is_compiled};

/// A turn that has had no new input yet.
pub(super) struct OpenedTurn {
    pub parts: TurnParts,
    pub stream: Turn,
    pub fields: InputFields,
}

impl Kernel {
    pub(super) async fn open_turn(
        &self,
        request: pb::RunTurnRequest,
        caller: Caller,
        placement: Placement<'static>,
    ) -> Result<OpenedTurn, Failure> {
        let must_compile = must_compile(&request);
        let key_name = caller.key_name.clone();
        let check = |engine: &Arc<Engine>| engine.request_checker().check_turn(request, caller);
        let (request, fields) = self.run_step(must_compile, &key_name, check).await?;

        let selection = Selection::Turn {
            switches: &request.tools.switches,
            dynamic_tools: &request.tools.dynamic_tools,
        };
        let supply = self.engine.supply_tools(&request.spec, selection).await?;

        let open = move |engine: &Arc<Engine>| TurnParts::open(engine, request, &supply, placement);
        let (parts, stream) = self.run_step(must_compile, &key_name, open).await?;
        Ok(OpenedTurn {
            parts,
            stream,
            fields,
        })
    }

    pub(super) async fn open_compaction(
        &self,
        request: pb::CompactHistoryRequest,
        caller: Caller,
    ) -> Result<(TurnParts, Turn), Failure> {
        let must_compile = has_load_records(&request.history);
        let key_name = caller.key_name.clone();
        let open = |engine: &Arc<Engine>| {
            let request = engine.request_checker().check_compaction(request, caller)?;
            let supply = ToolSupply::from(engine.toolbox.tools());
            TurnParts::open(engine, request, &supply, Placement::unhosted())
        };
        self.run_step(must_compile, &key_name, open).await
    }

    async fn run_step<T: Send + 'static>(
        &self,
        must_compile: bool,
        key_name: &str,
        step: impl FnOnce(&Arc<Engine>) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        if !must_compile {
            return step(&self.engine);
        }

        let engine = Arc::clone(&self.engine);
        let workers = &self.engine.process.workers;
        match Box::pin(workers.offload(key_name, move || step(&engine))).await {
            Ok(outcome) => outcome,
            Err(over_budget) => {
                let message = format!("Reading the request's schemas {over_budget}.");
                Err(Failure::new(ErrorReason::LimitExceeded, message))
            }
        }
    }
}

/// Whether the request may bring a schema or a rule that is not in a cache.
fn must_compile(request: &pb::RunTurnRequest) -> bool {
    let output_schema = &request.output_schema_json;
    if !output_schema.is_empty() && !Schema::is_cached(output_schema) {
        return true;
    }
    if !request.dynamic_tools.iter().all(is_compiled) {
        return true;
    }
    let input = request.input.as_ref();
    input.is_some_and(|input| has_load_records(&input.history))
}
