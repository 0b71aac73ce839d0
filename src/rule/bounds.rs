//! Refuses an expression that could run long, grow large or never work.

use cel::common::ast::{ComprehensionExpr, EntryExpr, Expr, IdedExpr, LiteralValue};

use crate::failure::suggest::not_among;
use crate::limits::RegexBudget;

const DEPTH: usize = 32;
/// Of the standard loops. An author cannot write this name.
const ACCUMULATOR: &str = "@result";
const TYPE_NAMES: [&str; 9] = [
    "bool",
    "bytes",
    "double",
    "int",
    "list",
    "map",
    "null_type",
    "string",
    "uint",
];

pub fn check(
    node: &IdedExpr,
    names: &[&str],
    in_loop: bool,
    depth: usize,
    room: &mut RegexBudget,
) -> Result<(), String> {
    if depth > DEPTH {
        return Err(format!("is nested deeper than the limit of {DEPTH}"));
    }
    let children: Vec<&IdedExpr> = match &node.expr {
        Expr::Ident(name)
            if !names.contains(&name.as_str()) && !TYPE_NAMES.contains(&name.as_str()) =>
        {
            return Err(not_among(
                name,
                "a variable here",
                &names.iter().map(ToString::to_string).collect::<Vec<_>>(),
            ));
        }
        Expr::Call(call) => {
            if call.func_name == "matches" {
                check_pattern(call.args.last(), room)?;
            }
            call.target
                .as_deref()
                .into_iter()
                .chain(&call.args)
                .collect()
        }
        Expr::Comprehension(_) if in_loop => {
            return Err("has one loop inside another, which could run too long".to_owned());
        }
        Expr::Comprehension(each) if !only_tests(each) => {
            return Err(
                "maps values, which could fill memory; use `all`, `exists` or `filter`".to_owned(),
            );
        }
        Expr::Comprehension(each) => {
            let names = [names, &[&each.iter_var, &each.accu_var]].concat();
            check(&each.loop_step, &names, true, depth + 1, room)?;
            vec![&each.iter_range]
        }
        Expr::List(list) => list.elements.iter().collect(),
        Expr::Map(map) => (map.entries.iter())
            .flat_map(|entry| match &entry.expr {
                EntryExpr::MapEntry(entry) => vec![&entry.key, &entry.value],
                EntryExpr::StructField(field) => vec![&field.value],
            })
            .collect(),
        Expr::Select(select) => vec![&select.operand],
        Expr::Struct(_) => return Err("builds a message, which rules cannot do".to_owned()),
        _ => Vec::new(),
    };
    children
        .into_iter()
        .try_for_each(|child| check(child, names, in_loop, depth + 1, room))
}

/// Whether a loop gives a verdict or some of its own elements, unlike `map` and `optMap`.
fn only_tests(each: &ComprehensionExpr) -> bool {
    fn second_argument(node: &IdedExpr) -> Option<&IdedExpr> {
        if let Expr::Call(call) = &node.expr {
            call.args.get(1)
        } else {
            None
        }
    }
    // The step of `filter` is `test ? result + [element] : result`.
    let appended = second_argument(&each.loop_step)
        .and_then(second_argument)
        .map(|node| &node.expr);
    let is_element =
        |node: &IdedExpr| matches!(&node.expr, Expr::Ident(name) if *name == each.iter_var);
    each.accu_var == ACCUMULATOR
        && (matches!(each.accu_init.expr, Expr::Literal(_))
            || matches!(appended, Some(Expr::List(list)) if list.elements.iter().all(is_element)))
}

fn check_pattern(pattern: Option<&IdedExpr>, room: &mut RegexBudget) -> Result<(), String> {
    let Some(Expr::Literal(LiteralValue::String(pattern))) = pattern.map(|node| &node.expr) else {
        return Err("must give `matches` a literal pattern".to_owned());
    };
    room.fit(1, |bytes| {
        let compiled = regex::RegexBuilder::new(pattern).size_limit(bytes).build();
        compiled
            .map(drop)
            .map_err(|_| "gives `matches` a pattern that is invalid or too large".to_owned())
    })
}
