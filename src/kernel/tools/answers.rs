//! Checks a host's answers to MCP servers' questions.

use super::suspended::SuspendedCall;
use crate::failure::Failure;
use crate::kernel::context::TurnContext;
use crate::kernel::request::invalid;
use crate::proto as pb;
use crate::tool::question;

/// Gives each of a resume's answers to its question. Questions may be left open.
pub(super) async fn take_answers(
    context: &TurnContext,
    answers: &[pb::ElicitationAnswer],
    calls: &mut [SuspendedCall],
) -> Result<(), Failure> {
    for (index, answer) in answers.iter().enumerate() {
        let mut questions = calls.iter_mut().flat_map(|call| &mut call.questions);
        let open = questions
            .find(|asked| asked.question.id == answer.question_id && asked.response.is_none());
        let Some(asked) = open else {
            return Err(invalid(
                format!("resume.answers[{index}].question_id"),
                "must name a question that waits for an answer, once",
            ));
        };

        match check_answer(context, &asked.question, answer.clone()).await {
            Ok(response) => asked.response = Some(response),
            Err(fault) => {
                let fault = format!("{fault}. The token is still good");
                return Err(invalid(format!("resume.answers[{index}]"), fault));
            }
        }
    }
    Ok(())
}

/// Returns the response for the server. An error is a predicate about the answer.
pub(super) async fn check_answer(
    context: &TurnContext,
    question: &pb::Elicitation,
    answer: pb::ElicitationAnswer,
) -> Result<String, String> {
    let question = question.clone();
    let checking = context.offload(move || question::response(&question, &answer));
    match Box::pin(checking).await {
        Ok(checked) => checked,
        Err(over_budget) => Err(format!("could not be checked, as that {over_budget}")),
    }
}
