//! Reads a JavaScript or TypeScript literal from its syntax tree. Whatever is not plain data reads
//! as null, and is noted as a skipped fact.

use std::borrow::Cow;

use oxc_allocator::Allocator;
use oxc_ast::ast::{
    ArrayExpression, Expression, ObjectExpression, ObjectPropertyKind, UnaryExpression,
    UnaryOperator,
};
use oxc_parser::Parser;
use oxc_span::SourceType;
use serde_json::{Map, Value};

use crate::Result;
use crate::fact::Fact;

/// These can hold credentials, so they are never read, whatever they hold.
const PRIVATE_FIELDS: [&str; 5] = [
    "anonymousApiKey",
    "defaultHeaders",
    "extraHeaders",
    "headers",
    "oauth",
];

// These are the ledger's classes for what is skipped.
const CREDENTIAL: &str = "credential-material";
const DYNAMIC: &str = "dynamic-expression";
const EXECUTABLE: &str = "executable-value";
const UNRESOLVED: &str = "unresolved-reference";

/// Parses one expression. A number becomes the text that it was written as.
pub fn parse_literal(source: &str, facts: &mut Vec<Fact>) -> Result<Value> {
    let allocator = Allocator::default();
    let expression = Parser::new(&allocator, source, SourceType::ts())
        .parse_expression()
        .map_err(|errors| format!("not a JavaScript expression: {errors:?}"))?;
    Ok(read(&expression, "", facts))
}

fn read(expression: &Expression<'_>, path: &str, facts: &mut Vec<Fact>) -> Value {
    match expression.get_inner_expression() {
        Expression::StringLiteral(text) => text.value.as_str().into(),
        Expression::NumericLiteral(number) => number.raw.map(|raw| raw.as_str()).into(),
        Expression::BooleanLiteral(boolean) => boolean.value.into(),
        Expression::NullLiteral(_) => Value::Null,
        Expression::UnaryExpression(unary) => read_unary(unary, path, facts),
        Expression::ObjectExpression(object) => read_object(object, path, facts),
        Expression::ArrayExpression(array) => read_array(array, path, facts),
        Expression::CallExpression(_) | Expression::NewExpression(_) => {
            skip(path, EXECUTABLE, "a call", facts)
        }
        Expression::ArrowFunctionExpression(_) | Expression::FunctionExpression(_) => {
            skip(path, EXECUTABLE, "a function", facts)
        }
        Expression::TemplateLiteral(_) | Expression::TaggedTemplateExpression(_) => {
            skip(path, DYNAMIC, "a template", facts)
        }
        Expression::Identifier(_) => skip(path, UNRESOLVED, "a name", facts),
        _ => skip(path, DYNAMIC, "an expression", facts),
    }
}

fn read_unary(unary: &UnaryExpression<'_>, path: &str, facts: &mut Vec<Fact>) -> Value {
    match (unary.operator, &unary.argument) {
        // Minifiers write `true` as `!0`, and `false` as `!1`.
        (UnaryOperator::LogicalNot, Expression::NumericLiteral(number)) => {
            Value::Bool(number.value == 0.0)
        }
        (UnaryOperator::UnaryNegation, Expression::NumericLiteral(number)) => {
            Value::String(format!("-{}", number.value))
        }
        _ => skip(path, DYNAMIC, "an operator", facts),
    }
}

fn read_array(array: &ArrayExpression<'_>, path: &str, facts: &mut Vec<Fact>) -> Value {
    let mut items = Vec::new();
    for element in &array.elements {
        let item = match element.as_expression() {
            Some(expression) => read(expression, path, facts),
            None => skip(path, DYNAMIC, "a spread", facts),
        };
        if !item.is_null() {
            items.push(item);
        }
    }
    Value::Array(items)
}

fn read_object(object: &ObjectExpression<'_>, path: &str, facts: &mut Vec<Fact>) -> Value {
    let mut members = Map::new();
    for property in &object.properties {
        let Some((name, expression)) = name_and_value(property) else {
            skip(path, DYNAMIC, "a spread or a computed key", facts);
            continue;
        };

        let path = if path.is_empty() {
            name.to_string()
        } else {
            format!("{path}.{name}")
        };
        if PRIVATE_FIELDS.contains(&name.as_ref()) {
            let reason = "headers and OAuth settings are never imported";
            facts.push(Fact::skipped(path, CREDENTIAL, reason));
        } else {
            members.insert(name.into_owned(), read(expression, &path, facts));
        }
    }
    Value::Object(members)
}

/// Returns `None` for a property whose name is not written out.
fn name_and_value<'a, 'source>(
    property: &'a ObjectPropertyKind<'source>,
) -> Option<(Cow<'source, str>, &'a Expression<'source>)> {
    match property {
        ObjectPropertyKind::ObjectProperty(property) if !property.computed => {
            Some((property.key.static_name()?, &property.value))
        }
        _ => None,
    }
}

/// Notes that the value at `path` was not read, and returns the null that stands for it.
fn skip(path: &str, class: &str, description: &str, facts: &mut Vec<Fact>) -> Value {
    let reason = format!("the value is {description}, which is never evaluated");
    facts.push(Fact::skipped(path, class, reason));
    Value::Null
}
