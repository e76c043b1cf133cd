//! What an action draws its keys with.

use std::{any::Any, collections::BTreeMap, time::Duration};

use rand::RngExt;
use serde_json::{Value, json};
use shakedown_ports::{NodeName, Random};

use super::{Scope, zone_name};
use crate::{
    kubernetes::{CallFilter, ObjectKind, Phase, Verb},
    parse::Span,
    state::SystemName,
    system::{Loss, SystemSpec},
};

/// In seconds. They are round, so that a reproducer reads well, and cover every scale from a retry to an
/// eviction.
const LENGTHS: [u64; 16] = [1, 2, 5, 10, 15, 20, 30, 45, 60, 90, 120, 180, 240, 360, 480, 720];
/// How often a fault that could be for good is.
const FOR_GOOD: f64 = 0.3;

/// Draws a fault's keys from the seed, within what the scenario has.
pub struct Sampler<'a> {
    pub(crate) random: Random,
    pub(crate) scope: Scope<'a>,
    /// The workers that the cluster starts with.
    pub(crate) nodes: u32,
    pub(crate) duration: Duration,
    pub observed_calls: &'a ObservedCalls,
    /// The call that is about to land when the step fires.
    pub imminent: Option<CallFilter>,
    /// The trigger that the action must have to meet the call that it drew.
    pub call_trigger: Option<Value>,
    pub(crate) has_lost: bool,
}

impl<'a> Sampler<'a> {
    pub fn restart(&mut self, random: Random) {
        (self.random, self.imminent) = (random, None);
    }

    pub fn has_unmanaged_objects(&self) -> bool {
        self.scope.has_unmanaged_objects
    }

    /// Whether the operator runs as a Deployment's pods.
    pub fn has_deployment(&self) -> bool {
        self.scope.has_deployment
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
        let fitting = LENGTHS.partition_point(|seconds| seconds * 2 <= self.duration.as_secs());
        Span(Duration::from_secs(self.pick(&LENGTHS[..fitting]).copied().unwrap_or(1)))
    }

    /// Whether this fault is to cause the loss. A run has at most one, which every system must survive.
    pub fn loses(&mut self, loss: Loss) -> bool {
        let (systems, nodes) = (self.scope.systems, self.nodes);
        // Nothing says what a user's pods outside any system survive.
        let is_known = systems.iter().next().is_some() || !self.scope.has_unmanaged_objects;
        let is_affordable =
            is_known && !self.has_lost && systems.iter().all(|(_, system)| system.survives(loss, nodes));
        let loses = self.chance(FOR_GOOD) && is_affordable && nodes > 1;
        self.has_lost |= loses;
        loses
    }

    /// One of the scenario's systems.
    pub fn system(&mut self) -> Option<(&'a SystemName, &'a dyn SystemSpec)> {
        self.system_that(|_| true)
    }

    /// One of those that fit.
    pub fn system_that(
        &mut self,
        fits: impl Fn(&dyn SystemSpec) -> bool,
    ) -> Option<(&'a SystemName, &'a dyn SystemSpec)> {
        let all = self.scope.systems.iter().map(|(name, system)| (name, &**system));
        self.pick(&Vec::from_iter(all.filter(|(_, system)| fits(*system)))).copied()
    }

    /// One of those of this type.
    pub fn system_of<B: SystemSpec>(&mut self) -> Option<(&'a SystemName, &'a B)> {
        let (name, system) = self.system_that(|system| (system as &dyn Any).is::<B>())?;
        Some((name, (system as &dyn Any).downcast_ref()?))
    }

    /// A pod, as a step names it.
    pub fn pod(&mut self) -> Option<Value> {
        if self.has_deployment() && self.chance(0.2) {
            return Some(json!({"operator": "leader"}));
        }
        let Some((name, system)) = self.system() else {
            return self.scope.has_unmanaged_objects.then(|| json!({"labels": {}}));
        };
        if system.has_primary() && self.chance(0.4) {
            return Some(json!({"primaryOf": name.as_str()}));
        }
        if let Some(labels) = system.pod_labels() {
            return Some(json!({"labels": labels}));
        }
        self.pod_of(name, system).map(Value::from)
    }

    pub fn pod_of(&mut self, name: &SystemName, system: &dyn SystemSpec) -> Option<String> {
        let pod = self.pick(&system.pods())?.clone();
        let is_shared = self.scope.systems.iter().filter(|(_, other)| other.pods().contains(&pod)).count() > 1;
        Some(if is_shared { format!("{name}/{pod}") } else { pod })
    }

    /// A node, as a step names it. One named by its pod is the right one under other seeds too.
    pub fn node(&mut self) -> Value {
        match self.chance(0.7).then(|| self.pod()).flatten() {
            Some(primary) if !primary["primaryOf"].is_null() => primary,
            Some(pod) => json!({"hosting": pod}),
            None => NodeName::worker(self.up_to(self.nodes)).as_str().into(),
        }
    }

    /// Now and then a whole zone, if there are several.
    pub fn zone(&mut self) -> Option<Value> {
        let zones = self.scope.zones;
        (zones > 1 && self.chance(0.3)).then(|| json!({"zone": zone_name(self.up_to(zones))}))
    }

    /// The nodes that the cluster starts with.
    pub fn workers(&self) -> Vec<Value> {
        (1..=self.nodes).map(|number| NodeName::worker(number).as_str().into()).collect()
    }

    /// Calls that the operator makes to the API server.
    pub fn call(&mut self) -> Option<CallFilter> {
        let imminent = self.imminent.clone().filter(|call| call.kind.is_some());
        imminent.or_else(|| {
            let (call, times) = self.pick(&self.observed_calls.api_calls())?.clone();
            self.call_trigger = self.chance(0.6).then(|| call.trigger(self.occurrence(times), Phase::Before));
            Some(call)
        })
    }

    /// One of so many like calls. The first few matter most.
    pub fn occurrence(&mut self, times: u32) -> u32 {
        let most = self.one_of([1, 3, times]).min(times);
        self.up_to(most)
    }

    /// A kind that the operator watches.
    pub fn watched(&mut self) -> Option<ObjectKind> {
        self.pick(&self.observed_calls.watched()).copied()
    }
}

/// Each sort of call, whatever object it names, and the most times that one rehearsal made it.
#[derive(Default)]
pub struct ObservedCalls(pub BTreeMap<CallFilter, u32>);

impl ObservedCalls {
    pub fn writes(&self) -> Vec<(CallFilter, u32)> {
        self.those(|call| call.verb.is_some_and(Verb::is_write))
    }

    pub fn api_calls(&self) -> Vec<(CallFilter, u32)> {
        self.those(|call| call.kind.is_some())
    }

    fn those(&self, fit: impl Fn(&CallFilter) -> bool) -> Vec<(CallFilter, u32)> {
        self.0.iter().filter(|(call, _)| fit(call)).map(|(call, times)| (call.clone(), *times)).collect()
    }

    pub fn watched(&self) -> Vec<ObjectKind> {
        self.0.keys().filter(|call| call.verb == Some(Verb::Watch)).filter_map(|call| call.kind).collect()
    }
}
