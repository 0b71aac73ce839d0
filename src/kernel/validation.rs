//! Checks a structured answer against its schema and its field rules.

use serde_json::{Value, json};

use super::decide::Outcome;
use super::review::REASON_CHARS;
use super::run::Run;
use crate::failure::Failure;
use crate::guard::Scanner;
use crate::profile::FieldCheck;
use crate::proto::host_reply::Answer;
use crate::proto::host_request::Question;
use crate::proto::{self as pb, ErrorReason, Hook};
use crate::rule::Variables;
use crate::schema::{self, Schema};

/// More would not help a model.
const ERRORS: usize = 20;

impl Run {
    /// Gives the answer's JSON as the model wrote it, so that no digit is lost.
    pub(super) async fn validate(&self, schema: &Schema) -> Result<String, Outcome> {
        let answer = self.whole_answer();
        let json = schema::unfence(&answer);
        let value = schema::parse_json(json)
            .map_err(|error| invalid(vec![format!("it is not valid JSON: {error}")]))?;
        // The watch on the stream saw each piece of a continued answer alone.
        Scanner::check_whole(self.plan.canary.as_ref(), None, json)?;
        if schema::repeats_a_key(json, &value) {
            return Err(invalid(vec!["an object repeats a key".to_owned()]));
        }
        let mut errors = schema.violations(&value);
        let fields = &self.plan.profile.outputs.fields;
        if errors.is_empty() && !fields.is_empty() {
            let shared =
                Variables::new(&[("output", &value), ("slots", &json!(self.plan.input.slots))]);
            for field in fields {
                self.check_field(field, &shared, &value, json, &mut errors)
                    .await?;
            }
        }
        if errors.is_empty() {
            Ok(json.to_owned())
        } else if self.plan.secrets.vault().has_value_in_key(json) {
            // The errors would quote that key.
            Err(invalid(vec![
                "it does not follow the schema and its rules".to_owned(),
            ]))
        } else {
            Err(invalid(errors))
        }
    }

    async fn check_field(
        &self,
        field: &FieldCheck,
        shared: &Variables,
        output: &Value,
        json: &str,
        errors: &mut Vec<String>,
    ) -> Result<(), Outcome> {
        for (path, value) in schema::select(output, &field.path) {
            if errors.len() >= ERRORS {
                break;
            }
            if field
                .rule
                .as_ref()
                .is_some_and(|rule| rule.test_one(shared, "value", value) != Ok(true))
            {
                errors.push(format!("{path}: {}", field.message));
            } else if field.host {
                let verdict = self.ask_host(field, &path, value, json).await?;
                errors.extend(
                    (!verdict.pass)
                        .then(|| format!("{path}: {}", self.reason(&verdict, &field.message))),
                );
            }
            // Lets a cancellation, the deadline and other turns in.
            tokio::task::yield_now().await;
        }
        Ok(())
    }

    async fn ask_host(
        &self,
        field: &FieldCheck,
        path: &str,
        value: &Value,
        json: &str,
    ) -> Result<pb::Verdict, Outcome> {
        let question = Question::Validate(pb::FieldValue {
            path: field.path.clone(),
            value_json: value.to_string(),
            output_json: json.to_owned(),
            value_path: path.to_owned(),
        });
        let verdict = |answer| {
            if let Answer::Validate(verdict) = answer {
                Some(verdict)
            } else {
                None
            }
        };
        let asked = self
            .host
            .ask(
                &self.emitter,
                question,
                self.kernel.limits().hook_timeout,
                verdict,
            )
            .await;
        asked.map_err(|unanswered| Outcome::Invalid {
            failure: unanswered.into_failure(Hook::Validate, &self.plan.secrets),
            errors: Vec::new(),
        })
    }
}

fn invalid(errors: Vec<String>) -> Outcome {
    let errors: Vec<String> = errors
        .iter()
        .map(|error| error.chars().take(REASON_CHARS).collect())
        .collect();
    let failure = Failure::new(
        ErrorReason::InvalidOutput,
        "The model's answer was not in the required form.",
    );
    Outcome::Invalid {
        failure: failure.with_detail(errors.join("; ")),
        errors,
    }
}
