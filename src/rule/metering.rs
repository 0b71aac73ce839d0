//! Rewrites an expression so that evaluating it spends steps.
//!
//! The evaluator has no hook for this. So each operand is wrapped in a call that pays for what its
//! operator will do with it, and `matches`, which would compile its pattern each time, is replaced.
//! An author cannot write the name of any of these functions.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::mem;
use std::sync::{Arc, LazyLock};

use cel::common::ast::{CallExpr, EntryExpr, Expr, IdedExpr, LiteralValue, operators};
use cel::common::types::{CelBool, CelBytes, CelList, CelMap, CelString};
use cel::common::value::{CowVal, Val};
use cel::{Context, Env, ExecutionError, FunctionContext};

use super::bounds::ACCUMULATOR;
use super::numbers::{compare_as_integer, holds_unknown, is_unknown};
use crate::compute::{CompileBudget, Pattern, spend};

const MATCHES: &str = "@matches";
/// What it takes to find an operand and apply an operator to it, whatever its size.
const OPERAND_STEPS: usize = 24;
const READ_VALUE_STEPS: usize = 2;
const READ_BYTES_PER_STEP: usize = 32;
/// A copy costs about a step for each byte that it takes, so that steps bound memory too.
const COPIED_VALUE_STEPS: usize = 32;

/// The functions and operators that compare or search their operands, and copy nothing.
const READERS: [&str; 11] = [
    operators::EQUALS,
    operators::NOT_EQUALS,
    operators::LESS,
    operators::LESS_EQUALS,
    operators::GREATER,
    operators::GREATER_EQUALS,
    operators::IN,
    "contains",
    "endsWith",
    "startsWith",
    MATCHES,
];

type Evaluated<'context, 'call> = Result<CowVal<'context, 'call>, ExecutionError>;
type Function = Box<
    dyn for<'context, 'call> Fn(&mut FunctionContext<'context, 'call>) -> Evaluated<'context, 'call>
        + Send
        + Sync,
>;

/// What an operator does with an operand.
#[derive(Clone, Copy)]
enum Access {
    /// It looks at none of a list's or a map's contents, or at one item.
    Peek,
    Read,
    Copy,
}

impl Access {
    const ALL: [Self; 3] = [Self::Peek, Self::Read, Self::Copy];

    fn of(function: &str) -> Self {
        if function == operators::INDEX || function == "size" {
            Self::Peek
        } else if READERS.contains(&function) {
            Self::Read
        } else {
            Self::Copy
        }
    }

    fn function_name(self) -> &'static str {
        match self {
            Self::Peek => "@peek",
            Self::Read => "@read",
            Self::Copy => "@copy",
        }
    }

    /// A list or a map that is only copied or looked into hands its unknown numbers on.
    fn depends_on_unknown(self, value: &dyn Val) -> bool {
        match self {
            Self::Read => holds_unknown(value),
            Self::Peek | Self::Copy => is_unknown(value),
        }
    }

    fn pay_for(self, value: &dyn Val) {
        let bytes = text_bytes(value);
        match self {
            Self::Peek => return spend(bytes / READ_BYTES_PER_STEP),
            Self::Read => spend(READ_VALUE_STEPS + bytes / READ_BYTES_PER_STEP),
            Self::Copy => spend(COPIED_VALUE_STEPS + bytes),
        }

        if let Some(list) = value.downcast_ref::<CelList<'_>>() {
            for item in list.inner() {
                self.pay_for(item.as_ref());
            }
        } else if let Some(map) = value.downcast_ref::<CelMap<'_>>() {
            for (key, member) in map.inner() {
                self.pay_for(key.inner());
                self.pay_for(member.as_ref());
            }
        }
    }
}

/// Rewrites `root`, which is within the bounds, and returns the functions that it then needs.
pub fn instrument(
    root: &mut IdedExpr,
    budget: &mut CompileBudget,
) -> Result<Context<'static, 'static>, String> {
    static STANDARD_LIBRARY: LazyLock<Arc<Env>> = LazyLock::new(|| Arc::new(Env::stdlib()));

    let mut rewriter = Rewriter {
        patterns: HashMap::new(),
        budget,
    };
    rewriter.rewrite(root)?;

    let mut context = Context::with_env(Arc::clone(&STANDARD_LIBRARY));
    let patterns = rewriter.patterns;
    let mut functions: Vec<(&str, Function)> =
        vec![(MATCHES, Box::new(move |call| matches(&patterns, call)))];
    for access in Access::ALL {
        let function: Function = Box::new(move |call| pay_and_return(access, call));
        functions.push((access.function_name(), function));
    }
    for (name, function) in functions {
        let added = context.add_function(name, function);
        added.map_err(|error| format!("could not be compiled: {error}"))?;
    }
    Ok(context)
}

struct Rewriter<'a> {
    /// The patterns that were found so far, by their text.
    patterns: HashMap<String, Pattern>,
    budget: &'a mut CompileBudget,
}

impl Rewriter<'_> {
    fn rewrite(&mut self, node: &mut IdedExpr) -> Result<(), String> {
        match &mut node.expr {
            Expr::Call(call) => self.rewrite_call(call)?,
            Expr::Comprehension(comprehension) => {
                self.wrap(&mut comprehension.iter_range, Access::Copy)?;
                self.rewrite(&mut comprehension.loop_step)?;
            }
            Expr::List(list) => {
                for element in &mut list.elements {
                    self.wrap(element, Access::Copy)?;
                }
            }
            Expr::Map(map) => {
                for entry in &mut map.entries {
                    if let EntryExpr::MapEntry(entry) = &mut entry.expr {
                        self.wrap(&mut entry.key, Access::Copy)?;
                        self.wrap(&mut entry.value, Access::Copy)?;
                    }
                }
            }
            Expr::Select(select) => self.rewrite(&mut select.operand)?,
            _ => {}
        }
        Ok(())
    }

    fn rewrite_call(&mut self, call: &mut CallExpr) -> Result<(), String> {
        if call.func_name == "matches" {
            self.compile_pattern(call.args.last())?;
            MATCHES.clone_into(&mut call.func_name);
        }

        let access = Access::of(&call.func_name);
        if let Some(target) = &mut call.target {
            self.wrap(target, access)?;
        }
        for argument in &mut call.args {
            if matches!(access, Access::Read) {
                compare_as_integer(argument);
            }
            self.wrap(argument, access)?;
        }
        Ok(())
    }

    fn wrap(&mut self, operand: &mut IdedExpr, access: Access) -> Result<(), String> {
        // The evaluator knows the standard loops by the shape of these nodes.
        if accumulates(operand) {
            return Ok(());
        }

        self.rewrite(operand)?;
        let wrapped = mem::take(operand);
        operand.expr = Expr::Call(CallExpr {
            func_name: access.function_name().to_owned(),
            target: None,
            args: vec![wrapped],
        });
        Ok(())
    }

    fn compile_pattern(&mut self, argument: Option<&IdedExpr>) -> Result<(), String> {
        let Some(Expr::Literal(LiteralValue::String(source))) = argument.map(|node| &node.expr)
        else {
            return Err("must give `matches` a literal pattern".to_owned());
        };
        let Entry::Vacant(entry) = self.patterns.entry(source.inner().to_owned()) else {
            return Ok(());
        };

        let Some(pattern) = Pattern::compile(entry.key(), self.budget)? else {
            return Err("gives `matches` a pattern that is invalid or too large".to_owned());
        };
        entry.insert(pattern);
        Ok(())
    }
}

/// Whether the node is a loop's result so far, or adds the loop's element or a count to that.
fn accumulates(node: &IdedExpr) -> bool {
    match &node.expr {
        Expr::Ident(name) => name == ACCUMULATOR,
        Expr::Call(call) if call.func_name == operators::ADD => {
            call.args.first().is_some_and(accumulates)
        }
        _ => false,
    }
}

fn pay_and_return<'context, 'call>(
    access: Access,
    call: &mut FunctionContext<'context, 'call>,
) -> Evaluated<'context, 'call> {
    let Some(operand) = call.args.pop() else {
        return Err(ExecutionError::MissingArgumentOrTarget);
    };

    spend(OPERAND_STEPS);
    access.pay_for(operand.as_ref());
    if access.depends_on_unknown(operand.as_ref()) {
        let fault = "a number cannot be held exactly";
        return Err(ExecutionError::function_error("double", fault));
    }
    Ok(operand)
}

/// It is called as `text.matches(pattern)` or as `matches(text, pattern)`.
fn matches<'context, 'call>(
    patterns: &HashMap<String, Pattern>,
    call: &mut FunctionContext<'context, 'call>,
) -> Evaluated<'context, 'call> {
    let operands = call.this.iter().chain(&call.args);
    let strings: Vec<Option<&CelString<'_>>> = operands
        .map(|operand| operand.as_ref().downcast_ref())
        .collect();

    if let [Some(text), Some(source)] = strings[..]
        && let Some(pattern) = patterns.get(source.inner())
    {
        return Ok(CowVal::owned(CelBool::from(pattern.is_match(text.inner()))));
    }
    let fault = "it takes a string and a pattern";
    Err(ExecutionError::function_error("matches", fault))
}

fn text_bytes(value: &dyn Val) -> usize {
    if let Some(text) = value.downcast_ref::<CelString<'_>>() {
        return text.inner().len();
    }
    match value.downcast_ref::<CelBytes<'_>>() {
        Some(bytes) => bytes.inner().len(),
        None => 0,
    }
}
