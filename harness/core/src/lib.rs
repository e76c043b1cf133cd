//! Scenarios, the history of a run and its checks, and the traits that back ends, systems and faults implement.
//!
//! Each module uses only those above it.
//!
//! | Module | Job |
//! |---|---|
//! | [`text`], [`paths`], [`moment`] | Users' text, files, and the run's time |
//! | [`parse`] | Reads YAML into types, and says where it is wrong |
//! | [`error`] | Failures of the harness |
//! | [`kubernetes`] | Kinds, objects and calls |
//! | [`backend`] | What a cluster must offer |
//! | [`ledger`], [`state`] | What clients were told, and what is true of a system |
//! | [`assertion`], [`history`], [`checks`] | The record of a run, and its verdict |
//! | [`system`], [`fault`] | What a data system and a fault implement |
//! | [`registry`] | Those that a scenario may name |
//! | [`scenario`] | Finds, reads and validates scenario files |
#![allow(missing_docs, reason = "only what the `shakedown` crate exports is promised to users")]

pub mod assertion;
pub mod backend;
pub mod checks;
pub mod end_state;
pub mod error;
pub mod fault;
pub mod history;
pub mod kubernetes;
pub mod ledger;
pub mod moment;
pub mod parse;
pub mod paths;
pub mod registry;
pub mod scenario;
pub mod state;
pub mod system;
pub mod text;
