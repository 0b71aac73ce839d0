//! What one step's reply becomes in the next step's request.

use super::{harness, on};
use crate::support::*;

/// The request that follows a reply of these events.
async fn after(harness: &Harness, dialect: &str, events: Value) -> Value {
    harness
        .provider
        .script([Reply::events(&events, Ending::Stop), say("Done.")]);
    harness.turn(&on(dialect, "Go.")).await;
    harness.provider.requests().remove(1).body
}

fn calling(dialect: &str, id: &str) -> Value {
    let replies = json!([
        [{"choices": [{"delta": {"tool_calls": [{"id": id, "function": {"name": "echo", "arguments": "{}"}}]}}]}],
        [{"type": "response.output_item.done", "item": {"type": "function_call", "call_id": id, "name": "echo", "arguments": "{}"}}],
        [{"type": "message_start", "message": {"content": [{"type": "tool_use", "id": id, "name": "echo", "input": {}}]}}],
        [{"candidates": [{"content": {"parts": [{"functionCall": {"id": id, "name": "echo"}}]}}]}],
        [{"event_type": "step.start", "step": {"type": "function_call", "id": id, "name": "echo"}}],
        [{"contentBlockStart": {"start": {"toolUse": {"toolUseId": id, "name": "echo"}}}}],
    ]);
    replies[DIALECTS.iter().position(|it| *it == dialect).unwrap()].clone()
}

#[tokio::test]
async fn an_odd_call_id_goes_back_to_its_maker_and_to_nobody_else() {
    let harness = harness(json!({})).await;
    for id in ["functions.echo:0", &"x".repeat(64)] {
        for (dialect, other) in DIALECTS
            .into_iter()
            .zip(DIALECTS.into_iter().cycle().skip(1))
        {
            harness
                .provider
                .script([Reply::events(&calling(dialect, id), Ending::Stop)]);
            let mut history = Vec::new();
            harness.chat(on(dialect, "Go."), &mut history).await;
            let sent = harness.provider.requests().remove(1).body.to_string();
            assert_eq!(
                (sent.matches(id).count(), sent.contains("own_id")),
                (2, false),
                "{sent}"
            );

            harness.provider.script([say("More.")]);
            assert_eq!(
                harness
                    .chat(on(other, "And?"), &mut history)
                    .await
                    .stop_kind(),
                "COMPLETED"
            );
            assert!(!harness.provider.last_body().to_string().contains(id));
        }
    }
}

#[tokio::test]
async fn fragments_of_calls_are_joined_however_they_are_numbered() {
    let harness = harness(json!({})).await;
    let start = |id: &str, index: Value| json!({"index": index, "id": id, "function": {"name": "echo", "arguments": "{\"n\":"}});
    let rest =
        |n: u8, index: Value| json!({"index": index, "function": {"arguments": format!("{n}}}")}});
    for fragments in [
        [
            start("a", json!(0)),
            start("b", json!(1)),
            rest(1, json!(0)),
            rest(2, json!(1)),
        ],
        [
            start("a", json!(0)),
            rest(1, json!(0)),
            start("b", json!(0)),
            rest(2, json!(0)),
        ],
        [
            start("a", Value::Null),
            rest(1, Value::Null),
            start("b", Value::Null),
            rest(2, Value::Null),
        ],
    ] {
        let chunks =
            fragments.map(|fragment| json!({"choices": [{"delta": {"tool_calls": [fragment]}}]}));
        let sent = after(&harness, "openai-chat", json!(chunks)).await;
        let calls = list(&sent["messages"][2]["tool_calls"]).iter();
        let calls: Value = calls
            .map(|call| json!([call["id"], call["function"]["arguments"]]))
            .collect();
        assert_eq!(calls, json!([["a", "{\"n\":1}"], ["b", "{\"n\":2}"]]));
    }

    let part =
        |call: Value| json!({"candidates": [{"content": {"parts": [{"functionCall": call}]}}]});
    let city = |text: &str| json!({"partialArgs": [{"jsonPath": "$.stops[0].city", "stringValue": text}], "willContinue": true});
    let parts = [
        json!({"name": "echo", "willContinue": true}),
        city("Os"),
        city("lo"),
        json!({}),
    ]
    .map(part);
    let sent = after(&harness, "gemini", json!(parts)).await;
    assert_eq!(
        sent["contents"][1]["parts"][0]["functionCall"]["args"],
        json!({"stops": [{"city": "Oslo"}]})
    );
}

#[tokio::test]
async fn reasoning_goes_back_in_the_form_in_which_it_came() {
    let harness = harness(json!({})).await;
    let detail = |it: Value| json!({"choices": [{"delta": {"reasoning_details": [it]}}]});
    let words = |text: &str| detail(json!({"type": "reasoning.text", "text": text}));
    let item = |it: Value| json!({"type": "response.output_item.done", "item": it});
    let message = item(
        json!({"type": "message", "id": "msg_1", "phase": "commentary", "content": [{"text": "Looking."}]}),
    );
    let (sealed, redacted) = (
        json!({"type": "reasoning.encrypted", "data": "e"}),
        json!({"type": "redacted_thinking", "data": "r"}),
    );
    let (wordless, hidden) = (
        json!({"type": "thinking", "thinking": "", "signature": "s"}),
        json!({"reasoningContent": {"redactedContent": "r"}}),
    );
    let chunks = json!({"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]});
    let rows = json!([
        ["openai-chat", [words("a"), words("b"), detail(json!({"type": "reasoning.text", "signature": "s"})), detail(sealed.clone())],
            {"/messages/2/reasoning_details": [{"type": "reasoning.text", "text": "ab", "signature": "s"}, sealed]}],
        ["openai-chat", [{"choices": [{"delta": {"reasoning_content": "Hm."}}]}], {"/messages/2/reasoning_content": "Hm."}],
        ["openai-chat", [{"choices": [{"delta": {"content": [chunks]}}]}], {"/messages/2/content": [chunks]}],
        ["openai-chat", [{"choices": [{"delta": {"tool_calls": [{"id": "c0", "function": {"name": "echo"}, "extra_content": {"a": 1}}]}}]}],
            {"/messages/2/tool_calls/0/extra_content": {"a": 1}}],
        ["openai-responses", [message], {"/input/1/id": "msg_1", "/input/1/phase": "commentary"}],
        ["openai-responses", [item(json!({"type": "reasoning", "id": "rs_1"})), message], {"/input/1/id": null, "/input/1/content": "Looking."}],
        ["anthropic", [{"type": "message_start", "message": {"content": [redacted, wordless]}}], {"/messages/1/content/0": redacted, "/messages/1/content/1": wordless}],
        ["gemini", [{"candidates": [{"content": {"parts": [{"text": "Hi"}, {"text": "", "thoughtSignature": "s"}]}}]}], {"/contents/1/parts/1": {"text": "", "thoughtSignature": "s"}}],
        ["gemini-interactions", [{"event_type": "step.start", "index": 0, "step": {"type": "thought", "summary": [{"type": "text", "text": "Unsigned."}]}}], {"/input/1/type": "function_call"}],
        ["bedrock", [{"contentBlockDelta": {"contentBlockIndex": 0, "delta": hidden}}], {"/messages/1/content/0": hidden}],
    ]);
    for row in list(&rows) {
        let dialect = row[0].as_str().unwrap();
        let sent = after(
            &harness,
            dialect,
            json!([list(&row[1]), list(&calling(dialect, "c1"))].concat()),
        )
        .await;
        for (at, expected) in row[2].as_object().unwrap() {
            assert_eq!(
                sent.pointer(at).unwrap_or(&Value::Null),
                expected,
                "{at} in {sent}"
            );
        }
    }
}

#[tokio::test]
async fn mistral_and_deepseek_get_history_by_their_own_rules() {
    let entry = json!({"base_url": "URL", "api_key_env": "KEY"});
    let models = ["mistral/mistral-medium-latest", "deepseek/deepseek-v4-pro"];
    let harness = Harness::with_config(
        json!({"model": {"allow": models}}),
        json!({"providers": {"mistral": entry, "deepseek": entry}}),
    )
    .await;
    let call = json!({"id": "call_0", "name": "echo", "arguments_json": "{}"});
    let history = json!([{"role": "ROLE_USER", "content": "Go."}, {"role": "ROLE_ASSISTANT", "parts": [{"tool_call": call}]}, tool_message(&call, "Yes.")]);
    for (model, expected) in models
        .into_iter()
        .zip([json!([9, null, "assistant"]), json!([6, "", "user"])])
    {
        harness.provider.script([say("More.")]);
        harness
            .turn(&merged(
                ask("And?"),
                json!({"model": model, "input": {"history": history}}),
            ))
            .await;
        let sent = &harness.provider.last_body()["messages"];
        let id_length = sent[2]["tool_call_id"].as_str().unwrap().len();
        assert_eq!(
            json!([id_length, sent[1]["reasoning_content"], sent[3]["role"]]),
            expected
        );
    }
}

#[tokio::test]
async fn an_unfinished_interaction_goes_on_from_its_id_if_it_was_kept() {
    let harness = harness(json!({})).await;
    let interaction =
        json!({"id": "kept-1", "status": "requires_continuation", "continuation_token": "t 1"});
    let unfinished = json!([{"event_type": "interaction.completed", "interaction": interaction}]);
    for (store, previous) in [(true, "kept-1"), (false, "kept-0")] {
        harness
            .provider
            .script([Reply::events(&unfinished, Ending::Disconnect), say("Done.")]);
        let more = json!({"store": store, "previous_interaction_id": "kept-0"});
        harness
            .turn(&merged(on("gemini-interactions", "Go."), more))
            .await;
        let sent = harness.provider.last_body();
        assert_eq!(
            json!([
                sent["continuation_token"],
                sent["previous_interaction_id"],
                sent["input"].is_null()
            ]),
            json!(["t 1", previous, store])
        );
    }
}
