//! `tools.allow`: the names that a profile's tools must match.

use wildmatch::WildMatch;

use crate::failure::Faults;
use crate::limits::TOOLS;
use crate::proto as pb;
use crate::provider::Builtin;

#[derive(Debug)]
pub struct ToolAllowlist(Vec<(String, WildMatch)>);

impl ToolAllowlist {
    pub fn allows(&self, tool: &str) -> bool {
        self.0.iter().any(|(_, pattern)| pattern.matches(tool))
    }

    /// The entries with no wildcard.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .map(|(entry, _)| entry.as_str())
            .filter(|entry| !entry.contains(['*', '?']))
    }

    /// Whether anything but providers' builtins is allowed.
    pub fn allows_functions(&self) -> bool {
        self.0
            .iter()
            .any(|(entry, _)| Builtin::ALL.iter().all(|builtin| builtin.name() != entry))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn compile(source: &pb::Profile, at: &str, faults: &mut Faults) -> Self {
        let allow = source.tools.as_ref().map_or(&[][..], |tools| &tools.allow);
        if allow.len() > TOOLS {
            faults.add(
                format!("{at}.tools.allow"),
                format!("has more than {TOOLS} entries"),
            );
        }
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-*?".contains(&byte);
        for (index, entry) in allow.iter().enumerate() {
            if entry.is_empty() || entry.len() > 64 || !entry.bytes().all(allowed) {
                let message = "can match no tool: use up to 64 letters, digits, `_`, `-` and the wildcards `*` and `?`";
                faults.add(format!("{at}.tools.allow[{index}]"), message);
            }
        }
        Self(
            allow
                .iter()
                .map(|entry| (entry.clone(), WildMatch::new(entry)))
                .collect(),
        )
    }
}
