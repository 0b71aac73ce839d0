//! What is valid in a config, but probably not what its author meant.

use super::Kernel;
use crate::failure::suggest::nearest;
use crate::profile::{ModelChoice, Profile};
use crate::provider::ProviderTool;
use crate::tool::{ASK_USER, LOAD_TOOLS, Toolbox};

impl Kernel {
    pub(crate) fn warnings(&self) -> Vec<String> {
        let toolbox = &self.engine.toolbox;
        let mut warnings = toolbox.warnings();

        let profile_set = self.profiles().current();
        if profile_set.profiles.is_empty() {
            warnings.push("there are no `profiles`, so no turn can run".to_owned());
        }
        for (id, profile) in &profile_set.profiles {
            for warning in profile_warnings(profile, toolbox) {
                warnings.push(format!("profile `{id}`: {warning}"));
            }
        }
        warnings
    }

    /// Names the allowed tools that only a request can bring. That may well be what is meant, so
    /// these are not warnings.
    pub(crate) fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for (id, profile) in &self.profiles().current().profiles {
            for MissingTool { name, nearest } in missing_tools(profile, &self.engine.toolbox) {
                if nearest.is_none() {
                    notes.push(format!(
                        "profile `{id}`: no configured tool is named `{name}`; only a request \
                         that declares it can use it"
                    ));
                }
            }
        }
        notes
    }
}

/// An exact entry of `tools.allow` that no configured tool has.
struct MissingTool<'a> {
    name: &'a str,
    /// The tool that it is likely a misspelling of.
    nearest: Option<String>,
}

fn profile_warnings(profile: &Profile, toolbox: &Toolbox) -> Vec<String> {
    let mut warnings = Vec::new();
    if profile.allowlist.allows_functions() && profile.models.max_steps == 1 {
        let warning = "it has tools and one step, so the model never reads a result; \
            set `model.max_steps`";
        warnings.push(warning.to_owned());
    }
    for MissingTool { name, nearest } in missing_tools(profile, toolbox) {
        if let Some(nearest) = nearest {
            warnings.push(format!(
                "no configured tool is named `{name}`; did you mean `{nearest}`?"
            ));
        }
    }
    for choice in profile.models.choices.values() {
        warnings.extend(model_warnings(profile, choice));
    }
    warnings
}

fn missing_tools<'a>(profile: &'a Profile, toolbox: &Toolbox) -> Vec<MissingTool<'a>> {
    let tools = toolbox.tools();
    let mut known: Vec<&str> = tools.keys().map(String::as_str).collect();
    known.extend([ASK_USER, LOAD_TOOLS]);
    known.extend(ProviderTool::ALL.map(ProviderTool::name));

    let mut missing = Vec::new();
    for name in profile.allowlist.names() {
        if !known.contains(&name) && !toolbox.may_provide(name) {
            let nearest = nearest(name, known.iter().copied()).map(str::to_owned);
            missing.push(MissingTool { name, nearest });
        }
    }
    missing
}

fn model_warnings(profile: &Profile, choice: &ModelChoice) -> Vec<String> {
    let model = &choice.model;
    let mut warnings = Vec::new();
    if let Some(refusal) = profile.preflight(choice) {
        warnings.push(format!("every turn on {} is refused: {refusal}", model.id));
    } else {
        warnings.extend(refused_builtins(profile, choice));
    }
    if model.deprecated {
        warnings.push(format!("{} is deprecated", model.id));
    }
    if !profile.models.policy.caller_credentials
        && let Err(missing) = model.provider.credential(&choice.spec.key)
    {
        warnings.push(format!("{}: {missing}", model.id));
    }
    warnings
}

/// A wildcard allows the builtins too, but only one that is named is sure to be wanted.
fn refused_builtins(profile: &Profile, choice: &ModelChoice) -> Vec<String> {
    let mut warnings = Vec::new();
    for tool in ProviderTool::ALL {
        let name = tool.name();
        if profile.allowlist.names().any(|allowed| allowed == name)
            && let Some(refusal) = profile.preflight_builtin(choice, tool)
        {
            let model = &choice.model.id;
            warnings.push(format!(
                "every turn with `{name}` on {model} is refused: {refusal}"
            ));
        }
    }
    warnings
}
