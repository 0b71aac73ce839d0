use super::KeyPurpose::{ProviderState, ResumeToken};
use super::*;

const OLD: &str = "an old secret of at least 32 bytes";
const NEW: &str = "a newer secret of at least 32 bytes";

fn load(yaml: &str, variables: &[(&str, &str)]) -> Result<Keyring, Failure> {
    Keyring::load(
        &crate::config::yaml::parse(yaml)?,
        &variables.iter().copied().collect(),
    )
}

fn with_secret(secret: &str) -> Keyring {
    load("", &[("TURNPIKE_SECRET", secret)]).unwrap()
}

#[test]
fn a_value_opens_only_as_it_was_sealed() {
    let keyring = with_secret(OLD);
    let sealed = keyring.seal(ResumeToken, &[b"ab", b"c"], b"plain");
    assert_eq!(
        keyring.open(ResumeToken, &[b"ab", b"c"], &sealed).unwrap(),
        b"plain"
    );
    assert_ne!(keyring.seal(ResumeToken, &[b"ab", b"c"], b"plain"), sealed);

    assert_eq!(keyring.open(ProviderState, &[b"ab", b"c"], &sealed), None);
    assert_eq!(keyring.open(ResumeToken, &[b"a", b"bc"], &sealed), None);
    assert_eq!(
        with_secret(NEW).open(ResumeToken, &[b"ab", b"c"], &sealed),
        None
    );
    for index in 0..sealed.len() {
        let mut changed = sealed.clone();
        changed[index] ^= 1;
        assert_eq!(keyring.open(ResumeToken, &[b"ab", b"c"], &changed), None);
        assert_eq!(
            keyring.open(ResumeToken, &[b"ab", b"c"], &sealed[..index]),
            None
        );
    }
}

#[test]
fn a_previous_secret_opens_but_does_not_seal() {
    let rotated = load(
        "{secret_env: A, previous_secret_envs: [B]}",
        &[("A", NEW), ("B", OLD)],
    )
    .unwrap();
    assert!(
        rotated
            .open(
                ResumeToken,
                &[],
                &with_secret(OLD).seal(ResumeToken, &[], b"")
            )
            .is_some()
    );
    assert!(
        with_secret(OLD)
            .open(ResumeToken, &[], &rotated.seal(ResumeToken, &[], b""))
            .is_none()
    );
}

#[test]
fn derived_values_depend_on_the_secret_the_purpose_and_the_parts() {
    let derived = with_secret(OLD).derive(KeyPurpose::Canary, &[b"ab", b"c"]);
    assert_eq!(
        with_secret(OLD).derive(KeyPurpose::Canary, &[b"ab", b"c"]),
        derived
    );
    assert_ne!(
        with_secret(NEW).derive(KeyPurpose::Canary, &[b"ab", b"c"]),
        derived
    );
    assert_ne!(
        with_secret(OLD).derive(ResumeToken, &[b"ab", b"c"]),
        derived
    );
    assert_ne!(
        with_secret(OLD).derive(KeyPurpose::Canary, &[b"a", b"bc"]),
        derived
    );
}

#[test]
fn missing_and_short_secrets_are_named() {
    let failure = load(
        "{secret_env: A, previous_secret_envs: [B]}",
        &[("B", "short")],
    )
    .unwrap_err();
    assert!(failure.message.contains("secret_env: set A"), "{failure}");
    assert!(
        failure
            .message
            .contains("previous_secret_envs[0]: the secret in B is shorter"),
        "{failure}"
    );
}

#[test]
fn starts_that_race_agree_on_one_private_secret() {
    let folder = tempfile::tempdir().unwrap();
    let variables = [("TURNPIKE_STATE_DIR", folder.path().to_str().unwrap())];
    let derived = std::thread::scope(|scope| {
        let starts = [(); 8].map(|()| {
            scope.spawn(|| {
                load("", &variables)
                    .unwrap()
                    .derive(KeyPurpose::Canary, &[])
            })
        });
        starts.map(|start| start.join().unwrap())
    });
    assert_eq!(derived, [derived[0]; 8]);

    let path = folder.path().join("secret");
    assert_eq!(
        with_secret(&std::fs::read_to_string(&path).unwrap()).derive(KeyPurpose::Canary, &[]),
        derived[0]
    );
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777,
        0o600
    );
}
