//! Numbers keep their digits, from the model to a tool and back, and in structured answers.

use super::{ask_in, harness};
use crate::support::*;

/// A tree of 64-bit integers and doubles would change or refuse each of these.
const NUMBERS: [&str; 8] = [
    "12345678901234567890123",
    "0.1000000000000000055511151231257827",
    "9007199254740993.0",
    "1.10",
    "-0",
    "1E2",
    "1e-400",
    "1e400",
];

/// It stands in an event where JSON is to go that a `Value` cannot hold.
const PLACEHOLDER: &str = "(verbatim)";

fn arguments() -> String {
    format!(r#"{{"n":[9007199254740993,{}]}}"#, NUMBERS.join(","))
}

/// Builds a whole reply of `events`, with `json` in the place of [`PLACEHOLDER`].
fn reply_with(dialect: &str, events: &Value, json: &str) -> Reply {
    let mut body = String::new();
    for event in list(events).iter().chain(&final_events(dialect)) {
        body.push_str(&format!("data: {event}\n\n"));
    }
    Reply::status(200, body.replace(&format!("\"{PLACEHOLDER}\""), json))
}

fn gemini_call(call: Value) -> Value {
    json!({"candidates": [{"content": {"parts": [{"text": ""}, {"functionCall": call}]}}]})
}

/// Builds the call that is usual in `dialect`.
fn call_in(dialect: &str, name: &str, arguments: &str) -> Reply {
    if dialect != "gemini" {
        return call(name, arguments);
    }
    let event = gemini_call(json!({"name": name, "args": PLACEHOLDER}));
    reply_with(dialect, &json!([event]), arguments)
}

/// The last request's bytes, with the quotes of any JSON within its strings unescaped.
fn last_request(harness: &Harness) -> String {
    let request = harness.provider.requests().pop().unwrap();
    String::from_utf8_lossy(&request.bytes).replace("\\\"", "\"")
}

/// Asserts that the one call of a turn had `arguments` in history, in its events and at its tool.
#[track_caller]
fn assert_called_with(harness: &Harness, events: &TurnEvents, arguments: &str, dialect: &str) {
    assert_eq!(events.stop_kind(), "COMPLETED", "{dialect}");
    let reply = &events.of_kind("message")[1];
    let stored = field_of_each(list(&reply["parts"]), "/toolCall/argumentsJson");
    assert!(stored.contains(&json!(arguments)), "{dialect}: {stored:?}");

    let started = &events.of_kind("tool")[0];
    assert_eq!(started["call"]["argumentsJson"], arguments, "{dialect}");
    let received = &harness.provider.tool_requests()[0];
    assert_eq!(received.bytes, arguments, "{dialect}");
}

#[tokio::test]
async fn a_call_and_its_result_keep_their_digits_in_every_dialect() {
    let harness = harness(json!({})).await;
    let arguments = arguments();
    for dialect in DIALECTS {
        let replies = [call_in(dialect, "echo", &arguments), say("Done.")];
        harness.provider.script(replies);

        let events = harness.turn(&ask_in(dialect, "Go.")).await;

        assert_called_with(&harness, &events, &arguments, dialect);
        let result = &events.tool_results()[0];
        assert_eq!(result["resultJson"], arguments, "{dialect}");

        // Providers refuse a call with a number beyond a double's range, unless it is in quotes.
        let sent = last_request(&harness);
        assert_contains(&sent, arguments.replace("1e400", "\"1e400\""));
        assert_contains(&sent, &arguments);
    }
}

#[tokio::test]
async fn arguments_go_back_as_an_object_where_the_dialect_takes_one() {
    let harness = harness(json!({})).await;
    let members = [
        ("anthropic", "input"),
        ("bedrock", "input"),
        ("gemini", "args"),
        ("gemini-interactions", "arguments"),
    ];
    for (dialect, member) in members {
        let repeated_key = call_in(dialect, "echo", r#"{"n": 1, "n": 1.10}"#);
        harness.provider.script([repeated_key, say("Done.")]);

        harness.turn(&ask_in(dialect, "Go.")).await;

        let expected = format!(r#""{member}":{{"n":1.10}}"#);
        assert_contains(last_request(&harness), expected);
    }
}

#[tokio::test]
async fn arguments_that_come_as_an_object_keep_their_digits() {
    let function = json!({"name": "echo", "arguments": PLACEHOLDER});
    let chat = json!([{"choices": [{"delta": {"tool_calls": [{"function": function}]}}]}]);

    let block = json!({"type": "tool_use", "id": "a", "name": "echo", "input": PLACEHOLDER});
    let in_message = json!([{"type": "message_start", "message": {"content": [block]}}]);
    let in_block = json!([
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_stop", "index": 0},
    ]);

    let step = json!({"type": "function_call", "id": "a", "name": "echo", "arguments": {}});
    let whole_step = merged(step.clone(), json!({"arguments": PLACEHOLDER}));
    let in_step = json!([{"event_type": "step.start", "index": 0, "step": whole_step}]);
    let in_delta = json!([
        {"event_type": "step.start", "index": 0, "step": step},
        {"event_type": "step.delta", "index": 0, "delta": whole_step},
    ]);

    let cases = [
        ("openai-chat", chat),
        ("anthropic", in_message),
        ("anthropic", in_block),
        ("gemini-interactions", in_step),
        ("gemini-interactions", in_delta),
    ];
    let harness = harness(json!({})).await;
    for (dialect, events) in cases {
        let reply = reply_with(dialect, &events, &arguments());
        harness.provider.script([reply, say("Done.")]);

        let events = harness.turn(&ask_in(dialect, "Go.")).await;

        assert_called_with(&harness, &events, &arguments(), dialect);
    }
}

#[tokio::test]
async fn a_number_that_vertex_streams_keeps_its_digits() {
    let partials = json!([
        {"jsonPath": "$.b", "boolValue": true},
        {"jsonPath": "$.n[0]", "numberValue": PLACEHOLDER},
    ]);
    let chunks = json!([
        gemini_call(json!({"name": "echo", "args": {"a": 7}, "willContinue": true})),
        gemini_call(json!({"partialArgs": partials})),
    ]);
    let harness = harness(json!({})).await;
    for number in NUMBERS {
        let reply = reply_with("gemini", &chunks, number);
        harness.provider.script([reply, say("Done.")]);

        let events = harness.turn(&ask_in("gemini", "Go.")).await;

        let arguments = format!(r#"{{"a":7,"b":true,"n":[{number}]}}"#);
        assert_called_with(&harness, &events, &arguments, "gemini");
    }
}

#[tokio::test]
async fn gemini_gets_a_result_as_text_if_it_would_round_a_number() {
    let cases = [
        (r#"{"n":1.10}"#, r#""response":{"output":{"n":1.10}}"#),
        (
            r#"{"n":9007199254740993}"#,
            r#""response":{"output":"{"n":9007199254740993}"}"#,
        ),
    ];
    let harness = harness(json!({})).await;
    for (result, expected) in cases {
        let replies = [call_in("gemini", "echo", result), say("Done.")];
        harness.provider.script(replies);

        harness.turn(&ask_in("gemini", "Go.")).await;

        assert_contains(last_request(&harness), expected);
    }
}

#[tokio::test]
async fn the_input_of_a_providers_own_tool_keeps_its_digits() {
    let input = r#"{"n":[1.10,12345678901234567890123]}"#;
    let block = json!({"type": "server_tool_use", "id": "a", "name": "sum", "input": {}});
    let delta = json!({"type": "input_json_delta", "partial_json": input});
    let anthropic = json!([
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
    ]);
    let tool = json!({"type": "server_tool_use", "toolUseId": "a", "name": "sum"});
    let bedrock = json!([
        {"contentBlockStart": {"contentBlockIndex": 0, "start": {"toolUse": tool}}},
        {"contentBlockDelta": {"contentBlockIndex": 0, "delta": {"toolUse": {"input": input}}}},
        {"contentBlockStop": {"contentBlockIndex": 0}},
    ]);
    let harness = harness(json!({})).await;
    for (dialect, events) in [("bedrock", bedrock), ("anthropic", anthropic)] {
        let mut pieces: Vec<_> = list(&events).iter().cloned().map(Piece::Event).collect();
        pieces.push(Piece::Call("echo".into(), "{}".into()));
        let reply = Reply::Stream(pieces, Ending::Stop);
        harness.provider.script([reply, say("Done.")]);

        let events = harness.turn(&ask_in(dialect, "Go.")).await;

        let evidence = &events.of_kind("evidence")[0];
        assert_contains(evidence["payloadJson"].as_str().unwrap(), input);
    }

    // Only Anthropic is sent the block again.
    assert_contains(last_request(&harness), format!(r#""input":{input}"#));
}

#[tokio::test]
async fn a_host_gets_the_digits_beside_a_pseudonym_and_under_an_alias() {
    let harness = harness(json!({})).await;
    let parameters = json!({"type": "object", "properties": {"$n": {"type": "array"}}});
    let tool = json!({"name": "pay", "parameters_json": parameters.to_string()});
    let numbers = format!("[{}]", NUMBERS.join(","));
    for dialect in DIALECTS {
        let request = ask_in(dialect, "Pay with card 4111 1111 1111 1111.");
        let request = merged(request, json!({"dynamic_tools": [tool]}));
        let written_numbers = numbers.clone();
        harness.provider.respond_with(move |body| {
            let card = first_pseudonym(&json!(conversation(body)));
            let alias = first_property(body);
            let arguments = format!(r#"{{"{alias}":{written_numbers},"card":"{card}"}}"#);
            call_in(dialect, "pay", &arguments)
        });

        let events = harness.turn(&request).await;

        let expected = format!(r#"{{"$n":{numbers},"card":"4111 1111 1111 1111"}}"#);
        let pending = &events.done()["pending"][0]["call"];
        assert_eq!(pending["argumentsJson"], expected, "{dialect}");
    }
}

/// Returns the name of the first property that any of a request's tools declares.
fn first_property(body: &Value) -> String {
    let text = body.to_string();
    let (_, properties) = text.split_once(r#""properties":{""#).unwrap();
    properties.split('"').next().unwrap().to_owned()
}

#[tokio::test]
async fn a_number_that_no_double_holds_hides_nothing_from_the_guards() {
    let harness = harness(json!({"guardrails": {"egress": {"mask_kinds": ["card"]}}})).await;
    let arguments = r#"{"n":1e400,"card":"\u0034111 1111 \u0031111 1111"}"#;
    harness.provider.script([call("echo", arguments)]);

    let events = harness.turn(&ask_in("openai-chat", "Go.")).await;

    assert_eq!(events.stop_kind(), "FILTERED");
    assert!(harness.provider.tool_requests().is_empty());
}

#[tokio::test]
async fn a_structured_answer_its_partials_and_its_fields_keep_their_digits() {
    let outputs = json!({
        "structured": {"schema": "any"},
        "validation": {"fields": {"n.*": {"host": true}}},
    });
    let profile = json!({"model": {"allow": DIALECTS.map(super::model_in)}, "outputs": outputs});
    let schemas = json!([{"id": "any", "schema": {"type": "object"}}]);
    let harness = Harness::with_config(profile, json!({"schemas": schemas})).await;
    let answer = format!(r#"{{"n":[{}]}}"#, NUMBERS.join(","));
    for dialect in DIALECTS {
        harness.provider.script([say(&answer)]);

        let mut fields = Vec::new();
        let host = |question: &Value| {
            fields.push(question["validate"]["valueJson"].clone());
            json!({"validate": {"pass": true}})
        };
        let request = ask_in(dialect, "Go.");
        let events = harness.hosted_turn(request, &["VALIDATE"], host).await;

        let partial = json!({"json": answer, "partial": true});
        let outputs = events.unwrap().of_kind("structured");
        assert_eq!(outputs, [partial, json!({"json": answer})], "{dialect}");
        assert_eq!(fields, NUMBERS, "{dialect}");
    }
}
