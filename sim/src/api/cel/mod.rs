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
mod value;

pub use cel::common::value::Val;
pub use failure::{CompileError, Failure};
pub use keyed_list::KeyedList;
pub use library::{convert, is_function, is_type, regex};
pub use map::Map;
pub use program::Program;
pub use unreadable::Unreadable;
use value::{are_equal, is_map, items};

/// A value, which may borrow from the object under validation.
pub type Boxed<'v> = Box<dyn Val + 'v>;
