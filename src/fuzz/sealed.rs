//! What must hold of sealed state and resume tokens, for any bytes.

use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};

use crate::config::Settings;
use crate::kernel::{Caller, Kernel};
use crate::keyring::{KeyPurpose, Keyring};
use crate::proto::{self as pb, ErrorReason};

const CONFIG: &str = "
providers:
  lab: {dialect: openai-chat, base_url: 'http://lab.invalid'}
profiles:
  - {id: p, model: {allow: [lab/m]}}
";

/// All inputs share one kernel, because making one is slow.
static FIXTURE: LazyLock<Fixture> = LazyLock::new(Fixture::new);

struct Fixture {
    runtime: Runtime,
    kernel: Kernel,
}

impl Fixture {
    fn new() -> Self {
        let environment = [("TURNPIKE_SECRET", "s".repeat(32))].into_iter().collect();
        let settings = Settings::from_yaml(CONFIG, environment).unwrap();
        let runtime = Builder::new_current_thread().enable_time().build().unwrap();
        let kernel = runtime.block_on(Kernel::new(&settings)).unwrap();
        Self { runtime, kernel }
    }
}

/// Only what was sealed opens: unchanged, for the same purpose and in the same context.
pub fn sealed(input: &[u8]) {
    assert_only_the_sealed_bytes_open(FIXTURE.kernel.keyring(), input);
    assert_is_refused_as_a_resume_token(input);
}

fn assert_only_the_sealed_bytes_open(keyring: &Keyring, input: &[u8]) {
    let purpose = KeyPurpose::ProviderState;
    assert_eq!(keyring.open(purpose, &[], input), None);

    let mut sealed = keyring.seal(purpose, &[input], input);
    let opened = keyring.open(purpose, &[input], &sealed);
    assert_eq!(opened.as_deref(), Some(input));

    let in_another_context = keyring.open(purpose, &[input, b""], &sealed);
    assert_eq!(in_another_context, None);
    let for_another_purpose = keyring.open(KeyPurpose::ResumeToken, &[input], &sealed);
    assert_eq!(for_another_purpose, None);

    // The input chooses which byte is changed.
    let sum: usize = input.iter().copied().map(usize::from).sum();
    let index = sum % sealed.len();
    sealed[index] ^= 1;
    assert_eq!(keyring.open(purpose, &[input], &sealed), None);
}

fn assert_is_refused_as_a_resume_token(input: &[u8]) {
    let resume = pb::Resume {
        token: String::from_utf8_lossy(input).into_owned(),
        ..Default::default()
    };
    let request = pb::RunTurnRequest {
        profile: "p".into(),
        resume: Some(resume),
        ..Default::default()
    };
    let turn = FIXTURE.kernel.run_turn(request, Caller::default());
    let refusal = FIXTURE.runtime.block_on(turn).unwrap_err();
    assert_eq!(refusal.reason(), ErrorReason::BadToken);
}
