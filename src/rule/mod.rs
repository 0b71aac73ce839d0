//! CEL conditions. Evaluation cannot be timed out, so whatever could run long is refused when it is
//! compiled.

mod bounds;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, LazyLock};
use std::thread;

use cel::{Context, Env, Program};
use serde_json::Value;

use crate::limits::{MAX_EXPRESSION_BYTES, RegexBudget};

/// The parser recurses for each bracket and operator, and the longest expression would overflow a
/// usual stack.
const PARSER_STACK_BYTES: usize = 128 * 1024 * 1024;

/// A compiled condition. It uses only the variables that it was compiled for, has no loop inside
/// another, and matches only against literal patterns.
pub struct Rule {
    source: String,
    program: Program,
}

/// Variables that are converted for CEL. That takes time in proportion to their size, so several
/// tests can share them.
pub struct Variables(Context<'static, 'static>);

impl Variables {
    pub fn new(variables: &[(&str, &Value)]) -> Self {
        static STANDARD_LIBRARY: LazyLock<Arc<Env>> = LazyLock::new(|| Arc::new(Env::stdlib()));

        let mut context = Context::with_env(Arc::clone(&STANDARD_LIBRARY));
        for (name, value) in variables {
            context.add_variable_from_value(*name, to_cel(value));
        }
        Self(context)
    }
}

impl Rule {
    /// Compiles a rule that may use only the names in `variables`. An error is a predicate, which
    /// the caller puts after the rule's name.
    pub fn compile(source: &str, variables: &[&str]) -> Result<Self, String> {
        Self::compile_within(source, variables, &mut RegexBudget::default())
    }

    /// As [`Self::compile`], for one of many rules that share a budget.
    pub fn compile_within(
        source: &str,
        variables: &[&str],
        budget: &mut RegexBudget,
    ) -> Result<Self, String> {
        if source.len() > MAX_EXPRESSION_BYTES {
            return Err(format!(
                "is longer than the limit of {MAX_EXPRESSION_BYTES} bytes"
            ));
        }

        let Some(parsed) = on_large_stack(|| parse(source, variables, budget)) else {
            return Err("could not be parsed".to_owned());
        };
        Ok(Self {
            source: source.to_owned(),
            program: parsed?,
        })
    }

    /// Whether the rule holds. An error means that it could not be evaluated, or that its value is
    /// not a boolean.
    pub fn test(&self, variables: &[(&str, &Value)]) -> Result<bool, String> {
        self.evaluate(&Variables::new(variables).0)
    }

    /// As [`Self::test`], for one of many tests that differ only in the variable `name`.
    pub fn test_with(&self, shared: &Variables, name: &str, value: &Value) -> Result<bool, String> {
        let mut context = shared.0.new_inner_scope();
        context.add_variable_from_value(name, to_cel(value));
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

fn parse(source: &str, variables: &[&str], budget: &mut RegexBudget) -> Result<Program, String> {
    let program = Program::compile(source).map_err(|errors| match errors.errors.first() {
        Some(error) => {
            let (_line, column) = error.pos;
            format!("is not valid CEL at column {column}: {}", error.msg)
        }
        None => "is not valid CEL".to_owned(),
    })?;

    bounds::check(program.expression(), variables, budget)?;
    Ok(program)
}

/// Runs `work` on a thread of its own. Returns `None` if the thread could not start, or panicked.
fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Option<T> {
    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(PARSER_STACK_BYTES);
        let thread = builder.spawn_scoped(scope, work).ok()?;
        thread.join().ok()
    })
}

/// Whole numbers become `int`, which is what a literal such as `100` is. Converting with serde
/// would make them `uint`.
fn to_cel(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(value) => (*value).into(),
        Value::Number(number) => match number.as_i64() {
            Some(whole) => whole.into(),
            None => number.as_f64().unwrap_or(f64::NAN).into(),
        },
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(to_cel).collect::<Vec<_>>().into(),
        Value::Object(members) => members
            .iter()
            .map(|(key, value)| (key.clone(), to_cel(value)))
            .collect::<HashMap<_, _>>()
            .into(),
    }
}
