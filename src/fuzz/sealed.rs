//! Sealed state and resume tokens.

use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};

use crate::keyring::KeyPurpose;
use crate::proto::{self as pb, ErrorReason};
use crate::{Caller, Kernel, Settings};

/// Nothing opens but what was sealed, as it was sealed and for what it was sealed for.
pub fn sealed(input: &[u8]) {
    static SERVICE: LazyLock<(Runtime, Kernel)> = LazyLock::new(|| {
        let config = "{providers: {lab: {dialect: openai-chat, base_url: 'http://lab.invalid'}}, \
                      profiles: [{id: p, model: {allow: [lab/m]}}]}";
        let environment = [("TURNPIKE_SECRET", "s".repeat(32))].into_iter().collect();
        let runtime = Builder::new_current_thread().enable_time().build().unwrap();
        let kernel = runtime
            .block_on(Kernel::new(
                &Settings::from_yaml(config, environment).unwrap(),
            ))
            .unwrap();
        (runtime, kernel)
    });
    let (runtime, kernel) = &*SERVICE;
    let (keyring, purpose) = (kernel.keyring(), KeyPurpose::ProviderState);
    assert_eq!(keyring.open(purpose, &[], input), None);

    let mut sealed = keyring.seal(purpose, &[input], input);
    assert_eq!(
        keyring.open(purpose, &[input], &sealed).as_deref(),
        Some(input)
    );
    assert_eq!(keyring.open(purpose, &[input, b""], &sealed), None);
    assert_eq!(
        keyring.open(KeyPurpose::ResumeToken, &[input], &sealed),
        None
    );
    let place = input.iter().map(|byte| usize::from(*byte)).sum::<usize>() % sealed.len();
    sealed[place] ^= 1;
    assert_eq!(keyring.open(purpose, &[input], &sealed), None);

    let resume = pb::Resume {
        token: String::from_utf8_lossy(input).into_owned(),
        ..Default::default()
    };
    let request = pb::RunTurnRequest {
        profile: "p".into(),
        resume: Some(resume),
        ..Default::default()
    };
    let refusal = runtime
        .block_on(kernel.run_turn(request, Caller::default()))
        .unwrap_err();
    assert_eq!(refusal.reason(), ErrorReason::BadToken);
}
