//! Scenario files: what they hold, and how they are found, read and checked.

mod assertion;
mod chaos;
mod choices;
mod condition;
mod document;
mod expect;
mod files;
mod kinds;
mod manifests;
mod operator;
mod scalar;
mod setting;
mod step;
mod target;
#[cfg(test)]
mod tests;
mod trigger;
mod validate;
mod yaml;

use std::sync::Arc;

pub use assertion::{Assertion, Choice, Claim, Stretch, Test};
pub use chaos::{Chaos, FaultName, Users};
pub use condition::Condition;
pub use document::Document;
pub use expect::Expectation;
pub use files::{load, load_text};
pub use kinds::{ObjectKind, ObjectRef};
pub use manifests::{Manifest, Manifests};
pub use operator::Guest;
pub use setting::{Setting, intern};
pub use scalar::{Span, parsed};
use serde::Deserialize;
use shakedown_operator::Policy;
use shakedown_ports::{Seed, Timings};
pub use step::Step;
pub use target::{EndRef, NodeRef, PodRef};
pub use trigger::{CallFilter, CallPattern, ObjectPattern, Phase, StepId, Trigger, Verb};
pub use validate::{Invalid, Scope};
#[cfg(test)]
pub use yaml::parse_one;
pub use yaml::{BadFile, flow};

use crate::{backend::Image, systems::Blueprints};

/// The only version of the format.
const FORMAT_VERSION: u64 = 1;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a scenario")]
pub struct Scenario {
    /// Checked before the rest is read, since another version may have other keys.
    #[serde(rename = "version")]
    _version: u64,
    pub name: String,
    pub description: Option<String>,
    #[serde(default = "first_seed", deserialize_with = "seed")]
    pub seed: Seed,
    #[serde(default = "three")]
    pub nodes: u32,
    #[serde(default)]
    pub systems: Blueprints,
    #[serde(default)]
    pub operator: operator::OperatorKeys,
    /// That of `operator`, until a flag or a search replaces it.
    #[serde(skip)]
    pub policy: Policy,
    #[serde(default)]
    pub manifests: Manifests,
    /// Those that the user's pods run on kind.
    #[serde(default)]
    pub images: Vec<Image>,
    #[serde(default, rename = "assert")]
    pub assertions: Vec<Assertion>,
    #[serde(default, with = "TimingsKey")]
    pub timings: Timings,
    #[serde(default)]
    pub workload: Workload,
    #[serde(default)]
    pub steps: Vec<Step>,
    pub chaos: Option<Chaos>,
    #[serde(default = "half_an_hour")]
    pub duration: Span,
    #[serde(default = "half_an_hour")]
    pub settle: Span,
    #[serde(default)]
    pub expect: Expectation,
    #[serde(default)]
    pub faults_exceeded: FaultsExceeded,
    /// Its drawn steps were meant to include a fault.
    #[serde(skip)]
    pub awaits_drawn_fault: bool,
    /// What its file holds, with any choices still open.
    #[serde(skip)]
    source: Arc<Document>,
    #[serde(skip, default = "Setting::current")]
    pub setting: Arc<Setting>,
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

    /// The first of its actions that runs only in the simulator.
    pub fn simulator_only(&self) -> Option<&'static str> {
        self.steps.iter().map(|step| &step.action).find(|it| !it.fault().runs_on_kind()).map(|action| action.key)
    }

    /// How many workers there are once its steps have added theirs.
    pub fn most_nodes(&self) -> u32 {
        self.nodes.saturating_add(self.added_nodes())
    }

    /// How many nodes its steps add.
    pub fn added_nodes(&self) -> u32 {
        self.steps.iter().map(|step| step.action.fault().adds_nodes()).fold(0, u32::saturating_add)
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "a map with writesPerSecond")]
pub struct Workload {
    pub writes_per_second: f64,
}

impl Default for Workload {
    fn default() -> Self {
        Self { writes_per_second: 1.0 }
    }
}

/// The verdict when the faults alone destroyed data or put the goal out of reach.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum FaultsExceeded {
    #[default]
    Inconclusive,
    Fail,
}

#[derive(Deserialize)]
#[serde(remote = "Timings", rename_all = "camelCase")]
enum TimingsKey {
    Real,
    Quick,
}

fn seed<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Seed, D::Error> {
    u64::deserialize(deserializer).map(Seed)
}

fn first_seed() -> Seed {
    Seed(0)
}

fn three() -> u32 {
    3
}

fn half_an_hour() -> Span {
    Span(std::time::Duration::from_secs(30 * 60))
}
