//! CEL, as the API server runs it for a CRD's rules.
//!
//! The `cel` crate parses and evaluates. This module adds Kubernetes' functions, maps with a fixed order and a limit
//! on work. It has no type checker and does not estimate costs.

mod failure;
mod keyed_list;
mod library;
mod map;
mod meter;
mod program;
mod rewrite;
mod unreadable;

pub use cel::common::value::Val;
pub use failure::{CompileError, Failure};
pub use keyed_list::KeyedList;
pub use library::{convert, is_function, is_type, regex};
pub use map::Map;
pub use program::Program;
pub use unreadable::Unreadable;

/// A value, which may borrow from the object under validation.
pub type Boxed<'v> = Box<dyn Val + 'v>;

/// The items of a list, or the keys of a map.
fn items<'b, 'v>(value: &'b (dyn Val + 'v)) -> impl Iterator<Item = &'b (dyn Val + 'v)> {
    let mut items = value.as_iterable().map(|iterable| iterable.iter());
    std::iter::from_fn(move || items.as_mut()?.next())
}
