//! A host that compacts between turns: the signal, `CountTokens` and `CompactHistory`.

use super::{Setup, harness, history};
use crate::support::*;

fn history_request() -> Value {
    json!({"profile": "p", "history": history()})
}

fn policy_that_reads_metadata() -> Value {
    json!({"timing": "after", "trigger": "metadata.due == 'yes'"})
}

#[tokio::test]
async fn a_host_is_told_when_to_compact_and_can_then_do_so() {
    let harness = harness(json!({"timing": "after", "max_tokens": 20})).await;
    harness.provider.respond_with(|_| say("Fine."));
    let mut history = history();

    let answer = harness.chat(ask("one two three"), &mut history).await;
    let signal = json!({
        "needed": true,
        "meter": "COMPACTION_METER_HISTORY",
        "tokens": 12,
        "promptTokens": 1000,
    });
    assert_eq!(answer.done()["compaction"], signal);

    let request = json!({"profile": "p", "history": history});
    let count = rpc!(harness, Turns.count_tokens, request).unwrap();
    assert_eq!(count["compaction"]["tokens"], 12);

    let reply = rpc!(harness, Turns.compact_history, request).unwrap();
    assert_eq!(reply["compacted"]["dropCount"], 5);
}

#[tokio::test]
async fn a_count_has_a_signal_only_where_it_can_be_decided() {
    struct Case {
        policy: Value,
        metadata: Value,
        /// It is `None` where the count has no signal.
        needed: Option<bool>,
    }
    let cases = [
        Case {
            policy: policy_that_reads_metadata(),
            metadata: json!({"due": "yes"}),
            needed: Some(true),
        },
        Case {
            policy: policy_that_reads_metadata(),
            metadata: json!({"due": "no"}),
            needed: Some(false),
        },
        Case {
            policy: policy_that_reads_metadata(),
            metadata: json!({}),
            needed: None,
        },
        Case {
            policy: json!({"meter": "input"}),
            metadata: json!({}),
            needed: None,
        },
        Case {
            policy: json!({"host_trigger": true}),
            metadata: json!({}),
            needed: None,
        },
    ];
    for case in cases {
        let harness = harness(case.policy.clone()).await;
        let request = merged(history_request(), json!({"metadata": case.metadata}));
        let count = rpc!(harness, Turns.count_tokens, request).unwrap();

        let needed = count
            .get("compaction")
            .map(|signal| signal["needed"] == true);
        assert_eq!(
            needed, case.needed,
            "{} with {}",
            case.policy, case.metadata
        );
    }
}

#[tokio::test]
async fn a_trigger_that_fails_after_a_turn_gives_a_notice_and_no_signal() {
    let harness = harness(policy_that_reads_metadata()).await;
    harness.provider.script([say("Fine.")]);

    let answer = harness.turn(&ask("Hi")).await;
    assert_eq!(answer.notice_kinds(), ["COMPACTION_FAILED"]);
    assert_eq!(answer.done().get("compaction"), None);
}

/// Starts a server on which the default model has no compaction policy, callers bring their own
/// keys, and a turn must fill the slot `form` to pick its schema.
async fn harness_with_choices() -> Harness {
    let setup = Setup {
        profile: json!({
            "model": {
                "allow": ["lab/plain", "lab/m"],
                "select": [
                    {"label": "plain", "model": "lab/plain"},
                    {"label": "long", "model": "lab/m"},
                ],
                "caller_credentials": true,
            },
            "inputs": {"slots": {"form": ["list"]}},
            "outputs": {"structured": {"by": "form", "map": {"list": "list"}}},
        }),
        compactor: json!({
            "model": {"caller_credentials": true},
            "outputs": {"structured": {"schema": "list"}},
        }),
        ..Setup::default()
    };
    setup.start().await
}

#[tokio::test]
async fn a_model_with_no_policy_has_no_signal_and_cannot_be_compacted_for() {
    let harness = harness_with_choices().await;
    let request = history_request();

    let count = rpc!(harness, Turns.count_tokens, request).unwrap();
    assert_eq!(count.get("compaction"), None);

    let refusal = rpc!(harness, Turns.compact_history, request).unwrap_err();
    assert_eq!(refusal.paths, ["model"]);
    assert!(harness.traces.records().is_empty());
}

#[tokio::test]
async fn a_request_between_turns_picks_its_model_and_brings_its_keys() {
    let caller = json!({"credentials": {"lab": "mine"}, "subject": "ann", "conversation_id": "c"});
    for choice in [json!({"model": "lab/m"}), json!({"select": "long"})] {
        let harness = harness_with_choices().await;
        harness.provider.script([say(r#"["They spoke."]"#)]);

        let request = merged(history_request(), choice);
        let count = rpc!(harness, Turns.count_tokens, request).unwrap();
        assert!(count.get("compaction").is_some(), "{count}");

        let request = merged(request, caller.clone());
        let reply = rpc!(harness, Turns.compact_history, request).unwrap();
        assert_eq!(reply["usage"]["outputTokens"], 10);
        assert_eq!(reply["cost"]["totalUsd"], "0.001");
        let sent = harness.provider.requests().remove(0);
        assert_eq!(sent.headers["authorization"], "Bearer mine");

        let trace = harness.last_trace(1).await;
        assert_eq!(trace["subject"], "ann");
        assert_eq!(trace["conversationId"], "c");
    }
}

#[tokio::test]
async fn invoking_a_tool_needs_no_model_and_no_slot_though_a_turn_does() {
    let harness = harness_with_choices().await;

    let response = rpc!(harness, Turns.invoke_tool, {"profile": "p", "name": "echo"}).unwrap();
    assert!(response.get("result").is_some(), "{response}");
    assert_eq!(harness.last_trace(1).await.get("model"), None);

    let refusal = harness.refusal(&ask("Hi")).await;
    assert_eq!(refusal.paths, ["input.slots.form"]);
}

#[tokio::test]
async fn a_summary_counts_under_the_quotas_of_both_profiles() {
    let one_turn = json!({"guardrails": {"quota": {"per_day": 1}}});
    let one_summarys_cost = json!({"guardrails": {"quota": {"usd_per_day": "0.001"}}});
    let setups = [
        Setup {
            profile: one_turn.clone(),
            ..Setup::default()
        },
        Setup {
            profile: one_summarys_cost.clone(),
            ..Setup::default()
        },
        Setup {
            compactor: one_turn,
            ..Setup::default()
        },
        Setup {
            compactor: one_summarys_cost,
            ..Setup::default()
        },
    ];
    for setup in setups {
        let harness = setup.start().await;
        harness.provider.respond_with(|_| say("They spoke."));
        let request = history_request();
        rpc!(harness, Turns.compact_history, request).unwrap();

        let refusal = rpc!(harness, Turns.compact_history, request).unwrap_err();
        assert_eq!(refusal.reason, "QUOTA");
    }
}

#[tokio::test]
async fn a_paused_turn_can_be_compacted_and_then_resumed() {
    let harness = harness(json!({})).await;
    harness
        .provider
        .script([call("clock", "{}"), say("They spoke."), say("It is noon.")]);
    let mut history = history();
    let request = merged(ask("When?"), json!({"dynamic_tools": [{"name": "clock"}]}));
    let pause = harness.chat(request, &mut history).await;

    // The reply has a member `compacted`, so it applies to history as that event does.
    let reply = rpc!(harness, Turns.compact_history, {"profile": "p", "history": history}).unwrap();
    let compaction = TurnEvents {
        events: vec![reply],
    };
    compaction.apply_to(&mut history);

    history.push(tool_message(&pause.done()["pending"][0]["call"], "Noon."));
    let answer = harness
        .turn(&pause.resume_request(&history, "APPROVE"))
        .await;
    assert_eq!(answer.done()["text"], "It is noon.");
    assert_lacks(harness.provider.last_body().to_string(), "first");
}
