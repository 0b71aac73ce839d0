//! When a turn compacts its history.

use super::{Setup, harness, third_question};
use crate::support::*;

/// A policy, the token counts that a request gives, and whether its turn compacts.
struct Case {
    policy: Value,
    input: Value,
    compacts: bool,
}

async fn check(cases: impl IntoIterator<Item = Case>) {
    for Case {
        policy,
        input,
        compacts,
    } in cases
    {
        let harness = harness(policy.clone()).await;
        harness.provider.respond_with(|_| say("Fine."));
        let request = third_question(json!({"input": input, "metadata": {"due": "yes"}}));

        let compactions = harness.turn(&request).await.of_kind("compacted").len();
        assert_eq!(compactions, usize::from(compacts), "{policy} with {input}");
    }
}

#[tokio::test]
async fn the_history_meter_compacts_strictly_above_its_threshold() {
    check([
        Case {
            policy: json!({}),
            input: json!({"history_tokens": 200}),
            compacts: false,
        },
        Case {
            policy: json!({}),
            input: json!({"history_tokens": 201}),
            compacts: true,
        },
        Case {
            policy: json!({}),
            input: json!({"input_tokens": 999}),
            compacts: false,
        },
    ])
    .await;
}

#[tokio::test]
async fn history_is_counted_only_when_the_request_gives_no_count() {
    check([
        Case {
            policy: json!({"max_tokens": 2}),
            input: json!({}),
            compacts: true,
        },
        Case {
            policy: json!({"max_tokens": 2}),
            input: json!({"history_tokens": 0}),
            compacts: false,
        },
    ])
    .await;
}

#[tokio::test]
async fn the_input_meter_reads_only_the_requests_input_tokens() {
    check([
        Case {
            policy: json!({"meter": "input", "max_tokens": 2}),
            input: json!({"history_tokens": 999}),
            compacts: false,
        },
        Case {
            policy: json!({"meter": "input"}),
            input: json!({"input_tokens": 201}),
            compacts: true,
        },
    ])
    .await;
}

#[tokio::test]
async fn a_policy_that_is_timed_after_the_turn_does_not_compact_within_it() {
    check([Case {
        policy: json!({"timing": "after"}),
        input: json!({"history_tokens": 999}),
        compacts: false,
    }])
    .await;
}

#[tokio::test]
async fn a_trigger_expression_replaces_the_threshold() {
    check([
        Case {
            policy: json!({"trigger": "tokens > 5 && meter == 'history'"}),
            input: json!({"history_tokens": 6}),
            compacts: true,
        },
        Case {
            policy: json!({
                "trigger": "max_tokens == 400 && compact_at == 0.5 && metadata.due == 'yes'",
            }),
            input: json!({}),
            compacts: true,
        },
        Case {
            policy: json!({"trigger": "metadata.due == 'no'"}),
            input: json!({"history_tokens": 999}),
            compacts: false,
        },
    ])
    .await;
}

#[tokio::test]
async fn the_threshold_defaults_to_three_quarters_of_the_window() {
    let spec = json!({"context_window": 100, "compaction": {"profile": "summarize"}});
    let setup = Setup {
        profile: json!({"model": {"allow": ["lab/m", "lab/wide"], "config": {"lab/wide": spec}}}),
        ..Setup::default()
    };
    let harness = setup.start().await;
    harness.provider.respond_with(|_| say("Fine."));
    let compactions_at = async |tokens: u32| {
        let overrides = json!({"model": "lab/wide", "input": {"history_tokens": tokens}});
        let answer = harness.turn(&third_question(overrides)).await;
        answer.of_kind("compacted").len()
    };

    assert_eq!(compactions_at(75).await, 0);
    assert_eq!(compactions_at(76).await, 1);
}

#[tokio::test]
async fn a_host_is_told_the_count_and_can_decline() {
    let harness = harness(json!({"host_trigger": true})).await;
    harness.provider.script([say("Fine.")]);
    let request = third_question(json!({"input": {"history_tokens": 999}}));
    let decline = |_: &Value| json!({"decide_compaction": {}});
    let answer = harness
        .hosted_turn(request, &["DECIDE_COMPACTION"], decline)
        .await
        .unwrap();

    let question = json!({
        "tokens": 999,
        "maxTokens": 400,
        "compactAt": 0.5,
        "meter": "COMPACTION_METER_HISTORY",
    });
    assert_eq!(
        answer.of_kind("hostRequest")[0]["decideCompaction"],
        question
    );
    assert_eq!(answer.stop_kind(), "COMPLETED");
    assert!(answer.of_kind("compacted").is_empty());
}

#[tokio::test]
async fn an_overflow_gets_one_compaction_and_one_retry() {
    let harness = harness(json!({})).await;
    let overflow = Reply::status(400, "prompt is too long");
    harness.provider.script([
        overflow.clone(),
        // The compactor overflows too, and then takes the history in two parts.
        overflow.clone(),
        say("One."),
        say("Two."),
        // The retry overflows.
        overflow,
        say("Never."),
    ]);
    let answer = harness.turn(&third_question(json!({}))).await;

    assert_eq!(answer.error_reason(), "CONTEXT_OVERFLOW");
    assert_eq!(answer.of_kind("compacted").len(), 1);
    let second_part = &harness.provider.requests()[3].body;
    assert_contains(second_part.to_string(), "One.");
}

#[tokio::test]
async fn text_before_an_overflow_is_withdrawn() {
    let harness = harness(json!({})).await;
    let overflow = Reply::sse(&[
        json!({"choices": [{"delta": {"content": "Hel "}}]}),
        json!({"error": {"code": 500, "message": "Context size has been exceeded."}}),
    ]);
    harness
        .provider
        .script([overflow, say("One."), say("Hello.")]);
    let answer = harness.turn(&third_question(json!({}))).await;

    let reset = json!({"reason": "RESET_REASON_RETRY"});
    assert_eq!(answer.of_kind("reset"), [reset]);
    assert_eq!(answer.done()["text"], "Hello.");
}
