//! Plays scenarios, and searches for those that fail.
//!
//! Each module uses only those above it.
//!
//! | Module | Job |
//! |---|---|
//! | [`sim`] | The simulator as a back end |
//! | [`api_proxy`] | A cluster's API on a loopback port, for other programs |
//! | [`pod_access`] | Connections to real servers, and commands in their pods |
//! | `manifests` | Puts a scenario's objects into the cluster |
//! | [`model`] | Makes a system of a state machine |
//! | [`faults`] | The actions that any scenario's steps can take |
//! | [`runner`] | Plays one scenario: its steps, its clients and the operator |
//! | [`chaos`] | Draws what a scenario leaves to its seed |
//! | [`search`] | Runs many seeds, groups their failures by cause, and shrinks them |
#![allow(missing_docs, reason = "only what the `shakedown` crate exports is promised to users")]

pub mod api_proxy;
pub mod chaos;
pub mod faults;
mod manifests;
pub mod model;
mod name_rules;
pub mod pod_access;
pub mod runner;
pub mod search;
pub mod sim;
