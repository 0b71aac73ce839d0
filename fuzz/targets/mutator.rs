//! Changes the JSON in an input as a tree, since nearly every change to its bytes ends at the JSON
//! parser.

use std::sync::LazyLock;

use fastrand::Rng;
use serde_json::{Value, json};

/// The words that the parsers look for. `fuzz/run` writes them as libFuzzer's dictionary.
static WORDS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let words = std::fs::read_to_string("corpus/words").expect("fuzz/run writes the words");
    words
        .lines()
        .map(|word| word.trim_matches(['"', '\\']).to_owned())
        .collect()
});

/// Changes the first `size` bytes of `data`, and returns their new size. One time in four it leaves
/// the change to libFuzzer.
pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut random = Rng::with_seed(seed.into());
    let changed = change_a_line(&String::from_utf8_lossy(&data[..size]), &mut random);
    match changed {
        Some(text) if text.len() <= max_size && !one_in(4, &mut random) => {
            data[..text.len()].copy_from_slice(text.as_bytes());
            text.len()
        }
        _ => libfuzzer_sys::fuzzer_mutate(data, size, max_size),
    }
}

/// `None` if the line that it picks does not end in a JSON object.
fn change_a_line(text: &str, random: &mut Rng) -> Option<String> {
    let lines: Vec<&str> = text.lines().filter(|line| line.contains('{')).collect();
    let line = random.choice(lines)?;
    let json = &line[line.find('{')?..];
    let mut tree: Value = serde_json::from_str(json).ok()?;

    let value = new_value(&mut tree, random)?;
    match pick_node(&mut tree, random) {
        Value::Object(members) if !one_in(4, random) => {
            members.insert(pick_word(random)?, value);
        }
        Value::Array(items) if random.bool() => items.push(value),
        node => *node = value,
    }
    Some(text.replacen(json, &tree.to_string(), 1))
}

/// A part of the tree, that part in a list, a word, or a value that parsers often mishandle.
fn new_value(tree: &mut Value, random: &mut Rng) -> Option<Value> {
    let part = pick_node(tree, random).clone();
    let word = Value::String(pick_word(random)?);
    let edge_case = pick_edge_case(random)?;
    random.choice([json!([part]), part, word, edge_case])
}

fn pick_word(random: &mut Rng) -> Option<String> {
    random.choice(&*WORDS).cloned()
}

fn pick_edge_case(random: &mut Rng) -> Option<Value> {
    random.choice([
        json!(null),
        json!(true),
        json!(-1),
        json!(1),
        json!(0.5),
        json!(i32::MAX),
        json!(u64::MAX),
        json!(7.9e28),
        json!(""),
        json!("é"),
        json!("#"),
        json!([]),
        json!({}),
        json!([{}]),
    ])
}

/// Walks down from `node` at random, and at each step stops one time in five.
fn pick_node<'a>(node: &'a mut Value, random: &mut Rng) -> &'a mut Value {
    let child_count = match node {
        Value::Object(members) => members.len(),
        Value::Array(items) => items.len(),
        _ => 0,
    };
    if child_count == 0 || one_in(5, random) {
        return node;
    }

    let index = random.usize(..child_count);
    let child = match node {
        Value::Object(members) => members.values_mut().nth(index),
        array => array.get_mut(index),
    };
    pick_node(child.expect("the index is below the count"), random)
}

fn one_in(count: u8, random: &mut Rng) -> bool {
    random.u8(..count) == 0
}
