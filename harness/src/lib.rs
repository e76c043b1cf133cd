//! Simulation and chaos testing for Kubernetes operators.
//!
//! The crate's one entry point is [`main`], the `shakedown` command line.
//!
//! | Folder | Job |
//! |---|---|
//! | `cli` | Arguments, progress, logs and exit statuses |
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
//! | `report` | Tells the outcome, in words and in JSON |

mod backend;
mod chaos;
mod checks;
mod cli;
#[cfg(test)]
mod conformance;
mod error;
mod faults;
mod history;
mod kubernetes;
mod pod;
mod portal;
mod report;
mod runner;
mod scenario;
mod search;
mod sql;
mod systems;

pub use cli::main;
