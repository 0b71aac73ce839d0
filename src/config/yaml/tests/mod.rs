//! Tests of the reader. Most read a `pb::Error`, a small message with many types of field.

mod documents;
mod faults;
mod values;

use std::fmt::Debug;

use prost::{Message, Name};

use super::parse;
use crate::proto as pb;

fn read(yaml: &str) -> pb::Error {
    parse(yaml).unwrap()
}

fn refusal<M: Message + Name + Default + Debug>(yaml: &str) -> String {
    parse::<M>(yaml).unwrap_err().to_string()
}

#[track_caller]
fn assert_refused<M: Message + Name + Default + Debug>(yaml: &str, cause: &str) {
    let message = refusal::<M>(yaml);
    assert!(message.contains(cause), "{yaml}: {message}");
}
