//! How deny and mask rules apply to a stream.

use std::sync::Arc;

use super::{Sample, samples, scan};
use crate::guard::{Canary, Egress, Scanner};
use crate::proto::SensitiveKind::Card;

fn scanner(egress: Egress) -> Scanner {
    Scanner::new(None, Some(&Arc::new(egress)))
}

fn masking(pattern: &str) -> Scanner {
    scanner(Egress::compile(&[], &[pattern.into()], &[], &[]).unwrap())
}

#[test]
fn each_kind_is_masked() {
    for Sample { kind, text } in samples() {
        let egress = Egress::compile(&[], &[], &[], &[kind]).unwrap();

        let scan = scan(scanner(egress), &format!("It is {text}, I think."), || 1);

        assert_eq!(scan.released, "It is [masked], I think.");
    }
}

#[test]
fn output_is_the_same_however_it_is_chunked() {
    const PIECES: [&str; 8] = ["a", "b", "c", " ", "é", "z", "d", "4111111111111111"];
    let masks = [r"\bab+\b", "b é.*?c", "c{2,}"].map(String::from);
    let egress = Arc::new(Egress::compile(&["zzz".into()], &masks, &[], &[Card]).unwrap());
    let canary = Arc::new(Canary::new([3; 32]));
    let scanner = || Scanner::new(Some(&canary), Some(&egress));

    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..1_000 {
        let text: String = (0..random.usize(..16))
            .map(|_| PIECES[random.usize(..PIECES.len())])
            .collect();

        let whole = scan(scanner(), &text, || usize::MAX);
        let chunked = scan(scanner(), &text, || random.usize(1..4));

        assert_eq!(whole.block, chunked.block, "{text}");
        assert_eq!(whole.block.is_some(), text.contains("zzz"), "{text}");
        if whole.block.is_none() {
            assert_eq!(whole.released, chunked.released, "{text}");
        }
        assert!(!chunked.released.contains("cc"), "{text}");
        assert!(!chunked.released.contains("zzz"), "{text}");
    }
}

#[test]
fn a_lazy_pattern_masks_no_more_than_it_must() {
    let scan = scan(masking("<.*?>"), "a <b> c <d> e", || 3);

    assert_eq!(scan.released, "a [masked] c [masked] e");
}

#[test]
fn a_long_near_miss_ends() {
    let near_miss = "a".repeat(100_000) + "c";

    let scan = scan(masking("(a+)+b"), &near_miss, || 3);

    assert_eq!(scan.released, near_miss);
}

#[test]
fn patterns_see_through_json_escapes() {
    let json = r#"{"a": "x\n\u0073ecret \"\ud83d\ude00\\"}"#;

    let scan = scan(masking(r"\bsecret").for_json(), json, || 1);

    assert_eq!(scan.released, r#"{"a": "x\n[masked] \"😀\\"}"#);
}

#[test]
fn each_rule_that_cannot_be_enforced_is_refused() {
    let deny = ["(", "ok"].map(String::from);
    let mask = ["x*", r"\w{1000}{1000}"].map(String::from);

    let errors = Egress::compile(&deny, &mask, &[], &[]).unwrap_err();

    let refused: Vec<String> = errors
        .iter()
        .map(|error| format!("{}[{}]", error.field, error.index))
        .collect();
    assert_eq!(refused, ["deny[0]", "mask[0]", "mask[1]"]);
}
