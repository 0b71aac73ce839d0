//! The parameters that a tool's schema marks with `x-mcp-header`, whose values go in headers too.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;
use serde_json::value::RawValue;

const KEYWORD: &str = "x-mcp-header";
const ENCODED_PREFIX: &str = "=?base64?";
const ENCODED_SUFFIX: &str = "?=";
/// This is well past what servers and proxies take in one request.
const MAX_PARAMETERS: usize = 100;

#[derive(Default)]
pub(in crate::tool) struct MirroredParameters(Vec<Parameter>);

struct Parameter {
    header: HeaderName,
    /// The names of the properties that lead to it.
    path: Vec<String>,
}

impl MirroredParameters {
    /// The specification has a tool left out if this fails.
    pub fn of(schema: &Value) -> Result<Self, String> {
        let mut parameters = Self::default();
        parameters.find(schema, Some(&[]))?;
        Ok(parameters)
    }

    /// A parameter that is missing or null has no header.
    pub(super) fn headers(&self, arguments: &RawValue) -> HeaderMap {
        let mut headers = HeaderMap::new();
        for parameter in &self.0 {
            let text = value_at(arguments, &parameter.path).and_then(as_text);
            if let Some(value) = text.as_deref().and_then(header_value) {
                headers.insert(parameter.header.clone(), value);
            }
        }
        headers
    }

    /// `path` is `None` once the way from the root has led through anything but `properties`.
    fn find(&mut self, schema: &Value, path: Option<&[&str]>) -> Result<(), String> {
        for item in schema.as_array().into_iter().flatten() {
            self.find(item, None)?;
        }
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            let members = value.as_object().into_iter().flatten();
            match keyword.as_str() {
                KEYWORD => self.add(schema, path)?,
                "properties" => {
                    for (name, property) in members {
                        let path = path.map(|path| [path, &[name]].concat());
                        self.find(property, path.as_deref())?;
                    }
                }
                "$defs" | "definitions" | "patternProperties" | "dependentSchemas" => {
                    for (_, member) in members {
                        self.find(member, None)?;
                    }
                }
                "const" | "default" | "enum" | "example" | "examples" => {}
                _ => self.find(value, None)?,
            }
        }
        Ok(())
    }

    fn add(&mut self, schema: &Value, path: Option<&[&str]>) -> Result<(), String> {
        let name = schema[KEYWORD].as_str().unwrap_or_default();
        let fault = |text: &str| format!("its `{KEYWORD}` {name:.64?} {text}");

        if name.is_empty() {
            return Err(fault("is empty"));
        }
        let Ok(header) = HeaderName::try_from(format!("mcp-param-{name}")) else {
            return Err(fault("is not a header's name"));
        };
        let Some(path @ [_, ..]) = path else {
            return Err(fault("is not on a plain property"));
        };
        if !is_primitive(&schema["type"]) {
            return Err(fault("is not on a string, an integer or a boolean"));
        }
        if self.0.iter().any(|other| other.header == header) {
            return Err(fault("is used twice"));
        }
        if self.0.len() == MAX_PARAMETERS {
            return Err(fault(&format!("is past the limit of {MAX_PARAMETERS}")));
        }

        let path = path.iter().map(|name| (*name).to_owned()).collect();
        self.0.push(Parameter { header, path });
        Ok(())
    }
}

/// Text that a header cannot hold as it is goes in Base64, between markers.
pub(super) fn header_value(text: &str) -> Option<HeaderValue> {
    let is_printable = text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    let looks_encoded = text.starts_with(ENCODED_PREFIX) && text.ends_with(ENCODED_SUFFIX);
    if is_printable && text.trim() == text && !looks_encoded {
        return HeaderValue::try_from(text).ok();
    }
    let encoded = BASE64_STANDARD.encode(text);
    HeaderValue::try_from(format!("{ENCODED_PREFIX}{encoded}{ENCODED_SUFFIX}")).ok()
}

/// A list of types may have `null` beside the others.
fn is_primitive(kind: &Value) -> bool {
    match kind {
        Value::String(kind) => matches!(kind.as_str(), "string" | "integer" | "boolean"),
        Value::Array(kinds) => {
            kinds.iter().any(is_primitive)
                && kinds.iter().all(|it| is_primitive(it) || it == "null")
        }
        _ => false,
    }
}

fn value_at<'a>(mut value: &'a RawValue, path: &[String]) -> Option<&'a RawValue> {
    for name in path {
        let members: BTreeMap<String, &RawValue> = serde_json::from_str(value.get()).ok()?;
        value = members.get(name)?;
    }
    Some(value)
}

fn as_text(value: &RawValue) -> Option<String> {
    match serde_json::from_str(value.get()).ok()? {
        Value::String(text) => Some(text),
        // JSON Schema takes `42.0` for an integer, and a header must have `42`.
        Value::Number(number) if value.get().contains(['.', 'e', 'E']) => {
            Some(number.as_f64()?.to_string())
        }
        Value::Number(_) | Value::Bool(_) => Some(value.get().to_owned()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn with_property(property: Value) -> Value {
        json!({"type": "object", "properties": {"a": property}})
    }

    #[test]
    fn values_are_mirrored_from_their_own_paths() {
        let schema = json!({"properties": {
            "place": {"properties": {"city": {"type": "string", KEYWORD: "City"}}},
            "count": {"type": "integer", KEYWORD: "Count"},
            "id": {"type": "integer", KEYWORD: "Id"},
            "dry": {"type": ["boolean", "null"], KEYWORD: "Dry"},
        }});
        let arguments =
            r#"{"place": {"city": "Köln"}, "count": 42.0, "id": 9007199254740993, "dry": null}"#;

        let parameters = MirroredParameters::of(&schema).unwrap();
        let headers = parameters.headers(serde_json::from_str(arguments).unwrap());

        assert_eq!(headers["mcp-param-city"], "=?base64?S8O2bG4=?=");
        assert_eq!(headers["mcp-param-count"], "42");
        assert_eq!(headers["mcp-param-id"], "9007199254740993");
        assert_eq!(headers.len(), 3);
    }

    #[test]
    fn text_that_could_be_misread_is_encoded() {
        for text in ["a\r\nx-admin: 1", " padded", "=?base64?YQ==?="] {
            let expected = format!("=?base64?{}?=", BASE64_STANDARD.encode(text));
            assert_eq!(header_value(text).unwrap(), expected);
        }
        assert_eq!(header_value("us west").unwrap(), "us west");
    }

    #[test]
    fn a_mark_that_breaks_the_rules_is_a_fault() {
        let marked = json!({"type": "string", KEYWORD: "A"});
        let schemas = [
            with_property(json!({"type": "string", KEYWORD: ""})),
            with_property(json!({"type": "string", KEYWORD: "a b"})),
            with_property(json!({"type": "number", KEYWORD: "A"})),
            with_property(json!({"type": "array", "items": marked})),
            with_property(json!({"anyOf": [marked]})),
            json!({"$defs": {"a": with_property(marked.clone())}}),
            json!({"properties": {"a": marked, "b": {"type": "string", KEYWORD: "a"}}}),
        ];
        for schema in schemas {
            assert!(MirroredParameters::of(&schema).is_err(), "{schema}");
        }
    }

    #[test]
    fn the_keyword_as_a_name_or_in_a_value_is_no_mark() {
        let schema = json!({"properties": {KEYWORD: {"type": "object", "default": {KEYWORD: 1}}}});
        assert!(MirroredParameters::of(&schema).unwrap().0.is_empty());
    }
}
