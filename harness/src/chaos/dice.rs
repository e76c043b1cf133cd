//! What an action draws its keys with.

use std::{any::Any, time::Duration};

use rand::RngExt;
use serde_json::{Value, json};
use shakedown_ports::{NodeName, Random};

use super::Repertoire;
use crate::{
    extension::Loss,
    history::Harm,
    scenario::{CallFilter, ObjectKind, Phase, Scenario, Span},
    systems::{Blueprint, SystemName},
};

/// In seconds. They are round, so that a reproducer reads well, and cover every scale from a retry to an
/// eviction.
const LENGTHS: [u64; 16] = [1, 2, 5, 10, 15, 20, 30, 45, 60, 90, 120, 180, 240, 360, 480, 720];
/// How often a fault that could be for good is.
const FOR_GOOD: f64 = 0.3;

pub struct Dice<'a> {
    random: Random,
    scenario: &'a Scenario,
    pub(super) repertoire: &'a Repertoire,
    /// The call that is about to land when the step fires.
    pub(super) imminent: Option<CallFilter>,
    /// The trigger that the action must have to meet the call that it drew.
    pub(super) ambush: Option<Value>,
    has_lost: bool,
}

impl<'a> Dice<'a> {
    pub(super) fn new(scenario: &'a Scenario, repertoire: &'a Repertoire, random: Random) -> Self {
        let has_lost =
            scenario.steps.iter().any(|step| !matches!(step.action.fault().harm(), Harm::None | Harm::Passing));
        Self { random, scenario, repertoire, imminent: None, ambush: None, has_lost }
    }

    pub(super) fn restart(&mut self, random: Random) {
        (self.random, self.imminent) = (random, None);
    }

    pub(super) fn is_bespoke(&self) -> bool {
        self.scenario.is_bespoke()
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.random.random_bool(probability)
    }

    /// From 1 to `most`.
    pub fn up_to(&mut self, most: u32) -> u32 {
        self.random.random_range(1..=most.max(1))
    }

    pub fn pick<'t, T>(&mut self, options: &'t [T]) -> Option<&'t T> {
        options.get(self.up_to(options.len() as u32) as usize - 1)
    }

    pub fn one_of<T: Copy, const N: usize>(&mut self, options: [T; N]) -> T {
        const { assert!(N > 0) };
        options[self.up_to(N as u32) as usize - 1]
    }

    /// A value for `for` or `by`, of at most half of `duration`.
    pub fn length(&mut self) -> Span {
        let fitting = LENGTHS.partition_point(|seconds| seconds * 2 <= self.scenario.duration.0.as_secs());
        Span(Duration::from_secs(self.pick(&LENGTHS[..fitting]).copied().unwrap_or(1)))
    }

    /// Whether this fault is to cause the loss. A run has at most one, which every system must survive.
    pub fn loses(&mut self, loss: Loss) -> bool {
        let Scenario { systems, nodes, .. } = self.scenario;
        // Nothing says what a user's pods outside any system survive.
        let is_known = systems.iter().next().is_some() || !self.scenario.is_bespoke();
        let is_affordable =
            is_known && !self.has_lost && systems.iter().all(|(_, system)| system.survives(loss, *nodes));
        let loses = self.chance(FOR_GOOD) && is_affordable && *nodes > 1;
        self.has_lost |= loses;
        loses
    }

    /// One of the scenario's systems.
    pub fn system(&mut self) -> Option<(&'a SystemName, &'a dyn Blueprint)> {
        let all: Vec<_> = self.scenario.systems.iter().map(|(name, system)| (name, &**system)).collect();
        self.pick(&all).copied()
    }

    /// One of its systems of this type.
    pub fn system_of<B: Blueprint>(&mut self) -> Option<(&'a SystemName, &'a B)> {
        let typed = |(name, system): (_, &'a std::sync::Arc<dyn Blueprint>)| {
            Some((name, (&**system as &dyn Any).downcast_ref::<B>()?))
        };
        let all: Vec<_> = self.scenario.systems.iter().filter_map(typed).collect();
        self.pick(&all).copied()
    }

    /// A pod, as a step names it.
    pub fn pod(&mut self) -> Option<Value> {
        let Some((name, system)) = self.system() else {
            return self.scenario.is_bespoke().then(|| json!({"labels": {}}));
        };
        if system.has_primary() && self.chance(0.4) {
            return Some(json!({"primaryOf": name.as_str()}));
        }
        if let Some(labels) = system.pod_labels() {
            return Some(json!({"labels": labels}));
        }
        self.pod_of(name, system).map(Value::from)
    }

    pub fn pod_of(&mut self, name: &SystemName, system: &dyn Blueprint) -> Option<String> {
        let pod = self.pick(&system.pods())?.clone();
        let is_shared = self.scenario.systems.iter().filter(|(_, other)| other.pods().contains(&pod)).count() > 1;
        Some(if is_shared { format!("{name}/{pod}") } else { pod })
    }

    /// A node, as a step names it. One named by its pod is the right one under other seeds too.
    pub fn node(&mut self) -> Value {
        match self.chance(0.7).then(|| self.pod()).flatten() {
            Some(primary) if !primary["primaryOf"].is_null() => primary,
            Some(pod) => json!({"hosting": pod}),
            None => NodeName::worker(self.up_to(self.scenario.nodes)).as_str().into(),
        }
    }

    /// The nodes that the cluster starts with.
    pub fn workers(&self) -> Vec<Value> {
        (1..=self.scenario.nodes).map(|number| NodeName::worker(number).as_str().into()).collect()
    }

    /// Calls that the operator makes to the API server.
    pub fn call(&mut self) -> Option<CallFilter> {
        let imminent = self.imminent.clone().filter(|call| call.kind.is_some());
        imminent.or_else(|| {
            let (call, times) = self.pick(&self.repertoire.api_calls())?.clone();
            self.ambush = self.chance(0.6).then(|| call.trigger(self.occurrence(times), Phase::Before));
            Some(call)
        })
    }

    /// One of so many like calls. The first few matter most.
    pub(super) fn occurrence(&mut self, times: u32) -> u32 {
        let most = self.one_of([1, 3, times]).min(times);
        self.up_to(most)
    }

    /// A kind that the operator watches.
    pub fn watched(&mut self) -> Option<ObjectKind> {
        self.pick(&self.repertoire.watched()).copied()
    }
}
