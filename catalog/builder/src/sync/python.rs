//! Reads a Python literal from its syntax tree. A known constructor is read as an object of its arguments.

use ruff_python_ast::{Expr, ExprCall, Number, Stmt};
use serde_json::{Map, Value};

use crate::Outcome;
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
/// Prose, and rules for matching names and reading usage. No fact comes from them.
const UNREAD: [&str; 7] = [
    "description",
    "extractors",
    "match",
    "model_match",
    "price_comments",
    "provider_match",
    "api_pattern",
];

/// The value that the module assigns to `name`.
pub fn assigned(source: &str, name: &str, facts: &mut Vec<Fact>) -> Outcome<Value> {
    let module = ruff_python_parser::parse_module(source)?;
    let value = module
        .syntax()
        .body
        .iter()
        .find_map(|statement| match statement {
            Stmt::AnnAssign(assignment) if assignment.target.as_name_expr()?.id == name => {
                assignment.value.as_deref()
            }
            _ => None,
        });
    Ok(read(
        value.ok_or(format!("nothing is assigned to {name}"))?,
        "",
        facts,
    ))
}

fn read(expression: &Expr, path: &str, facts: &mut Vec<Fact>) -> Value {
    let class = match expression {
        Expr::StringLiteral(text) => return text.value.to_str().into(),
        Expr::NumberLiteral(number) if let Number::Int(whole) = &number.value => {
            return whole.to_string().into();
        }
        Expr::BooleanLiteral(truth) => return truth.value.into(),
        Expr::NoneLiteral(_) => return Value::Null,
        Expr::List(list) => {
            return list
                .elts
                .iter()
                .map(|item| read(item, path, facts))
                .collect();
        }
        Expr::Dict(dict) => {
            let members = dict.items.iter().filter_map(|item| {
                Some((
                    item.key.as_ref()?.as_string_literal_expr()?.value.to_str(),
                    &item.value,
                ))
            });
            return members
                .map(|(key, value)| (key, read(value, path, facts)))
                .collect();
        }
        Expr::Call(call) if let Some(name) = constructor(call) => {
            return read_call(name, call, path, facts);
        }
        Expr::Call(_) | Expr::Lambda(_) => "executable-value",
        Expr::Name(_) | Expr::Attribute(_) => "unresolved-reference",
        _ => "dynamic-expression",
    };
    facts.push(Fact::skipped(
        path,
        class,
        "the value is not a literal, and is never evaluated",
    ));
    Value::Null
}

fn constructor(call: &ExprCall) -> Option<&'static str> {
    let name = match &*call.func {
        Expr::Name(name) => name.id.as_str(),
        Expr::Attribute(member) if member.value.as_name_expr()?.id == "datetime" => {
            member.attr.as_str()
        }
        _ => return None,
    };
    CONSTRUCTORS.into_iter().find(|known| *known == name)
}

fn read_call(name: &str, call: &ExprCall, path: &str, facts: &mut Vec<Fact>) -> Value {
    let mut positional = call
        .arguments
        .args
        .iter()
        .map(|argument| read(argument, path, facts));
    match name {
        "Decimal" => return positional.next().unwrap_or_default(),
        "date" | "time" => {
            return positional
                .map(|part| format!("{:0>2}", part.as_str().unwrap_or_default()))
                .collect::<Vec<_>>()
                .join("-")
                .into();
        }
        _ => {}
    }
    let (mut members, mut path) = (Map::new(), path.to_owned());
    for (field, value) in call
        .arguments
        .keywords
        .iter()
        .filter_map(|keyword| Some((keyword.arg.as_ref()?.as_str(), &keyword.value)))
    {
        if !UNREAD.contains(&field) {
            members.insert(field.to_owned(), read(value, &path, facts));
        }
        if field == "id" {
            path = format!("{path}/{}", members[field].as_str().unwrap_or_default())
                .trim_start_matches('/')
                .to_owned();
        }
    }
    members.into()
}
