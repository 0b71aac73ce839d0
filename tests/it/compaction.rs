//! Compaction and its meter.

use crate::support::*;

async fn harness(compaction: Value) -> Harness {
    harness_with(compaction, json!({}), json!({})).await
}

async fn harness_with(compaction: Value, of_profile: Value, of_compactor: Value) -> Harness {
    let compaction = merged(
        json!({"max_tokens": 400, "compact_at": 0.5, "previous_exchanges": 1, "profile": "summarize"}),
        compaction,
    );
    let priced = |output: &str| json!({"price": {"input": "0", "output": output}});
    let profile = json!({"model": {"max_steps": 30, "config": {"lab/m": merged(priced("1000"), json!({"compaction": compaction}))}}, "tools": {"allow": ["*"]}});
    let compactor = json!({"id": "summarize", "model": {"allow": ["lab/small"], "config": {"lab/small": priced("100")}, "retry": {"max_attempts": 1}}});
    Harness::with_config(
        merged(profile, of_profile),
        json!({"profiles": [merged(compactor, of_compactor)], "schemas": [{"id": "list", "schema": {"type": "array"}}], "tools": [{"name": "echo", "http": {"url": "URL/tools/echo"}}]}),
    )
    .await
}

fn history() -> Vec<Value> {
    let exchange = |text: &str| {
        [
            json!({"role": "ROLE_USER", "content": text}),
            json!({"role": "ROLE_ASSISTANT", "content": "OK"}),
        ]
    };
    [json!({"role": "ROLE_SYSTEM", "content": "Be kind."})]
        .into_iter()
        .chain(exchange("first"))
        .chain(exchange("second"))
        .collect()
}

fn is_compactor(body: &Value) -> bool {
    body["model"] == "small"
}

#[tokio::test]
async fn the_meter_decides_strictly_and_only_on_a_reading() {
    for (policy, input, fires) in [
        (json!({}), json!({"history_tokens": 200}), false),
        (json!({}), json!({"history_tokens": 201}), true),
        (json!({}), json!({"input_tokens": 999}), false),
        (json!({"max_tokens": 2}), json!({}), true),
        (
            json!({"max_tokens": 2}),
            json!({"history_tokens": 0}),
            false,
        ),
        (
            json!({"meter": "input", "max_tokens": 2}),
            json!({"history_tokens": 999}),
            false,
        ),
        (
            json!({"meter": "input"}),
            json!({"input_tokens": 201}),
            true,
        ),
        (
            json!({"timing": "after"}),
            json!({"history_tokens": 999}),
            false,
        ),
        (
            json!({"trigger": "tokens > 5 && meter == 'history'"}),
            json!({"history_tokens": 6}),
            true,
        ),
        (
            json!({"trigger": "max_tokens == 400 && compact_at == 0.5 && metadata.due == 'yes'"}),
            json!({}),
            true,
        ),
        (
            json!({"trigger": "metadata.due == 'no'"}),
            json!({"history_tokens": 999}),
            false,
        ),
    ] {
        let harness = harness(policy.clone()).await;
        harness.provider.respond_with(|_| say("Fine."));
        let answer = harness
            .chat(
                merged(
                    ask("third"),
                    json!({"input": input, "metadata": {"due": "yes"}}),
                ),
                &mut history(),
            )
            .await;
        assert_eq!(
            answer.of_kind("compacted").len(),
            usize::from(fires),
            "{policy} {input}"
        );
    }
}

#[tokio::test]
async fn the_summary_replaces_the_start_and_is_billed_at_its_own_rate() {
    let harness = harness(json!({"host_trigger": true})).await;
    harness.provider.script([say("They spoke."), say("Fine.")]);
    let mut history = history();
    let request = merged(ask("third"), json!({"input": {"history": history}}));
    let answer = harness
        .hosted_turn(
            request,
            &["DECIDE_COMPACTION"],
            |_| json!({"decide_compaction": {"compact": true}}),
        )
        .await
        .unwrap();
    answer.apply_to(&mut history);
    assert_eq!(
        (
            &history[0]["role"],
            &history[1]["origin"],
            &history[2]["content"],
            history.len()
        ),
        (
            &json!("ROLE_SYSTEM"),
            &json!("ORIGIN_SUMMARY"),
            &json!("second"),
            6
        )
    );
    assert_eq!(
        (
            &answer.done()["cost"]["totalUsd"],
            &answer.of_kind("tokens")[0]["purpose"]
        ),
        (&json!("0.011"), &json!("PURPOSE_COMPACTION"))
    );
    assert!(
        harness
            .provider
            .last_body()
            .to_string()
            .contains("They spoke.")
            && !harness.provider.last_body().to_string().contains("first")
    );
}

#[tokio::test]
async fn a_failed_or_empty_compactor_loses_no_history() {
    let harness = harness(json!({"max_tokens": 2})).await;
    for failure in [
        Reply::Raw(500, &[], String::new()),
        say(" "),
        Reply::Stream(vec![Piece::Text("They".into())], Ending::Length),
    ] {
        harness.provider.script([failure, say("Fine.")]);
        let answer = harness.chat(ask("third"), &mut history()).await;
        assert_eq!(
            (
                answer.stop_kind(),
                answer.notice_kinds(),
                answer.of_kind("compacted").len()
            ),
            ("COMPLETED", vec!["COMPACTION_FAILED".into()], 0)
        );
        assert!(harness.provider.last_body().to_string().contains("first"));
    }
}

#[tokio::test]
async fn an_overflow_gets_one_compaction_and_one_retry() {
    let harness = harness(json!({})).await;
    let overflow = || Reply::Raw(400, &[], "prompt is too long".into());
    harness.provider.script([
        overflow(),
        overflow(),
        say("One."),
        say("Two."),
        overflow(),
        say("Never."),
    ]);
    let answer = harness.chat(ask("third"), &mut history()).await;
    assert_eq!(
        (answer.error_reason(), answer.of_kind("compacted").len()),
        ("CONTEXT_OVERFLOW", 1)
    );
    assert!(
        harness.provider.requests()[3]
            .body
            .to_string()
            .contains("One."),
        "what the compactor cannot take at once is folded"
    );
}

#[tokio::test]
async fn text_before_an_overflow_is_withdrawn() {
    let harness = harness(json!({})).await;
    let (text, error) = (
        json!({"choices": [{"delta": {"content": "Hel "}}]}),
        json!({"error": {"code": 500, "message": "Context size has been exceeded."}}),
    );
    let overflow = Reply::Raw(200, &[], format!("data: {text}\n\ndata: {error}\n\n"));
    harness
        .provider
        .script([overflow, say("One."), say("Hello.")]);
    let answer = harness.chat(ask("third"), &mut history()).await;
    assert_eq!(
        answer.of_kind("reset"),
        [json!({"reason": "RESET_REASON_RETRY"})]
    );
    assert_eq!(answer.done()["text"], "Hello.");
}

#[tokio::test]
async fn a_host_can_compact_between_turns() {
    let harness = harness(json!({"timing": "after", "max_tokens": 20})).await;
    harness.provider.respond_with(|_| say("Fine."));
    let mut history = history();
    let signal = harness
        .chat(ask("one two three"), &mut history)
        .await
        .done()["compaction"]
        .clone();
    assert_eq!(
        signal,
        json!({"needed": true, "meter": "COMPACTION_METER_HISTORY", "tokens": 12, "promptTokens": 1000})
    );
    assert_eq!(
        rpc!(harness, Turns.count_tokens, {"history": history, "profile": "p"}).unwrap()["compaction"]
            ["tokens"],
        12
    );
    assert_eq!(
        rpc!(harness, Turns.compact_history, {"history": history, "profile": "p"}).unwrap()["compacted"]
            ["dropCount"],
        5
    );
}

#[tokio::test]
async fn a_long_conversation_with_tool_loops_stays_under_its_limit_and_pays_for_each_summary_once()
{
    let (harness, mut replies) = (harness(json!({"previous_exchanges": 0.2})).await, 0);
    harness.provider.respond_with(move |body| {
        replies += usize::from(!is_compactor(body));
        // Now and then one turn calls its tool twenty times.
        let goes_on = !is_compactor(body) && (replies % 2 == 1 || replies % 200 < 20);
        if goes_on {
            call("echo", r#"{"words":"one two three four five six seven"}"#)
        } else {
            say("That is all for now.")
        }
    });
    let (mut history, mut summaries) = (Vec::new(), 0);
    for turn in 0..300 {
        let answer = harness
            .chat(
                ask(&format!("Question {turn}, if you please.")),
                &mut history,
            )
            .await;
        assert_eq!(answer.stop_kind(), "COMPLETED", "{}", answer.done());
        summaries += answer.of_kind("compacted").len();
        assert!(
            rpc!(harness, Turns.count_tokens, {"history": history}).unwrap()["tokens"]
                .as_u64()
                .unwrap()
                < 400
        );
    }
    assert!((30..150).contains(&summaries), "{summaries}");
    assert_eq!(
        harness
            .provider
            .requests()
            .iter()
            .filter(|seen| is_compactor(&seen.body))
            .count(),
        summaries
    );
}

#[tokio::test]
async fn the_threshold_defaults_to_three_quarters_of_the_window() {
    let spec = json!({"context_window": 100, "compaction": {"profile": "summarize"}});
    let model = json!({"allow": ["lab/m", "lab/wide"], "config": {"lab/wide": spec}});
    let harness = harness_with(json!({}), json!({"model": model}), json!({})).await;
    harness.provider.respond_with(|_| say("Fine."));
    for (tokens, summaries) in [(75, 0), (76, 1)] {
        let request = merged(
            ask("third"),
            json!({"model": "lab/wide", "input": {"history_tokens": tokens}}),
        );
        assert_eq!(
            harness
                .chat(request, &mut history())
                .await
                .of_kind("compacted")
                .len(),
            summaries
        );
    }
}

#[tokio::test]
async fn a_signal_is_given_only_where_it_can_be_decided() {
    let by_metadata = json!({"timing": "after", "trigger": "metadata.due == 'yes'"});
    for (policy, metadata, needed) in [
        (by_metadata.clone(), json!({"due": "yes"}), Some(true)),
        (by_metadata.clone(), json!({"due": "no"}), Some(false)),
        (by_metadata.clone(), json!({}), None),
        (json!({"meter": "input"}), json!({}), None),
        (json!({"host_trigger": true}), json!({}), None),
    ] {
        let harness = harness(policy.clone()).await;
        let count =
            rpc!(harness, Turns.count_tokens, {"history": history(), "profile": "p", "metadata": metadata})
                .unwrap();
        assert_eq!(
            count.get("compaction").map(|it| it["needed"] == true),
            needed,
            "{policy} {metadata}"
        );
    }
    let harness = harness(by_metadata).await;
    harness.provider.script([say("Fine.")]);
    let answer = harness.turn(&ask("Hi")).await;
    assert_eq!(
        (answer.notice_kinds(), answer.done().get("compaction")),
        (vec!["COMPACTION_FAILED".into()], None)
    );
}

#[tokio::test]
async fn requests_between_turns_pick_their_model_and_keys_and_need_no_schema() {
    let select =
        json!([{"label": "plain", "model": "lab/plain"}, {"label": "long", "model": "lab/m"}]);
    let profile = json!({
        "model": {"allow": ["lab/plain", "lab/m"], "select": select, "caller_credentials": true},
        "inputs": {"slots": {"form": ["list"]}},
        "outputs": {"structured": {"by": "form", "map": {"list": "list"}}},
    });
    let compactor = json!({"model": {"caller_credentials": true}, "outputs": {"structured": {"schema": "list"}}});
    let harness = harness_with(json!({}), profile, compactor).await;
    let request = json!({"profile": "p", "history": history()});
    assert_eq!(
        rpc!(harness, Turns.count_tokens, request)
            .unwrap()
            .get("compaction"),
        None
    );
    assert_eq!(
        rpc!(harness, Turns.compact_history, request)
            .unwrap_err()
            .paths,
        ["model"]
    );
    for (index, choice) in [json!({"model": "lab/m"}), json!({"select": "long"})]
        .into_iter()
        .enumerate()
    {
        let request = merged(request.clone(), choice);
        assert!(
            rpc!(harness, Turns.count_tokens, request)
                .unwrap()
                .get("compaction")
                .is_some()
        );
        harness.provider.script([say(r#"["They spoke."]"#)]);
        let request = merged(
            request,
            json!({"credentials": {"lab": "mine"}, "subject": "ann", "conversation_id": "c"}),
        );
        let (reply, trace) = (
            rpc!(harness, Turns.compact_history, request).unwrap(),
            harness.last_trace(index + 1).await,
        );
        assert_eq!(
            json!([
                reply["usage"]["outputTokens"],
                reply["cost"]["totalUsd"],
                trace["subject"],
                trace["conversationId"]
            ]),
            json!([10, "0.001", "ann", "c"])
        );
        assert_eq!(
            harness.provider.requests()[0].headers["authorization"],
            "Bearer mine"
        );
    }
    assert!(
        rpc!(harness, Turns.invoke_tool, {"profile": "p", "name": "echo"})
            .unwrap()
            .get("result")
            .is_some()
    );
    assert_eq!(harness.last_trace(3).await.get("model"), None);
    assert_eq!(
        harness.refusal(&ask("Hi")).await.paths,
        ["input.slots.form"]
    );
}

#[tokio::test]
async fn a_summary_counts_under_both_profiles_quotas_and_the_turns_budget() {
    let quota = |quota: Value| json!({"guardrails": {"quota": quota}});
    for (profile, compactor) in [
        (quota(json!({"per_day": 1})), json!({})),
        (quota(json!({"usd_per_day": "0.001"})), json!({})),
        (json!({}), quota(json!({"per_day": 1}))),
        (json!({}), quota(json!({"usd_per_day": "0.001"}))),
    ] {
        let harness = harness_with(json!({}), profile, compactor).await;
        harness.provider.respond_with(|_| say("They spoke."));
        let request = json!({"profile": "p", "history": history()});
        rpc!(harness, Turns.compact_history, request).unwrap();
        assert_eq!(
            rpc!(harness, Turns.compact_history, request)
                .unwrap_err()
                .reason,
            "QUOTA"
        );
    }
    let harness = harness(json!({"max_tokens": 2})).await;
    harness.provider.respond_with(|_| say("Fine."));
    harness
        .chat(
            merged(ask("third"), json!({"max_budget_usd": "0.005"})),
            &mut history(),
        )
        .await;
    assert_eq!(
        harness
            .provider
            .requests()
            .iter()
            .map(|seen| seen.body["max_tokens"].clone())
            .collect::<Vec<_>>(),
        [50, 4]
    );
}

#[tokio::test]
async fn a_host_is_told_the_reading_and_can_decline() {
    let harness = harness(json!({"host_trigger": true})).await;
    harness.provider.script([say("Fine.")]);
    let request = merged(
        ask("third"),
        json!({"input": {"history": history(), "history_tokens": 999}}),
    );
    let answer = harness
        .hosted_turn(
            request,
            &["DECIDE_COMPACTION"],
            |_| json!({"decide_compaction": {}}),
        )
        .await
        .unwrap();
    let question = json!({"tokens": 999, "maxTokens": 400, "compactAt": 0.5, "meter": "COMPACTION_METER_HISTORY"});
    assert_eq!(
        (
            &answer.of_kind("hostRequest")[0]["decideCompaction"],
            answer.stop_kind()
        ),
        (&question, "COMPLETED")
    );
    assert!(answer.of_kind("compacted").is_empty());
}

#[tokio::test]
async fn a_paused_turn_can_be_compacted_and_then_resumed() {
    let (harness, mut history) = (harness(json!({})).await, history());
    harness
        .provider
        .script([call("clock", "{}"), say("They spoke."), say("It is noon.")]);
    let pause = harness
        .chat(
            merged(ask("When?"), json!({"dynamic_tools": [{"name": "clock"}]})),
            &mut history,
        )
        .await;
    let reply = rpc!(harness, Turns.compact_history, {"history": history, "profile": "p"}).unwrap();
    TurnEvents {
        events: vec![reply],
    }
    .apply_to(&mut history);
    history.push(tool_message(&pause.done()["pending"][0]["call"], "Noon."));
    assert_eq!(
        harness
            .turn(&pause.resume_request(&history, "APPROVE"))
            .await
            .done()["text"],
        "It is noon."
    );
    assert!(!harness.provider.last_body().to_string().contains("first"));
}
