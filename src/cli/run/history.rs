//! The conversation, kept from events as any host keeps it.

use std::collections::HashMap;

use bytes::Bytes;

use crate::proto::{self as pb, part::Kind, turn_event::Event};

#[derive(Default)]
pub struct History {
    pub messages: Vec<pb::Message>,
    /// Whole files by id: messages name their media, and leave out the bytes.
    files: HashMap<String, Bytes>,
    arriving: HashMap<String, Vec<u8>>,
}

impl History {
    /// Keeps the bytes of a file that the user sends.
    pub fn remember(&mut self, media: &pb::Media) {
        self.files.insert(media.id.clone(), media.data.clone());
    }

    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::Message(message) => self.messages.push(self.with_bytes(message)),
            Event::Compacted(compacted) => {
                let dropped = usize::try_from(compacted.drop_count)
                    .unwrap_or(0)
                    .min(self.messages.len());
                let replacement: Vec<_> = compacted
                    .replacement
                    .iter()
                    .map(|message| self.with_bytes(message))
                    .collect();
                self.messages.splice(..dropped, replacement);
            }
            Event::Media(piece) => {
                let mut file = self.arriving.remove(&piece.id).unwrap_or_default();
                file.extend(&piece.data);
                if piece.last {
                    self.files.insert(piece.id.clone(), file.into());
                } else {
                    self.arriving.insert(piece.id.clone(), file);
                }
            }
            Event::Reset(_) => self.arriving.clear(),
            _ => {}
        }
    }

    fn with_bytes(&self, message: &pb::Message) -> pb::Message {
        let mut message = message.clone();
        let media = message
            .parts
            .iter_mut()
            .flat_map(|part| match &mut part.kind {
                Some(Kind::Media(media)) => std::slice::from_mut(media),
                Some(Kind::ToolResult(result)) => &mut result.media,
                _ => &mut [],
            });
        for media in media {
            media.data = self.files.get(&media.id).cloned().unwrap_or_default();
        }
        message
    }
}
