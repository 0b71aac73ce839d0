//! Turns a declaration into a [`Tool`], or into faults.

use std::sync::Arc;
use std::time::Duration;

use super::{Tool, name};
use crate::failure::Faults;
use crate::limits::RegexBudget;
use crate::proto::trace::ToolSource;
use crate::proto::{self as pb, LoadTier, PermissionTier};
use crate::rule::Rule;
use crate::schema::Schema;

/// What `confirm_when` calls the arguments.
pub(super) const ARGS: &str = "args";

const ANY_OBJECT: &str = r#"{"type":"object","properties":{}}"#;
const DESCRIPTION_BYTES: usize = 64 * 1024;

impl Tool {
    /// A tool that the host runs, from the declaration at `path`.
    pub(crate) fn of_host(
        declaration: pb::ToolDeclaration,
        path: &str,
        faults: &mut Faults,
    ) -> Option<Self> {
        Self::of_host_within(declaration, path, &mut RegexBudget::default(), faults)
    }

    /// As [`Self::of_host`], for one of the many that a request can bring.
    pub(crate) fn of_host_within(
        declaration: pb::ToolDeclaration,
        path: &str,
        room: &mut RegexBudget,
        faults: &mut Faults,
    ) -> Option<Self> {
        if name::is_reserved(&declaration.name) {
            faults.add(
                format!("{path}.name"),
                format_args!("`{}` is a built-in tool", declaration.name),
            );
            return None;
        }
        Some(Self {
            source: ToolSource::Dynamic,
            ..Self::built_in(declaration, path, room, faults)?
        })
    }

    /// As [`Self::of_host`], but the name may be a reserved one.
    pub(crate) fn built_in(
        mut declaration: pb::ToolDeclaration,
        path: &str,
        room: &mut RegexBudget,
        faults: &mut Faults,
    ) -> Option<Self> {
        let named = faults.check(format_args!("{path}.name"), name::check(&declaration.name));
        let described = faults.check(
            format_args!("{path}.description"),
            description(&declaration.description),
        );
        let parameters = faults.check(
            format_args!("{path}.parameters_json"),
            parameters(&declaration.parameters_json, room),
        );
        let confirm_when = check_policy(&mut declaration, path, room, faults)?;
        named.and(described)?;
        Some(Self {
            declaration,
            source: ToolSource::Turnpike,
            trusted_result: false,
            timeout: None,
            parameters: parameters?,
            confirm_when,
            executor: None,
        })
    }
}

/// Checks the tiers, the condition and the conflicts, fills in default tiers, and gives the condition.
pub(super) fn check_policy(
    declaration: &mut pb::ToolDeclaration,
    path: &str,
    room: &mut RegexBudget,
    faults: &mut Faults,
) -> Option<Option<Rule>> {
    // An unknown number must not read as the default, which needs no consent.
    let load = faults.check(
        format_args!("{path}.load_tier"),
        LoadTier::try_from(declaration.load_tier),
    );
    let permission = faults.check(
        format_args!("{path}.permission_tier"),
        PermissionTier::try_from(declaration.permission_tier),
    );
    let conflicts = declaration
        .conflicts_with
        .iter()
        .try_for_each(|other| name::check(other));
    let conflicts = faults.check(format_args!("{path}.conflicts_with"), conflicts);
    if load? == LoadTier::Unspecified {
        declaration.set_load_tier(LoadTier::T0);
    }
    if permission? == PermissionTier::Unspecified {
        declaration.set_permission_tier(PermissionTier::Auto);
    }
    conflicts.and(faults.check(
        format_args!("{path}.confirm_when"),
        condition(declaration, room),
    ))
}

/// A configured `timeout`. A bad one is a fault, and reads as unset.
pub(super) fn timeout(
    timeout: Option<prost_types::Duration>,
    path: &str,
    faults: &mut Faults,
) -> Option<Duration> {
    let positive = Duration::try_from(timeout?)
        .ok()
        .filter(|timeout| !timeout.is_zero());
    faults.check(
        format_args!("{path}.timeout"),
        positive.ok_or("must be longer than zero"),
    )
}

fn description(text: &str) -> Result<(), String> {
    if text.len() > DESCRIPTION_BYTES {
        return Err(format!(
            "is longer than the limit of {DESCRIPTION_BYTES} bytes"
        ));
    }
    Ok(())
}

fn parameters(json: &str, room: &mut RegexBudget) -> Result<Arc<Schema>, String> {
    let schema = Schema::compile_within(if json.is_empty() { ANY_OBJECT } else { json }, room)?;
    match schema
        .value()
        .as_object()
        .map(|keywords| keywords.get("type"))
    {
        Some(kind) if kind.is_none_or(|kind| kind == "object") => Ok(schema),
        _ => Err("must be the schema of an object".into()),
    }
}

fn condition(
    declaration: &pb::ToolDeclaration,
    room: &mut RegexBudget,
) -> Result<Option<Rule>, String> {
    if declaration.confirm_when.is_empty() {
        return Ok(None);
    }
    if declaration.permission_tier() == PermissionTier::Auto {
        return Err("needs a `permission_tier` of session_consent or always_confirm".into());
    }
    Rule::compile_within(&declaration.confirm_when, &[ARGS], room).map(Some)
}
