//! The tools that a turn may use, and those of them that the model is shown.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Declarations, loader, own};
use crate::failure::suggest::not_among;
use crate::failure::{Failure, Faults};
use crate::kernel::emitter::Emitter;
use crate::kernel::host::Host;
use crate::kernel::resolve::Plan;
use crate::limits::RegexBudget;
use crate::limits::{ID_BYTES, TOOLS};
use crate::profile::{Profile, ToolAllowlist};
use crate::proto::{self as pb, ErrorReason, Hook, LoadTier, NoticeKind};
use crate::provider::{Builtin, ToolSpec};
use crate::tool::{ASK_USER, LOAD_TOOLS, Tool, Toolbox, Tools};

pub struct Offer {
    /// All of the operator's tools, allowed or not.
    pub configured: Arc<Tools>,
    /// Allowed and switched on.
    pub(super) available: Tools,
    /// The T1 and T2 tools that history shows to have been loaded, and those that the host declared then.
    pub(super) loaded: Tools,
    /// Switched off, or dropped for a conflict.
    withdrawn: BTreeSet<String>,
    /// Dropped for a conflict that came with the tools of the host's loader, each with whether the host knows.
    displaced: BTreeMap<String, bool>,
    builtins: Vec<Builtin>,
    pub(super) declarations: Declarations,
}

impl Offer {
    pub fn new(
        toolbox: &Toolbox,
        plan: &mut Plan,
        host: &Host,
        emitter: &Emitter,
    ) -> Result<Self, Failure> {
        let (configured, allowlist, mut faults) =
            (toolbox.tools(), &plan.profile.allowlist, Faults::default());
        let allowed = configured.iter().filter(|(name, _)| allowlist.allows(name));
        let mut available: Tools = allowed
            .map(|(name, tool)| (name.clone(), Arc::clone(tool)))
            .collect();
        available.extend(
            allowlist
                .names()
                .any(|name| name == ASK_USER)
                .then(own::ask_user)
                .flatten()
                .map(|tool| (ASK_USER.to_owned(), tool)),
        );

        let mut room = RegexBudget::default();
        for (index, declaration) in std::mem::take(&mut plan.request.dynamic_tools)
            .into_iter()
            .enumerate()
        {
            let path = format!("dynamic_tools[{index}]");
            if !allows(allowlist, &declaration.name) {
                faults.add(
                    path + ".name",
                    format!(
                        "`{:.64}` is not in the profile's `tools.allow`",
                        declaration.name
                    ),
                );
            } else if let Some(tool) =
                Tool::of_host_within(declaration, &path, &mut room, &mut faults)
                && (toolbox.may_provide(tool.name())
                    || available
                        .insert(tool.name().to_owned(), Arc::new(tool))
                        .is_some())
            {
                faults.add(path + ".name", "is the name of another tool");
            }
        }
        let is_builtin = |name: &str| Builtin::ALL.iter().any(|builtin| builtin.name() == name);
        // A tool that the host's loader may declare later can be switched off now.
        let may_come = |name: &str| {
            allows(allowlist, name) && (toolbox.may_provide(name) || host.has(Hook::LoadTools))
        };
        for name in plan
            .request
            .tools
            .keys()
            .filter(|name| !available.contains_key(*name) && !is_builtin(name) && !may_come(name))
            .take(5)
        {
            faults.add(
                "tools",
                not_among(name, "a tool of this profile", available.keys()),
            );
        }
        faults.finish(ErrorReason::InvalidRequest)?;

        let mut withdrawn: BTreeSet<_> = plan
            .request
            .tools
            .iter()
            .filter(|(_, on)| !**on)
            .map(|(name, _)| name.clone())
            .collect();
        available.retain(|name, _| !withdrawn.contains(name));
        for name in drop_conflicts(&mut available, &plan.builtins) {
            emitter.notice(NoticeKind::ToolDropped, 1, &name);
            withdrawn.insert(name);
        }
        let has_loader = available.values().any(|tool| !is_always_shown(tool))
            || (host.has(Hook::LoadTools) && !allowlist.is_empty());
        available.extend(
            has_loader
                .then(|| loader::declare(&available))
                .flatten()
                .map(|tool| (LOAD_TOOLS.to_owned(), tool)),
        );
        if available
            .values()
            .filter(|tool| is_always_shown(tool))
            .count()
            > TOOLS
        {
            return Err(Failure::at(
                ErrorReason::LimitExceeded,
                "tools",
                format!("over {TOOLS} tools would be declared; make some T1 or T2"),
            ));
        }
        Ok(Self {
            configured,
            available,
            loaded: Tools::new(),
            withdrawn,
            displaced: BTreeMap::new(),
            builtins: plan.builtins.clone(),
            declarations: Declarations::new(room),
        })
    }

    /// Works out from history what has been loaded, so that it lasts across turns and pauses.
    pub fn recall(&mut self, profile: &Profile, messages: &[pb::Message]) {
        if profile.allowlist.is_empty() {
            return;
        }
        self.loaded = loader::recall(self, profile, messages);
        let known = std::mem::take(&mut self.displaced);
        if self
            .loaded
            .keys()
            .any(|name| !self.available.contains_key(name))
        {
            let mut all = self.available.clone();
            all.extend(self.loaded.clone());
            for name in drop_conflicts(&mut all, &self.builtins) {
                self.loaded.remove(&name);
                let is_known = known.get(&name) == Some(&true);
                self.displaced.insert(name, is_known);
            }
        }
    }

    pub(super) fn announce_displaced(&mut self, emitter: &Emitter) {
        for (name, is_known) in self
            .displaced
            .iter_mut()
            .filter(|(_, is_known)| !**is_known)
        {
            emitter.notice(NoticeKind::ToolDropped, 1, name);
            *is_known = true;
        }
    }

    /// The host's loader cannot pass the allowlist, shadow a tool that exists, or bring back one that was switched off.
    pub(super) fn has_place_for(&self, profile: &Profile, name: &str) -> bool {
        let is_taken = self.configured.contains_key(name)
            || self.available.contains_key(name)
            || self.withdrawn.contains(name);
        !is_taken && allows(&profile.allowlist, name)
    }

    pub fn withdraw_all(&mut self) {
        self.available.clear();
        self.loaded.clear();
    }

    /// A tool that the model has been shown in full.
    pub fn declared(&self, name: &str) -> Option<&Arc<Tool>> {
        self.loaded.get(name).or_else(|| {
            self.available
                .get(name)
                .filter(|tool| self.is_shown_unloaded(tool))
        })
    }

    pub fn specs(&self) -> Vec<ToolSpec<'_>> {
        let mut specs: Vec<_> = self.shown().map(Tool::spec).collect();
        specs.sort_by_key(|spec| spec.name);
        specs
    }

    pub fn declared_bytes(&self) -> usize {
        self.shown()
            .map(|tool| prost::Message::encoded_len(&tool.declaration))
            .sum()
    }

    fn shown(&self) -> impl Iterator<Item = &Tool> {
        let always = self
            .available
            .values()
            .filter(|tool| self.is_shown_unloaded(tool) && !self.loaded.contains_key(tool.name()));
        always.chain(self.loaded.values()).map(Arc::as_ref)
    }

    fn is_shown_unloaded(&self, tool: &Tool) -> bool {
        is_always_shown(tool) && !self.displaced.contains_key(tool.name())
    }
}

/// A name that a request gives can be of any length, and globs are slow on a long one.
fn allows(allowlist: &ToolAllowlist, name: &str) -> bool {
    name.len() <= ID_BYTES && allowlist.allows(name)
}

/// Takes out, in order of name, each tool that conflicts with one that is still on. Gives their names.
fn drop_conflicts(tools: &mut Tools, builtins: &[Builtin]) -> Vec<String> {
    let mut declaring: Vec<_> = tools
        .values()
        .filter(|tool| !tool.declaration.conflicts_with.is_empty())
        .cloned()
        .collect();
    declaring.retain(|tool| {
        let is_on = |other: &String| {
            tools.contains_key(other) || builtins.iter().any(|it| it.name() == other)
        };
        tool.declaration.conflicts_with.iter().any(is_on) && tools.remove(tool.name()).is_some()
    });
    declaring
        .iter()
        .map(|tool| tool.name().to_owned())
        .collect()
}

pub(super) fn is_always_shown(tool: &Tool) -> bool {
    tool.declaration.load_tier() == LoadTier::T0
}
