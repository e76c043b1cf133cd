//! The simulator's CEL, for assertions on either back end.

use std::sync::Arc;

use shakedown_core::assertion::{Evaluator, Undecided};
use shakedown_sim::{Predicate, PredicateError};

pub fn compile_cel(text: &str) -> Result<Evaluator, Undecided> {
    let predicate = Predicate::compile(text).map_err(undecided)?;
    Ok(Arc::new(move |object| predicate.holds(object).map_err(undecided)))
}

fn undecided(error: PredicateError) -> Undecided {
    match error {
        PredicateError::NoValue(why) => Undecided::NoValue(why),
        PredicateError::Invalid(why) => Undecided::Invalid(why),
    }
}
