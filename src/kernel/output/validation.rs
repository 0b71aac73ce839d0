//! Checks a structured answer against its schema, and then against the profile's field rules.

use serde_json::{Value, json};

use super::review::verdict_reason;
use crate::failure::Failure;
use crate::guard::Scanner;
use crate::kernel::context::{MAX_REASON_CHARS, TurnContext};
use crate::kernel::events::questions::Validate;
use crate::kernel::outcome::Outcome;
use crate::profile::FieldCheck;
use crate::proto::{self as pb, ErrorReason};
use crate::rule::Variables;
use crate::schema::{self, Schema};

/// More errors would not help a model to repair its answer.
const MAX_FIELD_ERRORS: usize = 20;

/// Returns the answer's JSON as the model wrote it, so that no digit of a number is lost.
pub(super) async fn validate(
    context: &TurnContext,
    schema: &Schema,
    answer: String,
) -> Result<String, Outcome> {
    let json = schema::strip_code_fence(&answer);
    let value = match schema::parse_json(json) {
        Ok(value) => value,
        Err(error) => return Err(invalid(&[format!("it is not valid JSON: {error}")])),
    };
    // The stream guards saw each piece of a continued answer alone, and a canary can span two.
    Scanner::check_whole(context.spec.answer.canary.as_ref(), None, json)?;
    if schema::repeats_a_key(json, &value) {
        return Err(invalid(&["an object repeats a key".to_owned()]));
    }

    let mut errors = schema.violations(&value);
    if errors.is_empty() {
        errors = field_errors(context, &value, json).await?;
    }
    if errors.is_empty() {
        return Ok(json.to_owned());
    }
    // Errors name the path to a value, and a secret that is used as a key would be in that path.
    if context.secrets.vault().has_value_in_key(json) {
        errors = vec!["it does not follow the schema and its rules".to_owned()];
    }
    Err(invalid(&errors))
}

async fn field_errors(
    context: &TurnContext,
    output: &Value,
    output_json: &str,
) -> Result<Vec<String>, Outcome> {
    let checks = &context.spec.profile.outputs.fields;
    if checks.is_empty() {
        return Ok(Vec::new());
    }
    let slots = json!(context.spec.answer.slots);
    let checker = FieldChecker {
        context,
        variables: Variables::new(&[("output", output), ("slots", &slots)]),
        output_json,
    };

    let mut errors = Vec::new();
    for check in checks {
        for (path, value) in schema::select(output, &check.path) {
            if errors.len() >= MAX_FIELD_ERRORS {
                break;
            }
            if let Some(error) = checker.check(check, &path, value).await? {
                errors.push(format!("{path}: {error}"));
            }
            // An answer can have many values, so a cancellation and other turns get their chance.
            tokio::task::yield_now().await;
        }
    }
    Ok(errors)
}

/// Checks the values of one answer.
struct FieldChecker<'a> {
    context: &'a TurnContext,
    /// What every rule can read, converted once for all of them.
    variables: Variables,
    output_json: &'a str,
}

impl FieldChecker<'_> {
    /// Returns what is wrong with the value at `path`, if anything is.
    async fn check(
        &self,
        check: &FieldCheck,
        path: &str,
        value: &Value,
    ) -> Result<Option<String>, Outcome> {
        if let Some(rule) = &check.rule
            && rule.test_with(&self.variables, "value", value) != Ok(true)
        {
            return Ok(Some(check.message.clone()));
        }
        if !check.host {
            return Ok(None);
        }

        let question = Validate(pb::FieldValue {
            path: check.path.clone(),
            value_json: value.to_string(),
            output_json: self.output_json.to_owned(),
            value_path: path.to_owned(),
        });
        match self.context.require_host_answer(question).await {
            Ok(verdict) if verdict.pass => Ok(None),
            Ok(verdict) => Ok(Some(verdict_reason(self.context, &verdict, &check.message))),
            Err(failure) => Err(Outcome::Invalid {
                failure,
                errors: Vec::new(),
            }),
        }
    }
}

fn invalid(errors: &[String]) -> Outcome {
    let errors: Vec<String> = errors
        .iter()
        .map(|error| error.chars().take(MAX_REASON_CHARS).collect())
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
