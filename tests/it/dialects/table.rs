//! Tables of what a first request holds, read from `PreviewTurn`.

use crate::support::*;

/// A row is a model, its settings, and what is expected.
///
/// Settings: `thinking`, `tools` and `schema`, and more for the `spec`, the `profile`, the `provider` and the
/// `request`. Expected: values by their JSON pointer in the body, with `notice` for a clamped level; or words of
/// the refusal.
pub async fn check(rows: Value) {
    let mut wrong = Vec::new();
    for row in list(&rows) {
        let (found, expected) = (preview(row[0].as_str().unwrap(), &row[1]).await, &row[2]);
        let holds = match (&found, expected) {
            (Ok(body), Value::Object(members)) => {
                members.iter().all(|(at, value)| {
                    at == "notice" || body.pointer(at).unwrap_or(&Value::Null) == value
                }) && body["notice"] == expected["notice"]
            }
            (Err(it), Value::String(words)) => {
                it.reason == "UNSUPPORTED" && it.message.contains(words)
            }
            _ => false,
        };
        wrong.extend(
            (!holds).then(|| format!("{row}\n  gave {:?}", found.map(|body| body.to_string()))),
        );
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

async fn preview(model: &str, settings: &Value) -> Result<Value, Refusal> {
    let more = |name: &str| settings.get(name).cloned().unwrap_or(json!({}));
    let (mut profile, mut request) = (
        json!({
            "identity": {"system": "Be kind."},
            "model": {"allow": [model], "config": {model: more("spec")}},
        }),
        ask("Hi"),
    );
    if let Some(level) = settings.get("thinking") {
        profile["model"]["thinking"] = level.clone();
    }
    if settings["tools"] == true {
        profile["tools"] = json!({"allow": ["*"]});
    }
    if settings["schema"] == true {
        profile["outputs"] = json!({"structured": {"allow_request_schema": true}});
        request["output_schema_json"] =
            r#"{"type":"object","properties":{"n":{"type":"integer"}}}"#.into();
    }
    let provider = model.split('/').next().unwrap();
    let mut entry = merged(
        json!({"base_url": "URL", "api_key_env": "KEY"}),
        more("provider"),
    );
    if provider == "vertex" {
        entry["project"] = "shop".into();
    }
    let config = json!({"providers": {provider: entry}, "tools": [{"name": "echo"}]});
    let harness = Harness::with_config(merged(profile, more("profile")), config).await;
    let preview = rpc!(harness, Turns.preview_turn, {"request": merged(request, more("request"))})?;
    let mut body: Value = serde_json::from_str(preview["bodyJson"].as_str().unwrap()).unwrap();
    let clamped = list(&preview["notices"])
        .iter()
        .find(|it| it["kind"] == "NOTICE_KIND_THINKING_CLAMPED");
    body["notice"] = clamped.map(|notice| notice["detail"].clone()).into();
    Ok(body)
}
