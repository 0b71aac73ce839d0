//! CEL conditions. One that could never work or would loop within a loop is refused when it is
//! compiled, and the rest spend steps as they are evaluated.

mod bounds;
mod metering;
mod numbers;
mod parser;
#[cfg(test)]
mod tests;
mod variables;

use std::fmt;
use std::sync::{Arc, LazyLock};

use cel::{Context, IdedExpr};
use serde_json::Value;

pub use self::variables::Variables;
use crate::compute::{Cached, CompileBudget, CompileCache, Footprint};
use crate::limits::{MAX_COMPILED_BYTES, MAX_EXPRESSION_BYTES};

/// What a rule of any length takes.
const RULE_BYTES: usize = 2048;
/// A byte of a rule can be a node of its tree, which gets another around it to count its steps.
const BYTES_PER_SOURCE_BYTE: usize = 256;

static CACHE: LazyLock<CompileCache<Rule>> =
    LazyLock::new(|| CompileCache::new(MAX_COMPILED_BYTES / 4));

/// A compiled condition. It uses only the variables that it was compiled for, has no loop inside
/// another, and matches only against literal patterns.
pub struct Rule {
    source: String,
    expression: IdedExpr,
    /// The functions that the expression calls, which hold its compiled patterns.
    functions: Context<'static, 'static>,
    footprint: Footprint,
}

impl Rule {
    /// Compiles a rule that may use only the names in `variables`. An error is a predicate, which
    /// the caller puts after the rule's name.
    pub fn compile(source: &str, variables: &[&str]) -> Result<Arc<Self>, String> {
        Self::compile_within(source, variables, &mut CompileBudget::default())
    }

    /// As [`Self::compile`], for one of many rules and schemas that share a budget.
    pub fn compile_within(
        source: &str,
        variables: &[&str],
        budget: &mut CompileBudget,
    ) -> Result<Arc<Self>, String> {
        if source.len() > MAX_EXPRESSION_BYTES {
            return Err(format!(
                "is longer than the limit of {MAX_EXPRESSION_BYTES} bytes"
            ));
        }

        let build = |budget: &mut CompileBudget| Self::build(source, variables, budget);
        CACHE.get_or_compile(&cache_key(source, variables), budget, build)
    }

    /// Whether compiling it would take no time.
    pub fn is_cached(source: &str, variables: &[&str]) -> bool {
        source.len() <= MAX_EXPRESSION_BYTES && CACHE.contains(&cache_key(source, variables))
    }

    /// Whether the rule holds. An error means that it could not be evaluated, or that its value is
    /// not a boolean. It spends steps, so the caller must run it within a budget.
    pub fn test(&self, variables: &[(&str, &Value)]) -> Result<bool, String> {
        self.test_with(&Variables::default(), variables)
    }

    /// As [`Self::test`], for one variable that is given as JSON. It is an error for the rule to
    /// use a number that it would have to round.
    pub fn test_exactly(&self, variable: &str, json: &str) -> Result<bool, String> {
        self.test_with(&Variables::exact(variable, json)?, &[])
    }

    /// As [`Self::test`], for one of many tests that have some variables in common.
    pub fn test_with(&self, shared: &Variables, own: &[(&str, &Value)]) -> Result<bool, String> {
        let own = Variables::new(own);
        let mut outer_scope = self.functions.new_inner_scope();
        outer_scope.set_variable_resolver(shared);
        let mut scope = outer_scope.new_inner_scope();
        scope.set_variable_resolver(&own);

        match scope.resolve(&self.expression) {
            Ok(cel::Value::Bool(holds)) => Ok(holds),
            Ok(_) => Err("its value is not true or false".to_owned()),
            Err(error) => Err(error.to_string()),
        }
    }

    fn build(source: &str, variables: &[&str], budget: &mut CompileBudget) -> Result<Self, String> {
        let spent_before = budget.spent_bytes();
        budget.take(RULE_BYTES + source.len() * BYTES_PER_SOURCE_BYTE)?;

        let mut expression = parser::parse(source, variables)?;
        let functions = metering::instrument(&mut expression, budget)?;
        Ok(Self {
            source: source.to_owned(),
            expression,
            functions,
            footprint: Footprint::new(budget.spent_bytes() - spent_before),
        })
    }
}

impl Cached for Rule {
    fn footprint(&self) -> &Footprint {
        &self.footprint
    }
}

impl fmt::Debug for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Rule").field(&self.source).finish()
    }
}

fn cache_key(source: &str, variables: &[&str]) -> String {
    format!("{}:{source}", variables.join(","))
}
