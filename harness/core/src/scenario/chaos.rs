//! The `chaos` key: what the seed may draw.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use shakedown_ports::{Random, Seed};

use super::{Scenario, ScenarioContext, choices, three};
use crate::{
    fault::{Action, ObservedCalls, Sampler},
    history::Harm,
    parse::{ParseError, Unread, limits, scalar::named},
};

/// Fixed for this version of the format, so that a new action changes no stored scenario.
const USUAL_FAULTS: &[&str] = &[
    "loseNode",
    "cordon",
    "drain",
    "unschedulable",
    "partition",
    "killPod",
    "deletePod",
    "crashOperator",
    "pauseOperator",
    "fillDisk",
    "failApi",
    "lagWatch",
];
/// What users do on purpose.
const NO_FAULTS: [&str; 5] = ["change", "addNode", "apply", "patch", "delete"];

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with faults, count or users")]
pub struct Chaos {
    /// The kinds of fault to draw from. One that is listed twice comes twice as often.
    #[serde(default = "usual_faults")]
    pub faults: Vec<FaultName>,
    /// The most faults in a run.
    #[serde(default = "three")]
    #[schemars(range(max = limits::DRAWN))]
    pub count: u32,
    /// What users do meanwhile.
    pub users: Option<Users>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with actions and count")]
pub struct Users {
    /// To draw from. Each is an action, or a list of them that are taken in order.
    #[schemars(length(min = 1))]
    pub actions: Vec<UserAction>,
    /// The most of them in a run.
    #[serde(default = "three")]
    #[schemars(range(max = limits::DRAWN))]
    pub count: u32,
    /// With false, nothing that another user does comes between the actions of one list.
    #[serde(default = "serde_aux::field_attributes::bool_true")]
    pub overlap: bool,
}

/// One action, or a list of them that are taken in order. It may hold choices.
#[derive(Clone, Debug, Deserialize)]
#[serde(transparent)]
pub struct UserAction(Unread);

/// The key of an action that is a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FaultName(pub &'static str);

impl<'de> Deserialize<'de> for FaultName {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        named(deserializer, |name| match Self::all().find(|key| *key == name) {
            Some(key) => Ok(Self(key)),
            None if NO_FAULTS.contains(&name) => {
                Err(ParseError::new(format_args!("{name} is no fault")).help("put it under chaos.users.actions"))
            }
            None => Err(ParseError::unknown("fault", name, Self::all())),
        })
    }
}

impl FaultName {
    pub(super) fn all() -> impl Iterator<Item = &'static str> {
        Vec::from_iter(ScenarioContext::current().registry.action_keys().filter(|key| !NO_FAULTS.contains(key)))
            .into_iter()
    }
}

fn usual_faults() -> Vec<FaultName> {
    USUAL_FAULTS.iter().copied().map(FaultName).collect()
}

impl UserAction {
    /// Its actions, with their choices made.
    pub fn actions(&self, seed: Seed) -> Vec<Value> {
        match self.settled(seed) {
            Value::Array(actions) => actions,
            action => vec![action],
        }
    }

    pub(super) fn open(&self) -> &Value {
        &self.0.0
    }

    pub(super) fn settled(&self, seed: Seed) -> Value {
        let mut value = self.open().clone();
        choices::settle(&mut value, &mut seed.stream("errand"));
        value
    }

    /// Itself, and then itself with each option for certain.
    pub(super) fn with_each_option(&self) -> Vec<Self> {
        [self.open().clone()].into_iter().chain(choices::each_forced(self.open())).map(Unread).map(Self).collect()
    }
}

impl Chaos {
    pub(super) fn validate(&self) -> Result<(), ParseError> {
        let too_many = || ParseError::at("count", format_args!("the limit is {}", limits::DRAWN));
        match &self.users {
            _ if self.count > limits::DRAWN => Err(too_many()),
            _ if self.count > 0 && self.faults.is_empty() => {
                Err(ParseError::at("faults", "it is empty").help("for no faults, write `count: 0`"))
            }
            Some(users) if users.count > limits::DRAWN => Err(too_many().within("users")),
            Some(users) if users.actions.is_empty() => Err(ParseError::at("actions", "it is empty").within("users")),
            _ => Ok(()),
        }
    }
}

impl Scenario {
    /// Reads a map that has an action's key alone, if a step of this scenario could take that action.
    pub fn admits(&self, action: &Value) -> Result<Action, ParseError> {
        let Some((key, keys)) = action.as_object().filter(|map| map.len() == 1).and_then(|map| map.iter().next())
        else {
            return Err(ParseError::new("it must be one action, with no trigger"));
        };
        let action = self.context.enter(|| self.context.registry.read_action(key, keys));
        let action =
            action.unwrap_or_else(|| Err(ParseError::unknown_key(key, self.context.registry.action_keys())))?;
        self.validate_action(&action, &self.scope()).map(|()| action)
    }

    /// What its faults draw their keys with.
    pub fn sampler<'a>(&'a self, observed_calls: &'a ObservedCalls, random: Random) -> Sampler<'a> {
        let has_lost = self.steps.iter().any(|step| !matches!(step.action.fault().harm(), Harm::None | Harm::Passing));
        let (scope, nodes, duration) = (self.scope(), self.nodes, self.duration.0);
        Sampler { random, scope, nodes, duration, observed_calls, imminent: None, call_trigger: None, has_lost }
    }
}
