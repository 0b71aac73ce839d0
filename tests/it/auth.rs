//! Keys, scopes and TLS.

use std::sync::Arc;

use prost::Message;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tonic::Code;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Identity};

use crate::support::process::{Process, free_port};
use crate::support::*;

pub fn key(name: &str, more: Value) -> Value {
    let sha256 = hex::encode(ring::digest::digest(&ring::digest::SHA256, name.as_bytes()));
    merged(
        json!({"name": name, "sha256": sha256, "scopes": ["run"]}),
        more,
    )
}

/// An authority's certificate, and a certificate and key from it for 127.0.0.1.
pub fn certificates() -> [String; 3] {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params
        .distinguished_name
        .push(rcgen::DnType::CommonName, "authority");
    let (authority, key) = (
        CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap(),
        KeyPair::generate().unwrap(),
    );
    let leaf = CertificateParams::new(["127.0.0.1".to_owned()])
        .unwrap()
        .signed_by(&key, &authority)
        .unwrap();
    [authority.pem(), leaf.pem(), key.serialize_pem()]
}

#[tokio::test]
async fn every_rpc_needs_its_scope() {
    let keys = ["run", "catalog", "admin"].map(|scope| key(scope, json!({"scopes": [scope]})));
    let world = World::configured(json!({}), json!({"auth": {"keys": keys}})).await;
    let files = prost_types::FileDescriptorSet::decode(turnpike::proto::DESCRIPTORS)
        .unwrap()
        .file;
    for (service, method) in files
        .iter()
        .flat_map(|file| &file.service)
        .flat_map(|service| service.method.iter().map(|it| (service.name(), it.name())))
    {
        let allowed: &[&str] = match (service, method) {
            ("CatalogService", _) => &["catalog"],
            (_, "ListProfiles" | "GetProfile" | "ListTools") => &["run", "admin"],
            ("ProfileService", _) | (_, "PreviewTurn") => &["admin"],
            _ => &["run"],
        };
        for key in ["", "wrong", "run", "catalog", "admin"] {
            let mut client = tonic::client::Grpc::new(world.channel.clone());
            client.ready().await.unwrap();
            let request = world
                .with_key(key)
                .request::<turnpike::proto::Cancel>(&json!({}));
            let reply = client
                .unary::<_, (), _>(
                    request,
                    format!("/turnpike.v1.{service}/{method}").parse().unwrap(),
                    tonic_prost::ProstCodec::default(),
                )
                .await;
            let denial = reply
                .err()
                .map(|status| status.code())
                .filter(|code| [Code::Unauthenticated, Code::PermissionDenied].contains(code));
            let expected = if ["", "wrong"].contains(&key) {
                Code::Unauthenticated
            } else {
                Code::PermissionDenied
            };
            assert_eq!(
                denial,
                (!allowed.contains(&key)).then_some(expected),
                "{method} with {key:?}"
            );
        }
    }
}

#[tokio::test]
async fn a_key_is_held_to_its_profiles_and_its_quota_and_sees_no_provider_text() {
    let keys = [key(
        "web",
        json!({"profiles": ["p*"], "quota": {"per_day": 1}}),
    )];
    let world = World::configured(
        json!({}),
        json!({"auth": {"keys": keys}, "profiles": [{"id": "staff", "model": {"allow": ["lab/m"]}}]}),
    )
    .await;
    let web = world.with_key("web");
    assert_eq!(
        web.refusal(&merged(ask("Hi"), json!({"profile": "staff"})))
            .await
            .code,
        Code::PermissionDenied
    );
    assert_eq!(
        rpc!(web, Profiles.list_profiles, {}).unwrap()["totalSize"],
        1
    );
    assert_eq!(
        rpc!(web, Profiles.get_profile, {"id": "p", "view": "PROFILE_VIEW_FULL"})
            .unwrap_err()
            .code,
        Code::PermissionDenied
    );
    world
        .provider
        .play([Reply::Raw(400, &[], "private words".into())]);
    assert!(!web.turn(&ask("Hi")).await.mentions("private"));
    assert_eq!(
        web.refusal(&merged(ask("Hi"), json!({"subject": "other"})))
            .await
            .reason,
        "QUOTA"
    );
}

#[tokio::test]
async fn mutual_tls_admits_only_its_authoritys_clients_and_certificates_reload() {
    let (provider, folder) = (Provider::start().await, tempfile::tempdir().unwrap());
    let install = |files: &[String; 3]| {
        ["ca", "cert", "key"]
            .iter()
            .zip(files)
            .for_each(|(name, pem)| std::fs::write(folder.path().join(name), pem).unwrap())
    };
    let (old, new) = (certificates(), certificates());
    install(&old);
    let config = World::config(
        &provider,
        json!({}),
        json!({"tls": {"cert": "cert", "key": "key", "client_ca": "ca"}}),
    );
    std::fs::write(folder.path().join("turnpike.yaml"), config).unwrap();
    let server = Process::serve(folder.path(), free_port(), &[]).await;
    let gets_in = async |trusts: &[String; 3], shows: &[String; 3]| {
        let tls = ClientTlsConfig::new()
            .ca_certificate(Certificate::from_pem(&trusts[0]))
            .identity(Identity::from_pem(&shows[1], &shows[2]));
        let client = Client::over(
            Channel::from_shared(format!("https://{}", server.address))
                .unwrap()
                .tls_config(tls)
                .unwrap()
                .connect_lazy(),
        );
        rpc!(client, Profiles.list_profiles, {}).is_ok()
    };
    assert!(gets_in(&old, &old).await && !gets_in(&old, &new).await);
    install(&new);
    eventually(async || gets_in(&new, &new).await).await;
}

#[tokio::test]
async fn a_providers_certificate_is_checked() {
    let ([authority, certificate, key], provider) = (certificates(), Provider::start().await);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, authority).unwrap();
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let entry = json!({"dialect": "openai-chat", "base_url": format!("https://{}", listener.local_addr().unwrap())});
    let providers =
        json!({"trusted": merged(entry.clone(), json!({"ca": file.path()})), "untrusted": entry});
    let world = World::configured(
        json!({"model": {"allow": ["trusted/m", "untrusted/m"]}}),
        json!({"providers": providers}),
    )
    .await;

    let (chain, key) = (
        vec![CertificateDer::from_pem_slice(certificate.as_bytes()).unwrap()],
        PrivateKeyDer::from_pem_slice(key.as_bytes()).unwrap(),
    );
    #[expect(deprecated, reason = "the tests have one provider of cryptography")]
    let tls = tokio_rustls::TlsAcceptor::from(Arc::new(
        rustls::ServerConfig::builder()
            .with_no_client_auth()
            .with_single_cert(chain, key)
            .unwrap(),
    ));
    let plain = provider.url.replace("http://", "");
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            if let (Ok(mut outer), Ok(mut inner)) = (
                tls.accept(socket).await,
                tokio::net::TcpStream::connect(&plain).await,
            ) {
                tokio::spawn(
                    async move { tokio::io::copy_bidirectional(&mut outer, &mut inner).await },
                );
            }
        }
    });
    provider.always(|_| say("Hello."));
    assert_eq!(world.turn(&ask("Hi")).await.stop(), "COMPLETED");
    let refused = world
        .turn(&merged(ask("Hi"), json!({"model": "untrusted/m"})))
        .await;
    assert!(
        refused.mentions("certificate") && provider.requests().len() == 1,
        "{}",
        refused.done()
    );
}
