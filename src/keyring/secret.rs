//! Where the secrets come from: the environment, or a file that is made on first use.

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::sync::OnceLock;

use ring::rand::{SystemRandom, generate};

use crate::config::Environment;
use crate::config::folders;
use crate::failure::{Failure, Faults};
use crate::proto::ErrorReason;
use crate::proto::config::Config;

const DEFAULT_VARIABLE: &str = "TURNPIKE_SECRET";
const SHORTEST: usize = 32;
const HOW_TO_MAKE: &str = "`openssl rand -hex 32` makes one";

/// The current secret, and the previous ones.
pub(super) fn load<'a>(
    config: &Config,
    environment: &'a Environment,
) -> Result<(String, Vec<&'a str>), Failure> {
    let mut faults = Faults::default();
    let current = match config.secret_env.as_str() {
        // Replicas that each made their own could not open what the others sealed.
        "" if config.store.is_none() && environment.var(DEFAULT_VARIABLE).is_none() => None,
        "" => faults.check("secret_env", variable(DEFAULT_VARIABLE, environment)),
        name => faults.check("secret_env", variable(name, environment)),
    };
    let previous = (config.previous_secret_envs.iter().enumerate())
        .filter_map(|(index, name)| {
            faults.check(
                format!("previous_secret_envs[{index}]"),
                variable(name, environment),
            )
        })
        .collect();
    faults.finish(ErrorReason::InvalidConfig)?;
    Ok((
        current.map_or_else(|| default(environment), |secret| Ok(secret.to_owned()))?,
        previous,
    ))
}

fn variable<'a>(name: &str, environment: &'a Environment) -> Result<&'a str, String> {
    match environment.var(name) {
        Some(secret) if secret.len() >= SHORTEST => Ok(secret),
        Some(_) => Err(format!(
            "the secret in {name} is shorter than {SHORTEST} bytes; {HOW_TO_MAKE}"
        )),
        None => Err(format!(
            "set {name} to a secret of {SHORTEST} bytes or more; {HOW_TO_MAKE}"
        )),
    }
}

fn default(environment: &Environment) -> Result<String, Failure> {
    // One for the process, so that a reload keeps the secret even where it cannot be written down.
    static UNSAVED: OnceLock<String> = OnceLock::new();

    let random = generate::<[u8; SHORTEST]>(&SystemRandom::new())
        .map_err(|_| Failure::new(ErrorReason::Internal, "the system gives no random numbers"))?;
    let fresh = hex::encode(random.expose());
    let folder = folders::state(environment).ok_or_else(|| io::Error::other("HOME is not set"));
    match folder.and_then(|folder| Ok((keep(&folder, &fresh)?, folder))) {
        Ok((secret, _)) if secret.len() >= SHORTEST => Ok(secret),
        Ok((_, folder)) => {
            let message = format!(
                "the secret in {} is damaged; delete it to have a new one made",
                folder.display()
            );
            Err(Failure::at(
                ErrorReason::InvalidConfig,
                "secret_env",
                message,
            ))
        }
        Err(error) => {
            tracing::warn!(%error, "cannot keep a secret, so paused turns will not survive a restart; set {DEFAULT_VARIABLE}");
            Ok(UNSAVED.get_or_init(|| fresh).clone())
        }
    }
}

/// The secret in `folder`, which becomes `fresh` if there is none yet.
fn keep(folder: &Path, fresh: &str) -> io::Result<String> {
    let path = folder.join("secret");
    if !path.try_exists()? {
        fs::create_dir_all(folder)?;
        let draft = folder.join(format!("secret.{}", uuid::Uuid::new_v4()));
        // A link appears whole and never replaces a file, so processes that start together agree on one secret.
        let linked = write_private(&draft, fresh).and_then(|()| fs::hard_link(&draft, &path));
        let removed = fs::remove_file(&draft);
        linked
            .or_else(|error| if path.exists() { Ok(()) } else { Err(error) })
            .and(removed)?;
    }
    Ok(fs::read_to_string(path)?.trim().to_owned())
}

fn write_private(path: &Path, secret: &str) -> io::Result<()> {
    let mut options = fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.write(true).create_new(true).open(path)?;
    writeln!(file, "{secret}")?;
    file.sync_all()
}
