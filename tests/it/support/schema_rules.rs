//! The schemas, of tools and of answers, for which real providers answer 400.

use serde_json::Value;

use super::json::list;

type Verdict = Result<(), String>;

const SHARED_KEYWORDS: &str = "type title description enum format anyOf items minItems properties \
    required additionalProperties";
const OPENAI_STRICT_KEYWORDS: &str = "$ref $defs pattern maxItems minimum maximum \
    exclusiveMinimum exclusiveMaximum multipleOf";
const CLAUDE_STRICT_KEYWORDS: &str = "$ref $defs pattern default";
const GEMINI_KEYWORDS: &str = "$ref $defs prefixItems maxItems minimum maximum propertyOrdering";
const PORTABLE_KEYWORDS: &str = "pattern default minLength maxLength maxItems minimum maximum \
    exclusiveMinimum exclusiveMaximum multipleOf";

/// OpenAI and Anthropic cannot compile a pattern with one of these.
const REFUSED_IN_PATTERNS: [&str; 9] = [
    "(?=", "(?!", "(?<", "(?P", "(?i", r"\1", r"\p{", r"\z", r"\w-.",
];

/// Checks every schema in the body of a request by the rules of the dialect's own vendor.
pub fn check(dialect: &str, body: &Value) -> Verdict {
    for schema in tool_schemas(body) {
        check_tool(dialect, schema).map_err(|rule| format!("{dialect}: {rule}: {schema}"))?;
    }
    if let Some(schema) = answer_schema(body) {
        check_answer(dialect, &schema, is_strict(body))
            .map_err(|rule| format!("{dialect}: {rule}: {schema}"))?;
    }
    Ok(())
}

/// Checks a tool's schema by the rules of llama.cpp, Moonshot and xAI together.
pub fn check_portable(root: &Value) -> Verdict {
    for schema in all_schemas(root) {
        check_keywords(schema, PORTABLE_KEYWORDS)?;
        require(
            schema
                .as_object()
                .is_some_and(|members| !members.is_empty()),
            "no schema is empty",
        )?;
        require(
            !has(schema, "anyOf") || !has(schema, "type"),
            "a union's type is in its branches",
        )?;
        require(
            !has(schema, "enum") || !list(&schema["enum"]).is_empty(),
            "an enum has values",
        )?;
        for name in list(&schema["required"]) {
            let is_listed = has(&schema["properties"], name.as_str().unwrap());
            require(is_listed, "a required property is listed")?;
        }
        if let Some(pattern) = schema["pattern"].as_str() {
            let is_anchored = pattern.starts_with('^') && pattern.ends_with('$');
            require(
                is_anchored && !pattern.contains(r"\d"),
                "a pattern is plain",
            )?;
        }
        for bound in ["minLength", "maxLength", "minItems", "maxItems"] {
            require(schema[bound].as_u64() < Some(2000), "a bound is small")?;
        }
    }
    Ok(())
}

/// Returns the schemas of a request's tools, in any dialect.
pub fn tool_schemas(body: &Value) -> Vec<&Value> {
    let mut tools: Vec<&Value> = list(&body["toolConfig"]["tools"]).iter().collect();
    for tool in list(&body["tools"]) {
        tools.push(tool);
        tools.extend(list(&tool["functionDeclarations"]));
    }

    let pointers = [
        "/function/parameters",
        "/parameters",
        "/input_schema",
        "/parametersJsonSchema",
        "/toolSpec/inputSchema/json",
    ];
    tools
        .into_iter()
        .filter_map(|tool| first_at(tool, &pointers))
        .collect()
}

/// Returns the schema that a request asks its provider to enforce, in any dialect.
pub fn answer_schema(body: &Value) -> Option<Value> {
    if let Some(text) = body.pointer("/outputConfig/textFormat/structure/jsonSchema/schema") {
        return Some(serde_json::from_str(text.as_str().unwrap()).unwrap());
    }
    let pointers = [
        "/response_format/json_schema/schema",
        "/response_format/schema",
        "/text/format/schema",
        "/output_config/format/schema",
        "/generationConfig/responseJsonSchema",
    ];
    first_at(body, &pointers).cloned()
}

fn is_strict(body: &Value) -> bool {
    body["response_format"]["json_schema"]["strict"] == true
        || body["text"]["format"]["strict"] == true
}

fn check_tool(dialect: &str, root: &Value) -> Verdict {
    check_loose(root)?;
    if dialect.starts_with("gemini") {
        check_gemini(root)?;
    }
    if !dialect.starts_with("openai") {
        for schema in all_schemas(root) {
            let are_plain = property_names(schema).all(is_plain_name);
            require(are_plain, "a property's name is plain")?;
        }
    }
    Ok(())
}

fn check_answer(dialect: &str, root: &Value, is_strict: bool) -> Verdict {
    match dialect {
        "anthropic" | "bedrock" => {
            check_closed(root, CLAUDE_STRICT_KEYWORDS)?;
            require(!recurs(root, root, Through::Any, &[]), "nothing recurs")
        }
        "gemini" | "gemini-interactions" => check_gemini(root),
        _ if is_strict => {
            check_loose(root)?;
            check_closed(root, OPENAI_STRICT_KEYWORDS)?;
            for schema in all_schemas(root) {
                let are_required = property_names(schema).all(|name| requires(schema, name));
                require(are_required, "every property is required")?;
            }
            Ok(())
        }
        _ => check_loose(root),
    }
}

/// These rules hold even for a schema that is not enforced.
fn check_loose(root: &Value) -> Verdict {
    require(root["type"] == "object", "the root is an object")?;
    for keyword in ["$ref", "allOf", "anyOf", "oneOf", "not", "enum"] {
        require(!has(root, keyword), "the root is plain")?;
    }
    require(
        jsonschema::draft202012::meta::is_valid(root),
        "it is valid in draft 2020-12",
    )?;

    for schema in all_schemas(root) {
        require(schema.is_object(), "no schema is a boolean")?;
        require(
            !has_type(schema, "array") || has(schema, "items"),
            "an array has items",
        )?;
        require(
            !has(schema, "$ref") || target(root, schema).is_some(),
            "a reference has a target",
        )?;
        check_patterns(schema)?;
    }
    Ok(())
}

fn check_closed(root: &Value, keywords: &str) -> Verdict {
    for schema in all_schemas(root) {
        check_keywords(schema, keywords)?;
        check_patterns(schema)?;
        require(
            !has_type(schema, "object") || schema["additionalProperties"] == false,
            "an object is closed",
        )?;
    }
    Ok(())
}

fn check_gemini(root: &Value) -> Verdict {
    for schema in all_schemas(root) {
        check_keywords(schema, GEMINI_KEYWORDS)?;
        let is_alone = keys(schema).all(|keyword| keyword.starts_with('$'));
        require(!has(schema, "$ref") || is_alone, "a reference stands alone")?;
    }
    require(
        !recurs(root, root, Through::Required, &[]),
        "no required property recurs",
    )
}

fn check_patterns(schema: &Value) -> Verdict {
    for pattern in keys(&schema["patternProperties"]).chain(schema["pattern"].as_str()) {
        for syntax in REFUSED_IN_PATTERNS {
            require(!pattern.contains(syntax), "a pattern can be compiled")?;
        }
    }
    Ok(())
}

fn check_keywords(schema: &Value, own_keywords: &str) -> Verdict {
    for keyword in keys(schema) {
        let mut known = SHARED_KEYWORDS.split(' ').chain(own_keywords.split(' '));
        if !known.any(|known| known == keyword) {
            return Err(format!("`{keyword}` is not supported"));
        }
    }
    Ok(())
}

/// The properties that a search for recursion goes through.
#[derive(Clone, Copy, PartialEq)]
enum Through {
    Any,
    Required,
}

/// `open` has the references that led to `schema`.
fn recurs(root: &Value, schema: &Value, through: Through, open: &[&Value]) -> bool {
    if let Some(target) = target(root, schema) {
        let reference = &schema["$ref"];
        let deeper = [open, &[reference]].concat();
        return open.contains(&reference) || recurs(root, target, through, &deeper);
    }

    let mut inner = vec![&schema["items"]];
    inner.extend(list(&schema["anyOf"]));
    for name in property_names(schema) {
        if through == Through::Any || requires(schema, name) {
            inner.push(&schema["properties"][name]);
        }
    }
    inner
        .into_iter()
        .any(|inner| inner.is_object() && recurs(root, inner, through, open))
}

/// Returns `root` and every schema within it.
fn all_schemas(root: &Value) -> Vec<&Value> {
    let mut found = Vec::new();
    let mut unvisited = vec![root];
    while let Some(schema) = unvisited.pop() {
        found.push(schema);
        for keyword in keys(schema) {
            let value = &schema[keyword];
            match keyword {
                "items" | "not" | "if" | "then" | "else" | "contains" => unvisited.push(value),
                "additionalProperties" if value.is_object() => unvisited.push(value),
                "allOf" | "anyOf" | "oneOf" | "prefixItems" => unvisited.extend(list(value)),
                "properties" | "patternProperties" | "$defs" | "definitions" => {
                    unvisited.extend(keys(value).map(|name| &value[name]));
                }
                _ => {}
            }
        }
    }
    found
}

fn target<'a>(root: &'a Value, schema: &Value) -> Option<&'a Value> {
    root.pointer(schema["$ref"].as_str()?.strip_prefix('#')?)
}

fn first_at<'a>(value: &'a Value, pointers: &[&str]) -> Option<&'a Value> {
    pointers.iter().find_map(|pointer| value.pointer(pointer))
}

fn keys(object: &Value) -> impl Iterator<Item = &str> {
    let members = object.as_object().into_iter().flatten();
    members.map(|(key, _)| key.as_str())
}

fn property_names(schema: &Value) -> impl Iterator<Item = &str> {
    keys(&schema["properties"])
}

fn has(schema: &Value, keyword: &str) -> bool {
    schema.get(keyword).is_some()
}

fn has_type(schema: &Value, name: &str) -> bool {
    schema["type"] == name || list(&schema["type"]).iter().any(|listed| listed == name)
}

fn requires(schema: &Value, name: &str) -> bool {
    list(&schema["required"])
        .iter()
        .any(|listed| listed == name)
}

fn is_plain_name(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte);
    (1..=64).contains(&name.len()) && name.bytes().all(is_allowed)
}

fn require(holds: bool, rule: &str) -> Verdict {
    if holds { Ok(()) } else { Err(rule.to_owned()) }
}
