//! Reads a JavaScript or TypeScript literal from its syntax tree. Whatever is not plain data goes to the ledger.

use oxc_allocator::Allocator;
use oxc_ast::ast::{Expression, ObjectExpression, ObjectPropertyKind, UnaryOperator};
use oxc_parser::Parser;
use oxc_span::SourceType;
use serde_json::{Map, Value};

use crate::Outcome;
use crate::fact::Fact;

/// Refused on sight, whatever they hold.
const PRIVATE_FIELDS: [&str; 5] = [
    "anonymousApiKey",
    "defaultHeaders",
    "extraHeaders",
    "headers",
    "oauth",
];

pub fn literal(source: &str, facts: &mut Vec<Fact>) -> Outcome<Value> {
    let allocator = Allocator::default();
    let parsed = Parser::new(&allocator, source, SourceType::ts()).parse_expression();
    Ok(read(
        &parsed.map_err(|errors| format!("not a JavaScript expression: {errors:?}"))?,
        "",
        facts,
    ))
}

fn read(expression: &Expression<'_>, path: &str, facts: &mut Vec<Fact>) -> Value {
    let (class, what) = match expression.get_inner_expression() {
        Expression::StringLiteral(text) => return text.value.as_str().into(),
        Expression::NumericLiteral(number) => {
            return number.raw.map_or(Value::Null, |raw| raw.as_str().into());
        }
        Expression::BooleanLiteral(truth) => return truth.value.into(),
        Expression::NullLiteral(_) => return Value::Null,
        Expression::UnaryExpression(unary) => match (unary.operator, &unary.argument) {
            // Minifiers write `!0` and `!1`.
            (UnaryOperator::LogicalNot, Expression::NumericLiteral(number)) => {
                return (number.value == 0.0).into();
            }
            (UnaryOperator::UnaryNegation, Expression::NumericLiteral(number)) => {
                return format!("-{}", number.value).into();
            }
            _ => ("dynamic-expression", "an operator"),
        },
        Expression::ObjectExpression(object) => return read_object(object, path, facts).into(),
        Expression::ArrayExpression(array) => {
            let item = |element: &oxc_ast::ast::ArrayExpressionElement<'_>| match element
                .as_expression()
            {
                Some(item) => read(item, path, facts),
                None => refuse(path, "dynamic-expression", "a spread", facts),
            };
            return array
                .elements
                .iter()
                .map(item)
                .filter(|item| !item.is_null())
                .collect();
        }
        Expression::CallExpression(_) | Expression::NewExpression(_) => {
            ("executable-value", "a call")
        }
        Expression::ArrowFunctionExpression(_) | Expression::FunctionExpression(_) => {
            ("executable-value", "a function")
        }
        Expression::TemplateLiteral(_) | Expression::TaggedTemplateExpression(_) => {
            ("dynamic-expression", "a template")
        }
        Expression::Identifier(_) => ("unresolved-reference", "a name"),
        _ => ("dynamic-expression", "an expression"),
    };
    refuse(path, class, what, facts)
}

fn read_object(
    object: &ObjectExpression<'_>,
    path: &str,
    facts: &mut Vec<Fact>,
) -> Map<String, Value> {
    let mut members = Map::new();
    for property in &object.properties {
        let named = match property {
            ObjectPropertyKind::ObjectProperty(property) if !property.computed => property
                .key
                .static_name()
                .map(|name| (name, &property.value)),
            _ => None,
        };
        let Some((name, value)) = named else {
            refuse(
                path,
                "dynamic-expression",
                "a spread or a computed key",
                facts,
            );
            continue;
        };
        let path = if path.is_empty() {
            name.to_string()
        } else {
            format!("{path}.{name}")
        };
        if PRIVATE_FIELDS.contains(&name.as_ref()) {
            facts.push(Fact::skipped(
                path,
                "credential-material",
                "headers and OAuth settings are never imported",
            ));
        } else {
            members.insert(name.into_owned(), read(value, &path, facts));
        }
    }
    members
}

fn refuse(path: &str, class: &str, what: &str, facts: &mut Vec<Fact>) -> Value {
    facts.push(Fact::skipped(
        path,
        class,
        format!("the value is {what}, which is never evaluated"),
    ));
    Value::Null
}
