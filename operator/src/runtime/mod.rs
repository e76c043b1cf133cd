//! What routines that are driven by watches have in common: caches, and a loop of passes.
//!
//! Nothing here spawns a task. A routine is one future, so a crash drops all of it and a pause freezes
//! all of it.

mod cache;
mod counted;
mod passes;

pub use cache::Cache;
pub use passes::{Next, Waker, run_passes};
