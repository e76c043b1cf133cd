//! What users add to the harness in Rust: their operator, their models and their checks.

mod check;
mod model;
mod problem;
mod scene;

use std::{fmt, sync::Arc};

pub use check::{Check, ObjectChange, Record};
use futures::future::LocalBoxFuture;
pub use model::{Loss, Model, Output, Removal, Unavailable};
pub use problem::Problem;
pub(crate) use scene::Hook;
pub use scene::{Disk, DiskId, Process, ProcessId, Scene};
use shakedown_ports::Environment;

use crate::systems::ModelType;

/// Starts an operator. If that ever ends, it tells what it returned.
pub type Function = Arc<dyn Fn(Environment) -> LocalBoxFuture<'static, String> + Send + Sync>;

#[derive(Clone, Default)]
pub struct Extensions {
    pub operator: Option<Function>,
    pub models: Vec<ModelType>,
    pub checks: Vec<Arc<dyn Check>>,
    pub front: Front,
}

/// How the user reaches the harness, and so how a run is replayed.
#[derive(Clone, Debug, Default)]
pub enum Front {
    #[default]
    Shakedown,
    /// Their own build of the command line, as they called it.
    Program(std::path::PathBuf),
    Library,
}

impl fmt::Debug for Extensions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Extensions").field("front", &self.front).finish_non_exhaustive()
    }
}
