//! Tests of reading the sources into facts.

use serde_json::{Value, json};

use super::{assert_fails_with, fake_secret};
use crate::fact::Fact;
use crate::pin::{ByteRange, Pin};
use crate::sync::{extract, javascript, python};

fn pin(source: &str) -> Pin {
    Pin {
        id: source.into(),
        ..Pin::default()
    }
}

/// Returns the class of each fact, all of which must be skipped ones.
fn skipped_classes(facts: &[Fact]) -> Vec<&str> {
    let classes = facts.iter().map(|fact| match fact {
        Fact::Skipped { class, .. } => class.as_str(),
        other => panic!("{other:?} was not skipped"),
    });
    classes.collect()
}

/// Returns the JSON of the rate cards of a source's first model.
fn cards(source: &str, data: &str) -> Value {
    let facts = extract(&pin(source), data.as_bytes()).unwrap();
    json!(facts)[0]["model"]["cards"].clone()
}

#[test]
fn a_secret_fails_the_run_even_in_a_field_that_is_not_read() {
    let source = format!("{{a: {{unread: '{}'}}}}", fake_secret());
    let whole = ByteRange {
        offset: 0,
        length: source.len(),
    };
    let mut pin = pin("models.dev");
    pin.literals.insert("providers".into(), whole);

    assert_fails_with(extract(&pin, source.as_bytes()), "secret");
}

#[test]
fn javascript_code_is_skipped_and_not_run() {
    let folder = tempfile::tempdir().unwrap();
    let marker = folder.path().join("ran");
    let source = format!(
        "{{
            ok: [!0, 2e5],
            a: require('fs').writeFileSync({marker:?}, ''),
            b: () => 1,
            c: `${{x}}`,
            d: name,
            ...e,
            headers: {{}}
        }}"
    );
    let mut facts = Vec::new();

    let value = javascript::parse_literal(&source, &mut facts).unwrap();

    let expected = json!({"ok": [true, "2e5"], "a": null, "b": null, "c": null, "d": null});
    assert_eq!(value, expected);
    let expected_classes = [
        "executable-value",
        "executable-value",
        "dynamic-expression",
        "unresolved-reference",
        "dynamic-expression",
        "credential-material",
    ];
    assert_eq!(skipped_classes(&facts), expected_classes);
    assert!(!marker.exists());
}

#[test]
fn python_code_is_skipped_and_not_run() {
    let folder = tempfile::tempdir().unwrap();
    let marker = folder.path().join("ran");
    let source = format!(
        "open({marker:?}, 'w')\n\
         providers: list = [Provider(id='p', a=open({marker:?}, 'w'), b=Decimal('0.10'))]"
    );
    let mut facts = Vec::new();

    let value = python::parse_assignment(&source, "providers", &mut facts).unwrap();

    assert_eq!(value, json!([{"id": "p", "a": null, "b": "0.10"}]));
    assert_eq!(skipped_classes(&facts), ["executable-value"]);
    assert!(!marker.exists());
}

#[test]
fn litellm_prices_are_read_with_their_tiers_and_classes() {
    let data = r#"{"m": {
        "mode": "chat",
        "input_cost_per_token": 2.9999999999999997e-07,
        "output_cost_per_token": 2e-06,
        "input_cost_per_token_above_200k_tokens": 6e-07,
        "input_cost_per_token_flex": 1e-07,
        "output_cost_per_token_flex": 1e-06
    }}"#;

    let expected = json!([
        {"rates": ["0.3", "2", "", "", ""], "tiers": [[200_000, ["0.6", "", "", "", ""]]]},
        {"class": "flex", "rates": ["0.1", "1", "", "", ""]},
    ]);
    assert_eq!(cards("litellm", data), expected);
}

#[test]
fn genai_prices_are_read_with_their_tiers_and_dates() {
    let data = "providers: list = [Provider(id='p', models=[ModelInfo(id='m', prices=[
        ConditionalPrice(
            constraint=StartDateConstraint(start_date='2027-01-01'),
            prices=ModelPrice(
                output_mtok=Decimal('2'),
                input_mtok=TieredPrices(
                    base=Decimal('1'),
                    tiers=[Tier(start=9, price=Decimal('3'))],
                ),
            ),
        ),
    ])])]";

    let expected = json!([{
        "from": "2027-01-01",
        "rates": ["1", "2", "", "", ""],
        "tiers": [[9, ["3", "2", "", "", ""]]],
    }]);
    assert_eq!(cards("genai-prices", data), expected);
}
