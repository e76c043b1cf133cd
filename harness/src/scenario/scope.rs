//! The nodes, pods, systems and objects that a step may name, and what can be wrong with an action.

use std::any::Any;

use shakedown_ports::NodeName;

use super::{CallFilter, Mistake, NodeRef, ObjectRef, PodRef, Scenario, Verb, limits};
use crate::systems::{Blueprint, Blueprints, SystemName};

#[derive(Debug, thiserror::Error)]
pub enum Invalid {
    #[error("there must be at least 1 node and, with those that steps add, at most {}", limits::NODES)]
    Nodes,
    #[error("{0:?} is not the name of a Kubernetes object")]
    ObjectName(String),
    #[error("there is no node {:?}", node.as_str())]
    UnknownNode { node: NodeName, workers: u32 },
    #[error("no system has a pod {:?}", pod.to_string())]
    UnknownPod { pod: PodRef, known: Vec<String> },
    #[error("more than one system has a pod {0}")]
    AmbiguousPod(PodRef),
    #[error("there is no system {name}")]
    UnknownSystem { name: SystemName, known: Vec<String> },
    #[error("{0} has no primary")]
    NoPrimary(SystemName),
    #[error("this action is for systems of the type {wanted}, and {name} is not one")]
    WrongType { name: SystemName, wanted: &'static str },
    /// Something about the action as a whole.
    #[error("{0}")]
    Action(String),
    /// Something about one of its keys.
    #[error(transparent)]
    Key(#[from] Mistake),
}

impl Invalid {
    pub fn key(key: &str, cause: impl std::fmt::Display) -> Self {
        Mistake::at(key, cause).into()
    }
}

impl From<Invalid> for Mistake {
    fn from(error: Invalid) -> Self {
        let mistake = Self::new(&error);
        match error {
            Invalid::Key(mistake) => mistake,
            Invalid::Nodes | Invalid::Action(_) => mistake,
            Invalid::ObjectName(name) => mistake.on_text(&name).help("use a-z, 0-9, hyphens and dots"),
            Invalid::UnknownNode { node, workers } => {
                let digits: String = node.as_str().chars().filter(char::is_ascii_digit).collect();
                mistake.on_text(node.as_str()).help(match digits.parse() {
                    Ok(number) if (1..=workers).contains(&number) => format!("did you mean `node-{number}`?"),
                    _ => format!("the nodes are node-1 to node-{workers}"),
                })
            }
            Invalid::UnknownPod { pod, known } => {
                let mistake = mistake.on_text(&pod.to_string()).help("add its system under `systems`");
                mistake.suggest(&pod.to_string(), known)
            }
            Invalid::AmbiguousPod(pod) => mistake.on_text(&pod.to_string()).help(format_args!("write SYSTEM/{pod}")),
            Invalid::UnknownSystem { name, known } => {
                mistake.on_text(name.as_str()).help("add it under `systems`").suggest(name.as_str(), known)
            }
            Invalid::NoPrimary(name) | Invalid::WrongType { name, .. } => mistake.on_text(name.as_str()),
        }
    }
}

/// What a step may name.
pub struct Scope<'a> {
    pub workers: u32,
    systems: &'a Blueprints,
    /// Pods may then have any name.
    is_bespoke: bool,
    /// The operator is a program.
    pub has_program: bool,
}

impl Scenario {
    pub(super) fn scope(&self) -> Scope<'_> {
        Scope {
            workers: self.most_nodes(),
            systems: &self.systems,
            is_bespoke: self.is_bespoke(),
            has_program: self.operator.command.is_some(),
        }
    }
}

impl Scope<'_> {
    pub fn node(&self, node: &NodeRef) -> Result<(), Invalid> {
        let is_worker = |node: &NodeName| {
            let number = node.as_str().rsplit('-').next().and_then(|number| number.parse().ok());
            number.is_some_and(|number| (1..=self.workers).contains(&number) && NodeName::worker(number) == *node)
        };
        match node {
            NodeRef::Hosting(pod) => self.pod(pod),
            NodeRef::Named(node) if is_worker(node) => Ok(()),
            NodeRef::Named(node) => Err(Invalid::UnknownNode { node: node.clone(), workers: self.workers }),
        }
    }

    pub fn pod(&self, pod: &PodRef) -> Result<(), Invalid> {
        match (self.systems.iter().filter(|(name, blueprint)| pod.is_in(name, &***blueprint)).count(), pod) {
            (0, PodRef::PrimaryOf(system)) => self.system(system).and(Err(Invalid::NoPrimary(system.clone()))),
            (0, PodRef::Labelled(_)) => Ok(()),
            (0, PodRef::Named { name, .. }) if self.is_bespoke => object_name(name),
            (0, PodRef::Named { system, .. }) => {
                let pods = |(owner, blueprint): (&SystemName, &std::sync::Arc<dyn Blueprint>)| {
                    let prefix = system.as_ref().map(|_| format!("{owner}/")).unwrap_or_default();
                    blueprint.pods().into_iter().map(move |pod| format!("{prefix}{pod}"))
                };
                Err(Invalid::UnknownPod { pod: pod.clone(), known: self.systems.iter().flat_map(pods).collect() })
            }
            (1, _) => Ok(()),
            _ => Err(Invalid::AmbiguousPod(pod.clone())),
        }
    }

    pub fn system(&self, name: &SystemName) -> Result<&dyn Blueprint, Invalid> {
        self.systems.0.get(name).map(|blueprint| &**blueprint).ok_or_else(|| Invalid::UnknownSystem {
            name: name.clone(),
            known: self.systems.0.keys().map(ToString::to_string).collect(),
        })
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
            let mistake = Mistake::new("a kill has no kind, name or subresource");
            return Err(mistake.on_keys(["kind", "name", "subresource"]).into());
        }
        calls.name.iter().chain(&calls.subresource).try_for_each(|name| object_name(name))
    }
}

fn object_name(name: &str) -> Result<(), Invalid> {
    let fits = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-.".contains(&byte);
    // In a URL, dots alone would name another path.
    let is_name = name.bytes().any(|byte| byte != b'.') && name.bytes().all(fits);
    if is_name { Ok(()) } else { Err(Invalid::ObjectName(name.into())) }
}
