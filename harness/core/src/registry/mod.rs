//! The types of system, the actions and the checks that a scenario may name, and the operator if it is a function.

mod system_type;

use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use futures::future::LocalBoxFuture;
use serde_json::Value;
use shakedown_ports::{ControllerInfo, Environment, GuardName};
pub use system_type::{PodProgram, ReadSystem, Shapes, SystemType};

use crate::{
    assertion::Compiler,
    checks::{self, CONVERGES, Checker, HARNESS, NO_UNSAFE_RESTART},
    fault::{Action, ActionType},
    parse::ParseError,
    state::{CheckName, Reason},
};

/// Starts an operator. If that ever ends, it tells what it returned.
pub type Function = Arc<dyn Fn(Environment) -> LocalBoxFuture<'static, String> + Send + Sync>;

/// How the user reaches the harness, and so how a run is replayed.
#[derive(Clone, Debug, Default)]
pub enum Frontend {
    #[default]
    Shakedown,
    /// Their own build of the command line, as they called it.
    Program(PathBuf),
    Library,
}

/// Built-in parts and users' own are added to it alike.
#[derive(Clone, derive_more::Debug)]
#[debug("Registry {{ front: {front:?}, .. }}")]
pub struct Registry {
    pub operator: Option<Function>,
    pub systems: Vec<SystemType>,
    /// Those that are no one system's.
    pub actions: Vec<ActionType>,
    pub checks: Vec<Arc<dyn Checker>>,
    /// Reads the CEL of assertions.
    pub cel: Option<Compiler>,
    pub front: Frontend,
}

impl Default for Registry {
    fn default() -> Self {
        let checks = checks::standard();
        Self { operator: None, systems: Vec::new(), actions: Vec::new(), checks, cel: None, front: Frontend::default() }
    }
}

impl Registry {
    pub fn actions(&self) -> impl Iterator<Item = &ActionType> {
        self.actions.iter().chain(self.systems.iter().flat_map(|system| system.actions))
    }

    pub fn action(&self, key: &str) -> Option<&ActionType> {
        self.actions().find(|action| action.key == key)
    }

    pub(crate) fn action_keys(&self) -> impl Iterator<Item = &'static str> {
        self.actions().map(|action| action.key)
    }

    /// `None` unless `key` names an action.
    pub(crate) fn read_action(&self, key: &str, keys: &Value) -> Option<Result<Action, ParseError>> {
        let action = self.action(key)?;
        Some((action.read)(keys).map(|fault| Action { key: action.key, fault }).map_err(|error| error.within(key)))
    }

    pub fn controllers(&self) -> impl Iterator<Item = ControllerInfo> {
        self.systems.iter().flat_map(|system| system.controllers).map(|info| info())
    }

    pub fn guards(&self) -> impl Iterator<Item = GuardName> {
        self.controllers().flat_map(|controller| controller.guards)
    }

    pub fn guard(&self, name: &str) -> Result<GuardName, ParseError> {
        let found = self.guards().find(|guard| guard.0 == name);
        found.ok_or_else(|| ParseError::unknown("guard", name, self.guards().map(|guard| guard.0)))
    }

    pub(crate) fn check_names(&self) -> impl Iterator<Item = CheckName> {
        self.checks.iter().map(|check| check.name())
    }

    /// Those that the check is known to give.
    pub fn reasons(&self, check: CheckName) -> BTreeSet<Reason> {
        let own = self.checks.iter().filter_map(|checker| checker.reasons());
        let all = own.chain(self.systems.iter().filter_map(|system| system.reasons)).flatten();
        all.filter(|reason| reason.check == check).copied().collect()
    }

    /// Whether it may give others too.
    pub(crate) fn takes_any_reason(&self, check: CheckName) -> bool {
        let asks_systems = [CONVERGES, NO_UNSAFE_RESTART].contains(&check);
        (asks_systems && self.systems.iter().any(|system| system.reasons.is_none()))
            || self.checks.iter().any(|checker| checker.name() == check && checker.reasons().is_none())
    }

    /// Each name that two of its parts have, or that is not free.
    pub fn clashes(&self) -> Vec<String> {
        let parts = [
            ("a type of system", Vec::from_iter(self.systems.iter().map(|system| system.name))),
            ("a check", self.check_names().chain([HARNESS]).map(|check| check.0).collect()),
            ("a key of steps", self.action_keys().chain(["id", "at", "when", "after"]).collect()),
        ];
        let clash = |(what, names): (&str, Vec<&str>)| {
            let (_, name) = names.iter().enumerate().find(|(index, name)| names[..*index].contains(name))?;
            Some(format!("there is already {what} called {name:?}"))
        };
        parts.into_iter().filter_map(clash).collect()
    }
}
