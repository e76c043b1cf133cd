//! The database's status JSON. What is absent is zero, false or empty.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use shakedown_ports::{
    controller::{Map, map_for},
    decoded::decode,
};

use crate::{
    error::{Error, Result},
    port::{FoundationDb, GroupId, ProcessAddress, Version},
    resource::TESTER,
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub client: Client,
    #[serde(skip_serializing_if = "Cluster::is_absent")]
    pub cluster: Cluster,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Client {
    pub database_status: DatabaseStatus,
    pub coordinators: Coordinators,
    pub messages: Vec<Message>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct DatabaseStatus {
    pub available: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Coordinators {
    pub coordinators: Vec<Coordinator>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Coordinator {
    pub address: ProcessAddress,
    pub reachable: bool,
    pub protocol: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Cluster {
    pub recovery_state: RecoveryState,
    pub bounce_impact: BounceImpact,
    pub fault_tolerance: FaultTolerance,
    pub messages: Vec<Message>,
    pub processes: BTreeMap<String, Process>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RecoveryState {
    pub name: String,
    pub active_generations: u32,
    pub seconds_since_last_recovered: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct BounceImpact {
    pub can_clean_bounce: Option<bool>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct FaultTolerance {
    pub max_zone_failures_without_losing_data: i64,
    pub max_zone_failures_without_losing_availability: i64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Message {
    pub name: String,
    pub unreachable_processes: Vec<Unreachable>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Unreachable {
    pub address: ProcessAddress,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Process {
    pub address: ProcessAddress,
    pub class_type: String,
    pub version: String,
    pub command_line: String,
    pub uptime_seconds: f64,
    pub excluded: bool,
    pub locality: Locality,
    pub roles: Vec<Role>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Locality {
    pub instance_id: Option<GroupId>,
    pub process_id: Option<String>,
    pub dcid: String,
    pub zoneid: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Role {
    pub role: String,
}

impl Cluster {
    /// A cluster controller always lists itself.
    fn is_absent(&self) -> bool {
        self.processes.is_empty()
    }
}

impl Process {
    pub fn is_tester(&self) -> bool {
        self.class_type == TESTER
    }

    pub fn has_role(&self, role: &str) -> bool {
        self.roles.iter().any(|held| held.role == role)
    }

    /// A pod's only process goes by its group's name.
    pub fn id(&self) -> Option<&String> {
        self.locality.process_id.as_ref().or(self.locality.instance_id.as_ref().map(|group| &group.0))
    }
}

impl Coordinator {
    /// Whether its DNS name is that of this group.
    pub fn is(&self, group: &GroupId) -> bool {
        self.address.host().split('.').next() == Some(&group.0)
    }
}

impl Report {
    pub async fn fetch(database: &dyn FoundationDb) -> Result<Arc<Self>> {
        Ok(decode(&database.status().await?)?)
    }

    /// Upstream's client takes any other report for a failed fetch.
    pub fn usable(&self) -> Result<&Self> {
        let timed_out = |message: &Message| message.name == "status_incomplete_timeout";
        if !self.client.database_status.available {
            Err(Error::UnusableReport("shows an unavailable database"))
        } else if self.cluster.processes.is_empty() {
            Err(Error::UnusableReport("lists no process"))
        } else if self.client.messages.iter().chain(&self.cluster.messages).any(timed_out) {
            Err(Error::UnusableReport("timed out"))
        } else {
            Ok(self)
        }
    }

    pub fn processes(&self) -> impl Iterator<Item = &Process> {
        self.cluster.processes.values()
    }

    pub fn coordinators(&self) -> &[Coordinator] {
        &self.client.coordinators.coordinators
    }

    /// Whether each coordinator answers, and has joined the database.
    pub fn has_all_coordinators(&self) -> bool {
        self.coordinators().iter().all(|coordinator| coordinator.reachable)
            && self.processes().filter(|process| process.has_role("coordinator")).count() >= self.coordinators().len()
    }

    /// The processes that can be killed by their group's name.
    pub fn identified(&self) -> impl Iterator<Item = &Process> {
        self.processes().filter(|process| !process.is_tester() && process.locality.instance_id.is_some())
    }

    pub fn addresses(&self) -> Map<&GroupId, Vec<&ProcessAddress>> {
        let mut by_group: Map<_, Vec<_>> = map_for(self.cluster.processes.len());
        for process in self.identified() {
            process.locality.instance_id.iter().for_each(|id| by_group.entry(id).or_default().push(&process.address));
        }
        by_group
    }

    /// A tie goes to the newer. A process with no version has no vote.
    pub fn commonest_version(&self) -> Option<Version> {
        let mut votes = BTreeMap::<Version, usize>::new();
        self.processes()
            .filter_map(|process| process.version.parse().ok())
            .for_each(|version| *votes.entry(version).or_default() += 1);
        votes.into_iter().max_by_key(|(version, count)| (*count, *version)).map(|(version, _)| version)
    }
}
