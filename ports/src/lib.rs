//! The seam between an operator and the world that it runs in.
//!
//! An operator is handed an [`Environment`]. The simulator and the kind back end both supply one, so operator code
//! cannot tell the two apart.

mod clock;
mod containers;
pub mod controller;
mod counted;
pub mod decoded;
mod environment;
mod field;
mod marks;
pub mod network;
mod node;
mod policy;
pub mod quantity;
mod random;
mod reader;
mod service;
mod woken;

pub use clock::{Clock, Timestamp};
pub use containers::{DEFAULT_CONTAINER, KILLED, all_containers, default_container, is_of_a_job, main_containers};
pub use counted::{Counted, Readable};
pub use environment::{Decision, Environment, Journal, Surroundings};
pub use field::Field;
pub use marks::{ControllerInfo, Marks, Outcome};
pub use node::{DiskFate, LOCAL_PROVISIONER, NodeName, Timings, ZONE_LABEL};
pub use policy::{GuardName, Policy, PolicyName};
pub use random::{Random, Seed};
pub use reader::Reader;
pub use service::{KubeService, NOT_MODELLED};
pub use woken::{apart, when_woken};
