//! What an RPC gave, as ProtoJSON.

use serde_json::{Value, json};
use tonic::{Code, Status, Streaming};
use tonic_types::StatusExt;
use turnpike::proto::TurnEvent;

use super::list;

#[derive(Debug, Default)]
pub struct Answer {
    pub events: Vec<Value>,
}

#[derive(Debug)]
pub struct Refusal {
    pub code: Code,
    pub reason: String,
    pub message: String,
    pub paths: Vec<String>,
    pub has_retry_delay: bool,
}

impl Answer {
    /// Reads to the end, and holds the stream to the event grammar.
    pub async fn read(mut self, mut stream: Streaming<TurnEvent>) -> Self {
        while self.next(&mut stream).await {}
        let numbered: Vec<_> = self
            .events
            .iter()
            .filter(|event| event.get("heartbeat").is_none())
            .collect();
        assert!(
            numbered
                .iter()
                .zip(1..)
                .all(|(event, seq)| event["seq"] == seq),
            "{numbered:#?}"
        );
        assert!(
            numbered[0].get("started").is_some()
                && self.of("done").len() == 1
                && numbered.last().unwrap().get("done").is_some()
        );
        self
    }

    pub async fn next(&mut self, stream: &mut Streaming<TurnEvent>) -> bool {
        let event = stream.message().await.unwrap();
        self.events.extend(event.iter().map(|event| {
            serde_json::from_str::<Value>(&turnpike::json::to_string(event).unwrap()).unwrap()
        }));
        event.is_some()
    }

    /// Reads up to the next event of this kind, and gives it.
    pub async fn until(&mut self, kind: &str, stream: &mut Streaming<TurnEvent>) -> Value {
        loop {
            assert!(self.next(stream).await, "no {kind} in {:#?}", self.events);
            if let Some(event) = self.events.last().unwrap().get(kind) {
                return event.clone();
            }
        }
    }

    pub fn of(&self, kind: &str) -> Vec<Value> {
        self.events
            .iter()
            .filter_map(|event| event.get(kind).cloned())
            .collect()
    }

    pub fn joined(&self, kind: &str) -> String {
        self.of(kind)
            .iter()
            .filter_map(|delta| delta["text"].as_str())
            .collect()
    }

    pub fn done(&self) -> &Value {
        &self.events.last().unwrap()["done"]
    }

    pub fn stop(&self) -> &str {
        self.done()["stop"]["kind"]
            .as_str()
            .unwrap()
            .trim_start_matches("STOP_KIND_")
    }

    pub fn reason(&self) -> &str {
        self.done()["error"]["reason"]
            .as_str()
            .unwrap_or_default()
            .trim_start_matches("ERROR_REASON_")
    }

    pub fn notices(&self) -> Vec<String> {
        self.of("notice")
            .iter()
            .map(|notice| notice["kind"].as_str().unwrap().replace("NOTICE_KIND_", ""))
            .collect()
    }

    /// The results in its tool messages.
    pub fn results(&self) -> Vec<Value> {
        self.of("message")
            .iter()
            .filter_map(|message| message["parts"][0].get("toolResult").cloned())
            .collect()
    }

    pub fn mentions(&self, text: &str) -> bool {
        json!(self.events).to_string().contains(text)
    }

    /// The host's rules for history.
    pub fn apply(&self, history: &mut Vec<Value>) {
        for event in &self.events {
            history.extend(event.get("message").cloned());
            if let Some(compacted) = event.get("compacted") {
                history.splice(
                    ..compacted["dropCount"].as_u64().unwrap() as usize,
                    list(&compacted["replacement"]).to_vec(),
                );
            }
        }
    }

    /// The request that resumes its pause, with one decision for every approval.
    pub fn resume(&self, history: &[Value], decision: &str) -> Value {
        let approvals = list(&self.done()["pending"])
            .iter()
            .filter(|pending| pending["needs"] == "NEED_APPROVAL");
        let decisions: Vec<_> = approvals
            .map(|it| json!({"call_id": it["call"]["id"], "decision": format!("DECISION_{decision}")}))
            .collect();
        json!({"profile": "p", "input": {"history": history}, "resume": {"token": self.done()["resumeToken"], "decisions": decisions}})
    }
}

/// A tool message.
pub fn result(call: &Value, text: &str) -> Value {
    json!({"role": "ROLE_TOOL", "parts": [{"tool_result": {"call_id": call["id"], "text": text}}]})
}

impl From<Status> for Refusal {
    fn from(status: Status) -> Self {
        let faults = status
            .get_details_bad_request()
            .map(|details| details.field_violations)
            .unwrap_or_default();
        Self {
            code: status.code(),
            reason: status
                .get_details_error_info()
                .map(|info| info.reason)
                .unwrap_or_default(),
            message: status.message().to_owned(),
            paths: faults.into_iter().map(|fault| fault.field).collect(),
            has_retry_delay: status.get_details_retry_info().is_some(),
        }
    }
}
