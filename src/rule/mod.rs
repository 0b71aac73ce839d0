//! CEL conditions. Evaluation cannot be timed out, so whatever could run long is refused when it is loaded.

mod bounds;
#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::{Arc, LazyLock};
use std::thread;

use cel::{Context, Env, Program};
use serde_json::Value;

use crate::limits::EXPRESSION_BYTES;
use crate::limits::RegexBudget;

/// The parser recurses for each bracket and operator, and the longest expression would overflow a usual stack.
const PARSER_STACK: usize = 128 * 1024 * 1024;

pub struct Rule {
    source: String,
    program: Program,
}

/// Converted for CEL, which takes time in proportion to their size.
pub struct Variables(Context<'static, 'static>);

impl Variables {
    pub fn new(variables: &[(&str, &Value)]) -> Self {
        static STANDARD: LazyLock<Arc<Env>> = LazyLock::new(|| Arc::new(Env::stdlib()));
        let mut context = Context::with_env(Arc::clone(&STANDARD));
        for (name, value) in variables {
            context.add_variable_from_value(*name, convert(value));
        }
        Self(context)
    }
}

impl Rule {
    /// `variables` are the only names that it may use.
    pub fn compile(source: &str, variables: &[&str]) -> Result<Self, String> {
        Self::compile_within(source, variables, &mut RegexBudget::default())
    }

    pub fn compile_within(
        source: &str,
        variables: &[&str],
        room: &mut RegexBudget,
    ) -> Result<Self, String> {
        if source.len() > EXPRESSION_BYTES {
            return Err(format!(
                "is longer than the limit of {EXPRESSION_BYTES} bytes"
            ));
        }
        let parse = || {
            let program = Program::compile(source).map_err(|errors| {
                let first = errors
                    .errors
                    .first()
                    .map(|error| format!(" at column {}: {}", error.pos.1, error.msg));
                format!("is not valid CEL{}", first.unwrap_or_default())
            })?;
            bounds::check(program.expression(), variables, false, 0, room).map(|()| program)
        };
        let parsed = thread::scope(|scope| {
            thread::Builder::new()
                .stack_size(PARSER_STACK)
                .spawn_scoped(scope, parse)
                .ok()?
                .join()
                .ok()
        });
        Ok(Self {
            source: source.to_owned(),
            program: parsed.ok_or("could not be parsed")??,
        })
    }

    /// An error means that it could not be evaluated, or that its value is not a boolean.
    pub fn test(&self, variables: &[(&str, &Value)]) -> Result<bool, String> {
        self.evaluate(&Variables::new(variables).0)
    }

    /// For one of many tests that differ in a single variable.
    pub fn test_one(&self, shared: &Variables, name: &str, value: &Value) -> Result<bool, String> {
        let mut context = shared.0.new_inner_scope();
        context.add_variable_from_value(name, convert(value));
        self.evaluate(&context)
    }

    fn evaluate(&self, context: &Context<'_, '_>) -> Result<bool, String> {
        match self.program.execute(context) {
            Ok(cel::Value::Bool(holds)) => Ok(holds),
            Ok(_) => Err("its value is not true or false".to_owned()),
            Err(error) => Err(error.to_string()),
        }
    }
}

impl fmt::Debug for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Rule").field(&self.source).finish()
    }
}

/// Whole numbers become `int`, which is what a literal such as `100` is; serde would make them `uint`.
fn convert(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(value) => (*value).into(),
        Value::Number(number) => number
            .as_i64()
            .map_or_else(|| number.as_f64().unwrap_or(f64::NAN).into(), Into::into),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(convert).collect::<Vec<_>>().into(),
        Value::Object(members) => {
            let members = members
                .iter()
                .map(|(key, value)| (key.clone(), convert(value)));
            members.collect::<std::collections::HashMap<_, _>>().into()
        }
    }
}
