//! Simulation and chaos testing for Kubernetes operators.
//!
//! [`Harness`] runs scenarios against your own operator, from a test or as a command line of your own. The operator is
//! a function of an [`Environment`]. A [`Model`] says what runs in its pods, and a [`Check`] judges a whole run.
//! [`main`] is the `shakedown` command line as it comes.
//!
//! ```no_run
//! # async fn my_operator(_: kube::Client) {}
//! shakedown::Harness::new(|env| my_operator(env.client)).explore("scenarios/chaos.yaml", 100)?;
//! # Ok::<(), shakedown::Failure>(())
//! ```
//!
//! | Folder | Job |
//! |---|---|
//! | `library`, `cli` | The two fronts, which share `session`, `status` and `interrupt` |
//! | `extension` | The traits that users implement |
//! | `scenario` | Finds, reads and validates scenario files |
//! | `chaos` | Draws what a scenario leaves to its seed |
//! | `search` | Runs many seeds, groups their failures by cause, and shrinks them |
//! | `runner` | Plays a scenario: its steps, its clients and the operator |
//! | `backend` | The simulator and kind, behind one trait |
//! | `faults` | The actions that steps take |
//! | `systems` | The data systems |
//! | `pod` | What the programs that run inside pods on kind have in common |
//! | `portal` | A cluster's API on a loopback port, for other programs |
//! | `history` | The record of a run |
//! | `checks` | Judges that record |
//! | `gate` | Holds the outcome against a baseline |
//! | `report` | Tells the outcome, in words, JSON, JUnit, Markdown and HTML |

mod backend;
mod chaos;
mod checks;
mod cli;
#[cfg(test)]
mod conformance;
mod error;
mod extension;
mod faults;
mod gate;
mod history;
mod interrupt;
mod kubernetes;
mod library;
mod paths;
mod pod;
mod portal;
mod report;
mod runner;
mod scenario;
mod search;
mod session;
mod sql;
mod status;
mod systems;

pub use backend::BackendName as Backend;
pub use cli::main;
pub use extension::{
    Check, Disk, DiskId, Loss, Model, ObjectChange, Output, Problem, Process, ProcessId, Record, Removal, Scene,
    Unavailable,
};
pub use library::{Failure, FailureKind, Harness, Outcome, Source, Violation};
/// The version whose traits the generators of [`Seed::stream`] have.
pub use rand;
pub use shakedown_ports::{
    Clock, Decision, Environment, Journal, KubeService, Seed,
    network::{Address, NetworkError},
};
