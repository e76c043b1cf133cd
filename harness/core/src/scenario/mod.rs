//! What a scenario holds. The modules below find, read and validate one.

mod chaos;
mod choices;
mod cluster;
mod containers;
mod context;
mod document;
mod end_state;
mod expect;
mod files;
mod find_deployment;
mod in_cluster;
mod install;
mod manifests;
mod operator;
mod pods;
mod program;
pub mod schema;
mod step;
mod systems;
mod trigger;
mod validate;

use std::{sync::Arc, time::Duration};

pub use chaos::{Chaos, FaultName, UserAction, Users};
pub use cluster::Provider;
pub use containers::{ImageSource, RealImage};
pub use context::ScenarioContext;
pub use document::Document;
pub use expect::Expectation;
pub use files::{Survey, entries_of, load, load_text};
pub use install::{Account, COMMAND_ANNOTATION, OperatorDeployment};
pub use manifests::{Manifest, Manifests};
pub use operator::OperatorUnderTest;
pub use pods::PodStandIn;
pub use program::{ClockKind, Program, expand, validate_command};
use schemars::JsonSchema;
use serde::Deserialize;
use shakedown_ports::{Policy, Seed, Timings};
pub use step::Step;
pub use trigger::{CallPattern, ObjectPattern, StepId, Trigger};

use crate::{
    assertion::Assertion,
    backend::Image,
    checks::FaultsExceeded,
    parse::{Span, limits},
    system::SystemSpecs,
};

/// The only version of the format.
const FORMAT_VERSION: u64 = 1;

/// A cluster, what happens to it, and what is expected of its operator.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a scenario")]
pub struct Scenario {
    /// The format's version.
    #[serde(rename = "version")]
    #[schemars(extend("const" = FORMAT_VERSION))]
    _version: u64,
    /// What reports and baselines call it.
    pub name: String,
    /// What it shows.
    pub description: Option<String>,
    /// In the simulator, it decides every event.
    #[serde(default)]
    #[schemars(with = "u64", extend("default" = 0))]
    pub seed: Seed,
    /// How many workers there are, named from node-1 up.
    #[serde(default = "three")]
    #[schemars(range(min = 1, max = limits::NODES))]
    pub nodes: u32,
    /// How many zones the workers are dealt out to, named from zone-1 up. Without it, nodes have no zone label.
    #[schemars(range(min = 1, max = limits::NODES))]
    pub zones: Option<u32>,
    /// The data systems, by name.
    #[serde(default)]
    pub systems: SystemSpecs,
    /// Which operator runs, and with which guards.
    #[serde(default)]
    pub operator: operator::OperatorKeys,
    /// That of `operator`, until a flag or a search replaces it.
    #[serde(skip)]
    pub policy: Policy,
    /// Your own objects, applied before the operator starts.
    #[serde(default)]
    pub manifests: Manifests,
    /// The images that your pods run. If any is listed, no other can be pulled in the simulator.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub images: Vec<Image>,
    /// The containers that run for real in the simulator.
    #[serde(default)]
    pub containers: Vec<RealImage>,
    /// Stand-ins for what your pods do: their logs, their answers, and the marks that they put on themselves.
    #[serde(default)]
    pub pods: Vec<PodStandIn>,
    /// What must be true of objects, and of the number of disruptions.
    #[serde(default, rename = "assert")]
    #[schemars(length(max = limits::ASSERTIONS))]
    pub assertions: Vec<Assertion>,
    /// How long Kubernetes and the controllers take to notice things.
    #[serde(default, deserialize_with = "TimingsKey::deserialize")]
    #[schemars(with = "TimingsKey")]
    pub timings: Timings,
    /// What the systems' clients do.
    #[serde(default)]
    pub workload: Workload,
    /// What happens. Each step has one trigger and one action.
    #[serde(default)]
    #[schemars(length(max = limits::STEPS))]
    pub steps: Vec<Step>,
    /// Faults and users' actions for the seed to draw.
    pub chaos: Option<Chaos>,
    /// How long it runs, from when the systems first serve.
    #[serde(default = "half_an_hour")]
    pub duration: Span,
    /// How long the systems then have to come to rest.
    #[serde(default = "half_an_hour")]
    pub settle: Span,
    /// The longest that a system's writes may fail. Without it, outages are reported and fail nothing.
    pub max_outage: Option<Span>,
    /// What `same-end-state` compares.
    #[serde(default)]
    pub end_state: end_state::EndStateKeys,
    /// How it is meant to end.
    #[serde(default)]
    pub expect: Expectation,
    #[serde(default)]
    pub faults_exceeded: FaultsExceeded,
    /// Its drawn steps were meant to include a fault.
    #[serde(skip)]
    pub awaits_drawn_fault: bool,
    /// It is played only to see what its faults destroy with the operator paused.
    #[serde(skip)]
    pub is_control: bool,
    /// It waits for all of `settle`, even if everything seems to be at rest.
    #[serde(skip)]
    pub is_patient: bool,
    /// What its file holds, with any choices still open.
    #[serde(skip)]
    source: Arc<Document>,
    #[serde(skip, default = "ScenarioContext::current")]
    pub context: Arc<ScenarioContext>,
}

impl Scenario {
    #[must_use]
    pub fn with_seed(&self, seed: Seed) -> Self {
        Self { seed, ..self.clone() }
    }

    #[must_use]
    pub fn under(&self, policy: Policy) -> Self {
        Self { policy, ..self.clone() }
    }

    /// Whether its seed decides any of its keys or steps.
    pub fn leaves_something_to_draw(&self) -> bool {
        self.chaos.is_some() || self.source.has_choices()
    }

    /// The first of its keys, actions or systems that runs only in the simulator.
    pub fn simulator_only(&self) -> Option<String> {
        let action = self.steps.iter().map(|step| &step.action).find(|action| !action.fault().runs_on_kind());
        let system = || self.systems.iter().find(|(_, system)| !system.runs_on_kind());
        let storage = || {
            self.manifests
                .iter()
                .find(|manifest| !manifest.is_storage_of_kind())
                .map(|manifest| format!("storage of {manifest}"))
        };
        let acting = self.pods.iter().find_map(PodStandIn::acts_by);
        acting
            .map(|key| format!("key {key} of pods"))
            .or_else(storage)
            .or(action.map(|action| format!("action {}", action.key)))
            .or_else(|| Some(format!("system {}", system()?.0)))
    }

    /// How many workers there are once its steps have added theirs.
    pub fn most_nodes(&self) -> u32 {
        self.steps.iter().map(|step| step.action.fault().adds_nodes()).fold(self.nodes, u32::saturating_add)
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "a map with writesPerSecond")]
pub struct Workload {
    /// For each system.
    #[schemars(range(min = 0, max = limits::WRITES_PER_SECOND))]
    pub writes_per_second: f64,
}

impl Default for Workload {
    fn default() -> Self {
        Self { writes_per_second: 1.0 }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(remote = "Timings", rename_all = "camelCase")]
enum TimingsKey {
    /// As in production.
    Real,
    /// Short enough to sit through on kind.
    Quick,
}

fn three() -> u32 {
    3
}

fn half_an_hour() -> Span {
    Span(Duration::from_secs(30 * 60))
}
