//! The `operator` key, and what follows from a scenario's having parts of the user's own.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use shakedown_operator::{GuardName, Policy, PolicyName};

use super::{ClockKind, Mistake, Program, Scenario, Span, program, scalar::named, schema};
use crate::{backend::ImageRole, extension::Function};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "a map with policy, without or command")]
pub struct OperatorKeys {
    /// Which guards the built-in routines have.
    #[serde(deserialize_with = "PolicyKey::deserialize")]
    #[schemars(with = "PolicyKey")]
    policy: PolicyName,
    /// Guards to switch off.
    #[serde(deserialize_with = "guards")]
    #[schemars(schema_with = "schema::guards")]
    without: BTreeSet<GuardName>,
    /// Your operator as a program, with its arguments.
    #[schemars(length(min = 1))]
    pub command: Option<Vec<String>>,
    /// Variables for the program. `$(NAME)` in its command is replaced, as in a pod.
    pub(super) env: BTreeMap<String, String>,
    /// The program's clock. Without it, virtual wherever that can be had.
    pub(super) clock: Option<ClockKind>,
    /// It may end on purpose, as one that has lost its lease does.
    pub may_exit: bool,
    /// How long your operator may take to notice that there is work.
    pub pass_interval: Span,
}

impl Default for OperatorKeys {
    fn default() -> Self {
        let pass_interval = Span(Duration::from_secs(10));
        Self {
            policy: PolicyName::default(),
            without: BTreeSet::new(),
            command: None,
            env: BTreeMap::new(),
            clock: None,
            may_exit: false,
            pass_interval,
        }
    }
}

impl OperatorKeys {
    pub(super) fn policy(&self) -> Policy {
        Policy { name: self.policy, without: self.without.clone() }
    }

    pub(super) fn validate(&self) -> Result<(), Mistake> {
        self.command.iter().try_for_each(|command| program::validate_command(command))?;
        program::validate_variables(&self.env).map_err(|mistake| mistake.within("env"))?;
        let for_programs = [("env", !self.env.is_empty()), ("clock", self.clock.is_some())];
        if let Some((key, _)) = for_programs.iter().find(|(_, is_set)| *is_set && self.command.is_none()) {
            return Err(Mistake::at(key, "it is for an operator that is a program").help("add `command`"));
        }
        Ok(self.pass_interval.require_length("passInterval")?)
    }
}

fn guards<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeSet<GuardName>, D::Error> {
    struct Guard(GuardName);

    impl<'de> Deserialize<'de> for Guard {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            let known = || GuardName::all().map(|guard| guard.to_string());
            named(deserializer, |name| name.parse().map(Self).map_err(|_| Mistake::unknown("guard", name, known())))
        }
    }

    Ok(Vec::<Guard>::deserialize(deserializer)?.into_iter().map(|guard| guard.0).collect())
}

#[derive(Deserialize, JsonSchema)]
#[serde(remote = "PolicyName", rename_all = "camelCase")]
enum PolicyKey {
    /// None: the routines with their known flaws.
    Upstream,
    /// All of them.
    Hardened,
}

/// A user's own operator.
#[derive(Clone)]
pub enum Guest {
    Function(Function),
    Program(Program),
}

impl Scenario {
    pub fn guest(&self) -> Option<Guest> {
        let function = || self.setting.extensions.operator.clone().map(Guest::Function);
        self.program().map(Guest::Program).or_else(function)
    }

    /// Whether its operator is a Rust function, which runs in this process.
    pub fn has_function(&self) -> bool {
        matches!(self.guest(), Some(Guest::Function(_)))
    }

    /// Whether any of the built-in routines runs, so that the policy matters.
    pub fn has_routines(&self) -> bool {
        self.systems.iter().any(|(_, system)| system.has_routine())
    }

    /// Whether its seed decides a simulated run, as far as can be told before one.
    pub fn is_deterministic(&self) -> bool {
        !self.is_on_real_clock()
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
