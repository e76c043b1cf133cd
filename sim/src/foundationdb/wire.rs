//! The shape of the status JSON, as far as an operator reads it.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;
use shakedown_ports::foundationdb::{GroupId, ProcessAddress, Version};

#[derive(Serialize)]
pub struct Report<'a> {
    pub client: Client,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<Cluster<'a>>,
}

#[derive(Serialize)]
pub struct Client {
    pub coordinators: Coordinators,
    pub database_status: DatabaseStatus,
}

#[derive(Serialize)]
pub struct Coordinators {
    pub coordinators: Vec<Coordinator>,
}

#[derive(Serialize)]
pub struct Coordinator {
    pub address: String,
    pub reachable: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub protocol: Option<String>,
}

#[derive(Serialize)]
pub struct DatabaseStatus {
    pub available: bool,
}

#[derive(Serialize)]
pub struct Cluster<'a> {
    pub messages: Value,
    pub bounce_impact: BounceImpact,
    pub fault_tolerance: FaultTolerance,
    pub recovery_state: RecoveryState,
    pub processes: BTreeMap<String, Process<'a>>,
}

#[derive(Serialize)]
pub struct BounceImpact {
    pub can_clean_bounce: bool,
}

#[derive(Serialize)]
pub struct FaultTolerance {
    pub max_zone_failures_without_losing_data: usize,
    pub max_zone_failures_without_losing_availability: usize,
}

#[derive(Serialize)]
pub struct RecoveryState {
    pub name: &'static str,
    pub active_generations: u32,
    pub seconds_since_last_recovered: f64,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Process<'a> {
    Alive {
        address: &'a ProcessAddress,
        class_type: &'a str,
        command_line: String,
        excluded: bool,
        locality: Locality<'a>,
        roles: Vec<Role>,
        uptime_seconds: f64,
        version: Version,
    },
    Dead {
        address: &'a ProcessAddress,
        class_type: &'a str,
    },
}

#[derive(Serialize)]
pub struct Locality<'a> {
    pub instance_id: &'a GroupId,
    pub zoneid: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub process_id: Option<String>,
}

#[derive(Serialize)]
pub struct Role {
    pub role: &'static str,
}
