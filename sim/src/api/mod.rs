//! The API server: what is stored, and the rules for changing it.
//!
//! Built-in kinds are held as their `k8s-openapi` types, so unknown fields are dropped and wrong
//! types refused, as a real server does. There is no authentication.

pub mod admit;
pub mod apply;
mod cel;
mod conversion;
mod decode;
mod delete;
mod entry;
mod error;
mod hold;
mod index;
pub mod invariants;
pub mod kinds;
mod metadata;
mod object;
pub mod patch;
pub mod quantity;
pub mod rbac;
mod registry;
mod resource;
mod schema;
pub mod selector;
mod store;
mod typed;
mod write;

pub use delete::{Deletion, FOREGROUND_FINALIZER, ORPHAN_FINALIZER, Propagation};
pub use entry::{Entry, Validation, Write};
pub use error::{ApiError, NOT_MODELLED, Problems, Result};
pub use hold::Hold;
pub use invariants::{OrBug, to_json};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
pub use kinds::pod::PodExt;
pub use object::{Key, Kind, Object, Part, Ref, Selectable, Stored};
pub use registry::ResourceRegistry;
pub use resource::{Resource, ResourceId};
pub use schema::{Predicate, PredicateError};
use shakedown_ports::{Clock, Random, Timings};
pub use store::{Change, Store};
pub use write::{Commit, check_uid};

/// The state of the API server.
pub struct Api {
    pub registry: ResourceRegistry,
    pub store: Store,
    pub admission: Admission,
    pub hold: Hold,
    pub caller: admit::Caller,
    pub webhook_calls: admit::WebhookCalls,
    converted: conversion::Converted,
}

/// What the server draws on to fill in a new object.
pub struct Admission {
    pub clock: Clock,
    pub timings: Timings,
    random: Random,
    pub last_service_address: std::net::Ipv4Addr,
    events_created: u64,
}

impl Api {
    pub fn new(clock: Clock, timings: Timings, random: Random) -> Self {
        let last_service_address = crate::addresses::AddressPlan::USUAL.before_services;
        let admission = Admission { clock, timings, random, last_service_address, events_created: 0 };
        let (store, caller, webhook_calls, converted) = Default::default();
        Self {
            registry: ResourceRegistry::built_in(),
            store,
            admission,
            hold: Hold::Off,
            caller,
            webhook_calls,
            converted,
        }
    }

    pub fn stamp(&self) -> Time {
        self.admission.clock.stamp()
    }
}
