//! Compiling and evaluating one expression.

use std::{
    collections::BTreeMap,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use cel::{
    Context, IdedExpr, ParseErrors, Value,
    common::ast::{Expr, SourceInfo},
};
use parking_lot::Mutex;

use super::{
    Boxed, CompileError, Failure, Val, library, meter,
    rewrite::{self, Operands},
};

/// A real server's limit.
const MOST_CHARACTERS: usize = 100_000;
/// The parser and the evaluator recurse with large frames, above all in a debug build. Only what is used is touched.
const PARSER_STACK: usize = 128 << 20;
const STACK_PER_LEVEL: usize = 96 << 10;

pub struct Program {
    /// As it was written, with its macros expanded.
    pub parsed: IdedExpr,
    source: SourceInfo,
    runnable: IdedExpr,
    /// Where both sides of `||` or `&&` fail, the `cel` crate reports the right and a real server the left.
    mirrored: IdedExpr,
    stack: usize,
    pub uses_old_self: bool,
}

type Compiled = Result<Arc<Program>, CompileError>;

impl Program {
    /// Each text is compiled once in a process, since a search loads the same CRDs for every seed.
    pub fn compile(text: &str) -> Compiled {
        static KNOWN: Mutex<BTreeMap<String, Compiled>> = Mutex::new(BTreeMap::new());
        let mut known = KNOWN.lock();
        if let Some(compiled) = known.get(text) {
            return compiled.clone();
        }
        let compiled = stacker::grow(PARSER_STACK, || catch_unwind(|| Self::parse(text)))
            .unwrap_or_else(|_| Err(CompileError::NotModelled("its parser failed".into())));
        known.entry(text.into()).or_insert(compiled).clone()
    }

    fn parse(text: &str) -> Compiled {
        let size = text.chars().count();
        if size > MOST_CHARACTERS {
            let why = format!("expression code point size exceeds limit: size: {size}, limit {MOST_CHARACTERS}");
            return Err(CompileError::Invalid(format!("ERROR: <input>:-1:0: {why}")));
        }
        let parser = library::environment().parser();
        let (parsed, source) = parser.parse_with_source_info(text).map_err(|errors| syntax_error(text, &errors))?;
        let [mut runnable, mirrored] =
            [Operands::InOrder, Operands::Swapped].map(|operands| rewrite::for_evaluation(parsed.clone(), operands));
        let (stack, uses_old_self) = (depth(&mut runnable) * STACK_PER_LEVEL, mentions_old_self(&mut runnable));
        Ok(Arc::new(Self { parsed, source, runnable, mirrored, stack, uses_old_self }))
    }

    /// An error that points at a part of `parsed`.
    pub fn error_at(&self, part: &IdedExpr, why: &str) -> CompileError {
        let (text, offset) = (&self.source.source, self.source.offset_for(part.id).map_or(0, |(start, _)| start));
        let before = text.get(..offset as usize).unwrap_or_default();
        let column = before.chars().rev().take_while(|character| *character != '\n').count();
        CompileError::at(text, 1 + before.matches('\n').count(), 1 + column, why)
    }

    pub fn evaluate(&self, this: &dyn Val, old: Option<&dyn Val>) -> Result<Value, Failure> {
        let old = old.map(|old| ("oldSelf", old.clone_as_boxed()));
        self.evaluate_with([("self", this.clone_as_boxed())].into_iter().chain(old))
    }

    pub fn evaluate_with<'v>(
        &self,
        variables: impl Iterator<Item = (&'static str, Boxed<'v>)>,
    ) -> Result<Value, Failure> {
        let mut context = Context::with_env(library::environment().clone());
        variables.for_each(|(name, value)| context.add_variable_as_val(name, value));
        let run = |expression| match meter::run(|| catch_unwind(AssertUnwindSafe(|| context.resolve(expression)))) {
            (_, Some(failure)) => Err(failure),
            (Err(_), _) => Err(Failure::NotModelled("its evaluator failed".into())),
            (Ok(outcome), _) => outcome.map_err(Failure::from),
        };
        stacker::maybe_grow(self.stack, self.stack, || match run(&self.runnable) {
            Err(Failure::Error(_)) => run(&self.mirrored),
            outcome => outcome,
        })
    }
}

fn syntax_error(text: &str, errors: &ParseErrors) -> CompileError {
    // A real server's parser goes deeper than this one.
    let is_too_deep = errors.errors.iter().any(|error| error.msg.contains("Recursion limit"));
    match errors.errors.first().filter(|_| !is_too_deep) {
        Some(error) => CompileError::at(text, error.pos.0.unsigned_abs(), error.pos.1.unsigned_abs(), &error.msg),
        None => CompileError::NotModelled("it nests too deeply".into()),
    }
}

fn depth(expression: &mut IdedExpr) -> usize {
    1 + rewrite::parts(expression).into_iter().map(depth).max().unwrap_or(0)
}

fn mentions_old_self(expression: &mut IdedExpr) -> bool {
    matches!(&expression.expr, Expr::Ident(name) if name.trim_start_matches('.') == "oldSelf")
        || rewrite::parts(expression).into_iter().any(mentions_old_self)
}
