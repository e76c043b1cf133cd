//! A CEL expression about any one object, with the functions that a CRD's rules have.

use std::sync::Arc;

use serde_json::Value;

use super::{references::References, untyped};
use crate::api::{
    cel::{CompileError, Failure, Program},
    schema::Schema,
};

/// It names its object `self`.
pub struct Predicate(Arc<Program>);

/// Why a [`Predicate`] says nothing.
#[derive(Debug, thiserror::Error)]
pub enum PredicateError {
    /// It is true or false of no object.
    #[error("{0}")]
    Invalid(String),
    /// It has no value for this object, which lacks a field that it reads, say.
    #[error("{0}")]
    NoValue(String),
}

impl Predicate {
    /// Each variable and function that it names must exist.
    pub fn compile(text: &str) -> Result<Self, PredicateError> {
        let invalid = |error: CompileError| {
            // The lines after the first repeat the expression.
            PredicateError::Invalid(
                error.to_string().lines().take(1).collect::<String>().replace("ERROR: <input>:", "at "),
            )
        };
        let program = Program::compile(text).map_err(invalid)?;
        References::new(&program, &Schema::default(), false, false).check().map_err(invalid)?;
        if program.uses_old_self {
            return Err(PredicateError::Invalid("there is no oldSelf here".into()));
        }
        Ok(Self(program))
    }

    /// Whether it is true of the object.
    pub fn holds(&self, object: &Value) -> Result<bool, PredicateError> {
        match self.0.evaluate(untyped(object).as_ref(), None) {
            Ok(cel::Value::Bool(holds)) => Ok(holds),
            Ok(_) => Err(PredicateError::Invalid("it gives neither true nor false".into())),
            Err(Failure::Error(why)) => Err(PredicateError::NoValue(why)),
            Err(why) => Err(PredicateError::Invalid(why.to_string())),
        }
    }
}
