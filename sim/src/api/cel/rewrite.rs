//! Rewrites an expression, so that the `cel` crate evaluates it as a real server would, in a fixed order and metered.
//!
//! The functions that start with `@` are in `library`. No rule can name one.

use std::mem::take;

use cel::{
    IdedExpr,
    common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, ListExpr, operators},
};

/// Those of `||` and `&&`.
#[derive(Clone, Copy, PartialEq)]
pub enum Operands {
    InOrder,
    Swapped,
}

pub fn parts(expression: &mut IdedExpr) -> Vec<&mut IdedExpr> {
    match &mut expression.expr {
        Expr::Call(call) => call.target.as_deref_mut().into_iter().chain(&mut call.args).collect(),
        Expr::Comprehension(fold) => {
            vec![&mut fold.iter_range, &mut fold.accu_init, &mut fold.loop_cond, &mut fold.loop_step, &mut fold.result]
        }
        Expr::List(list) => list.elements.iter_mut().collect(),
        Expr::Map(map) => (map.entries.iter_mut())
            .flat_map(|entry| match &mut entry.expr {
                EntryExpr::MapEntry(entry) => vec![&mut entry.key, &mut entry.value],
                EntryExpr::StructField(field) => vec![&mut field.value],
            })
            .collect(),
        Expr::Select(select) => vec![&mut select.operand],
        Expr::Ident(_) | Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => Vec::new(),
    }
}

pub fn for_evaluation(mut expression: IdedExpr, operands: Operands) -> IdedExpr {
    // The crate fills a macro's map in place only if that starts as a bare `{}`.
    let builds_map = matches!(&expression.expr, Expr::Comprehension(fold)
        if matches!(&fold.accu_init.expr, Expr::Map(map) if map.entries.is_empty()));
    let is_literal = matches!(expression.expr, Expr::List(_) | Expr::Map(_));
    for part in parts(&mut expression) {
        let rewritten = for_evaluation(take(part), operands);
        *part = if is_literal { metered(rewritten) } else { rewritten };
    }
    match expression.expr {
        Expr::Call(call) => rewrite_call(call, operands),
        Expr::Comprehension(mut fold) if builds_map => {
            fold.accu_init = node(Expr::Map(Default::default()));
            function("@ordered", vec![node(Expr::Comprehension(fold))])
        }
        Expr::Map(_) => function("@ordered", vec![expression]),
        _ => expression,
    }
}

fn rewrite_call(mut call: CallExpr, operands: Operands) -> IdedExpr {
    let name = call.func_name.clone();
    // The crate knows the step of a macro by its shape, which starts with the accumulator.
    if matches!(call.args.first().map(|first| &first.expr), Some(Expr::Ident(first)) if first.starts_with('@')) {
        if name.ends_with("mapInsert") {
            call.args.iter_mut().skip(1).for_each(|inserted| *inserted = metered(take(inserted)));
        }
        return node(Expr::Call(call));
    }
    match (name.as_str(), call.target.as_deref_mut(), &mut call.args[..]) {
        (operators::EQUALS, ..) => return function("@equals", call.args),
        (operators::NOT_EQUALS, ..) => return function(operators::LOGICAL_NOT, vec![function("@equals", call.args)]),
        (operators::LOGICAL_AND | operators::LOGICAL_OR, _, both) if operands == Operands::Swapped => both.reverse(),
        ("or" | "orValue", Some(optional), [fallback]) => return lazy_fallback(&name, take(optional), take(fallback)),
        ("format" | "join" | "replace", Some(_), _) | ("indexOf" | "lastIndexOf", Some(_), [_, _]) => {
            call.func_name.insert(0, '@');
        }
        ("duration" | "timestamp", None, [value]) => *value = function(&format!("@{name}"), vec![take(value)]),
        ("string", None, [value]) => *value = function("@spelt", vec![take(value)]),
        (getter, Some(time), []) if getter.starts_with("get") => *time = function("@utc", vec![take(time)]),
        _ => {}
    }
    let is_operator = name.contains('_') || name == operators::IN;
    if is_operator && name != operators::ADD { node(Expr::Call(call)) } else { metered(node(Expr::Call(call))) }
}

/// The crate would evaluate the fallback, and fail with it, even where the optional has a value.
fn lazy_fallback(name: &str, optional: IdedExpr, fallback: IdedExpr) -> IdedExpr {
    const HELD: &str = "@optional";
    let held = || node(Expr::Ident(HELD.into()));
    let method = |name: &str| {
        node(Expr::Call(CallExpr { func_name: name.into(), target: Some(Box::new(held())), args: Vec::new() }))
    };
    let present = if name == "or" { held() } else { method("value") };
    // A fold over nothing is how CEL binds a name.
    node(Expr::Comprehension(Box::new(ComprehensionExpr {
        iter_range: node(Expr::List(ListExpr::default())),
        iter_var: "@unused".into(),
        iter_var2: None,
        accu_var: HELD.into(),
        accu_init: optional,
        loop_cond: held(),
        loop_step: held(),
        result: function(operators::CONDITIONAL, vec![method("hasValue"), present, fallback]),
    })))
}

fn node(expr: Expr) -> IdedExpr {
    IdedExpr { id: 0, expr }
}

fn function(name: &str, args: Vec<IdedExpr>) -> IdedExpr {
    node(Expr::Call(CallExpr { func_name: name.into(), target: None, args }))
}

fn metered(expression: IdedExpr) -> IdedExpr {
    function("@metered", vec![expression])
}
