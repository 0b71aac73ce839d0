//! Secrets under the default guards: hidden from the provider, and given back to whoever had them.

mod answers;
mod calls;
#[cfg(unix)]
mod conversations;
mod file_server;

use crate::guards::CARD;
use crate::support::*;

/// Returns text that has the form of an API key, and is none.
fn made_up_key(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let letters: String = (0..32).map(|_| random.alphanumeric()).collect();
    format!("sk-a1B2c3D4{letters}")
}

/// Returns the text of the last message in a request to the provider.
fn last_text(body: &Value) -> &str {
    let message = conversation(body).last().unwrap();
    message["content"].as_str().unwrap()
}

/// Answers with the first pseudonym that the model was shown.
fn say_pseudonym(body: &Value) -> Reply {
    say(&first_pseudonym(body))
}

/// Asserts that `secret` is in no request to the provider, and in none of `outputs`.
#[track_caller]
fn assert_hidden(secret: &str, harness: &Harness, outputs: &[Value]) {
    for request in harness.provider.requests() {
        assert_lacks(request.body.to_string(), secret);
    }
    assert_lacks(json!(outputs).to_string(), secret);
}

#[tokio::test]
async fn ordinary_data_reaches_the_model_and_history_as_written() {
    let harness = Harness::with_profile(json!({})).await;
    harness.provider.respond_with(|_| say("OK."));
    for text in [
        "Pay to DE89370400440532013000.",
        "Part 412-55-1234 is out of stock.",
        "Open the sheet 4111111111111111.",
        "Write to ann@example.com.",
        "EOS = \"<|endoftext|>\"\r\n",
    ] {
        let events = harness.turn(&ask(text)).await;
        assert_eq!(
            events.of_kind("message")[0]["parts"],
            json!([{"text": text}])
        );
        assert_eq!(
            harness.provider.last_body()["messages"],
            json!([{"role": "user", "content": text}])
        );
    }
}

#[tokio::test]
async fn a_pseudonym_is_the_same_through_a_conversation_and_differs_between_two() {
    let harness = Harness::with_profile(json!({})).await;
    harness.provider.respond_with(|_| say("OK."));
    let text = format!("Use {}.", made_up_key(1));
    let pseudonym_in = async |conversation_id: &str, subject: &str| {
        let scope = json!({"conversation_id": conversation_id, "subject": subject});
        let events = harness.turn(&merged(ask(&text), scope)).await;
        assert_eq!(
            events.of_kind("notice"),
            [json!({"kind": "NOTICE_KIND_PSEUDONYMIZED", "count": 1, "detail": "api_key"})]
        );
        first_pseudonym(&harness.provider.last_body())
    };

    let pseudonym = pseudonym_in("a", "ann").await;

    assert_eq!(pseudonym_in("a", "ann").await, pseudonym);
    assert_ne!(pseudonym_in("b", "ann").await, pseudonym);
    assert_ne!(pseudonym_in("a", "bob").await, pseudonym);
}

#[tokio::test]
async fn history_that_a_host_wrote_in_the_clear_is_hidden_too() {
    let harness = Harness::with_profile(json!({})).await;
    harness.provider.respond_with(say_pseudonym);
    let history = json!([
        {"role": "ROLE_USER", "content": format!("Use {CARD}.")},
        {"role": "ROLE_ASSISTANT", "content": format!("Is {CARD} your card?")},
    ]);
    let request = merged(ask("Yes."), json!({"input": {"history": history}}));
    let events = harness.turn(&request).await;

    assert_eq!(events.done()["text"], CARD);
    assert_hidden(CARD, &harness, &events.of_kind("message"));
}

#[tokio::test]
async fn a_sample_key_that_the_model_wrote_stays_in_its_history() {
    let harness = Harness::with_profile(json!({})).await;
    let sample = format!("Such as {}.", made_up_key(1));
    harness.provider.script([say(&sample), say("Bye.")]);
    let mut history = Vec::new();
    harness.chat(ask("Show me a key."), &mut history).await;
    harness.chat(ask("Thanks."), &mut history).await;

    let sent = harness.provider.last_body();
    assert_eq!(sent["messages"][1]["content"], sample);
}

#[tokio::test]
async fn more_secrets_than_a_conversation_can_hide_are_refused() {
    let harness = Harness::with_profile(json!({})).await;
    let keys: Vec<String> = (0..12_000).map(made_up_key).collect();
    let refusal = harness.refusal(&ask(&keys.join("\n"))).await;

    assert_eq!(refusal.reason, "LIMIT_EXCEEDED");
    assert_contains(refusal.message, "more secrets than");
}
