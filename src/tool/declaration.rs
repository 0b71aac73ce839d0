//! Checks a tool's declaration, and reports the faults of its fields together.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::name;
use crate::compute::CompileBudget;
use crate::failure::Faults;
use crate::proto::{self as pb, LoadTier, PermissionTier};
use crate::rule::Rule;
use crate::schema::Schema;

/// The name that a call's arguments have in `confirm_when`.
pub(super) const ARGUMENTS_VARIABLE: &str = "args";

const ANY_OBJECT: &str = r#"{"type":"object","properties":{}}"#;
const MAX_DESCRIPTION_BYTES: usize = 64 * 1024;

/// The parts of a valid declaration that are compiled.
pub(super) struct Compiled {
    pub parameters: Arc<Schema>,
    pub confirm_when: Option<Arc<Rule>>,
}

/// The compiled part of a valid policy.
pub(super) struct CompiledPolicy {
    confirm_when: Option<Arc<Rule>>,
}

/// Checks the whole declaration, and fills in its default tiers.
pub(super) fn check(
    declaration: &mut pb::ToolDeclaration,
    path: &str,
    budget: &mut CompileBudget,
    faults: &mut Faults,
) -> Option<Compiled> {
    let name = faults.check(format_args!("{path}.name"), name::check(&declaration.name));
    let description = faults.check(
        format_args!("{path}.description"),
        check_description(&declaration.description),
    );
    let parameters = faults.check(
        format_args!("{path}.parameters_json"),
        compile_parameters(&declaration.parameters_json, budget),
    );
    let policy = check_policy(declaration, path, budget, faults);

    if name.is_none() || description.is_none() {
        return None;
    }
    Some(Compiled {
        parameters: parameters?,
        confirm_when: policy?.confirm_when,
    })
}

/// Whether checking the declaration would compile nothing.
pub fn is_compiled(declaration: &pb::ToolDeclaration) -> bool {
    let parameters = &declaration.parameters_json;
    let condition = &declaration.confirm_when;
    (parameters.is_empty() || Schema::is_cached(parameters))
        && (condition.is_empty() || Rule::is_cached(condition, &[ARGUMENTS_VARIABLE]))
}

/// Checks the tiers, the condition and the conflicts, and fills in the default tiers.
pub(super) fn check_policy(
    declaration: &mut pb::ToolDeclaration,
    path: &str,
    budget: &mut CompileBudget,
    faults: &mut Faults,
) -> Option<CompiledPolicy> {
    // An unknown number must not read as the default, which needs no consent.
    let load_tier = faults.check(
        format_args!("{path}.load_tier"),
        LoadTier::try_from(declaration.load_tier),
    );
    let permission_tier = faults.check(
        format_args!("{path}.permission_tier"),
        PermissionTier::try_from(declaration.permission_tier),
    );
    let conflicts = faults.check(
        format_args!("{path}.conflicts_with"),
        check_names(&declaration.conflicts_with),
    );

    if load_tier? == LoadTier::Unspecified {
        declaration.set_load_tier(LoadTier::T0);
    }
    if permission_tier? == PermissionTier::Unspecified {
        declaration.set_permission_tier(PermissionTier::Auto);
    }

    let confirm_when = faults.check(
        format_args!("{path}.confirm_when"),
        compile_condition(declaration, budget),
    )?;
    conflicts?;
    Some(CompiledPolicy { confirm_when })
}

/// Reads a configured `timeout`. A bad one is a fault, and reads as unset.
pub(super) fn check_timeout(
    timeout: Option<prost_types::Duration>,
    path: &str,
    faults: &mut Faults,
) -> Option<Duration> {
    match Duration::try_from(timeout?) {
        Ok(timeout) if !timeout.is_zero() => Some(timeout),
        _ => {
            faults.add(format!("{path}.timeout"), "must be longer than zero");
            None
        }
    }
}

fn check_names(names: &[String]) -> Result<(), &'static str> {
    for name in names {
        name::check(name)?;
    }
    Ok(())
}

fn check_description(text: &str) -> Result<(), String> {
    if text.len() > MAX_DESCRIPTION_BYTES {
        return Err(format!(
            "is longer than the limit of {MAX_DESCRIPTION_BYTES} bytes"
        ));
    }
    Ok(())
}

fn compile_parameters(json: &str, budget: &mut CompileBudget) -> Result<Arc<Schema>, String> {
    let json = if json.is_empty() { ANY_OBJECT } else { json };
    let schema = Schema::compile_within(json, budget)?;
    if !describes_object(schema.value()) {
        return Err("must be the schema of an object".into());
    }
    Ok(schema)
}

/// A schema that names no type is taken to describe an object. Go writes the types `null` and
/// `object` for a pointer to a struct.
fn describes_object(schema: &Value) -> bool {
    let Some(keywords) = schema.as_object() else {
        return false;
    };
    match keywords.get("type") {
        Some(Value::Array(types)) => types.iter().any(|kind| kind == "object"),
        Some(kind) => kind == "object",
        None => true,
    }
}

fn compile_condition(
    declaration: &pb::ToolDeclaration,
    budget: &mut CompileBudget,
) -> Result<Option<Arc<Rule>>, String> {
    if declaration.confirm_when.is_empty() {
        return Ok(None);
    }
    if declaration.permission_tier() == PermissionTier::Auto {
        return Err("needs a `permission_tier` of session_consent or always_confirm".into());
    }
    Rule::compile_within(&declaration.confirm_when, &[ARGUMENTS_VARIABLE], budget).map(Some)
}
