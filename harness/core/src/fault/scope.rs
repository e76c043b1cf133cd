//! The nodes, pods, systems and objects that a step may name.

use std::{any::Any, sync::Arc};

use shakedown_ports::NodeName;

use super::{NodeRef, PodRef, zone_name};
use crate::{
    kubernetes::{CallFilter, ObjectRef, Verb},
    parse::ParseError,
    state::SystemName,
    system::{SystemSpec, SystemSpecs},
};

/// What a step may name.
pub struct Scope<'a> {
    pub workers: u32,
    pub zones: u32,
    pub(crate) systems: &'a SystemSpecs,
    /// Pods may then have any name.
    pub(crate) has_unmanaged_objects: bool,
    /// The operator is a program.
    pub has_program: bool,
    /// It runs as a Deployment's pods.
    pub has_deployment: bool,
}

impl Scope<'_> {
    pub fn node(&self, node: &NodeRef) -> Result<(), ParseError> {
        let is_worker = |node: &NodeName| {
            let number = node.as_str().rsplit('-').next().and_then(|number| number.parse().ok());
            number.is_some_and(|number| (1..=self.workers).contains(&number) && NodeName::worker(number) == *node)
        };
        match node {
            NodeRef::Hosting(pod) => self.pod(pod),
            NodeRef::Labelled(_) => Ok(()),
            NodeRef::Zone(zone) if (1..=self.zones).any(|number| zone_name(number) == *zone) => Ok(()),
            NodeRef::Zone(zone) => {
                let error = ParseError::new(format_args!("there is no zone {zone:?}")).on_text(zone);
                Err(error.help(format_args!("with `zones: {0}` they are zone-1 to zone-{0}", self.zones)))
            }
            NodeRef::Named(node) if is_worker(node) => Ok(()),
            NodeRef::Named(node) => {
                let error =
                    ParseError::new(format_args!("there is no node {:?}", node.as_str())).on_text(node.as_str());
                let digits: String = node.as_str().chars().filter(char::is_ascii_digit).collect();
                Err(error.help(match digits.parse() {
                    Ok(number) if (1..=self.workers).contains(&number) => format!("did you mean `node-{number}`?"),
                    _ => format!("the nodes are node-1 to node-{}", self.workers),
                }))
            }
        }
    }

    pub fn pod(&self, pod: &PodRef) -> Result<(), ParseError> {
        match (self.systems.iter().filter(|(name, spec)| pod.is_in(name, &***spec)).count(), pod) {
            (0, PodRef::PrimaryOf(system)) => self
                .system(system)
                .and(Err(ParseError::new(format_args!("{system} has no primary")).on_text(system.as_str()))),
            (0, PodRef::Labelled(_)) => Ok(()),
            (0, PodRef::Leader) => self.leader(),
            (0, PodRef::Named { name, .. }) if self.has_unmanaged_objects => object_name(name),
            (0, PodRef::Named { system, .. }) => {
                let pods = |(owner, spec): (&SystemName, &Arc<dyn SystemSpec>)| {
                    let prefix = system.as_ref().map(|_| format!("{owner}/")).unwrap_or_default();
                    spec.pods().into_iter().map(move |pod| format!("{prefix}{pod}"))
                };
                let name = pod.to_string();
                let error = ParseError::new(format_args!("no system has a pod {name:?}")).on_text(&name);
                Err(error.help("add its system under `systems`").suggest(&name, self.systems.iter().flat_map(pods)))
            }
            (1, _) => Ok(()),
            _ => {
                let error = ParseError::new(format_args!("more than one system has a pod {pod}"));
                Err(error.on_text(&pod.to_string()).help(format_args!("write SYSTEM/{pod}")))
            }
        }
    }

    pub fn leader(&self) -> Result<(), ParseError> {
        let error =
            || ParseError::new("only an operator that runs in pods has a leader").help("add `operator.deployment`");
        if self.has_deployment { Ok(()) } else { Err(error()) }
    }

    pub fn system(&self, name: &SystemName) -> Result<&dyn SystemSpec, ParseError> {
        self.systems.0.get(name).map(|spec| &**spec).ok_or_else(|| {
            let error = ParseError::new(format_args!("there is no system {name}")).on_text(name.as_str());
            error.help("add it under `systems`").suggest(name.as_str(), self.systems.0.keys().map(SystemName::as_str))
        })
    }

    /// The system of this name, for an action that only systems of the type called `wanted` have.
    pub fn system_of<B: SystemSpec>(&self, name: &SystemName, wanted: &'static str) -> Result<&B, ParseError> {
        let cause = format!("this action is for systems of the type {wanted}, and {name} is not one");
        (self.system(name)? as &dyn Any).downcast_ref().ok_or_else(|| ParseError::new(cause).on_text(name.as_str()))
    }

    pub fn object(&self, object: &ObjectRef) -> Result<(), ParseError> {
        object.namespace.iter().chain([&object.name]).try_for_each(|name| object_name(name))
    }

    pub fn calls(&self, calls: &CallFilter) -> Result<(), ParseError> {
        if calls.verb == Some(Verb::Kill)
            && (calls.kind.is_some() || calls.name.is_some() || calls.subresource.is_some())
        {
            let error = ParseError::new("a kill has no kind, name or subresource");
            return Err(error.on_keys(["kind", "name", "subresource"]));
        }
        calls.name.iter().chain(&calls.subresource).try_for_each(|name| object_name(name))
    }
}

fn object_name(name: &str) -> Result<(), ParseError> {
    let fits = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-.".contains(&byte);
    // In a URL, dots alone would name another path.
    let is_name = name.bytes().any(|byte| byte != b'.') && name.bytes().all(fits);
    if is_name {
        Ok(())
    } else {
        let error = ParseError::new(format_args!("{name:?} is not the name of a Kubernetes object"));
        Err(error.on_text(name).help("use a-z, 0-9, hyphens and dots"))
    }
}
