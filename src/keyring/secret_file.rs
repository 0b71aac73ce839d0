//! The file in the state folder that holds the secret when no variable does.

use std::fs;
use std::io::{self, Write};
#[cfg(unix)]
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::OnceLock;

use ring::rand::{SystemRandom, generate};
use uuid::Uuid;

use crate::config::{Environment, folders};
use crate::failure::{Failure, Faults};
use crate::proto::ErrorReason;

/// The variable that takes the file's place when it is set.
pub(super) const DEFAULT_VARIABLE: &str = "TURNPIKE_SECRET";
pub(super) const MIN_SECRET_BYTES: usize = 32;

const FILE_NAME: &str = "secret";

/// Adds a fault if the file exists and is damaged. A file that cannot be read is no fault, since
/// [`load`] goes on without it.
pub(super) fn check(environment: &Environment, faults: &mut Faults) {
    let Some(folder) = folders::state(environment) else {
        return;
    };
    if read(&folder).is_ok_and(|secret| secret.len() < MIN_SECRET_BYTES) {
        faults.add("secret_env", damaged_message(&folder));
    }
}

/// The secret in the file, which is created on first use. Where the file cannot be written or
/// read, the secret lasts until the process ends.
pub(super) fn load(environment: &Environment) -> Result<String, Failure> {
    let new_secret = random_secret()?;
    let Some(folder) = folders::state(environment) else {
        return Ok(unsaved(new_secret, &io::Error::other("HOME is not set")));
    };

    match read_or_create(&folder, &new_secret) {
        Ok(secret) if secret.len() >= MIN_SECRET_BYTES => Ok(secret),
        Ok(_) => Err(Failure::at(
            ErrorReason::InvalidConfig,
            "secret_env",
            damaged_message(&folder),
        )),
        Err(error) => Ok(unsaved(new_secret, &error)),
    }
}

fn random_secret() -> Result<String, Failure> {
    let random = generate::<[u8; MIN_SECRET_BYTES]>(&SystemRandom::new())
        .map_err(|_| Failure::new(ErrorReason::Internal, "the system gives no random numbers"))?;
    Ok(hex::encode(random.expose()))
}

fn damaged_message(folder: &Path) -> String {
    format!(
        "the secret in {} is damaged; delete it to have a new one made",
        folder.display()
    )
}

/// Warns that the file cannot be used. The process has one unsaved secret, so a reload keeps it.
fn unsaved(new_secret: String, error: &io::Error) -> String {
    static UNSAVED: OnceLock<String> = OnceLock::new();

    tracing::warn!(
        %error,
        "cannot keep a secret, so paused turns will not survive a restart; set {DEFAULT_VARIABLE}"
    );
    UNSAVED.get_or_init(|| new_secret).clone()
}

fn read_or_create(folder: &Path, new_secret: &str) -> io::Result<String> {
    if !folder.join(FILE_NAME).try_exists()? {
        create(folder, new_secret)?;
    }
    read(folder)
}

fn read(folder: &Path) -> io::Result<String> {
    let content = fs::read_to_string(folder.join(FILE_NAME))?;
    Ok(content.trim().to_owned())
}

/// Writes a draft and links it into place. A link appears whole and never replaces a file, so
/// processes that start together agree on one secret.
fn create(folder: &Path, secret: &str) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let path = folder.join(FILE_NAME);
    let draft = folder.join(format!("{FILE_NAME}.{}", Uuid::new_v4()));

    let linked = write_private(&draft, secret).and_then(|()| fs::hard_link(&draft, &path));
    let removed = fs::remove_file(&draft);

    // If the link failed and the file exists, another process created it first.
    if linked.is_err() && !path.exists() {
        return linked;
    }
    removed
}

fn write_private(path: &Path, secret: &str) -> io::Result<()> {
    let mut options = fs::OpenOptions::new();
    options.write(true).create_new(true);
    #[cfg(unix)]
    options.mode(0o600);

    let mut file = options.open(path)?;
    writeln!(file, "{secret}")?;
    file.sync_all()
}
