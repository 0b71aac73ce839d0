//! The tools that the host's loader declared. History can hold any number, so each is compiled once a turn, within bounds.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::Value;

use crate::failure::Faults;
use crate::limits::RegexBudget;
use crate::limits::TOOLS;
use crate::tool::Tool;

pub struct Declarations(Mutex<Tried>);

struct Tried {
    /// By their JSON. One that is invalid counts too.
    tools: BTreeMap<String, Option<Arc<Tool>>>,
    room: RegexBudget,
}

impl Declarations {
    pub fn new(room: RegexBudget) -> Self {
        Self(Mutex::new(Tried {
            tools: BTreeMap::new(),
            room,
        }))
    }

    /// From the ProtoJSON of a `ToolDeclaration`.
    pub fn compile(&self, declaration: &Value) -> Option<Arc<Tool>> {
        let (json, mut tried) = (
            declaration.to_string(),
            self.0.lock().unwrap_or_else(PoisonError::into_inner),
        );
        if tried.tools.len() < TOOLS && !tried.tools.contains_key(&json) {
            let tool = crate::json::from_str(&json).ok().and_then(|declaration| {
                Tool::of_host_within(declaration, "", &mut tried.room, &mut Faults::default())
            });
            tried.tools.insert(json.clone(), tool.map(Arc::new));
        }
        tried.tools.get(&json)?.clone()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_repeat_is_not_compiled_again_and_invalid_ones_use_up_the_tries() {
        let declarations = Declarations::new(RegexBudget::default());
        let named = |name: &str| declarations.compile(&json!({"name": name}));
        let first = named("clock").unwrap();
        assert!((1..TOOLS).all(|index| named(&format!("{index} is no name")).is_none()));
        assert!(Arc::ptr_eq(&first, &named("clock").unwrap()) && named("calendar").is_none());
    }
}
