//! FoundationDB's keys in a scenario.

use std::{ops::RangeInclusive, sync::Arc};

use serde::{Deserialize, de::Error as _};
use serde_json::{Map, Value};
use shakedown_ports::{
    Timings,
    foundationdb::{Redundancy, Version},
};

use super::{
    CLUSTER, Installation, OUTSIDER, actions, ground, operator_name,
    servers::{Servers, Simulated},
    stand_in,
};
use crate::{
    backend::{Backend, ImageRole, World},
    chaos::Loss,
    error::Result,
    scenario::Invalid,
    systems::{Blueprint, Objects, System, SystemName, SystemType, read_keys},
};

pub const TYPE: SystemType = SystemType {
    name: "foundationdb",
    read,
    reasons: ground::REASONS,
    kinds: &[CLUSTER],
    actions: actions::ALL,
    image: stand_in::IMAGE,
    programs: stand_in::PROGRAMS,
};

/// The most operators, servers to a pod, and testers.
pub const MOST: u8 = 4;
pub const STATELESS_PODS: usize = 2;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    pub version: Version,
    pub redundancy: Redundancy,
    pub operators: u8,
    pub storage_servers_per_pod: u8,
    pub revision: String,
    pub testers: u8,
    pub deny_list: Vec<String>,
    pub ignore_during_restart: Vec<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            version: Version::new(7, 1, 57),
            redundancy: Redundancy::Double,
            operators: 1,
            storage_servers_per_pod: 1,
            revision: "first".into(),
            testers: 0,
            deny_list: Vec::new(),
            ignore_during_restart: Vec::new(),
        }
    }
}

/// The keys of a `change` step.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Change {
    pub version: Option<Version>,
    pub revision: Option<String>,
    /// A revision for the storage servers alone.
    pub storage_revision: Option<String>,
    pub storage_servers_per_pod: Option<u8>,
    pub deny_list: Option<Vec<String>>,
    pub ignore_during_restart: Option<Vec<String>>,
    /// Only this operator's resource is changed.
    pub operator: Option<u8>,
}

fn within(key: &str, value: u8, range: RangeInclusive<u8>) -> std::result::Result<(), String> {
    if range.contains(&value) {
        Ok(())
    } else {
        Err(format!("{key}: it must be from {} to {}", range.start(), range.end()))
    }
}

fn among(key: &str, names: &[String], known: &[String]) -> std::result::Result<(), String> {
    let unknown = names.iter().find(|name| !known.contains(name));
    unknown.map_or(Ok(()), |name| Err(format!("{key}: {name} is not one of {}", known.join(", "))))
}

fn read(keys: Value) -> serde_json::Result<Arc<dyn Blueprint>> {
    let config = read_keys::<Config>(keys)?;
    if config.redundancy == Redundancy::ThreeDataHall {
        return Err(serde_json::Error::custom("redundancy: the model has single, double and triple"));
    }
    within("operators", config.operators, 1..=MOST)
        .and(within("storageServersPerPod", config.storage_servers_per_pod, 1..=MOST))
        .and(within("testers", config.testers, 0..=MOST))
        .and_then(|()| config.vet_lists(&config.deny_list, &config.ignore_during_restart))
        .map_err(serde_json::Error::custom)?;
    Ok(Arc::new(config))
}

impl Config {
    pub fn operator_numbers(&self) -> RangeInclusive<u8> {
        1..=self.operators
    }

    /// Everyone who may hold the lock.
    pub fn lock_names(&self) -> Vec<String> {
        self.operator_numbers().map(operator_name).chain([OUTSIDER.into()]).collect()
    }

    fn vet_lists(&self, denied: &[String], ignored: &[String]) -> std::result::Result<(), String> {
        if self.operators == 1 && !denied.is_empty() {
            return Err("denyList: there are no locks with one operator".into());
        }
        among("denyList", denied, &self.lock_names()).and(among("ignoreDuringRestart", ignored, &self.pods()))
    }

    pub fn vet_operator(&self, number: u8) -> std::result::Result<(), Invalid> {
        within("operator", number, self.operator_numbers()).map_err(Invalid::Action)
    }

    /// How many pods of each class one operator should have.
    pub fn classes(&self) -> [(&'static str, usize); 4] {
        let spare = self.redundancy.copies() - 1;
        [("storage", 2 * spare + 1), ("log", 3 + spare), ("stateless", STATELESS_PODS), ("test", self.testers.into())]
    }
}

impl Blueprint for Config {
    fn pods(&self) -> Vec<String> {
        let sets = self.operator_numbers().flat_map(|number| self.classes().map(|class| (number, class)));
        sets.flat_map(|(number, (class, count))| {
            (1..=count).map(move |it| format!("{}-{class}-{it}", operator_name(number)))
        })
        .collect()
    }

    fn nodes_needed(&self) -> u32 {
        self.redundancy.coordinators() as u32
    }

    /// One copy is lost with its node, and cannot be moved while its pod is down. Each coordinator needs a node.
    fn survives(&self, loss: Loss, nodes: u32) -> bool {
        self.redundancy.copies() > 1 && (loss == Loss::Disks || nodes > self.nodes_needed())
    }

    fn validate_change(&self, keys: &Map<String, Value>) -> std::result::Result<(), Invalid> {
        let change: Change = read_keys(keys.clone().into()).map_err(|error| Invalid::Action(error.to_string()))?;
        if keys.iter().all(|(key, value)| key == "operator" || value.is_null()) {
            return Err(Invalid::Action("change: it needs a key to change, such as version".into()));
        }
        if let Some(version) = change.version.filter(|it| *it < self.version && !it.is_compatible(self.version)) {
            return Err(Invalid::Action(format!("version: {} cannot be downgraded to {version}", self.version)));
        }
        within("storageServersPerPod", change.storage_servers_per_pod.unwrap_or(1), 1..=MOST)
            .map_err(Invalid::Action)?;
        if change.operator.is_some() && change.deny_list.is_some() {
            return Err(Invalid::Action("denyList: the operators share it, so it cannot change for one alone".into()));
        }
        self.vet_lists(&change.deny_list.unwrap_or_default(), &change.ignore_during_restart.unwrap_or_default())
            .map_err(Invalid::Action)?;
        change.operator.map_or(Ok(()), |number| self.vet_operator(number))
    }

    fn image(&self) -> Option<ImageRole> {
        Some(TYPE.image)
    }

    fn is_stand_in(&self) -> bool {
        true
    }

    fn build(&self, name: SystemName, timings: Timings, backend: Arc<dyn Backend>) -> Result<Arc<dyn System>> {
        let objects = Objects::new(&name, &backend);
        let servers: Arc<dyn Servers> = match backend.clone().world() {
            World::Sim(simulator) => Arc::new(Simulated { simulator, system: name.clone() }),
            World::Kind(kind) => Arc::new(stand_in::StandIn::new(kind, objects.clone(), &name)),
        };
        Ok(Arc::new(Installation {
            name,
            config: self.clone(),
            timings,
            backend,
            objects,
            servers,
            handicaps: Default::default(),
            reader: Default::default(),
        }))
    }
}
