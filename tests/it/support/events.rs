//! Reads a turn's event stream, and answers questions about it.

use serde_json::{Value, json};
use tonic::Streaming;
use turnpike::proto::TurnEvent;

use super::json::{list, to_json};
use super::snapshot;

/// The events that have been read from one turn, as ProtoJSON.
///
/// An event's kind is the name of its member, such as `text`, `hostRequest` or `done`.
#[derive(Debug, Default)]
pub struct TurnEvents {
    pub events: Vec<Value>,
}

impl TurnEvents {
    /// Reads one event. It returns `None` at the end of the stream.
    pub async fn read_next(&mut self, stream: &mut Streaming<TurnEvent>) -> Option<&Value> {
        let event = stream.message().await.unwrap()?;
        self.events.push(to_json(&event));
        self.events.last()
    }

    /// Reads up to the next event of `kind`, and returns its content.
    pub async fn read_until(&mut self, kind: &str, stream: &mut Streaming<TurnEvent>) -> Value {
        while let Some(event) = self.read_next(stream).await {
            if let Some(content) = event.get(kind) {
                return content.clone();
            }
        }
        panic!("no {kind} in {:#?}", self.events);
    }

    /// Reads the rest of the stream, and asserts the rules that every turn's events follow.
    pub async fn read_to_end(mut self, mut stream: Streaming<TurnEvent>) -> Self {
        while self.read_next(&mut stream).await.is_some() {}

        let numbered = self.without_heartbeats();
        for (event, seq) in numbered.iter().zip(1..) {
            assert_eq!(event["seq"], seq, "{numbered:#?}");
        }
        assert!(numbered[0].get("started").is_some(), "{numbered:#?}");
        assert_eq!(self.of_kind("done").len(), 1, "{numbered:#?}");
        let last = numbered.last().unwrap();
        assert!(last.get("done").is_some(), "{numbered:#?}");
        self
    }

    /// Returns the content of every event of `kind`.
    pub fn of_kind(&self, kind: &str) -> Vec<Value> {
        self.events
            .iter()
            .filter_map(|event| event.get(kind).cloned())
            .collect()
    }

    /// Joins the deltas of `kind`, which is `text` or `thought`.
    pub fn joined_text(&self, kind: &str) -> String {
        self.of_kind(kind)
            .iter()
            .filter_map(|delta| delta["text"].as_str())
            .collect()
    }

    /// Returns the content of the final `done` event.
    pub fn done(&self) -> &Value {
        &self.events.last().unwrap()["done"]
    }

    /// Returns how the turn stopped, without the `STOP_KIND_` prefix.
    pub fn stop_kind(&self) -> &str {
        let kind = self.done()["stop"]["kind"].as_str().unwrap();
        kind.trim_start_matches("STOP_KIND_")
    }

    /// Returns why the turn failed, without the `ERROR_REASON_` prefix. It is empty for no error.
    pub fn error_reason(&self) -> &str {
        let reason = self.done()["error"]["reason"].as_str().unwrap_or_default();
        reason.trim_start_matches("ERROR_REASON_")
    }

    /// Returns the kind of each notice, without the `NOTICE_KIND_` prefix.
    pub fn notice_kinds(&self) -> Vec<String> {
        self.of_kind("notice")
            .iter()
            .map(|notice| notice["kind"].as_str().unwrap().replace("NOTICE_KIND_", ""))
            .collect()
    }

    /// Returns the result in each tool message.
    pub fn tool_results(&self) -> Vec<Value> {
        self.of_kind("message")
            .iter()
            .filter_map(|message| message["parts"][0].get("toolResult").cloned())
            .collect()
    }

    /// Says whether `text` occurs anywhere in the events' JSON.
    pub fn mentions(&self, text: &str) -> bool {
        json!(self.events).to_string().contains(text)
    }

    /// Renders every event but heartbeats for `insta::assert_snapshot!`. Values that differ from
    /// run to run become placeholders.
    pub fn snapshot(&self) -> String {
        snapshot::render(&self.without_heartbeats())
    }

    /// Updates `history` as a host must: it appends each message and applies each compaction.
    pub fn apply_to(&self, history: &mut Vec<Value>) {
        for event in &self.events {
            if let Some(message) = event.get("message") {
                history.push(message.clone());
            }
            if let Some(compacted) = event.get("compacted") {
                let drop_count = compacted["dropCount"].as_u64().unwrap() as usize;
                history.splice(..drop_count, list(&compacted["replacement"]).to_vec());
            }
        }
    }

    /// Builds the request that resumes this paused turn. Every call that needs approval gets
    /// `decision`, which has no `DECISION_` prefix.
    pub fn resume_request(&self, history: &[Value], decision: &str) -> Value {
        let decision = format!("DECISION_{decision}");
        let decisions: Vec<_> = list(&self.done()["pending"])
            .iter()
            .filter(|pending| pending["needs"] == "NEED_APPROVAL")
            .map(|pending| json!({"call_id": pending["call"]["id"], "decision": decision}))
            .collect();
        json!({
            "profile": "p",
            "input": {"history": history},
            "resume": {"token": self.done()["resumeToken"], "decisions": decisions},
        })
    }

    fn without_heartbeats(&self) -> Vec<&Value> {
        self.events
            .iter()
            .filter(|event| event.get("heartbeat").is_none())
            .collect()
    }
}
