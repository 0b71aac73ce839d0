//! Changes the JSON in an input as a tree, since nearly every change to its bytes ends at the JSON parser.

use std::sync::LazyLock;

use fastrand::Rng;
use serde_json::{Value, json};

/// `run` writes them, as libFuzzer's dictionary.
static WORDS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let words = std::fs::read_to_string("corpus/words").expect("fuzz/run writes the words");
    words
        .lines()
        .map(|word| word.trim_matches(['"', '\\']).to_owned())
        .collect()
});

pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut random = Rng::with_seed(seed.into());
    match change_a_line(&String::from_utf8_lossy(&data[..size]), &mut random) {
        Some(text) if text.len() <= max_size && random.u8(..4) > 0 => {
            data[..text.len()].copy_from_slice(text.as_bytes());
            text.len()
        }
        _ => libfuzzer_sys::fuzzer_mutate(data, size, max_size),
    }
}

fn change_a_line(text: &str, random: &mut Rng) -> Option<String> {
    let line = random.choice(
        text.lines()
            .filter(|line| line.contains('{'))
            .collect::<Vec<_>>(),
    )?;
    let json = &line[line.find('{')?..];
    let mut tree: Value = serde_json::from_str(json).ok()?;
    let (copy, word) = (
        descend(&mut tree, random).clone(),
        random.choice(&*WORDS)?.as_str(),
    );
    let odd = json!([
        null,
        true,
        -1,
        1,
        0.5,
        i32::MAX,
        u64::MAX,
        7.9e28,
        "",
        "é",
        "#",
        [],
        {},
        [{}]
    ]);
    let odd = random.choice(odd.as_array()?)?.clone();
    let new = random.choice([json!([copy]), copy, word.into(), odd])?;
    match descend(&mut tree, random) {
        Value::Object(members) if random.u8(..4) > 0 => {
            _ = members.insert(random.choice(&*WORDS)?.clone(), new)
        }
        Value::Array(items) if random.bool() => items.push(new),
        node => *node = new,
    }
    Some(text.replacen(json, &tree.to_string(), 1))
}

fn descend<'a>(node: &'a mut Value, random: &mut Rng) -> &'a mut Value {
    let children = node
        .as_object()
        .map(|it| it.len())
        .or(node.as_array().map(Vec::len))
        .unwrap_or(0);
    if children == 0 || random.u8(..5) == 0 {
        return node;
    }
    let index = random.usize(..children);
    let key = node
        .as_object()
        .and_then(|members| members.keys().nth(index).cloned());
    descend(
        if let Some(key) = key {
            &mut node[key]
        } else {
            &mut node[index]
        },
        random,
    )
}
