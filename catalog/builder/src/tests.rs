use std::io::{Read, Write};
use std::net::TcpListener;

use serde_json::json;

use super::*;
use crate::build::Inputs;
use crate::fact::{Fact, Provider};
use crate::pin::Pin;

fn refusal(change: impl Fn(&mut Provider)) -> String {
    let mut inputs = Inputs::read(root()).unwrap();
    for fact in inputs.facts.get_mut("models.dev").unwrap() {
        match fact {
            Fact::Provider(provider) if provider.id == "deepseek" => change(provider),
            _ => {}
        }
    }
    build::run(&inputs).unwrap_err().to_string()
}

#[test]
fn the_committed_catalog_is_what_its_inputs_give() {
    for (path, text) in build::run(&Inputs::read(root()).unwrap()).unwrap() {
        assert!(
            fs::read_to_string(root().join(&path)).unwrap() == text,
            "{path} is stale: run `cargo run -p turnpike-catalog -- build`"
        );
    }
}

#[test]
fn a_change_upstream_fails_the_run() {
    assert!(refusal(|it| it.url = "https://elsewhere.invalid/v1".into()).contains("host is now"));
    assert!(refusal(|it| it.format = "@ai-sdk/novel".into()).contains("is unknown"));
    assert!(refusal(|it| it.format = "@ai-sdk/anthropic".into()).contains("format is now"));
    assert!(refusal(|it| it.category = "oauth".into()).contains("category is now"));
    assert!(refusal(|it| it.id = "renamed".into()).contains("no longer has it"));
}

#[test]
fn a_planted_secret_fails_the_run_on_the_way_in_and_out() {
    let secret = format!("sk-{}", "q7Lm2Xv9Rt4Kb8Zw1Nc6Hy3Jd5Fg0Ps8");
    assert!(refusal(|it| it.name = secret.clone()).contains("secret"));
    let source = format!("{{a: {{unread: '{secret}'}}}}");
    let pin = Pin {
        id: "models.dev".into(),
        literals: [("providers".into(), (0, source.len()))].into(),
        ..Pin::default()
    };
    assert!(
        sync::extract(&pin, source.as_bytes())
            .unwrap_err()
            .to_string()
            .contains("secret")
    );
}

#[test]
fn a_moved_pin_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("data"), "{}").unwrap();
    assert!(
        std::process::Command::new("tar")
            .args(["-czf", "a.tgz", "data"])
            .current_dir(&folder)
            .status()
            .unwrap()
            .success()
    );
    let (archive_sha256, file_sha256) = (
        sha256(&fs::read(folder.path().join("a.tgz")).unwrap()),
        sha256(b"{}"),
    );
    let pin = Pin {
        registry: "npm".into(),
        archive: "a.tgz".into(),
        file: "data".into(),
        archive_sha256,
        file_sha256,
        ..Pin::default()
    };
    assert_eq!(pin.fetch(folder.path()).unwrap(), b"{}");
    for moved in [
        Pin {
            archive_sha256: sha256(b""),
            ..pin.clone()
        },
        Pin {
            file_sha256: sha256(b""),
            ..pin
        },
    ] {
        assert!(
            moved
                .fetch(folder.path())
                .unwrap_err()
                .to_string()
                .contains("pin has moved")
        );
    }
}

#[test]
fn hostile_source_goes_to_the_ledger_and_is_not_run() {
    let folder = tempfile::tempdir().unwrap();
    let (mark, mut facts) = (folder.path().join("ran"), Vec::new());
    let script = format!(
        "{{ok: [!0, 2e5], a: require('fs').writeFileSync({mark:?}, ''), b: () => 1, c: `${{x}}`, d: name, ...e, headers: {{}}}}"
    );
    assert_eq!(
        sync::javascript::literal(&script, &mut facts).unwrap(),
        json!({"ok": [true, "2e5"], "a": null, "b": null, "c": null, "d": null})
    );
    let module = format!(
        "open({mark:?}, 'w')\nproviders: list = [Provider(id='p', a=open({mark:?}, 'w'), b=Decimal('0.10'))]"
    );
    assert_eq!(
        sync::python::assigned(&module, "providers", &mut facts).unwrap(),
        json!([{"id": "p", "a": null, "b": "0.10"}])
    );
    let classes: Vec<_> = facts
        .iter()
        .map(|fact| {
            if let Fact::Skipped { class, .. } = fact {
                &class[..4]
            } else {
                ""
            }
        })
        .collect();
    assert_eq!(
        classes,
        ["exec", "exec", "dyna", "unre", "dyna", "cred", "exec"]
    );
    assert!(!mark.exists());
}

fn cards(source: &str, data: &str) -> serde_json::Value {
    let facts = sync::extract(
        &Pin {
            id: source.into(),
            ..Pin::default()
        },
        data.as_bytes(),
    )
    .unwrap();
    json!(facts)[0]["model"]["cards"].clone()
}

#[test]
fn prices_are_read_with_their_tiers_classes_and_dates() {
    let litellm = r#"{"m": {"mode": "chat", "input_cost_per_token": 2.9999999999999997e-07, "output_cost_per_token": 2e-06,
        "input_cost_per_token_above_200k_tokens": 6e-07, "input_cost_per_token_flex": 1e-07, "output_cost_per_token_flex": 1e-06}}"#;
    assert_eq!(
        cards("litellm", litellm),
        json!([
            {"rates": ["0.3", "2", "", "", ""], "tiers": [[200_000, ["0.6", "", "", "", ""]]]},
            {"class": "flex", "rates": ["0.1", "1", "", "", ""]},
        ])
    );
    let genai_prices =
        "providers: list = [Provider(id='p', models=[ModelInfo(id='m', prices=[ConditionalPrice(
        constraint=StartDateConstraint(start_date='2027-01-01'), prices=ModelPrice(output_mtok=Decimal('2'),
        input_mtok=TieredPrices(base=Decimal('1'), tiers=[Tier(start=9, price=Decimal('3'))])))])])]";
    assert_eq!(
        cards("genai-prices", genai_prices),
        json!([{"from": "2027-01-01", "rates": ["1", "2", "", "", ""], "tiers": [[9, ["3", "2", "", "", ""]]]}])
    );
}

#[test]
fn no_row_can_claim_a_check_that_was_not_made() {
    let mut inputs = Inputs::read(root()).unwrap();
    inputs.overlay.providers[0].set_admission_tier(turnpike::proto::AdmissionTier::FetchedDocument);
    assert!(
        build::run(&inputs)
            .unwrap_err()
            .to_string()
            .contains("has neither")
    );
}

#[test]
#[ignore = "needs curl"]
fn the_sweep_names_a_dead_citation() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut socket in listener.incoming().flatten().take(2) {
            let mut request = [0; 1024];
            let status = if socket.read(&mut request).is_ok() && request.starts_with(b"GET /live") {
                200
            } else {
                404
            };
            write!(socket, "HTTP/1.1 {status} X\r\ncontent-length: 0\r\n\r\n").unwrap();
        }
    });
    let rows = ["live", "dead"]
        .map(|id| json!({"id": id, "citation": format!("http://{address}/{id}")}).to_string())
        .join("\n");
    assert_eq!(
        citations::sweep(&rows).unwrap_err().to_string(),
        format!("these do not answer:\ndead: http://{address}/dead")
    );
}
