//! Turns a parser's events into a tree that keeps each node's place, with aliases and merges
//! resolved.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde_saphyr::granit_parser::{Event, Marker, Parser, ScalarStyle, Tag};

use super::places::{Place, Problem};
use crate::limits::MAX_JSON_DEPTH;

/// This leaves room for a schema of the greatest depth inside the config's own levels.
const MAX_DEPTH: usize = MAX_JSON_DEPTH + 16;
/// How much aliases may repeat, so that a small file cannot expand to fill memory.
const MAX_REPEATED_MIB: usize = 64;
const MAX_REPEATED_BYTES: usize = MAX_REPEATED_MIB * 1024 * 1024;
/// What a node costs beside its text, roughly.
const NODE_OVERHEAD_BYTES: usize = 64;
/// The anchor id that the parser gives to a node without an anchor.
const NO_ANCHOR: usize = 0;

/// A value of the document. An alias shares the node of its anchor.
pub(super) struct Node {
    pub place: Place,
    pub value: Value,
    /// The size of the node and all below it, with every alias expanded.
    bytes: usize,
    /// The levels of lists and maps in the node.
    depth: usize,
}

pub(super) enum Value {
    /// A `plain` scalar is one without quotes, which may be a null, a boolean or a number.
    Scalar {
        text: String,
        plain: bool,
    },
    List(Vec<Rc<Node>>),
    /// No two entries have the same key.
    Map(Vec<Entry>),
}

#[derive(Clone)]
pub(super) struct Entry {
    pub key: String,
    /// The place of the key.
    pub place: Place,
    pub node: Rc<Node>,
}

/// Returns the root, or `None` if the text is empty or cannot be read to its end.
pub(super) fn parse(text: &str, problems: &mut Vec<Problem>) -> Option<Rc<Node>> {
    let without_byte_order_mark = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut builder = Builder::default();
    let outcome = builder.read(without_byte_order_mark);

    problems.append(&mut builder.problems);
    match outcome {
        Ok(()) => builder.root,
        Err(fatal) => {
            problems.push(fatal);
            None
        }
    }
}

impl Node {
    fn scalar(place: Place, text: String, plain: bool) -> Self {
        Self {
            place,
            bytes: NODE_OVERHEAD_BYTES + text.len(),
            value: Value::Scalar { text, plain },
            depth: 0,
        }
    }

    pub fn is_null(&self) -> bool {
        let Value::Scalar { text, plain: true } = &self.value else {
            return false;
        };
        matches!(text.as_str(), "" | "~" | "null" | "Null" | "NULL")
    }
}

/// Builds the tree. A method returns a problem that ends the reading, and collects the others.
#[derive(Default)]
struct Builder {
    /// The collections around the next node, outermost first.
    open: Vec<OpenCollection>,
    anchors: HashMap<usize, Rc<Node>>,
    repeated_bytes: usize,
    root: Option<Rc<Node>>,
    problems: Vec<Problem>,
}

/// A list or a map whose end has not come yet. A map's children are keys and values in turn.
struct OpenCollection {
    place: Place,
    anchor: usize,
    children: Vec<Rc<Node>>,
}

enum CollectionKind {
    List,
    Map,
}

impl Builder {
    fn read(&mut self, text: &str) -> Result<(), Problem> {
        for event in Parser::new_from_str(text) {
            let (event, span) =
                event.map_err(|error| Problem::new(place_of(error.marker()), error.info()))?;
            let place = place_of(&span.start);
            if let Some(tag) = event.tag()
                && tag.is_custom()
            {
                self.add_problem(
                    place,
                    format!("the tag `{}` is not supported", tag.original()),
                );
            }
            self.handle(event, place)?;
        }
        Ok(())
    }

    fn handle(&mut self, event: Event<'_>, place: Place) -> Result<(), Problem> {
        match event {
            Event::Scalar {
                value,
                style,
                anchor_id,
                tag,
                ..
            } => {
                let is_tagged_as_text = tag.as_deref().and_then(Tag::core_suffix) == Some("str");
                let plain = matches!(style, ScalarStyle::Plain { .. }) && !is_tagged_as_text;
                let node = Node::scalar(place, value.into(), plain);
                self.add_node(Rc::new(node), anchor_id)
            }
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                self.open.push(OpenCollection {
                    place,
                    anchor: anchor_id,
                    children: Vec::new(),
                });
                Ok(())
            }
            Event::SequenceEnd { .. } => self.close(CollectionKind::List),
            Event::MappingEnd { .. } => self.close(CollectionKind::Map),
            Event::Alias { anchor_id, .. } => self.add_alias(anchor_id, place),
            _ => Ok(()),
        }
    }

    fn close(&mut self, kind: CollectionKind) -> Result<(), Problem> {
        let Some(collection) = self.open.pop() else {
            return Ok(());
        };
        let children = collection.children;

        let bytes = NODE_OVERHEAD_BYTES + children.iter().map(|child| child.bytes).sum::<usize>();
        let depth = 1 + children.iter().map(|child| child.depth).max().unwrap_or(0);
        if depth > MAX_DEPTH {
            let message = format!("nested more than {MAX_DEPTH} levels deep");
            return Err(Problem::new(collection.place, message));
        }

        let value = match kind {
            CollectionKind::List => Value::List(children),
            CollectionKind::Map => Value::Map(self.map_entries(&children)),
        };
        let node = Node {
            place: collection.place,
            value,
            bytes,
            depth,
        };
        self.add_node(Rc::new(node), collection.anchor)
    }

    fn add_alias(&mut self, anchor: usize, place: Place) -> Result<(), Problem> {
        let Some(node) = self.anchors.get(&anchor) else {
            return Err(Problem::new(
                place,
                "an alias cannot be inside its own anchor",
            ));
        };

        self.repeated_bytes += node.bytes;
        if self.repeated_bytes > MAX_REPEATED_BYTES {
            let message = format!("aliases repeat more than {MAX_REPEATED_MIB} MiB");
            return Err(Problem::new(place, message));
        }
        self.add_node(Rc::clone(node), NO_ANCHOR)
    }

    fn add_node(&mut self, node: Rc<Node>, anchor: usize) -> Result<(), Problem> {
        if anchor != NO_ANCHOR {
            self.anchors.insert(anchor, Rc::clone(&node));
        }

        match self.open.last_mut() {
            Some(parent) => parent.children.push(node),
            // An empty document, such as the one after a final `---`, does not count.
            None if node.is_null() => {}
            None if self.root.is_none() => self.root = Some(node),
            None => {
                let message = "a second document starts here; remove the `---` above";
                return Err(Problem::new(node.place, message));
            }
        }
        Ok(())
    }

    /// A map's own entries, then those from `<<` that it does not override.
    fn map_entries(&mut self, children: &[Rc<Node>]) -> Vec<Entry> {
        let mut entries = Vec::new();
        let mut merged = Vec::new();
        let mut seen_keys = HashSet::new();

        let (pairs, _) = children.as_chunks();
        for [key, node] in pairs {
            let Value::Scalar { text, plain } = &key.value else {
                let message = "a key must be text; quote a value that starts with `{`";
                self.add_problem(key.place, message);
                continue;
            };

            let is_new = seen_keys.insert(text.clone());
            if !is_new {
                self.add_problem(key.place, format!("the key `{text}` is given twice"));
            } else if *plain && text == "<<" {
                self.collect_merged(node, &mut merged);
            } else {
                entries.push(Entry {
                    key: text.clone(),
                    place: key.place,
                    node: Rc::clone(node),
                });
            }
        }

        for entry in merged {
            let is_new = seen_keys.insert(entry.key.clone());
            if is_new {
                entries.push(entry);
            }
        }
        entries
    }

    /// Appends the entries that the value of a `<<` key gives.
    fn collect_merged(&mut self, node: &Node, merged: &mut Vec<Entry>) {
        match &node.value {
            Value::Map(entries) => merged.extend_from_slice(entries),
            Value::List(items) => {
                for item in items {
                    self.collect_merged(item, merged);
                }
            }
            Value::Scalar { .. } => {
                self.add_problem(node.place, "`<<` takes a map or a list of maps");
            }
        }
    }

    fn add_problem(&mut self, place: Place, message: impl Into<String>) {
        self.problems.push(Problem::new(place, message));
    }
}

fn place_of(marker: &Marker) -> Place {
    Place {
        line: marker.line(),
        column: marker.col() + 1,
    }
}
