//! Checks a structured answer against its schema, and then against the profile's field rules.

use std::sync::Arc;

use serde_json::{Value, json};

use super::review::verdict_reason;
use crate::compute::spend;
use crate::digits::NumberTable;
use crate::failure::Failure;
use crate::guard::Scanner;
use crate::kernel::context::{MAX_REASON_CHARS, TurnContext};
use crate::kernel::events::questions::Validate;
use crate::kernel::outcome::{Broken, Outcome};
use crate::profile::Profile;
use crate::proto::{self as pb, ErrorReason};
use crate::rule::Variables;
use crate::schema::{self, Schema};

/// More errors would not help a model to repair its answer.
const MAX_FIELD_ERRORS: usize = 20;

/// What is known of an answer before the host is asked.
enum Finding {
    /// A way in which it breaks the schema.
    Violation(String),
    /// A way in which it breaks a field's rule.
    Error(String),
    /// A value that passed its rule, and that the host must judge.
    ForHost(HostField),
}

struct HostField {
    /// Which of the profile's checks it is for.
    check_index: usize,
    path: String,
    value_json: String,
}

/// Returns the answer's JSON as the model wrote it, so that no digit of a number is lost.
pub(super) async fn validate(
    context: &TurnContext,
    schema: &Arc<Schema>,
    answer: String,
) -> Result<String, Outcome> {
    let json = schema::strip_code_fence(&answer);
    // The stream guards saw each piece of a continued answer alone, and a canary can span two.
    Scanner::check_whole(context.spec.answer.canary.as_ref(), None, json)?;

    let examination = Examination {
        json: json.to_owned(),
        schema: Arc::clone(schema),
        profile: Arc::clone(&context.spec.profile),
        slots: json!(context.spec.answer.slots),
    };
    let findings = match context.compute(move || examination.run()).await {
        Ok(Ok(findings)) => findings,
        Ok(Err(malformed)) => return Err(invalid(&[malformed], Broken::Schema)),
        Err(over_budget) => {
            let error = format!("checking it {over_budget}, so it must be shorter");
            return Err(invalid(&[error], Broken::OtherCheck));
        }
    };

    let mut errors = Vec::new();
    let mut broken = Broken::OtherCheck;
    for finding in findings {
        if errors.len() >= MAX_FIELD_ERRORS {
            break;
        }
        match finding {
            Finding::Violation(error) => {
                broken = Broken::Schema;
                errors.push(error);
            }
            Finding::Error(error) => errors.push(error),
            Finding::ForHost(field) => errors.extend(ask_host(context, field, json).await?),
        }
    }
    if errors.is_empty() {
        return Ok(json.to_owned());
    }

    // Errors name the path to a value, and a secret that is used as a key would be in that path.
    if context.secrets.vault().has_value_in_key(json) {
        errors = vec!["it does not follow the schema and its rules".to_owned()];
    }
    Err(invalid(&errors, broken))
}

/// All the checks of one answer that need no host. They share one budget of steps.
struct Examination {
    json: String,
    schema: Arc<Schema>,
    profile: Arc<Profile>,
    slots: Value,
}

impl Examination {
    /// An error says why the answer is not one JSON value.
    fn run(&self) -> Result<Vec<Finding>, String> {
        let output = schema::parse_json(&self.json)
            .map_err(|error| format!("it is not valid JSON: {error}"))?;
        if schema::repeats_a_key(&self.json, &output) {
            return Err("an object repeats a key".to_owned());
        }

        let violations = self.schema.violations(&output);
        if !violations.is_empty() {
            return Ok(violations.into_iter().map(Finding::Violation).collect());
        }
        Ok(self.check_fields(&output))
    }

    fn check_fields(&self, output: &Value) -> Vec<Finding> {
        let checks = &self.profile.outputs.fields;
        if checks.is_empty() {
            return Vec::new();
        }
        let variables = Variables::new(&[("output", output), ("slots", &self.slots)]);

        // The numbers in `output` are rounded, and the host must see them as they are written.
        let mut numbers = NumberTable::default();
        let mut written_output = Value::Null;
        if checks.iter().any(|check| check.host) {
            spend(self.json.len());
            written_output = numbers.parse(&self.json).unwrap_or_default();
        }

        let mut findings = Vec::new();
        let mut errors = 0;
        for (check_index, check) in checks.iter().enumerate() {
            let mut written_values = Vec::new();
            if check.host {
                written_values = schema::select(&written_output, &check.path);
            }

            let values = schema::select(output, &check.path);
            for (position, (path, value)) in values.into_iter().enumerate() {
                if errors == MAX_FIELD_ERRORS {
                    return findings;
                }

                if let Some(rule) = &check.rule
                    && rule.test_with(&variables, &[("value", value)]) != Ok(true)
                {
                    errors += 1;
                    findings.push(Finding::Error(format!("{path}: {}", check.message)));
                } else if let Some((_, written)) = written_values.get(position) {
                    let value_json = numbers.write(written);
                    spend(value_json.len());
                    findings.push(Finding::ForHost(HostField {
                        check_index,
                        path,
                        value_json,
                    }));
                }
            }
        }
        findings
    }
}

/// Returns what the host finds wrong with the field, if anything.
async fn ask_host(
    context: &TurnContext,
    field: HostField,
    output_json: &str,
) -> Result<Option<String>, Outcome> {
    let check = &context.spec.profile.outputs.fields[field.check_index];
    let question = Validate(pb::FieldValue {
        path: check.path.clone(),
        value_json: field.value_json,
        output_json: output_json.to_owned(),
        value_path: field.path.clone(),
    });

    match context.require_host_answer(question).await {
        Ok(verdict) if verdict.pass => Ok(None),
        Ok(verdict) => {
            let reason = verdict_reason(context, &verdict, &check.message);
            Ok(Some(format!("{}: {reason}", field.path)))
        }
        Err(failure) => Err(Outcome::Invalid {
            failure,
            errors: Vec::new(),
            broken: Broken::OtherCheck,
        }),
    }
}

fn invalid(errors: &[String], broken: Broken) -> Outcome {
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
        broken,
    }
}
