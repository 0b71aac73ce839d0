//! Reads a Python literal from its syntax tree. A call of a known constructor reads as an object of
//! its arguments. Whatever else is not plain data reads as null, and is noted as a skipped fact.

use ruff_python_ast::{Expr, ExprCall, ExprDict, ExprList, Number, Stmt};
use serde_json::{Map, Value};

use crate::Result;
use crate::fact::Fact;

const CONSTRUCTORS: [&str; 12] = [
    "ConditionalPrice",
    "Decimal",
    "ModelInfo",
    "ModelPrice",
    "PriceVariant",
    "Provider",
    "StartDateConstraint",
    "Tier",
    "TieredPrices",
    "TimeOfDateConstraint",
    "date",
    "time",
];
/// These hold prose, or rules for matching names and reading usage. No fact comes from them.
const IGNORED_ARGUMENTS: [&str; 7] = [
    "api_pattern",
    "description",
    "extractors",
    "match",
    "model_match",
    "price_comments",
    "provider_match",
];

/// Parses a module, and reads the value that it assigns to `name` with a type annotation. A number
/// becomes text.
pub fn parse_assignment(source: &str, name: &str, facts: &mut Vec<Fact>) -> Result<Value> {
    let module = ruff_python_parser::parse_module(source)?;
    for statement in &module.syntax().body {
        if let Stmt::AnnAssign(assignment) = statement
            && let Expr::Name(target) = &*assignment.target
            && target.id == name
            && let Some(value) = &assignment.value
        {
            return Ok(read(value, "", facts));
        }
    }
    Err(format!("nothing is assigned to {name}").into())
}

fn read(expression: &Expr, path: &str, facts: &mut Vec<Fact>) -> Value {
    match expression {
        Expr::StringLiteral(text) => text.value.to_str().into(),
        Expr::NumberLiteral(number) if let Number::Int(integer) = &number.value => {
            integer.to_string().into()
        }
        Expr::BooleanLiteral(boolean) => boolean.value.into(),
        Expr::NoneLiteral(_) => Value::Null,
        Expr::List(list) => read_list(list, path, facts),
        Expr::Dict(dict) => read_dict(dict, path, facts),
        Expr::Call(call) => read_call(call, path, facts),
        Expr::Lambda(_) => skip(path, "executable-value", facts),
        Expr::Name(_) | Expr::Attribute(_) => skip(path, "unresolved-reference", facts),
        _ => skip(path, "dynamic-expression", facts),
    }
}

fn read_list(list: &ExprList, path: &str, facts: &mut Vec<Fact>) -> Value {
    let mut items = Vec::new();
    for item in &list.elts {
        items.push(read(item, path, facts));
    }
    Value::Array(items)
}

/// Reads the entries whose key is a string.
fn read_dict(dict: &ExprDict, path: &str, facts: &mut Vec<Fact>) -> Value {
    let mut members = Map::new();
    for item in &dict.items {
        if let Some(Expr::StringLiteral(key)) = &item.key {
            let value = read(&item.value, path, facts);
            members.insert(key.value.to_str().to_owned(), value);
        }
    }
    Value::Object(members)
}

fn read_call(call: &ExprCall, path: &str, facts: &mut Vec<Fact>) -> Value {
    match known_constructor(call) {
        Some("Decimal") => match call.arguments.args.first() {
            Some(number) => read(number, path, facts),
            None => Value::Null,
        },
        Some("date" | "time") => read_date_or_time(call, path, facts),
        Some(_) => read_keyword_arguments(call, path, facts),
        None => skip(path, "executable-value", facts),
    }
}

fn known_constructor(call: &ExprCall) -> Option<&'static str> {
    let name = match &*call.func {
        Expr::Name(name) => name.id.as_str(),
        Expr::Attribute(member) if member.value.as_name_expr()?.id == "datetime" => {
            member.attr.as_str()
        }
        _ => return None,
    };
    CONSTRUCTORS.into_iter().find(|known| *known == name)
}

/// Reads `date(2027, 1, 31)` as `2027-01-31`, and a time in the same way.
fn read_date_or_time(call: &ExprCall, path: &str, facts: &mut Vec<Fact>) -> Value {
    let mut parts = Vec::new();
    for argument in &call.arguments.args {
        let part = read(argument, path, facts);
        parts.push(format!("{:0>2}", part.as_str().unwrap_or_default()));
    }
    parts.join("-").into()
}

fn read_keyword_arguments(call: &ExprCall, path: &str, facts: &mut Vec<Fact>) -> Value {
    let mut members = Map::new();
    let mut path = path.to_owned();
    for keyword in &call.arguments.keywords {
        let Some(name) = &keyword.arg else { continue };
        let name = name.as_str();
        if IGNORED_ARGUMENTS.contains(&name) {
            continue;
        }

        let value = read(&keyword.value, &path, facts);
        // Ids extend the path, so that what is skipped after them is noted as `provider/model`.
        if name == "id" {
            let extended = format!("{path}/{}", value.as_str().unwrap_or_default());
            path = extended.trim_start_matches('/').to_owned();
        }
        members.insert(name.to_owned(), value);
    }
    Value::Object(members)
}

/// Notes that the value at `path` was not read, and returns the null that stands for it.
fn skip(path: &str, class: &str, facts: &mut Vec<Fact>) -> Value {
    let reason = "the value is not a literal, and is never evaluated";
    facts.push(Fact::skipped(path, class, reason));
    Value::Null
}
