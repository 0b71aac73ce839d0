//! Finds the secrets that a config names.

use super::secret_file::{self, DEFAULT_VARIABLE, MIN_SECRET_BYTES};
use crate::config::Environment;
use crate::failure::{Failure, Faults};
use crate::proto::ErrorReason;
use crate::proto::config::Config;

const HOW_TO_MAKE: &str = "`openssl rand -hex 32` makes one";

/// The secrets that a keyring is built from. Each has the minimum length.
pub(super) struct Secrets<'a> {
    pub current: String,
    pub previous: Vec<&'a str>,
}

/// The secrets that are in environment variables.
struct FromVariables<'a> {
    /// This is `None` if the secret file is to be used, or if a fault was added.
    current: Option<&'a str>,
    previous: Vec<&'a str>,
}

/// Adds a fault for each secret that is missing, short or damaged. It writes nothing.
pub(super) fn check(config: &Config, environment: &Environment, faults: &mut Faults) {
    if current_variable(config, environment).is_none() {
        secret_file::check(environment, faults);
    }
    read_variables(config, environment, faults);
}

/// Reads the secrets, and creates the secret file if it is needed and missing.
pub(super) fn load<'a>(
    config: &Config,
    environment: &'a Environment,
) -> Result<Secrets<'a>, Failure> {
    let mut faults = Faults::default();
    let FromVariables { current, previous } = read_variables(config, environment, &mut faults);
    faults.finish(ErrorReason::InvalidConfig)?;

    let current = match current {
        Some(secret) => secret.to_owned(),
        None => secret_file::load(environment)?,
    };
    Ok(Secrets { current, previous })
}

/// The variable that must hold the current secret, or `None` if the secret file is to be used.
fn current_variable<'a>(config: &'a Config, environment: &Environment) -> Option<&'a str> {
    if !config.secret_env.is_empty() {
        return Some(&config.secret_env);
    }

    // Replicas that each made their own secret could not open what the others sealed.
    let shares_a_store = config.store.is_some();
    if shares_a_store || environment.var(DEFAULT_VARIABLE).is_some() {
        Some(DEFAULT_VARIABLE)
    } else {
        None
    }
}

fn read_variables<'a>(
    config: &Config,
    environment: &'a Environment,
    faults: &mut Faults,
) -> FromVariables<'a> {
    let current = match current_variable(config, environment) {
        Some(name) => faults.check("secret_env", read_variable(name, environment)),
        None => None,
    };

    let mut previous = Vec::new();
    for (index, name) in config.previous_secret_envs.iter().enumerate() {
        match read_variable(name, environment) {
            Ok(secret) => previous.push(secret),
            Err(message) => faults.add(format!("previous_secret_envs[{index}]"), message),
        }
    }
    FromVariables { current, previous }
}

fn read_variable<'a>(name: &str, environment: &'a Environment) -> Result<&'a str, String> {
    match environment.var(name) {
        Some(secret) if secret.len() >= MIN_SECRET_BYTES => Ok(secret),
        Some(_) => Err(format!(
            "the secret in {name} is shorter than {MIN_SECRET_BYTES} bytes; {HOW_TO_MAKE}"
        )),
        None => Err(format!(
            "set {name} to a secret of {MIN_SECRET_BYTES} bytes or more; {HOW_TO_MAKE}"
        )),
    }
}
