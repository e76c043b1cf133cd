//! Defaults, validation and immutability, a file for each family of kinds.

mod admission;
mod config;
pub mod crd;
pub mod cron_job;
pub mod custom;
pub mod daemon_set;
pub mod event;
mod inert;
pub mod job;
pub mod namespace;
mod node;
pub mod pdb;
pub mod pod;
pub mod pod_spec;
mod priority;
mod quota;
mod rbac;
pub mod service;
mod service_addresses;
pub mod storage;
pub mod volume;
mod workload;

pub use node::{
    NOT_READY_TAINT, OUT_OF_SERVICE_TAINT, UNREACHABLE_TAINT, UNSCHEDULABLE_TAINT, is_cordoned, taint, taints,
};

/// Drops these fields where they hold a zero value, which a real server cannot tell from an absent one.
macro_rules! omit_zero {
    ($object:ident: $($field:ident),+) => {
        $($crate::api::kinds::take_if_zero(&mut $object.$field);)+
    };
}
pub(super) use omit_zero;

pub(super) fn take_if_zero<T: Default + PartialEq>(field: &mut Option<T>) {
    field.take_if(|value| *value == T::default());
}
