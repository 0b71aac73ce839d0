//! The messages of a prompt, as a pure function of the transcript. So a resumed step sends what an unbroken one does.

use bytes::Bytes;
use prost::Message as _;
use ring::digest;

use super::history::{calls, part, results};
use super::prompts::INTERRUPTED;
use super::resolve::{Leg, Plan};
use crate::file::is_text;
use crate::file::mime_essence;
use crate::guard::fence;
use crate::keyring::{KeyPurpose, Keyring};
use crate::proto::{self as pb, Role, part::Kind, tool_result::Value};
use crate::provider::ToolSpec;
use crate::tool::error_result;

pub struct Rendered {
    pub messages: Vec<pb::Message>,
    pub binding: Binding,
    pub dropped_states: usize,
}

/// All that provider state is valid for: the owner, the account, the model's domain and perhaps the prompt before it.
#[derive(Clone, Default)]
pub struct Binding {
    scope: [Vec<u8>; 4],
    prefix: Option<Box<digest::Context>>,
}

pub fn render(
    history: &[pb::Message],
    system: &str,
    tools: &[ToolSpec<'_>],
    plan: &Plan,
    leg: &Leg,
    keyring: &Keyring,
) -> Rendered {
    let mut binding = Binding::new(plan, leg, system, tools);
    let mut messages = Vec::with_capacity(history.len());
    let mut dropped_states = 0;
    // Each group is one message and the results that follow it.
    for group in history.chunk_by(|_, next| next.role() == Role::Tool) {
        let role = group[0].role;
        let is_fenced = plan.profile.guards.fences && group[0].role() == Role::User;
        // What other messages carry in that field is hidden values, which are not for a provider.
        let has_provider_state = group[0].role() == Role::Assistant;
        let mut shown = |part: &pb::Part| {
            let state = (has_provider_state && !part.provider_state.is_empty())
                .then(|| binding.open(&part.provider_state, keyring));
            dropped_states += usize::from(state == Some(None));
            pb::Part {
                kind: part.kind.as_ref().map(|kind| show(kind, is_fenced)),
                provider_state: state.flatten().unwrap_or_default(),
            }
        };
        let parts = group[0].parts.iter().map(&mut shown).collect();
        for message in [pb::Message {
            role,
            parts,
            ..Default::default()
        }]
        .into_iter()
        .chain(ordered_results(group))
        {
            binding.extend(|| message.encode_length_delimited_to_vec());
            messages.push(message);
        }
    }
    Rendered {
        messages,
        binding,
        dropped_states,
    }
}

impl Binding {
    fn new(plan: &Plan, leg: &Leg, system: &str, tools: &[ToolSpec<'_>]) -> Self {
        let (model, account) = (
            &leg.choice.model,
            leg.credential
                .as_ref()
                .map(|it| it.fingerprint())
                .unwrap_or_default(),
        );
        let scope = [
            plan.owner.key_name.as_bytes(),
            plan.owner.subject.as_bytes(),
            account,
            model.continuation_domain.as_bytes(),
        ];
        let prefix = model
            .target
            .quirks
            .prefix_bound_state()
            .then(|| Box::new(digest::Context::new(&digest::SHA256)));
        let mut binding = Self {
            scope: scope.map(<[u8]>::to_vec),
            prefix,
        };
        binding.extend(|| {
            let tools: Vec<_> = tools
                .iter()
                .map(|tool| (tool.name, tool.description, tool.parameters))
                .collect();
            let builtins: Vec<_> = plan.builtins.iter().map(|builtin| builtin.name()).collect();
            serde_json::json!([system, tools, builtins])
                .to_string()
                .into_bytes()
        });
        binding
    }

    pub fn seal(&self, state: &[u8], keyring: &Keyring) -> Bytes {
        self.with_parts(|parts| keyring.seal(KeyPurpose::ProviderState, parts, state))
            .into()
    }

    fn open(&self, sealed: &[u8], keyring: &Keyring) -> Option<Bytes> {
        self.with_parts(|parts| keyring.open(KeyPurpose::ProviderState, parts, sealed))
            .map(Bytes::from)
    }

    fn extend(&mut self, bytes: impl FnOnce() -> Vec<u8>) {
        if let Some(prefix) = &mut self.prefix {
            prefix.update(&bytes());
        }
    }

    fn with_parts<T>(&self, apply: impl FnOnce(&[&[u8]]) -> T) -> T {
        let (prefix, [key_name, subject, account, domain]) =
            (self.prefix.clone().map(|hash| hash.finish()), &self.scope);
        apply(&[
            key_name,
            subject,
            account,
            domain,
            prefix.as_ref().map_or(&[], AsRef::as_ref),
        ])
    }
}

fn show(kind: &Kind, is_fenced: bool) -> Kind {
    let text = |text: &str| {
        Kind::Text(if is_fenced {
            fence(text)
        } else {
            text.to_owned()
        })
    };
    match kind {
        Kind::Text(words) => text(words),
        Kind::Media(file) if is_text(&file.mime_type) => text(&file_as_text(file)),
        // Reasoning goes back from its state alone.
        Kind::Thought(_) => Kind::Thought(String::new()),
        other => other.clone(),
    }
}

/// One message with a result for every call, in call order.
fn ordered_results(group: &[pb::Message]) -> Option<pb::Message> {
    let result_of = |call: &pb::ToolCall| {
        let given = group[1..]
            .iter()
            .flat_map(results)
            .find(|result| result.call_id == call.id);
        let mut result = given
            .cloned()
            .unwrap_or_else(|| error_result(&call.id, INTERRUPTED));
        for file in result.media.extract_if(.., |file| is_text(&file.mime_type)) {
            let (Value::Text(text) | Value::ResultJson(text)) =
                result.value.take().unwrap_or(Value::Text(String::new()));
            result.value = Some(Value::Text(format!("{text}\n\n{}", file_as_text(&file))));
        }
        part(Kind::ToolResult(result))
    };
    let parts: Vec<_> = calls(&group[0]).map(result_of).collect();
    (!parts.is_empty()).then(|| pb::Message {
        role: Role::Tool.into(),
        parts,
        ..Default::default()
    })
}

/// A text file as a model reads it.
pub fn file_as_text(file: &pb::Media) -> String {
    let text = String::from_utf8_lossy(&file.data);
    format!(
        "File {:?} ({}):\n{}",
        file.name,
        mime_essence(&file.mime_type),
        text.trim_start_matches('\u{feff}')
    )
}
