//! What can be known to be wrong with a well-formed scenario before it runs.

use std::any::Any;

use shakedown_ports::NodeName;

use super::{
    CallFilter, Chaos, NodeRef, ObjectRef, PodRef, Scenario, Span, Step, StepId, Stretch, Trigger, Verb,
    kinds::UnknownKind,
};
use crate::{
    faults::Action,
    systems::{Blueprint, Blueprints, SystemName},
};

const MOST_NODES: u32 = 1000;
const MOST_STEPS: usize = 1000;
const FASTEST_RATE: f64 = 1000.0;
/// The ledger holds every write.
const MOST_WRITES: f64 = 5_000_000.0;

#[derive(Debug, thiserror::Error)]
pub enum Invalid {
    #[error("name: it is empty")]
    NoName,
    #[error("nodes: there must be at least 1 and, with those that steps add, at most {MOST_NODES}")]
    Nodes,
    #[error("steps: there are more than {MOST_STEPS}")]
    Steps,
    #[error("workload.writesPerSecond: it must be from 0 to {FASTEST_RATE}")]
    Rate,
    #[error("workload.writesPerSecond: over duration and settle it comes to more than {MOST_WRITES} writes")]
    Writes,
    #[error("steps[{0}]: {1}")]
    Step(usize, Box<Invalid>),
    #[error("at: {at} is after the end; duration is {duration}")]
    AfterTheEnd { at: Span, duration: Span },
    #[error("an earlier step has the id {:?}", .0.0)]
    DuplicateId(StepId),
    #[error("no step has the id {:?}", .0.0)]
    UnknownId(StepId),
    #[error("the chain of steps that it waits for never starts")]
    Circular,
    #[error("{0:?} is not the name of a Kubernetes object")]
    ObjectName(String),
    #[error("there is no node {:?}; the nodes are node-1 to node-{workers}", node.as_str())]
    UnknownNode { node: NodeName, workers: u32 },
    #[error("no system has a pod {:?}; the pods are: {}", pod.to_string(), if known.is_empty() { "none".into() } else { known.join(", ") })]
    UnknownPod { pod: PodRef, known: Vec<String> },
    #[error("more than one system has a pod {0}: write SYSTEM/{0}")]
    AmbiguousPod(PodRef),
    #[error("{0}")]
    Action(String),
    #[error("there is no system {0}")]
    UnknownSystem(SystemName),
    #[error("{0} has no primary")]
    NoPrimary(SystemName),
    #[error("this action is for systems of the type {wanted}, and {name} is not one")]
    WrongType { name: SystemName, wanted: &'static str },
    #[error("nodes: {system} needs at least {needed}")]
    TooFewNodes { system: SystemName, needed: u32 },
    #[error("operator.command: it needs a program, as in [./my-operator, --verbose]")]
    NoProgram,
    #[error("operator.passInterval: it must be longer than 0s")]
    PassInterval,
    #[error("assert[{0}]: from: it is after the end of duration")]
    LateAssertion(usize),
    #[error("the check {0} cannot be judged here: {1}")]
    Check(&'static str, UnknownKind),
    #[error("chaos.{0}")]
    Chaos(String),
    #[error("draw: it has no options")]
    NoOptions,
    #[error("draw: there are more than {0} options in all")]
    TooManyOptions(usize),
}

/// What a step may name.
pub struct Scope<'a> {
    workers: u32,
    systems: &'a Blueprints,
    /// Pods may then have any name.
    is_bespoke: bool,
}

impl Scope<'_> {
    pub fn node(&self, node: &NodeRef) -> Result<(), Invalid> {
        match node {
            NodeRef::Hosting(pod) => self.pod(pod),
            NodeRef::Named(node) if (1..=self.workers).any(|number| NodeName::worker(number) == *node) => Ok(()),
            NodeRef::Named(node) => Err(Invalid::UnknownNode { node: node.clone(), workers: self.workers }),
        }
    }

    pub fn pod(&self, pod: &PodRef) -> Result<(), Invalid> {
        match (self.systems.iter().filter(|(name, blueprint)| pod.is_in(name, &***blueprint)).count(), pod) {
            (0, PodRef::PrimaryOf(system)) => self.system(system).and(Err(Invalid::NoPrimary(system.clone()))),
            (0, PodRef::Labelled(_)) => Ok(()),
            (0, PodRef::Named { name, .. }) if self.is_bespoke => object_name(name),
            (0, _) => {
                let known = self.systems.iter().flat_map(|(_, blueprint)| blueprint.pods()).collect();
                Err(Invalid::UnknownPod { pod: pod.clone(), known })
            }
            (1, _) => Ok(()),
            _ => Err(Invalid::AmbiguousPod(pod.clone())),
        }
    }

    pub fn system(&self, name: &SystemName) -> Result<&dyn Blueprint, Invalid> {
        self.systems.0.get(name).map(|blueprint| &**blueprint).ok_or_else(|| Invalid::UnknownSystem(name.clone()))
    }

    /// The system of this name, for an action that only systems of the type called `wanted` have.
    pub fn system_of<B: Blueprint>(&self, name: &SystemName, wanted: &'static str) -> Result<&B, Invalid> {
        (self.system(name)? as &dyn Any).downcast_ref().ok_or_else(|| Invalid::WrongType { name: name.clone(), wanted })
    }

    pub fn object(&self, object: &ObjectRef) -> Result<(), Invalid> {
        object.namespace.iter().chain([&object.name]).try_for_each(|name| object_name(name))
    }

    pub fn calls(&self, calls: &CallFilter) -> Result<(), Invalid> {
        if calls.verb == Some(Verb::Kill)
            && (calls.kind.is_some() || calls.name.is_some() || calls.subresource.is_some())
        {
            return Err(Invalid::Action("a kill has no kind, name or subresource".into()));
        }
        calls.name.iter().chain(&calls.subresource).try_for_each(|name| object_name(name))
    }
}

impl Scenario {
    pub(super) fn scope(&self) -> Scope<'_> {
        Scope {
            workers: self.nodes.saturating_add(self.added_nodes()),
            systems: &self.systems,
            is_bespoke: self.is_bespoke(),
        }
    }

    pub(super) fn validate(&self) -> Result<(), Invalid> {
        let scope = self.scope();
        self.chaos.iter().try_for_each(Chaos::validate)?;
        let rate = self.workload.writes_per_second;
        let rules = [
            (!self.name.trim().is_empty(), Invalid::NoName),
            (self.nodes > 0 && scope.workers <= MOST_NODES, Invalid::Nodes),
            (self.chaos.is_none() || !self.duration.0.is_zero(), Invalid::Chaos("count: duration is 0s".into())),
            (self.operator.command.iter().all(|it| it.first().is_some_and(|it| !it.is_empty())), Invalid::NoProgram),
            (!self.operator.pass_interval.0.is_zero(), Invalid::PassInterval),
            (self.steps.len() <= MOST_STEPS, Invalid::Steps),
            ((0.0..=FASTEST_RATE).contains(&rate), Invalid::Rate),
            (rate * (self.duration.0 + self.settle.0).as_secs_f64() <= MOST_WRITES, Invalid::Writes),
        ];
        rules.into_iter().try_for_each(|(holds, error)| if holds { Ok(()) } else { Err(error) })?;
        if let Some((system, blueprint)) = self.systems.iter().find(|(_, it)| it.nodes_needed() > self.nodes) {
            return Err(Invalid::TooFewNodes { system: system.clone(), needed: blueprint.nodes_needed() });
        }
        let is_late = |stretch| matches!(stretch, Stretch::From(from) if from > self.duration);
        if let Some(index) = self.assertions.iter().position(|it| is_late(it.stretch)) {
            return Err(Invalid::LateAssertion(index));
        }
        for check in &self.setting.extensions.checks {
            let known = check.kinds().iter().try_for_each(|kind| self.setting.kind(kind).map(drop));
            known.map_err(|error| Invalid::Check(check.name(), error))?;
        }
        self.steps.iter().enumerate().try_for_each(|(index, step)| {
            self.validate_step(index, step, &scope).map_err(|error| Invalid::Step(index, Box::new(error)))
        })
    }

    /// The position of the step that has this id.
    pub fn step_with(&self, id: &StepId) -> Option<usize> {
        self.steps.iter().position(|step| step.id.as_ref() == Some(id))
    }

    fn validate_step(&self, index: usize, step: &Step, scope: &Scope<'_>) -> Result<(), Invalid> {
        if let Some(id) = step.id.as_ref().filter(|id| self.step_with(id) != Some(index)) {
            return Err(Invalid::DuplicateId(id.clone()));
        }
        match &step.trigger {
            Trigger::At(at) if *at > self.duration => Err(Invalid::AfterTheEnd { at: *at, duration: self.duration }),
            Trigger::At(_) | Trigger::After(_) => Ok(()),
            Trigger::Call(call) => scope.calls(&call.calls),
            Trigger::Object(pattern) => scope.object(&pattern.object),
        }?;
        self.validate_chain(step)?;
        if step.action.fault().lasts().is_some() && matches!(step.trigger, Trigger::At(at) if at == self.duration) {
            return Err(Invalid::Action(
                "at: a temporary fault heals when duration ends, so it must begin sooner".into(),
            ));
        }
        self.validate_action(&step.action, scope)
    }

    pub(super) fn validate_action(&self, action: &Action, scope: &Scope<'_>) -> Result<(), Invalid> {
        if action.fault().lasts().is_some_and(|span| span.0.is_zero()) {
            return Err(Invalid::Action("for: it must be longer than 0s".into()));
        }
        if action.fault().adds_nodes() > MOST_NODES.saturating_sub(self.nodes) {
            return Err(Invalid::Nodes);
        }
        action.fault().validate(scope)
    }

    fn validate_chain<'a>(&'a self, mut step: &'a Step) -> Result<(), Invalid> {
        for _ in 0..self.steps.len() {
            let Some(earlier) = step.trigger.awaits() else { return Ok(()) };
            step = &self.steps[self.step_with(earlier).ok_or_else(|| Invalid::UnknownId(earlier.clone()))?];
        }
        Err(Invalid::Circular)
    }
}

fn object_name(name: &str) -> Result<(), Invalid> {
    let fits = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-.".contains(&byte);
    if !name.is_empty() && name.bytes().all(fits) { Ok(()) } else { Err(Invalid::ObjectName(name.into())) }
}
