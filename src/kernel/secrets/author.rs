//! Who wrote each text of a conversation, and what follows from that for its secrets.

use std::collections::HashMap;

use crate::guard::pseudonym::{Lookalikes, Source};
use crate::kernel::history::calls;
use crate::kernel::history::texts::{self, Text};
use crate::proto::{self as pb, Origin, Role, part::Kind};
use crate::tool::{ASK_USER, HOST_ORIGIN, Tools};

#[derive(Clone, Debug)]
pub struct Author {
    pub(super) source: Source,
    /// Whether the text is searched for new secrets. Known values are hidden either way.
    pub(super) is_searched: bool,
    /// Whether the text is changed now, and not only on its way to a provider.
    pub(super) is_rewritten: bool,
    pub(super) lookalikes: Lookalikes,
}

impl Author {
    pub fn user() -> Self {
        Self::new(Source::User)
    }

    /// Turnpike, which may quote the model or the host.
    pub fn relay() -> Self {
        Self::new(Source::Relay)
    }

    /// The tool of this name, for a result that it has just given. `configured` are the operator's tools.
    pub fn tool(name: &str, configured: &Tools) -> Self {
        if name == ASK_USER {
            return Self::user();
        }
        let tool = configured.get(name);
        let origin = tool.map_or(HOST_ORIGIN.to_owned(), |tool| tool.origin());
        Self {
            source: Source::Tool(origin),
            is_searched: !tool.is_some_and(|tool| tool.trusted_result),
            is_rewritten: true,
            lookalikes: Lookalikes::Hide,
        }
    }

    /// For a text that has been searched before.
    pub(super) fn known_values_of(source: Source) -> Self {
        Self {
            is_searched: false,
            ..Self::new(source)
        }
    }

    fn new(source: Source) -> Self {
        Self {
            source,
            is_searched: true,
            is_rewritten: true,
            lookalikes: Lookalikes::Keep,
        }
    }
}

/// The texts of these messages, but for system text, each with its author.
pub(super) fn of_history<'a>(
    messages: &'a mut [pb::Message],
    configured: &Tools,
) -> Vec<(Text<'a>, Author)> {
    let mut found = Vec::new();
    let mut tool_names: HashMap<String, String> = HashMap::new();
    for message in messages {
        let role = message.role();
        let speaker = match role {
            Role::System | Role::Unspecified => continue,
            Role::User if message.origin() == Origin::Unspecified => Author::user(),
            Role::User | Role::Tool => Author::relay(),
            Role::Assistant => {
                let names = calls(message).map(|call| (call.id.clone(), call.name.clone()));
                tool_names = names.collect();
                Author {
                    // The provider has seen what its model wrote, and hiding a sample key would only spoil the cache.
                    is_searched: !is_turnpikes(message),
                    is_rewritten: false,
                    ..Author::relay()
                }
            }
        };
        let is_hosts_own = !is_turnpikes(message)
            && message
                .parts
                .iter()
                .all(|part| part.provider_state.is_empty());
        for kind in message.parts.iter_mut().flat_map(|part| &mut part.kind) {
            let mut author = speaker.clone();
            if let Kind::ToolResult(result) = kind {
                let name = tool_names.get(&result.call_id).map_or("", String::as_str);
                author = Author::tool(name, configured);
            }
            // History has been hidden before, but for what the host keeps as it had it: the results that it
            // brings after a pause, and the bytes of attachments.
            let is_hosts_result = is_hosts_own && author.source == Source::Tool(HOST_ORIGIN.into());
            for text in texts::of_kind(kind) {
                let is_attachment = role == Role::User && matches!(text, Text::File(_));
                author.lookalikes = if is_hosts_result || is_attachment {
                    Lookalikes::Hide
                } else {
                    Lookalikes::Keep
                };
                found.push((text, author.clone()));
            }
        }
    }
    found
}

/// Whether Turnpike wrote the message, by the form of its id.
fn is_turnpikes(message: &pb::Message) -> bool {
    uuid::Uuid::try_parse(&message.id).is_ok_and(|id| id.get_version_num() == 7)
}
