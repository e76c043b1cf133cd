//! What controllers that are driven by watches have in common: caches, and a reconcile loop.
//!
//! Nothing here spawns a task. A controller is one future, so a crash drops all of it and a pause freezes
//! all of it.
#![allow(missing_docs, reason = "only what the `shakedown` crate exports is promised to users")]

mod cache;
mod lookup;
mod objects;
mod reconciler;

pub use cache::Cache;
pub use lookup::{Map, Set, map_for, set_for};
pub use objects::{describe, is_ready, is_terminating, name_of, node_of, ready_condition, taints};
pub use reconciler::{Next, Waker, run_reconciler};
