use crate::guard::pseudonym::TextFormat;
use crate::kernel::context::TurnContext;
use crate::kernel::events::{Host, Turn};
use crate::kernel::history::text;
use crate::kernel::testing::{
    CARD, Fixture, HIDDEN_CARD_START, PLAIN_PROFILE, ask, assistant, sent_lines, user,
};
use crate::proto as pb;

fn context_of(fixture: &Fixture, subject: &str) -> (TurnContext, Turn) {
    let request = pb::RunTurnRequest {
        subject: subject.to_owned(),
        ..ask("")
    };
    fixture.context_for(request, Host::absent())
}

/// The user's card number as a host would store it: hidden, with its value sealed.
fn stored_card(context: &TurnContext) -> pb::Message {
    let mut message = user(CARD);
    let secrets = &context.secrets;
    secrets.hide_message(&mut message, &context.events).unwrap();
    assert!(text(&message).starts_with(HIDDEN_CARD_START));
    secrets.seal(&mut message, &[]);
    message
}

#[tokio::test]
async fn the_host_is_told_what_kind_of_secret_was_hidden() {
    let (context, mut stream) = Fixture::new(PLAIN_PROFILE).await.context();

    stored_card(&context);

    assert_eq!(sent_lines(&mut stream), ["notice Pseudonymized card"]);
}

#[tokio::test]
async fn a_later_turn_restores_the_value_from_history() {
    let fixture = Fixture::new(PLAIN_PROFILE).await;
    let (first, _first_stream) = context_of(&fixture, "ann");
    let mut history = [stored_card(&first)];
    let (later, _later_stream) = context_of(&fixture, "ann");

    let secrets = &later.secrets;
    secrets.open_history(&mut history, &later.events).unwrap();

    assert_eq!(
        secrets.restore_answer(text(&history[0]), TextFormat::Text),
        CARD
    );
}

#[tokio::test]
async fn another_subject_cannot_open_the_value() {
    let fixture = Fixture::new(PLAIN_PROFILE).await;
    let (first, _first_stream) = context_of(&fixture, "ann");
    let mut history = [stored_card(&first)];
    let pseudonym = text(&history[0]);
    let (other, mut stream) = context_of(&fixture, "bob");

    let secrets = &other.secrets;
    secrets.open_history(&mut history, &other.events).unwrap();

    let restored = secrets.restore_answer(pseudonym.clone(), TextFormat::Text);
    assert_eq!(restored, pseudonym);
    let expected = ["notice StateDropped hidden values"];
    assert_eq!(sent_lines(&mut stream), expected);
}

#[tokio::test]
async fn a_models_message_is_hidden_only_on_its_way_to_a_provider() {
    let (context, _stream) = Fixture::new(PLAIN_PROFILE).await.context();
    let mut history = [assistant(CARD)];
    let secrets = &context.secrets;
    secrets.open_history(&mut history, &context.events).unwrap();

    let concealed = secrets.conceal(&history).unwrap();

    assert_eq!(text(&history[0]), CARD);
    assert!(text(&concealed[0]).starts_with(HIDDEN_CARD_START));
}

#[tokio::test]
async fn a_known_value_is_masked_in_an_error() {
    let (context, _stream) = Fixture::new(PLAIN_PROFILE).await.context();
    let pseudonym = text(&stored_card(&context));

    let masked = context.secrets.mask(&format!("{CARD} was declined"));

    assert_eq!(masked, format!("{pseudonym} was declined"));
}
