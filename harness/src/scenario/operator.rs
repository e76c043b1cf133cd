//! The `operator` key, and what follows from a scenario's having parts of the user's own.

use std::{collections::BTreeSet, time::Duration};

use serde::Deserialize;
use shakedown_operator::{GuardName, Policy, PolicyName};

use super::{Scenario, Span, scalar};
use crate::{backend::ImageRole, extension::Function};

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "a map with policy, without or command")]
pub struct OperatorKeys {
    #[serde(with = "PolicyKey")]
    policy: PolicyName,
    #[serde(deserialize_with = "scalar::parsed_set")]
    without: BTreeSet<GuardName>,
    pub command: Option<Vec<String>>,
    /// It may end on purpose, as one that has lost its lease does.
    pub may_exit: bool,
    /// How long the user's operator may take to notice that there is work.
    pub pass_interval: Span,
}

impl Default for OperatorKeys {
    fn default() -> Self {
        let pass_interval = Span(Duration::from_secs(10));
        Self { policy: PolicyName::default(), without: BTreeSet::new(), command: None, may_exit: false, pass_interval }
    }
}

impl OperatorKeys {
    pub(super) fn policy(&self) -> Policy {
        Policy { name: self.policy, without: self.without.clone() }
    }
}

#[derive(Deserialize)]
#[serde(remote = "PolicyName", rename_all = "camelCase")]
enum PolicyKey {
    Upstream,
    Hardened,
}

/// A user's own operator.
#[derive(Clone)]
pub enum Guest {
    Function(Function),
    /// A program and its arguments.
    Command(Vec<String>),
}

impl Scenario {
    pub fn guest(&self) -> Option<Guest> {
        let function = || self.setting.extensions.operator.clone().map(Guest::Function);
        self.operator.command.clone().map(Guest::Command).or_else(function)
    }

    /// Whether any of the built-in routines runs, so that the policy matters.
    pub fn has_routines(&self) -> bool {
        self.systems.iter().any(|(_, system)| system.has_routine())
    }

    /// Whether its seed decides a simulated run. Another process keeps time by the wall clock.
    pub fn is_deterministic(&self) -> bool {
        self.operator.command.is_none()
    }

    /// Whether it has an operator, objects, models or assertions of the user's own, whose meaning the harness
    /// does not know.
    pub fn is_bespoke(&self) -> bool {
        self.guest().is_some()
            || self.manifests.iter().next().is_some()
            || !self.assertions.is_empty()
            || self.systems.iter().any(|(_, system)| !system.has_routine())
            || self.steps.iter().any(|step| step.action.key == "apply")
    }

    /// What its pods run on kind.
    pub fn image_roles(&self) -> impl Iterator<Item = ImageRole> {
        self.systems.iter().filter_map(|(_, system)| system.image()).chain(self.images.iter().map(ImageRole::of_user))
    }
}
