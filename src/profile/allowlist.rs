//! `tools.allow`: the names that a profile's tools must match.

use wildmatch::WildMatch;

use crate::failure::Faults;
use crate::limits::MAX_TOOLS;
use crate::proto as pb;
use crate::provider::ProviderTool;

const MAX_ENTRY_BYTES: usize = 64;

/// The tools that a profile's turns may use, as names with the wildcards `*` and `?`. An empty list
/// allows none.
#[derive(Debug)]
pub struct ToolAllowlist(Vec<Entry>);

#[derive(Debug)]
struct Entry {
    text: String,
    pattern: WildMatch,
}

impl ToolAllowlist {
    pub(super) fn compile(source: &pb::Profile, path: &str, faults: &mut Faults) -> Self {
        let Some(tools) = &source.tools else {
            return Self(Vec::new());
        };
        let path = format!("{path}.tools.allow");
        if tools.allow.len() > MAX_TOOLS {
            faults.add(&path, format!("has more than {MAX_TOOLS} entries"));
        }

        let mut entries = Vec::new();
        for (index, text) in tools.allow.iter().enumerate() {
            if !can_match_a_tool(text) {
                let message = format!(
                    "can match no tool: use up to {MAX_ENTRY_BYTES} letters, digits, `_`, `-` and \
                     the wildcards `*` and `?`"
                );
                faults.add(format!("{path}[{index}]"), message);
            }
            entries.push(Entry {
                text: text.clone(),
                pattern: WildMatch::new(text),
            });
        }
        Self(entries)
    }

    pub fn allows(&self, tool: &str) -> bool {
        self.0.iter().any(|entry| entry.pattern.matches(tool))
    }

    /// Lists the entries that have no wildcard.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .map(|entry| entry.text.as_str())
            .filter(|text| !text.contains(['*', '?']))
    }

    /// Whether an entry with a wildcard can match a name that begins with `prefix`.
    pub fn has_wildcard_for(&self, prefix: &str) -> bool {
        self.0.iter().any(|entry| {
            let text = entry.text.as_str();
            text.contains(['*', '?']) && can_begin_with(text, prefix)
        })
    }

    /// Whether anything but providers' builtins is allowed.
    pub fn allows_functions(&self) -> bool {
        self.0.iter().any(|entry| !is_provider_tool(&entry.text))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

fn can_begin_with(pattern: &str, prefix: &str) -> bool {
    let mut pattern = pattern.bytes();
    for byte in prefix.bytes() {
        match pattern.next() {
            Some(b'*') => return true,
            Some(next) if next == byte || next == b'?' => {}
            _ => return false,
        }
    }
    true
}

fn can_match_a_tool(entry: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-*?".contains(&byte);
    !entry.is_empty() && entry.len() <= MAX_ENTRY_BYTES && entry.bytes().all(is_allowed)
}

fn is_provider_tool(name: &str) -> bool {
    ProviderTool::ALL
        .iter()
        .any(|provider_tool| provider_tool.name() == name)
}
