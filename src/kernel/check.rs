//! What is valid in a config, but probably not what its author meant.

use super::Kernel;
use crate::failure::suggest::nearest;
use crate::provider::Builtin;

impl Kernel {
    pub(crate) fn warnings(&self) -> Vec<String> {
        let (mut warnings, tools) = (self.0.toolbox.warnings(), self.0.toolbox.tools());
        let set = self.profiles().current();
        warnings.extend(
            set.profiles
                .is_empty()
                .then(|| "there are no `profiles`, so no turn can run".to_owned()),
        );
        for (id, profile) in &set.profiles {
            let mut warn = |warning: String| warnings.push(format!("profile `{id}`: {warning}"));
            if profile.allowlist.allows_functions() && profile.models.max_steps == 1 {
                warn(
                    "it has tools and one step, so the model never reads a result; set `model.max_steps`"
                        .to_owned(),
                );
            }
            // Any other name may be a dynamic tool's, so only a near miss is worth a word.
            let known = || {
                tools
                    .keys()
                    .map(String::as_str)
                    .chain(Builtin::ALL.map(Builtin::name))
            };
            for name in profile
                .allowlist
                .names()
                .filter(|name| !known().any(|tool| tool == *name))
            {
                nearest(name, known()).inspect(|near| {
                    warn(format!(
                        "no configured tool is named `{name}`; did you mean `{near}`?"
                    ))
                });
            }
            for choice in profile.models.choices.values() {
                if let Some(obstacle) = profile.preflight(choice) {
                    warn(format!(
                        "every turn on {} is refused: {obstacle}",
                        choice.model.id
                    ));
                }
                if choice.model.deprecated {
                    warn(format!("{} is deprecated", choice.model.id));
                }
                if let (Err(missing), false) = (
                    choice.model.provider.credential(&choice.spec.key),
                    profile.models.policy.caller_credentials,
                ) {
                    warn(format!("{}: {missing}", choice.model.id));
                }
            }
        }
        warnings
    }
}
