//! The operator routines that Shakedown puts to the test.
//!
//! Each routine observes, asks a pure planner what to do, and does it. With no guards it keeps the
//! flaws of the upstream routine that it re-creates. Each guard mends one of them.
//!
//! The modules that are hidden from these pages are public only so that the benchmarks can call the planners.

mod catalogue;
pub mod foundationdb;
mod kubernetes;
mod lookup;
pub mod mariadb;
mod marks;
pub mod minio;
pub mod mysql;
mod policy;
pub mod role_labels;
mod runtime;

pub use catalogue::{RoutineInfo, routines};
pub use marks::{Marks, Outcome};
pub use policy::{GuardName, Policy, PolicyName, UnknownGuard};
