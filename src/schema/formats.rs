//! The `format` keyword, which means the same under every draft.

use std::collections::HashMap;
use std::sync::LazyLock;

use jsonschema::json::Node;
use jsonschema::{Keyword, ValidationError, Validator};
use regex::Regex;
use serde_json::{Map, Value, json};

use super::keywords::BoxedKeyword;
use super::metered::{Formats, Metered, View};

/// The formats that the validator checks as draft 2020-12 defines them.
const STANDARD_NAMES: [&str; 15] = [
    "date",
    "date-time",
    "email",
    "hostname",
    "ipv4",
    "ipv6",
    "iri",
    "iri-reference",
    "json-pointer",
    "regex",
    "relative-json-pointer",
    "uri",
    "uri-reference",
    "uri-template",
    "uuid",
];

#[expect(clippy::expect_used, reason = "the schemas are tested constants")]
static STANDARD: LazyLock<HashMap<&str, Validator>> = LazyLock::new(|| {
    let options = jsonschema::options().should_validate_formats(true);
    let mut validators = HashMap::new();
    for name in STANDARD_NAMES {
        let validator = options.build(&json!({ "format": name }));
        validators.insert(name, validator.expect("the schema compiles"));
    }
    validators
});

/// RFC 3339 demands seconds and an offset, which a time of day in Pydantic or Zod need not have.
static TIME: LazyLock<Regex> = LazyLock::new(|| {
    constant_regex(
        r"(?x-u) ^ ([01]\d | 2[0-3]) : [0-5]\d ( : ([0-5]\d | 60) (\.\d+)? )?
        ( [Zz] | [+-] ([01]\d | 2[0-3]) : [0-5]\d )? $",
    )
});

/// RFC 3339 has no sign, fraction or skipped unit, and Pydantic writes each, as in `-PT1H0.5S`.
static DURATION: LazyLock<Regex> = LazyLock::new(|| {
    let number = r"\d+ ([.,]\d+)?";
    constant_regex(&format!(
        r"(?x-u) ^ [+-]? P ({number} Y)? ({number} M)? ({number} W)? ({number} D)?
        ( T ({number} H)? ({number} M)? ({number} S)? )? $"
    ))
});

/// `format`, with the name `name`, in `schema`. An unknown format takes every value.
pub fn keyword(name: &Value, schema: &Map<String, Value>) -> BoxedKeyword {
    let name = name.as_str().unwrap_or_default();
    let check = match name {
        "time" => Check::Custom(is_time),
        "duration" => Check::Custom(is_duration),
        // The pattern says whether there is an offset, as it does in Zod's local times.
        "date-time" if schema.contains_key("pattern") => Check::Custom(is_date_and_time),
        _ => STANDARD.get(name).map_or(Check::Unknown, Check::Standard),
    };
    Box::new(HasFormat {
        name: name.to_owned(),
        check,
    })
}

enum Check {
    Standard(&'static Validator),
    Custom(fn(&str) -> bool),
    Unknown,
}

struct HasFormat {
    name: String,
    check: Check,
}

impl<'a> Keyword<'a, Metered> for HasFormat {
    fn validate(&self, instance: View<'a, Value>) -> Result<(), ValidationError<'a>> {
        if self.is_valid(instance) {
            return Ok(());
        }
        let message = format!("value is not a \"{}\"", self.name);
        Err(ValidationError::custom(message))
    }

    fn is_valid(&self, instance: View<'a, Value>) -> bool {
        if instance.formats() == Formats::Ignored {
            return true;
        }
        let Some(text) = instance.as_string() else {
            return true;
        };
        match self.check {
            Check::Standard(validator) => validator.is_valid(&text.into()),
            Check::Custom(is_valid) => is_valid(&text),
            Check::Unknown => true,
        }
    }
}

fn is_time(text: &str) -> bool {
    TIME.is_match(text)
}

fn is_duration(text: &str) -> bool {
    DURATION.is_match(text) && !text.ends_with(['P', 'T'])
}

fn is_date_and_time(text: &str) -> bool {
    let Some((date, time)) = text.split_once(['T', 't']) else {
        return false;
    };
    STANDARD["date"].is_valid(&date.into()) && is_time(time)
}

#[expect(clippy::expect_used, reason = "the patterns are tested constants")]
fn constant_regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern compiles")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::Schema;

    fn accepts(schema: &Value, text: &str) -> bool {
        let schema = Schema::compile(&schema.to_string()).unwrap();
        schema.violations(&text.into()).is_empty()
    }

    #[test]
    fn a_format_is_checked_under_every_draft() {
        for draft in ["draft-04", "draft-06", "draft-07", "draft/2020-12"] {
            let uri = format!("http://json-schema.org/{draft}/schema#");
            for format in STANDARD_NAMES.into_iter().chain(["time", "duration"]) {
                let schema = json!({"$schema": uri, "format": format});
                assert!(!accepts(&schema, "( {"), "{schema}");
            }

            let uuid = json!({"$schema": uri, "format": "uuid"});
            assert!(accepts(&uuid, "123e4567-e89b-42d3-a456-426614174000"));
            assert!(accepts(&json!({"$schema": uri, "format": "mine"}), "( {"));
        }
    }

    #[test]
    fn times_and_durations_may_be_as_pydantic_writes_them() {
        let time = json!({"format": "time"});
        for text in ["18:45", "18:45:00.5", "23:59:60Z", "18:45:00+02:00"] {
            assert!(accepts(&time, text), "{text}");
        }
        for text in ["24:00:00", "6:45 pm", "18:45:00\n"] {
            assert!(!accepts(&time, text), "{text}");
        }

        let duration = json!({"format": "duration"});
        for text in ["P1Y35DT3.5S", "-PT1H", "PT1H5S", "P2W"] {
            assert!(accepts(&duration, text), "{text}");
        }
        for text in ["P", "P1DT", "PT1S1H", "90"] {
            assert!(!accepts(&duration, text), "{text}");
        }
    }

    #[test]
    fn a_date_time_needs_an_offset_unless_its_pattern_decides() {
        let plain = json!({"format": "date-time"});
        let with_pattern = json!({"format": "date-time", "pattern": "T"});

        assert!(accepts(&plain, "2026-01-05T18:45:00Z"));
        assert!(!accepts(&plain, "2026-01-05T18:45:00"));
        assert!(accepts(&with_pattern, "2026-01-05T18:45:00"));
        assert!(!accepts(&with_pattern, "2026-02-30T18:45:00"));
    }

    #[test]
    fn a_format_refuses_no_argument_but_still_tells_branches_apart() {
        let address = json!({"oneOf": [{"format": "ipv4"}, {"format": "ipv6"}]});
        let schema = json!({"properties": {"id": {"format": "uuid"}, "address": address}});
        let schema = Schema::compile(&schema.to_string()).unwrap();

        for arguments in [json!({"id": "7"}), json!({"address": "::1"})] {
            assert_eq!(schema.argument_violations(&arguments), [""; 0]);
        }
        assert_eq!(
            schema.violations(&json!({"id": "7"})),
            [r#"/id: value is not a "uuid""#]
        );
    }
}
