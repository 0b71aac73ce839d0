//! Turnpike's own tools.

use std::sync::{Arc, LazyLock};

use crate::failure::Faults;
use crate::limits::RegexBudget;
use crate::proto as pb;
use crate::tool::{ASK_USER, Executor, Tool};

const ASK_USER_PARAMETERS: &str = r#"{"type":"object","properties":{"kind":{"type":"string","enum":["confirm","choice","text"]},"prompt":{"type":"string"},"options":{"type":"array","items":{"type":"string"},"description":"For a choice."}},"required":["kind","prompt"]}"#;

pub fn declare(
    name: &str,
    executor: Executor,
    description: String,
    parameters: &str,
) -> Option<Arc<Tool>> {
    let declaration = pb::ToolDeclaration {
        name: name.to_owned(),
        description,
        parameters_json: parameters.to_owned(),
        ..Default::default()
    };
    Tool::built_in(
        declaration,
        executor,
        name,
        &mut RegexBudget::default(),
        &mut Faults::default(),
    )
    .map(Arc::new)
}

pub fn ask_user() -> Option<Arc<Tool>> {
    const DESCRIPTION: &str = "Ask the user to confirm something, choose an option or type an answer, and wait for the reply.";
    static TOOL: LazyLock<Option<Arc<Tool>>> = LazyLock::new(|| {
        declare(
            ASK_USER,
            Executor::AskUser,
            DESCRIPTION.to_owned(),
            ASK_USER_PARAMETERS,
        )
    });
    TOOL.clone()
}
