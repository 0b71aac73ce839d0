//! The parts of a reply, in the order in which they came, each with its provider state.

use bytes::Bytes;

use super::guarded_text::GuardedText;
use crate::proto as pb;
use crate::proto::part::Kind;

/// The layout of a reply. Its words are kept elsewhere, because a guard can release them after
/// their part has closed.
#[derive(Default)]
pub(super) struct ReplyParts {
    parts: Vec<ReplyPart>,
    /// Whether the last part can still grow, or be given state.
    is_last_open: bool,
}

struct ReplyPart {
    content: Content,
    /// Empty if the provider gave none.
    state: Bytes,
}

enum Content {
    /// Text that ends at this offset among all the text that was received.
    Text { end: usize },
    /// The same for thoughts.
    Thought { end: usize },
    /// A call or a file.
    Whole(Kind),
    /// Nothing: the part is there to carry state.
    StateOnly,
}

impl ReplyParts {
    /// Extends the open text part to `new_end`, or opens one.
    pub fn extend_text(&mut self, new_end: usize) {
        match self.open_content() {
            Some(Content::Text { end }) => *end = new_end,
            _ => self.open(Content::Text { end: new_end }),
        }
    }

    /// Extends the open thought part to `new_end`, or opens one.
    pub fn extend_thought(&mut self, new_end: usize) {
        match self.open_content() {
            Some(Content::Thought { end }) => *end = new_end,
            _ => self.open(Content::Thought { end: new_end }),
        }
    }

    /// Opens a part for a call or a file.
    pub fn add(&mut self, kind: Kind) {
        self.open(Content::Whole(kind));
    }

    /// Closes the open part, and gives it this state. With no part open, the state gets its own.
    pub fn close(&mut self, state: Bytes) {
        if self.is_last_open
            && let Some(last) = self.parts.last_mut()
        {
            last.state = state;
        } else if !state.is_empty() {
            self.parts.push(ReplyPart {
                content: Content::StateOnly,
                state,
            });
        }
        self.is_last_open = false;
    }

    pub fn calls(&self) -> impl Iterator<Item = &pb::ToolCall> {
        self.parts.iter().filter_map(|part| match &part.content {
            Content::Whole(Kind::ToolCall(call)) => Some(call),
            _ => None,
        })
    }

    /// Fills the parts with what the guards released. `thoughts` is `None` if they are hidden.
    pub fn assemble(&self, text: &GuardedText, thoughts: Option<&GuardedText>) -> Vec<pb::Part> {
        let mut text = TextSplitter::new(text);
        let mut thoughts = thoughts.map(TextSplitter::new).unwrap_or_default();

        let mut assembled = Vec::with_capacity(self.parts.len());
        for part in &self.parts {
            let kind = match &part.content {
                Content::Text { end } => Some(Kind::Text(text.take_until(*end))),
                Content::Thought { end } => thought_kind(thoughts.take_until(*end)),
                Content::Whole(kind) => Some(kind.clone()),
                Content::StateOnly => None,
            };
            assembled.push(pb::Part {
                kind,
                provider_state: part.state.clone(),
            });
        }
        assembled
    }

    fn open_content(&mut self) -> Option<&mut Content> {
        if !self.is_last_open {
            return None;
        }
        self.parts.last_mut().map(|part| &mut part.content)
    }

    fn open(&mut self, content: Content) {
        self.parts.push(ReplyPart {
            content,
            state: Bytes::new(),
        });
        self.is_last_open = true;
    }
}

/// A thought that is hidden or empty leaves only its state.
fn thought_kind(thought: String) -> Option<Kind> {
    if thought.is_empty() {
        None
    } else {
        Some(Kind::Thought(thought))
    }
}

/// Divides released text among its parts. Masking changes the text's length, which moves the cuts a
/// little, so the last part takes whatever is left.
#[derive(Default)]
struct TextSplitter<'a> {
    released: &'a str,
    received_bytes: usize,
    taken: usize,
}

impl<'a> TextSplitter<'a> {
    fn new(text: &'a GuardedText) -> Self {
        Self {
            released: text.released(),
            received_bytes: text.received_bytes(),
            taken: 0,
        }
    }

    fn take_until(&mut self, received_end: usize) -> String {
        let end = if received_end == self.received_bytes {
            self.released.len()
        } else {
            self.released.floor_char_boundary(received_end)
        };
        let piece = &self.released[self.taken..end];
        self.taken = end;
        piece.to_owned()
    }
}
