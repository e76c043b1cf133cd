//! An assertion's `cel`. The language is the simulator's, so the registry brings it in.

use std::{cell::Cell, sync::Arc};

use derive_more::{Debug, Display};
use serde_json::Value;

/// Why an expression is neither true nor false.
#[derive(Clone, Debug, Display)]
pub enum Undecided {
    /// The object lacks what it reads, as it may until its operator has been at it.
    NoValue(String),
    /// The expression is at fault.
    Invalid(String),
}

pub type Evaluator = Arc<dyn Fn(&Value) -> Result<bool, Undecided> + Send + Sync>;
pub type Compiler = fn(&str) -> Result<Evaluator, Undecided>;

#[derive(Clone, Debug, Display)]
#[display("{text}")]
pub struct Expression {
    text: String,
    #[debug(skip)]
    pub holds: Evaluator,
}

thread_local! {
    /// That of the registry with which a scenario is being read.
    pub(crate) static COMPILER: Cell<Option<Compiler>> = const { Cell::new(None) };
}

pub(super) fn compile(text: String) -> Result<Expression, Undecided> {
    let compiler = COMPILER.get().ok_or_else(|| Undecided::Invalid("this harness cannot evaluate CEL".into()))?;
    Ok(Expression { holds: compiler(&text)?, text })
}
