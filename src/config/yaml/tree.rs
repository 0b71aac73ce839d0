//! Parser events as a tree that keeps each node's place, with aliases and merges resolved.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde_saphyr::granit_parser::{Event, Marker, Parser, ScalarStyle, Tag};

use super::places::{Place, Problem};
use crate::limits::JSON_DEPTH;

/// Room for a schema of the greatest depth inside the config's own levels.
const DEPTH: usize = JSON_DEPTH + 16;
/// How much aliases may repeat, so that a small file cannot expand to fill memory.
const REPEATED_BYTES: usize = 64 << 20;
/// What a node costs beside its text, roughly.
const NODE_BYTES: usize = 64;

pub(super) struct Node {
    pub place: Place,
    pub value: Value,
    bytes: usize,
    depth: usize,
}

pub(super) enum Value {
    /// A `plain` scalar is one without quotes, which may be a null, a boolean or a number.
    Scalar {
        text: String,
        plain: bool,
    },
    List(Vec<Rc<Node>>),
    Map(Vec<Entry>),
}

#[derive(Clone)]
pub(super) struct Entry {
    pub key: String,
    pub place: Place,
    pub node: Rc<Node>,
}

/// The root, or `None` if the text is empty or cannot be read to its end.
pub(super) fn parse(text: &str, problems: &mut Vec<Problem>) -> Option<Rc<Node>> {
    let mut builder = Builder::default();
    let outcome = builder.read(text.strip_prefix('\u{feff}').unwrap_or(text));
    problems.append(&mut builder.problems);
    outcome
        .map_err(|problem| problems.push(problem))
        .ok()
        .and(builder.root)
}

impl Node {
    pub fn is_null(&self) -> bool {
        matches!(&self.value, Value::Scalar { text, plain: true } if matches!(&**text, "" | "~" | "null" | "Null" | "NULL"))
    }
}

#[derive(Default)]
struct Builder {
    open: Vec<Collection>,
    anchors: HashMap<usize, Rc<Node>>,
    repeated_bytes: usize,
    root: Option<Rc<Node>>,
    problems: Vec<Problem>,
}

/// A list or a map whose end has not come yet. A map's children are keys and values in turn.
struct Collection {
    place: Place,
    anchor: usize,
    children: Vec<Rc<Node>>,
}

impl Builder {
    fn read(&mut self, text: &str) -> Result<(), Problem> {
        for event in Parser::new_from_str(text) {
            let (event, span) =
                event.map_err(|error| problem(place_of(error.marker()), error.info()))?;
            let place = place_of(&span.start);
            if let Some(tag) = event.tag().filter(|tag| tag.is_custom()) {
                self.problems.push(problem(
                    place,
                    format!("the tag `{}` is not supported", tag.original()),
                ));
            }
            self.take(event, place)?;
        }
        Ok(())
    }

    fn take(&mut self, event: Event<'_>, place: Place) -> Result<(), Problem> {
        match event {
            Event::Scalar {
                value,
                style,
                anchor_id,
                tag,
                ..
            } => {
                let is_text = tag.as_deref().and_then(Tag::core_suffix) == Some("str");
                let bytes = NODE_BYTES + value.len();
                let value = Value::Scalar {
                    text: value.into(),
                    plain: matches!(style, ScalarStyle::Plain { .. }) && !is_text,
                };
                self.add(
                    Rc::new(Node {
                        place,
                        value,
                        bytes,
                        depth: 0,
                    }),
                    anchor_id,
                )
            }
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                self.open.push(Collection {
                    place,
                    anchor: anchor_id,
                    children: Vec::new(),
                });
                Ok(())
            }
            Event::SequenceEnd { .. } => self.close(|_, children| Value::List(children)),
            Event::MappingEnd { .. } => {
                self.close(|builder, children| Value::Map(builder.entries(&children)))
            }
            Event::Alias { anchor_id, .. } => self.repeat(anchor_id, place),
            _ => Ok(()),
        }
    }

    fn close(
        &mut self,
        value: impl FnOnce(&mut Self, Vec<Rc<Node>>) -> Value,
    ) -> Result<(), Problem> {
        let Some(Collection {
            place,
            anchor,
            children,
        }) = self.open.pop()
        else {
            return Ok(());
        };
        let bytes = NODE_BYTES + children.iter().map(|child| child.bytes).sum::<usize>();
        let depth = 1 + children.iter().map(|child| child.depth).max().unwrap_or(0);
        if depth > DEPTH {
            return Err(problem(
                place,
                format!("nested more than {DEPTH} levels deep"),
            ));
        }
        let value = value(self, children);
        self.add(
            Rc::new(Node {
                place,
                value,
                bytes,
                depth,
            }),
            anchor,
        )
    }

    fn repeat(&mut self, anchor: usize, place: Place) -> Result<(), Problem> {
        let node = self
            .anchors
            .get(&anchor)
            .ok_or_else(|| problem(place, "an alias cannot be inside its own anchor"))?;
        self.repeated_bytes += node.bytes;
        if self.repeated_bytes > REPEATED_BYTES {
            return Err(problem(
                place,
                format!("aliases repeat more than {} MiB", REPEATED_BYTES >> 20),
            ));
        }
        self.add(Rc::clone(node), 0)
    }

    fn add(&mut self, node: Rc<Node>, anchor: usize) -> Result<(), Problem> {
        if anchor != 0 {
            self.anchors.insert(anchor, Rc::clone(&node));
        }
        match self.open.last_mut() {
            Some(parent) => parent.children.push(node),
            None if node.is_null() => {}
            None if self.root.is_none() => self.root = Some(node),
            None => {
                return Err(problem(
                    node.place,
                    "a second document starts here; remove the `---` above",
                ));
            }
        }
        Ok(())
    }

    /// A map's own entries, then those from `<<` that it does not override.
    fn entries(&mut self, children: &[Rc<Node>]) -> Vec<Entry> {
        let (mut entries, mut merged, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for [key, node] in children.as_chunks().0 {
            match &key.value {
                Value::Scalar { text, .. } if !seen.insert(text.clone()) => {
                    self.problems.push(problem(
                        key.place,
                        format!("the key `{text}` is given twice"),
                    ));
                }
                Value::Scalar { text, plain: true } if text == "<<" => {
                    self.merge(node, &mut merged)
                }
                Value::Scalar { text, .. } => {
                    entries.push(Entry {
                        key: text.clone(),
                        place: key.place,
                        node: Rc::clone(node),
                    });
                }
                _ => self.problems.push(problem(
                    key.place,
                    "a key must be text; quote a value that starts with `{`",
                )),
            }
        }
        entries.extend(
            merged
                .into_iter()
                .filter(|entry| seen.insert(entry.key.clone())),
        );
        entries
    }

    fn merge(&mut self, node: &Node, merged: &mut Vec<Entry>) {
        match &node.value {
            Value::Map(entries) => merged.extend_from_slice(entries),
            Value::List(items) => items.iter().for_each(|item| self.merge(item, merged)),
            Value::Scalar { .. } => self
                .problems
                .push(problem(node.place, "`<<` takes a map or a list of maps")),
        }
    }
}

fn place_of(marker: &Marker) -> Place {
    Place {
        line: marker.line(),
        column: marker.col() + 1,
    }
}

fn problem(place: Place, message: impl Into<String>) -> Problem {
    Problem {
        place,
        message: message.into(),
    }
}
