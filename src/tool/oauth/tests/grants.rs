//! How a client proves who it is, and what it trades for a token.

use std::fs;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use futures_util::future::join_all;
use rcgen::KeyPair;
use ring::signature::{self, UnparsedPublicKey, VerificationAlgorithm};
use tempfile::NamedTempFile;

use super::*;
use crate::proto::{self as pb, tool_result::Value::Text};
use crate::tool::output::ToolOutput;

fn decode_json(part: &str) -> Value {
    serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(part).unwrap()).unwrap()
}

fn endpoint_with_identity_provider(mock: &Mock, secret_variable: &str) -> ToolEndpoint {
    let provider = json!({
        "token_url": format!("{}/exchange", mock.issuer),
        "client_id": "app",
        "client_secret_env": secret_variable,
    });
    endpoint(
        mock,
        json!({"client_secret_env": "SECRET", "identity_provider": provider}),
    )
}

/// Logs in with the key, and checks the assertion against its public half.
async fn assert_signs(
    pem: &str,
    public_key: &[u8],
    name: &str,
    check: &'static dyn VerificationAlgorithm,
) {
    let mock = Mock::start().await;
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, pem).unwrap();
    let oauth = json!({"private_key_file": file.path(), "key_id": "k1"});

    call(&endpoint(&mock, oauth), "").await.unwrap();

    let form = mock.last_token_request().form;
    let (message, signature) = form["client_assertion"].rsplit_once('.').unwrap();
    let signature = BASE64_URL_SAFE_NO_PAD.decode(signature).unwrap();
    let public_key = UnparsedPublicKey::new(check, public_key);
    public_key.verify(message.as_bytes(), &signature).unwrap();

    let (header, claims) = message.split_once('.').unwrap();
    assert_eq!(
        decode_json(header),
        json!({"alg": name, "typ": "JWT", "kid": "k1"})
    );
    let claims = decode_json(claims);
    assert_eq!(claims["sub"], "turnpike");
    assert_eq!(claims["aud"], mock.issuer);
}

fn openssl(arguments: &str, key: &NamedTempFile) -> Vec<u8> {
    let mut command = Command::new("openssl");
    let output = command
        .args(arguments.split(' '))
        .arg(key.path())
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    output.stdout
}

#[tokio::test]
async fn a_secret_goes_by_http_basic_unless_only_the_body_is_offered() {
    let mock = Mock::start().await;
    call(&endpoint_with_secret(&mock), "").await.unwrap();

    let encoded = BASE64_STANDARD.encode("turnpike:the+client%3Asecret%2B1");
    let headers = mock.last_token_request().headers;
    assert_eq!(headers["authorization"], format!("Basic {encoded}"));

    let oauth = json!({"client_secret_env": "SECRET", "client_secret_post": true});
    call(&endpoint(&mock, oauth), "").await.unwrap();
    let methods = json!(["client_secret_post"]);
    mock.state().server_metadata["token_endpoint_auth_methods_supported"] = methods;
    call(&endpoint_with_secret(&mock), "").await.unwrap();

    assert_eq!(mock.requested("client_secret"), ["", SECRET, SECRET]);
    assert!(
        !mock
            .last_token_request()
            .headers
            .contains_key("authorization")
    );
}

#[tokio::test]
async fn each_kind_of_elliptic_key_signs_an_assertion() {
    struct Case {
        kind: &'static rcgen::SignatureAlgorithm,
        name: &'static str,
        check: &'static dyn VerificationAlgorithm,
    }
    let cases = [
        Case {
            kind: &rcgen::PKCS_ECDSA_P256_SHA256,
            name: "ES256",
            check: &signature::ECDSA_P256_SHA256_FIXED,
        },
        Case {
            kind: &rcgen::PKCS_ECDSA_P384_SHA384,
            name: "ES384",
            check: &signature::ECDSA_P384_SHA384_FIXED,
        },
        Case {
            kind: &rcgen::PKCS_ED25519,
            name: "EdDSA",
            check: &signature::ED25519,
        },
    ];
    for case in cases {
        let key = KeyPair::generate_for(case.kind).unwrap();
        assert_signs(
            &key.serialize_pem(),
            key.public_key_raw(),
            case.name,
            case.check,
        )
        .await;
    }
}

#[tokio::test]
#[ignore = "needs openssl"]
async fn an_rsa_key_signs_an_assertion_in_both_of_its_forms() {
    let key = NamedTempFile::new().unwrap();
    openssl(
        "genpkey -algorithm RSA -pkeyopt rsa_keygen_bits:2048 -out",
        &key,
    );
    let public_key = openssl("rsa -RSAPublicKey_out -outform DER -in", &key);

    for form in ["pkey -in", "pkey -traditional -in"] {
        let pem = String::from_utf8(openssl(form, &key)).unwrap();
        let check = &signature::RSA_PKCS1_2048_8192_SHA256;
        assert_signs(&pem, &public_key, "RS256", check).await;
    }
}

#[tokio::test]
async fn a_file_is_read_again_for_each_token() {
    for field in ["assertion", "client_assertion", "client_secret"] {
        let mock = Mock::start().await;
        let file = NamedTempFile::new().unwrap();
        let oauth = json!({
            format!("{field}_file"): file.path(),
            "client_secret_post": field == "client_secret",
        });
        let endpoint = endpoint(&mock, oauth);

        for content in ["first\n", "second\n"] {
            fs::write(&file, content).unwrap();
            mock.state().valid_tokens.clear();
            assert_eq!(call(&endpoint, "").await, Ok(StatusCode::OK));
        }

        assert_eq!(mock.requested(field), ["first", "second"]);
    }
}

#[tokio::test]
async fn each_user_has_only_the_token_that_their_own_id_token_was_exchanged_for() {
    let mock = Mock::start().await;
    let endpoint = endpoint_with_identity_provider(&mock, "SECRET");
    let token_used_by = async |user: &str| {
        let response = send(&endpoint, "", Some(&caller_token(user))).await;
        response.unwrap().text().await.unwrap()
    };

    let users = ["ann", "bob", "ann", "bob", "ann"];
    for _ in 0..2 {
        let tokens = join_all(users.map(token_used_by)).await;
        for (user, token) in users.iter().zip(&tokens) {
            assert!(token.ends_with(&format!("-for-{user}")), "{tokens:?}");
        }
    }

    assert_eq!(mock.state().token_requests.len(), 2);
    let anns_token = token_used_by("ann").await;
    assert_eq!(
        endpoint.mask(anns_token, Some(&caller_token("ann"))),
        "[secret]"
    );
    assert!(
        call(&endpoint, "")
            .await
            .unwrap_err()
            .contains("tool_credentials")
    );
}

#[tokio::test]
async fn a_user_is_blamed_for_a_bad_id_token_and_not_for_the_operators_client() {
    let mock = Mock::start().await;
    let expired = caller_token("expired");
    let endpoint = endpoint_with_identity_provider(&mock, "SECRET");
    send(&endpoint, "", Some(&expired)).await.unwrap_err();
    assert!(expired.was_refused());

    let good = caller_token("ann");
    let endpoint = endpoint_with_identity_provider(&mock, "");
    send(&endpoint, "", Some(&good)).await.unwrap_err();
    assert!(!good.was_refused());

    assert!(mock.state().calls.is_empty());
}

#[tokio::test]
async fn a_user_whose_exchanged_tokens_are_all_refused_must_sign_in_again() {
    let mock = Mock::start().await;
    mock.state().refuses_every_token = true;
    let endpoint = endpoint_with_identity_provider(&mock, "SECRET");
    let token = caller_token("ann");

    send(&endpoint, "", Some(&token)).await.unwrap();

    assert!(token.was_refused());
}

#[tokio::test]
async fn a_result_that_quotes_an_exchanged_token_does_not_keep_it() {
    let mock = Mock::start().await;
    let endpoint = endpoint_with_identity_provider(&mock, "SECRET");
    let id_token = caller_token("ann");
    let response = send(&endpoint, "", Some(&id_token)).await.unwrap();
    let access_token = response.text().await.unwrap();
    let output_with = |text: &str| ToolOutput {
        result: pb::ToolResult {
            value: Some(Text(text.to_owned())),
            ..Default::default()
        },
        for_user: Some(pb::ContentForUser {
            text: text.to_owned(),
            ..Default::default()
        }),
    };
    let mut output = output_with(&access_token);

    id_token.review_output(&mut output);

    assert_eq!(output, output_with("[secret]"));
}
