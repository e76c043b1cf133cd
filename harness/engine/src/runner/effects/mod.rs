//! Makes an event, with its cause, of every stop of a member and every loss of a disk.
//!
//! The interceptor records what the operator deletes by name. All else that takes a pod, a PVC or a system's resource is
//! seen here, in the cluster itself, whichever call led to it.

mod attribution;
mod context;
mod provenance;
mod readings;
mod step_writes;
mod tracer;

pub use attribution::departure_of;
use futures::future::try_join_all;
pub use provenance::{PendingDeletion, Provenance};
pub use readings::Readings;
use shakedown_core::error::Error;
pub use step_writes::{as_step, observe_spawned};

use super::{RunContext, until_error};

/// Returns only if the harness fails.
pub async fn follow(cx: &RunContext) -> Error {
    let tracers = try_join_all(cx.systems.keys().map(|name| tracer::follow(cx, name)));
    until_error(async { futures::try_join!(tracers, readings::keep_taking(cx)) }).await
}
