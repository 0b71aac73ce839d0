//! Whole documents: their encodings, anchors, merges and bounds.

use super::{assert_refused, read};
use crate::proto as pb;

#[test]
fn files_load_as_editors_and_programs_save_them() {
    for text in [
        "\u{feff}# note\r\nmessage: |-\r\n  a\r\n  😀\r\n",
        "{\n\t\"message\":\"a\\n\\ud83d\\ude00\"\n}\n",
        "---\nmessage: \"a\\n😀\"\n...\n",
        "x-base: &base {message: \"a\\n😀\"}\n<<: *base\n---\n",
    ] {
        assert_eq!(read(text).message, "a\n😀", "{text}");
    }
}

#[test]
fn a_file_of_comments_is_an_empty_message() {
    assert_eq!(read("# nothing yet\n"), pb::Error::default());
}

#[test]
fn own_keys_win_over_merged_ones_and_earlier_merges_over_later() {
    let error = read(concat!(
        "x-a: &a {message: a, detail: a}\n",
        "x-b: &b {detail: b, provider_code: b}\n",
        "<<: [*a, *b]\n",
        "message: own",
    ));

    assert_eq!(error.message, "own");
    assert_eq!(error.detail, "a");
    assert_eq!(error.provider_code, "b");
}

#[test]
fn a_second_document_is_refused() {
    assert_refused::<pb::Error>("message: a\n---\nmessage: b", "second document");
}

#[test]
fn a_custom_tag_is_refused() {
    assert_refused::<pb::Error>("message: !env NAME", "`!env` is not supported");
}

#[test]
fn an_alias_inside_its_own_anchor_is_refused() {
    assert_refused::<pb::Error>("x-a: &a [*a]", "its own anchor");
}

#[test]
fn the_expansion_of_aliases_is_bounded() {
    let mut doubling = "x-0: &a0 a\n".to_owned();
    for level in 1..40 {
        let below = level - 1;
        doubling += &format!("x-{level}: &a{level} [*a{below}, *a{below}]\n");
    }

    assert_refused::<pb::Error>(&doubling, "aliases repeat more than");
}

#[test]
fn depth_is_bounded() {
    let deep = format!("parameters: {}{}", "[".repeat(100), "]".repeat(100));

    assert_refused::<pb::ToolDeclaration>(&deep, "levels deep");
}
