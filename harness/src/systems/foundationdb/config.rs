//! FoundationDB's keys in a scenario.

use std::{ops::RangeInclusive, sync::Arc};

use schemars::JsonSchema;
use serde::Deserialize;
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
    scenario::{self, Invalid, Mistake, read_keys},
    systems::{Blueprint, Objects, Shapes, System, SystemName, SystemType},
};

pub const TYPE: SystemType = SystemType {
    name: "foundationdb",
    read,
    shapes: Shapes { keys: Config::json_schema, change: Some(Change::json_schema) },
    reasons: ground::REASONS,
    kinds: &[CLUSTER],
    actions: actions::ALL,
    image: stand_in::IMAGE,
    programs: stand_in::PROGRAMS,
};

/// The most operators, servers to a pod, and testers.
pub const MOST: u8 = 4;
pub const STATELESS_PODS: usize = 2;

/// A FoundationDB cluster that is upgraded and bounced.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// The version that it starts with.
    #[schemars(with = "String")]
    pub version: Version,
    /// How many copies it keeps. They need 1, 3 and 5 nodes.
    #[schemars(with = "String", extend("enum" = ["single", "double", "triple"]))]
    pub redundancy: Redundancy,
    /// Each has its own resource and pods. More than one turns locks on.
    #[schemars(range(min = 1, max = MOST))]
    pub operators: u8,
    /// How many storage servers a pod runs.
    #[schemars(range(min = 1, max = MOST))]
    pub storage_servers_per_pod: u8,
    /// Any text. It is part of the servers' command line.
    pub revision: String,
    /// Tester pods for each operator.
    #[schemars(range(max = MOST))]
    pub testers: u8,
    /// Who is denied the lock: fdb, fdb2 and so on, or elsewhere.
    pub deny_list: Vec<String>,
    /// Pods that no bounce kills.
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
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Change {
    /// The version to upgrade to, such as 7.3.43.
    #[schemars(with = "Option<String>")]
    pub version: Option<Version>,
    /// Any text. It is part of the servers' command line.
    pub revision: Option<String>,
    /// A revision for the storage servers alone.
    pub storage_revision: Option<String>,
    /// How many storage servers a pod runs.
    #[schemars(range(min = 1, max = MOST))]
    pub storage_servers_per_pod: Option<u8>,
    /// Who is denied the lock: fdb, fdb2 and so on, or elsewhere.
    pub deny_list: Option<Vec<String>>,
    /// Pods that no bounce kills.
    pub ignore_during_restart: Option<Vec<String>>,
    /// Only this operator's resource is changed.
    pub operator: Option<u8>,
}

fn within(key: &str, value: u8, range: RangeInclusive<u8>) -> std::result::Result<(), Mistake> {
    if range.contains(&value) {
        Ok(())
    } else {
        Err(Mistake::at(key, format_args!("it must be from {} to {}", range.start(), range.end())))
    }
}

fn among(key: &str, what: &str, names: &[String], known: &[String]) -> std::result::Result<(), Mistake> {
    let unknown = names.iter().find(|name| !known.contains(name));
    unknown.map_or(Ok(()), |name| Err(Mistake::unknown(what, name, known).within(key)))
}

fn read(keys: &Value) -> std::result::Result<Arc<dyn Blueprint>, Mistake> {
    let config = scenario::read::<Config>(keys)?;
    if config.redundancy == Redundancy::ThreeDataHall {
        return Err(Mistake::at("redundancy", "the model has single, double and triple"));
    }
    within("operators", config.operators, 1..=MOST)
        .and(within("storageServersPerPod", config.storage_servers_per_pod, 1..=MOST))
        .and(within("testers", config.testers, 0..=MOST))
        .and_then(|()| config.vet_lists(&config.deny_list, &config.ignore_during_restart))?;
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

    fn vet_lists(&self, denied: &[String], ignored: &[String]) -> std::result::Result<(), Mistake> {
        if self.operators == 1 && !denied.is_empty() {
            return Err(Mistake::at("denyList", "there are no locks with one operator"));
        }
        among("denyList", "operator", denied, &self.lock_names()).and(among(
            "ignoreDuringRestart",
            "pod",
            ignored,
            &self.pods(),
        ))
    }

    pub fn vet_operator(&self, number: u8) -> std::result::Result<(), Invalid> {
        within("operator", number, self.operator_numbers()).map_err(Invalid::Key)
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

    fn validate_change(&self, keys: &Map<String, Value>, _: u32) -> std::result::Result<(), Invalid> {
        let change: Change = read_keys(keys)?;
        if keys.iter().all(|(key, value)| key == "operator" || value.is_null()) {
            return Err(Invalid::Action("it needs a key to change, such as version".into()));
        }
        if let Some(version) = change.version.filter(|it| *it < self.version && !it.is_compatible(self.version)) {
            return Err(Invalid::key("version", format!("{} cannot be downgraded to {version}", self.version)));
        }
        within("storageServersPerPod", change.storage_servers_per_pod.unwrap_or(1), 1..=MOST)?;
        if change.operator.is_some() && change.deny_list.is_some() {
            return Err(Invalid::key("denyList", "the operators share it, so it cannot change for one alone"));
        }
        self.vet_lists(&change.deny_list.unwrap_or_default(), &change.ignore_during_restart.unwrap_or_default())?;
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
