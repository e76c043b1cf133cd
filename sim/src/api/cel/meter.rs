//! The limit on what one evaluation may build, and the way out for one that goes beyond the model.
//!
//! The state belongs to the thread, since the `cel` crate gives a function nothing but its arguments.

use std::cell::{Cell, RefCell};

use cel::{
    ExecutionError,
    common::types::{CelBytes, CelOptional, CelString},
};

use super::{Failure, Val, is_map, items};

/// A real server's limit on the cost of one rule. As there, a value costs 1, and so do ten bytes.
const MOST_COST: usize = 1_000_000;
const BYTES_PER_COST: usize = 10;
/// Deeper than any JSON that is read. Copying a value recurses.
const MOST_DEPTH: usize = 200;

thread_local! {
    static SPENT: Cell<usize> = const { Cell::new(0) };
    static GAVE_UP: RefCell<Option<Failure>> = const { RefCell::new(None) };
}

/// Runs one evaluation, and says why it gave up if it did.
pub fn run<T>(evaluate: impl FnOnce() -> T) -> (T, Option<Failure>) {
    SPENT.set(0);
    GAVE_UP.set(None);
    (evaluate(), GAVE_UP.take())
}

/// Ends the evaluation as not modelled. No `||` or `&&` absorbs this error.
pub fn give_up(why: impl Into<String>) -> ExecutionError {
    abort(Failure::NotModelled(why.into()))
}

pub fn abort(failure: Failure) -> ExecutionError {
    GAVE_UP.set(Some(failure));
    ExecutionError::Interrupted
}

pub fn charge_bytes(bytes: usize) -> Result<(), ExecutionError> {
    SPENT.set(SPENT.get().saturating_add(1 + bytes / BYTES_PER_COST));
    if SPENT.get() > MOST_COST { Err(give_up("it costs too much")) } else { Ok(()) }
}

/// Charges for a value and all that it holds.
pub fn charge(value: &dyn Val) -> Result<(), ExecutionError> {
    charge_at(value, 0)
}

fn charge_at(value: &dyn Val, depth: usize) -> Result<(), ExecutionError> {
    if depth > MOST_DEPTH {
        return Err(give_up("it builds too deep a value"));
    }
    let text = value.downcast_ref::<CelString>().map(|text| text.len());
    charge_bytes(text.or_else(|| Some(value.downcast_ref::<CelBytes>()?.inner().len())).unwrap_or(0))?;
    if let Some(inner) = value.downcast_ref::<CelOptional>().and_then(CelOptional::option) {
        return charge_at(inner, depth + 1);
    }
    let values = value.as_indexer().filter(|_| is_map(value));
    items(value).try_for_each(|item| match values.and_then(|values| values.get(item).ok()) {
        Some(held) => charge_at(held.as_ref(), depth + 1),
        None => charge_at(item, depth + 1),
    })
}
