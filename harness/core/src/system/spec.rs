//! A system as a scenario describes it.

use std::{any::Any, collections::BTreeMap, fmt::Debug, sync::Arc};

use async_trait::async_trait;
use derive_more::Deref;
use serde_json::{Map, Value};
use shakedown_ports::Timings;

use super::System;
use crate::{
    backend::{Backend, ImageRole, ImageRunner},
    error::Result,
    history::Replication,
    parse::ParseError,
    state::SystemName,
};

/// A system as a scenario describes it.
#[async_trait]
pub trait SystemSpec: Any + Debug + Send + Sync {
    /// The pods that a step may name.
    fn pods(&self) -> Vec<String>;
    /// The labels of its pods, if their names cannot be known beforehand.
    fn pod_labels(&self) -> Option<&BTreeMap<String, String>> {
        None
    }

    /// Whether it can run on kind as well as in the simulator.
    fn runs_on_kind(&self) -> bool {
        true
    }

    /// What its pods run on kind, unless they are the user's.
    fn image(&self) -> Option<ImageRole> {
        None
    }

    /// Makes it for one run.
    fn build(&self, name: SystemName, timings: Timings, backend: Arc<dyn Backend>) -> Result<Arc<dyn System>>;

    /// Where it is, if the harness does not make it a namespace of its own name.
    fn namespace(&self) -> Option<&str> {
        None
    }

    /// Whether [`System::operate`] runs a controller. If not, the scenario's operator is the one that manages it.
    fn has_controller(&self) -> bool {
        true
    }

    /// Whether clients write to it.
    fn keeps_records(&self) -> bool {
        true
    }

    /// How many records it holds before the run begins.
    fn stored_beforehand(&self) -> u32 {
        0
    }

    /// The fewest workers on which it can start.
    fn nodes_needed(&self) -> u32 {
        1
    }

    /// Whether its data and its goal outlive this loss of any one of so many nodes, amid passing faults.
    fn survives(&self, _loss: Loss, _nodes: u32) -> bool {
        false
    }

    /// Whether `{primaryOf: …}` may name it.
    fn has_primary(&self) -> bool {
        false
    }

    /// Refuses keys or values that a `change` step cannot give it, in a cluster of at most so many nodes.
    fn validate_change(&self, _keys: &Map<String, Value>, _nodes: u32) -> Result<(), ParseError> {
        Err(ParseError::new("none of this system's keys can be changed"))
    }

    /// Itself with the pods that a `change` to these keys would add, so that other steps may name them.
    fn foresee(&self, _keys: &Map<String, Value>) -> Option<Arc<dyn SystemSpec>> {
        None
    }

    /// Whether its pods on kind run Shakedown's model, for want of the real server.
    fn is_stand_in(&self) -> bool {
        false
    }

    /// That of its servers, if its clients write to real ones whose disks the harness cannot read.
    fn real_replication(&self) -> Option<Replication> {
        None
    }

    /// Whether it still knows its true state if `containers` names its pods.
    fn takes_real_containers(&self) -> bool {
        !self.has_controller()
    }

    /// Why its image is not what the scenario asks for, if so. It is asked before a cluster is made.
    async fn vet_image(&self, _images: &dyn ImageRunner) -> Result<(), String> {
        Ok(())
    }

    /// Whether a `backup` step may name it.
    fn takes_backups(&self) -> bool {
        false
    }
}

/// A harm that no healing undoes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Loss {
    /// One node takes no new pods.
    Room,
    /// One node's disks come back blank.
    Disks,
    /// One node never comes back.
    Node,
}

/// A scenario's systems, by name.
#[derive(Clone, Debug, Default, Deref)]
pub struct SystemSpecs(pub BTreeMap<SystemName, Arc<dyn SystemSpec>>);
