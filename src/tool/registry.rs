//! The tools that all turns share, merged from their sources.

use std::collections::BTreeMap;
use std::sync::Arc;

use arc_swap::ArcSwap;
use parking_lot::Mutex;

use super::definition::Tools;

/// Reading the merged set takes no lock.
pub(super) struct ToolRegistry {
    /// The tools of the config file.
    pub configured: Tools,
    by_server: Mutex<BTreeMap<String, Tools>>,
    merged: ArcSwap<Tools>,
}

impl ToolRegistry {
    pub fn new(configured: Tools) -> Self {
        Self {
            merged: ArcSwap::from_pointee(configured.clone()),
            configured,
            by_server: Mutex::default(),
        }
    }

    pub fn tools(&self) -> Arc<Tools> {
        self.merged.load_full()
    }

    /// Replaces one server's tools. Where names clash, a configured tool wins, and then the server
    /// whose name sorts first.
    pub fn replace(&self, server: &str, tools: Tools) {
        let mut by_server = self.by_server.lock();
        by_server.insert(server.to_owned(), tools);

        let mut merged = self.configured.clone();
        for (name, tool) in by_server.values().flatten() {
            if merged.contains_key(name) {
                tracing::warn!(tool = name, "an MCP tool is left out, as its name is taken");
            } else {
                merged.insert(name.clone(), Arc::clone(tool));
            }
        }
        self.merged.store(Arc::new(merged));
    }
}
