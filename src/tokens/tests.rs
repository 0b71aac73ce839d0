use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn message(kinds: impl IntoIterator<Item = Option<Kind>>) -> pb::Message {
    let parts = kinds
        .into_iter()
        .map(|kind| pb::Part {
            kind,
            ..Default::default()
        })
        .collect();
    pb::Message {
        parts,
        ..Default::default()
    }
}

fn text(content: String) -> [pb::Message; 1] {
    [pb::Message {
        content,
        ..Default::default()
    }]
}

fn file(mime_type: &str) -> pb::Media {
    pb::Media {
        mime_type: mime_type.into(),
        data: "one two three".into(),
        ..Default::default()
    }
}

/// The counts are those of Python's tiktoken 0.14.0: `len(get_encoding("o200k_base").encode_ordinary(text * n))`.
#[test]
fn counts_match_pythons_tiktoken() {
    for (sample, n, expected) in [
        (
            "Hello, world! It's 12:45 and they'll ship 1,234,567 parcels.\n",
            1,
            20,
        ),
        (
            "fn main() {\n    println!(\"{:?}\", a[0] / 2);\n}\n// end\n",
            400,
            8000,
        ),
        (
            r#"{"id":"A-17","items":[1.5,true,null],"note":"caf\u00e9"}"#,
            400,
            9200,
        ),
        (
            "Größenwahn, l'été, ¿qué tal? Привет, мир. مرحبا بالعالم ",
            300,
            6003,
        ),
        ("東京は晴れです。明日は雨でしょう。\n", 500, 5500),
        (
            "👩\u{200d}👩\u{200d}👧 🇫🇷 <|endoftext|>\t\r\n  ",
            500,
            10500,
        ),
    ] {
        let history = text(sample.repeat(n));
        assert_eq!(
            (count(&history), count(&history)),
            (expected, expected),
            "{sample}"
        );
        assert!(upper_bound(&history) >= expected);
    }
}

#[test]
fn a_megabyte_of_spaces_is_counted() {
    // One token holds 128 spaces.
    assert_eq!(count(&text(" ".repeat(1 << 20))), 1 << 13);
}

#[test]
fn every_kind_of_part_has_an_estimate() {
    let call = pb::ToolCall {
        arguments_json: "{}".into(),
        ..Default::default()
    };
    let value = Some(Value::Text("one two".into()));
    let result = pb::ToolResult {
        value,
        media: vec![file("image/png")],
        ..Default::default()
    };
    for (kind, expected) in [
        (Some(Kind::Text("one two three".into())), 3),
        (Some(Kind::ToolCall(call)), 1),
        (Some(Kind::ToolResult(result)), 2 + 258),
        (Some(Kind::ToolResult(pb::ToolResult::default())), 0),
        (Some(Kind::Thought("hmm".into())), 0),
        (Some(Kind::Media(file("image/png"))), 258),
        (Some(Kind::Media(file("application/pdf"))), 258),
        (Some(Kind::Media(file("Audio/WAV"))), 32),
        (Some(Kind::Media(file("video/mp4"))), 263),
        (Some(Kind::Media(file("text/plain"))), 3),
        (
            Some(Kind::Media(file("Application/JSON; charset=utf-8"))),
            3,
        ),
        (None, 0),
    ] {
        assert_eq!(count(&[message([kind.clone()])]), expected, "{kind:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn cutting_at_a_split_leaves_the_count_as_it_was(text in "[ \n\r\t/'.,{stAB12é\u{301}\u{a0}東。]{0,24}") {
        let whole = tokenize(&text, usize::MAX);
        for (before, (index, after)) in text.chars().zip(text.char_indices().skip(1)) {
            if splits(before, after) {
                prop_assert_eq!(tokenize(&text[..index], usize::MAX) + tokenize(&text[index..], usize::MAX), whole);
            }
        }
    }
}
