//! A builder of cases that say what a model's first request holds, as `PreviewTurn` shows it.

use serde::Serialize;

use crate::support::*;

/// A model with some settings, and what is expected of its request.
///
/// Unless a case says otherwise, the request must be accepted with no notice of a clamped level.
pub struct Case {
    model: &'static str,
    profile: Value,
    provider: Value,
    request: Value,
    /// Values of the body, by JSON pointer.
    expected_values: Vec<(&'static str, Value)>,
    expected_clamp: Option<&'static str>,
    expected_refusal: Option<&'static str>,
}

/// Starts a case for `model`, whose provider is pointed at the mock.
pub fn model(model: &'static str) -> Case {
    let mut provider = mock_entry();
    if model.starts_with("vertex/") {
        provider["project"] = "shop".into();
    }
    Case {
        model,
        profile: json!({
            "identity": {"system": "Be kind."},
            "model": {"allow": [model], "config": {model: {}}},
        }),
        provider,
        request: ask("Hi"),
        expected_values: Vec::new(),
        expected_clamp: None,
        expected_refusal: None,
    }
}

/// Checks each case on a server of its own.
pub async fn check(cases: impl IntoIterator<Item = Case>) {
    for case in cases {
        case.check().await;
    }
}

impl Case {
    /// Merges `overrides` into the profile.
    pub fn profile(mut self, overrides: &Value) -> Self {
        self.profile = merged(self.profile, overrides.clone());
        self
    }

    /// Merges `overrides` into the provider's entry in the config.
    pub fn provider(mut self, overrides: &Value) -> Self {
        self.provider = merged(self.provider, overrides.clone());
        self
    }

    /// Merges `overrides` into the request.
    pub fn request(mut self, overrides: &Value) -> Self {
        self.request = merged(self.request, overrides.clone());
        self
    }

    /// Merges `overrides` into the profile's spec of the model.
    pub fn spec(self, overrides: &Value) -> Self {
        let profile = json!({"model": {"config": {self.model: overrides}}});
        self.profile(&profile)
    }

    /// Sets the profile's thinking level.
    pub fn thinking(self, level: &str) -> Self {
        self.profile(&json!({"model": {"thinking": level}}))
    }

    /// Allows the tool `echo`.
    pub fn with_tools(self) -> Self {
        self.profile(&json!({"tools": {"allow": ["*"]}}))
    }

    /// Asks for structured output.
    pub fn with_schema(self) -> Self {
        let schema = r#"{"type":"object","properties":{"n":{"type":"integer"}}}"#;
        self.profile(&json!({"outputs": {"structured": {"allow_request_schema": true}}}))
            .request(&json!({"output_schema_json": schema}))
    }

    /// Expects `value` at `pointer` in the body.
    pub fn sends(mut self, pointer: &'static str, value: impl Serialize) -> Self {
        self.expected_values.push((pointer, json!(value)));
        self
    }

    /// Expects nothing at `pointer` in the body.
    pub fn omits(self, pointer: &'static str) -> Self {
        self.sends(pointer, Value::Null)
    }

    /// Expects a notice, with this detail, that the thinking level was clamped.
    pub fn clamps(mut self, detail: &'static str) -> Self {
        self.expected_clamp = Some(detail);
        self
    }

    /// Expects a refusal as `UNSUPPORTED`, whose message contains `words`.
    pub fn refuses(mut self, words: &'static str) -> Self {
        self.expected_refusal = Some(words);
        self
    }

    async fn check(self) {
        let (provider_id, _) = self.model.split_once('/').unwrap();
        let config = json!({
            "providers": {provider_id: self.provider},
            "tools": [{"name": "echo"}],
        });
        let harness = Harness::with_config(self.profile.clone(), config).await;
        let reply = rpc!(harness, Turns.preview_turn, {"request": self.request});
        let context = format!("{} with {}: {reply:?}", self.profile, self.request);

        if let Some(words) = self.expected_refusal {
            let Err(refusal) = reply else {
                panic!("it was accepted: {context}");
            };
            assert_eq!(refusal.reason, "UNSUPPORTED", "{context}");
            assert!(refusal.message.contains(words), "{context}");
            return;
        }

        let Ok(preview) = reply else {
            panic!("it was refused: {context}");
        };
        let body: Value = serde_json::from_str(preview["bodyJson"].as_str().unwrap()).unwrap();
        for (pointer, expected) in &self.expected_values {
            let found = body.pointer(pointer).unwrap_or(&Value::Null);
            assert_eq!(found, expected, "{pointer} for {context}");
        }

        let clamp = list(&preview["notices"])
            .iter()
            .find(|notice| notice["kind"] == "NOTICE_KIND_THINKING_CLAMPED")
            .and_then(|notice| notice["detail"].as_str());
        assert_eq!(clamp, self.expected_clamp, "{context}");
    }
}
