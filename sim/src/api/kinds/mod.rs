//! Defaults, validation and immutability, a file for each family of kinds.

mod config;
pub mod custom;
mod node;
pub mod pod;
mod quota;
mod service;
pub mod storage;
mod workload;

pub use node::{NOT_READY_TAINT, UNREACHABLE_TAINT, UNSCHEDULABLE_TAINT, taints};
