//! How the cluster was left.

use std::collections::BTreeMap;

use derive_more::Display;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;

use super::TrueStates;
use crate::{moment::Moment, state::SystemName};

#[derive(Debug, Default)]
pub struct Ending {
    pub at: Moment,
    /// When the last step was over.
    pub last_step: Moment,
    /// Deletions since this moment show an operator that has not come to rest.
    pub quiet_expected_from: Moment,
    /// The time to settle ran out.
    pub is_late: bool,
    /// For each system that did not come to rest, the last sight of it short of its goal.
    pub restless: TrueStates,
    /// Every system, in full, when the records were read back.
    pub true_states: TrueStates,
    pub inventory: BTreeMap<SystemName, Inventory>,
    pub stuck_pods: Vec<StuckPod>,
}

/// One that could not start.
#[derive(Clone, Debug, Display)]
#[display("{name} cannot start: {why}")]
pub struct StuckPod {
    pub name: String,
    pub why: String,
    pub blame: Blame,
}

/// Whose doing it is that a pod cannot start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Blame {
    /// It lacks something that a user's step has asked for, or that a fault has taken for good.
    Step,
    /// A step gave a part of its image's name, and nothing shows whether the operator was right about the rest.
    Unknown,
    Operator,
}

/// What a system has in the API.
#[derive(Debug)]
pub struct Inventory {
    pub pods: usize,
    pub ready_pods: usize,
    /// The capacity of each, in the order of their names.
    pub claims: Vec<Option<Quantity>>,
}
