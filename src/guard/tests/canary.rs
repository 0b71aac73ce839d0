//! How a stream is watched for the canary.

use std::array;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{scan, spaced_out};
use crate::guard::{BlockReason, Canary, Scanner};

#[test]
fn a_leak_is_blocked_in_every_form_before_it_shows() {
    let secret = array::from_fn(|index| (index * 7 + 1) as u8);
    let canary = Arc::new(Canary::new(secret));
    let token = canary.token();
    let leaks = [
        token.to_uppercase(),
        spaced_out(token, " - "),
        hex::encode(token),
        token[12..].to_owned(),
        STANDARD.encode(token),
        STANDARD.encode(format!("x{token}")),
        STANDARD.encode(format!("xy{token}")),
    ];

    for leak in leaks {
        let scan = scan(
            Scanner::new(Some(&canary), None),
            &format!("> {leak}"),
            || 1,
        );

        assert_eq!(scan.block, Some(BlockReason::Canary), "{leak}");
        assert!(scan.released.len() <= 5, "{}", scan.released);
    }
}

#[test]
fn ordinary_text_is_held_back_by_a_few_characters_at_most() {
    let text = include_str!("../../../LICENSE");
    for seed in 0..8 {
        let mut random = fastrand::Rng::with_seed(seed);
        let canary = Arc::new(Canary::new(array::from_fn(|_| random.u8(..))));
        let mut scanner = Scanner::new(Some(&canary), None);

        let mut held_bytes = 0;
        for word in text.split_whitespace() {
            let chunk = format!(" {word}");
            held_bytes += chunk.len();
            held_bytes -= scanner.push(chunk).unwrap().len();
            assert!(held_bytes <= 6);
        }
    }
}
