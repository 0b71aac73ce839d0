//! Who wrote each text of a conversation, and what follows from that for its secrets.

use std::collections::HashMap;

use uuid::Uuid;

use crate::guard::pseudonym::{Lookalikes, Source};
use crate::kernel::history::calls;
use crate::kernel::history::texts::{self, Text};
use crate::proto::part::Kind;
use crate::proto::{self as pb, Origin, Role};
use crate::tool::{ASK_USER, HOST_ORIGIN, Tools};

/// How the secrets in one writer's texts are treated.
#[derive(Clone, Debug)]
pub struct Author {
    /// Whom a secret in the text belongs to, which decides who may be given its value.
    pub(super) source: Source,
    /// Whether the text is searched for new secrets. Known values are hidden either way.
    pub(super) is_searched: bool,
    /// Whether the text is changed in history, and not only on its way to a provider.
    pub(super) is_rewritten: bool,
    /// What becomes of text that looks like a pseudonym.
    pub(super) lookalikes: Lookalikes,
}

pub(super) struct AuthoredText<'a> {
    pub text: Text<'a>,
    pub author: Author,
}

impl Author {
    pub fn user() -> Self {
        Self::new(Source::User)
    }

    /// Turnpike itself, which may quote the model or the host.
    pub fn turnpike() -> Self {
        Self::new(Source::Relay)
    }

    /// The tool of this name, for a result that it has just given. It goes by name, because history
    /// has nothing else, and can name a tool that is gone.
    pub fn tool(name: &str, configured_tools: &Tools) -> Self {
        if name == ASK_USER {
            return Self::user();
        }
        let tool = configured_tools.get(name);
        let origin = match tool {
            Some(tool) => tool.origin(),
            None => HOST_ORIGIN.to_owned(),
        };
        let is_trusted = tool.is_some_and(|tool| tool.trusted_result);
        Self {
            source: Source::Tool(origin),
            is_searched: !is_trusted,
            is_rewritten: true,
            lookalikes: Lookalikes::Hide,
        }
    }

    /// For a text in which only the known values are to be hidden.
    pub(super) fn already_searched(source: Source) -> Self {
        Self {
            is_searched: false,
            ..Self::new(source)
        }
    }

    pub(super) fn wrote<'a>(&self, text: Text<'a>) -> AuthoredText<'a> {
        AuthoredText {
            text,
            author: self.clone(),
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

    /// Returns `None` for system text, which is the operator's or the host's and is left alone.
    fn of_message(message: &pb::Message) -> Option<Self> {
        match message.role() {
            Role::System | Role::Unspecified => None,
            Role::User if message.origin() == Origin::Unspecified => Some(Self::user()),
            Role::User | Role::Tool => Some(Self::turnpike()),
            Role::Assistant => Some(Self {
                // A provider has seen what its own model wrote, so hiding a sample key in that
                // would only spoil its cache.
                is_searched: !has_turnpike_id(message),
                is_rewritten: false,
                ..Self::turnpike()
            }),
        }
    }

    fn is_host_tool(&self) -> bool {
        matches!(&self.source, Source::Tool(origin) if origin == HOST_ORIGIN)
    }
}

/// The texts of these messages, each with its author. System text is left out.
pub(super) fn authored_texts<'a>(
    messages: &'a mut [pb::Message],
    configured_tools: &Tools,
) -> Vec<AuthoredText<'a>> {
    let mut found = Vec::new();
    let mut tool_names_by_call: HashMap<String, String> = HashMap::new();
    for message in messages {
        let Some(message_author) = Author::of_message(message) else {
            continue;
        };
        let role = message.role();
        if role == Role::Assistant {
            tool_names_by_call = calls(message)
                .map(|call| (call.id.clone(), call.name.clone()))
                .collect();
        }
        let is_written_by_host = is_written_by_host(message);

        for kind in message.parts.iter_mut().flat_map(|part| &mut part.kind) {
            let mut author = message_author.clone();
            if let Kind::ToolResult(result) = kind {
                let name = tool_names_by_call.get(&result.call_id);
                author = Author::tool(name.map_or("", String::as_str), configured_tools);
            }
            // Most of history was hidden when it came in, so its pseudonyms are real. The host
            // keeps two things as it had them: the results that it brings after a pause, and the
            // bytes of attachments. What looks like a pseudonym in those is not one.
            let is_hosts_result = is_written_by_host && author.is_host_tool();
            for text in texts::in_part(kind) {
                let is_attachment = role == Role::User && matches!(text, Text::File(_));
                author.lookalikes = if is_hosts_result || is_attachment {
                    Lookalikes::Hide
                } else {
                    Lookalikes::Keep
                };
                found.push(author.wrote(text));
            }
        }
    }
    found
}

fn is_written_by_host(message: &pb::Message) -> bool {
    let is_sealed = |part: &pb::Part| !part.provider_state.is_empty();
    !has_turnpike_id(message) && !message.parts.iter().any(is_sealed)
}

/// Turnpike's own messages have a UUID of version 7.
fn has_turnpike_id(message: &pb::Message) -> bool {
    Uuid::try_parse(&message.id).is_ok_and(|id| id.get_version_num() == 7)
}
