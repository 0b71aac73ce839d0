//! The rules for the fields of a structured answer.

use crate::failure::Faults;
use crate::limits::PATTERNS;
use crate::proto as pb;
use crate::rule::Rule;

const FIELD_VARIABLES: [&str; 3] = ["value", "output", "slots"];

#[derive(Debug)]
pub struct FieldCheck {
    /// Dotted, with `*` for every element.
    pub path: String,
    pub rule: Option<Rule>,
    pub message: String,
    pub host: bool,
}

pub(super) fn field_checks(
    validation: &pb::Validation,
    at: &str,
    faults: &mut Faults,
) -> Vec<FieldCheck> {
    if validation.fields.len() > PATTERNS {
        faults.add(at, format!("has more than {PATTERNS} rules"));
        return Vec::new();
    }
    let compile = |(path, field): (&String, &pb::FieldRule)| {
        if path.split('.').any(str::is_empty) {
            faults.add(
                format!("{at}.{path}"),
                "is not a dotted path such as `customer.email`",
            );
        }
        if field.rule.is_empty() && !field.host {
            faults.add(format!("{at}.{path}"), "set `rule` or `host`");
        }
        let rule = (!field.rule.is_empty()).then(|| {
            faults.check(
                format_args!("{at}.{path}.rule"),
                Rule::compile(&field.rule, &FIELD_VARIABLES),
            )
        });
        let message = match (field.message.as_str(), field.rule.as_str()) {
            ("", "") => "is not acceptable".to_owned(),
            ("", rule) => format!("must satisfy `{rule}`"),
            (message, _) => message.to_owned(),
        };
        FieldCheck {
            path: path.clone(),
            rule: rule.flatten(),
            message,
            host: field.host,
        }
    };
    validation.fields.iter().map(compile).collect()
}
