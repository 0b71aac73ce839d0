//! Tests of the estimates for whole histories.

use super::*;

/// A text, and the tokens that Python's tiktoken 0.14.0 counts in it:
/// `len(get_encoding("o200k_base").encode_ordinary(text * repeats))`.
struct Sample {
    text: &'static str,
    repeats: usize,
    tokens: u64,
}

const SAMPLES: [Sample; 6] = [
    Sample {
        text: "Hello, world! It's 12:45 and they'll ship 1,234,567 parcels.\n",
        repeats: 1,
        tokens: 20,
    },
    Sample {
        text: "fn main() {\n    println!(\"{:?}\", a[0] / 2);\n}\n// end\n",
        repeats: 400,
        tokens: 8000,
    },
    Sample {
        text: r#"{"id":"A-17","items":[1.5,true,null],"note":"caf\u00e9"}"#,
        repeats: 400,
        tokens: 9200,
    },
    Sample {
        text: "Größenwahn, l'été, ¿qué tal? Привет, мир. مرحبا بالعالم ",
        repeats: 300,
        tokens: 6003,
    },
    Sample {
        text: "東京は晴れです。明日は雨でしょう。\n",
        repeats: 500,
        tokens: 5500,
    },
    Sample {
        text: "👩\u{200d}👩\u{200d}👧 🇫🇷 <|endoftext|>\t\r\n  ",
        repeats: 500,
        tokens: 10500,
    },
];

fn history(content: String) -> [pb::Message; 1] {
    [pb::Message {
        content,
        ..Default::default()
    }]
}

fn count_part(kind: Option<Kind>) -> u64 {
    let part = pb::Part {
        kind,
        ..Default::default()
    };
    count(&[pb::Message {
        parts: vec![part],
        ..Default::default()
    }])
}

fn file(mime_type: &str) -> pb::Media {
    pb::Media {
        mime_type: mime_type.into(),
        data: "one two three".into(),
        ..Default::default()
    }
}

fn count_file(mime_type: &str) -> u64 {
    count_part(Some(Kind::Media(file(mime_type))))
}

#[test]
fn counts_match_pythons_tiktoken() {
    for sample in SAMPLES {
        let history = history(sample.text.repeat(sample.repeats));

        assert_eq!(count(&history), sample.tokens, "{}", sample.text);
        assert_eq!(count(&history), sample.tokens, "cached: {}", sample.text);
    }
}

#[test]
fn the_upper_bound_is_at_least_the_count() {
    for sample in SAMPLES {
        let history = history(sample.text.repeat(sample.repeats));

        assert!(upper_bound(&history) >= sample.tokens, "{}", sample.text);
    }
}

#[test]
fn a_megabyte_of_spaces_is_counted() {
    // One token holds 128 spaces.
    assert_eq!(count(&history(" ".repeat(1 << 20))), 1 << 13);
}

#[test]
fn a_text_part_and_a_calls_arguments_count_as_text() {
    let call = pb::ToolCall {
        arguments_json: "{}".into(),
        ..Default::default()
    };

    assert_eq!(count_part(Some(Kind::Text("one two three".into()))), 3);
    assert_eq!(count_part(Some(Kind::ToolCall(call))), 1);
}

#[test]
fn a_tools_result_counts_its_text_and_its_files() {
    let result = pb::ToolResult {
        value: Some(Value::Text("one two".into())),
        media: vec![file("image/png")],
        ..Default::default()
    };

    assert_eq!(count_part(Some(Kind::ToolResult(result))), 2 + 258);
}

#[test]
fn thoughts_and_empty_parts_count_for_nothing() {
    assert_eq!(count_part(Some(Kind::Thought("hmm".into()))), 0);
    assert_eq!(count_part(Some(Kind::ToolResult(Default::default()))), 0);
    assert_eq!(count_part(None), 0);
}

#[test]
fn a_binary_file_has_a_fixed_count_for_its_modality() {
    assert_eq!(count_file("image/png"), 258);
    assert_eq!(count_file("application/pdf"), 258);
    assert_eq!(count_file("Audio/WAV"), 32);
    assert_eq!(count_file("video/mp4"), 263);
}

#[test]
fn a_text_file_counts_as_text() {
    assert_eq!(count_file("text/plain"), 3);
    assert_eq!(count_file("Application/JSON; charset=utf-8"), 3);
}
