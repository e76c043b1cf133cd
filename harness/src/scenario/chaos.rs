//! The `chaos` key: what the seed may draw.

use std::str::FromStr;

use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use shakedown_ports::Seed;

use super::{Invalid, Scenario, Step, choices};
use crate::faults::Action;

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
const MOST: u32 = 100;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map with faults, count or users")]
pub struct Chaos {
    #[serde(default = "usual_faults")]
    pub faults: Vec<FaultName>,
    #[serde(default = "three")]
    pub count: u32,
    pub users: Option<Users>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map with actions and count")]
pub struct Users {
    pub actions: Vec<Errand>,
    #[serde(default = "three")]
    pub count: u32,
}

/// One action, or a list of them that are taken in order. It may hold choices.
#[derive(Clone, Debug, Deserialize)]
#[serde(transparent)]
pub struct Errand(Value);

/// The key of an action that is a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FaultName(pub &'static str);

impl<'de> Deserialize<'de> for FaultName {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        super::parsed(deserializer)
    }
}

impl FromStr for FaultName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let faults = || Action::keys().filter(|key| !NO_FAULTS.contains(key));
        faults().find(|key| *key == text).map(Self).ok_or_else(|| match NO_FAULTS.contains(&text) {
            true => format!("{text} is no fault: put it under chaos.users.actions"),
            false => format!("there is no fault {text:?}; the faults are {}", faults().collect::<Vec<_>>().join(", ")),
        })
    }
}

fn usual_faults() -> Vec<FaultName> {
    USUAL_FAULTS.iter().copied().map(FaultName).collect()
}

fn three() -> u32 {
    3
}

impl Errand {
    /// Its actions, with their choices made.
    pub fn actions(&self, seed: Seed) -> Vec<Value> {
        let mut value = self.0.clone();
        choices::settle(&mut value, &mut seed.stream("errand"));
        match value {
            Value::Array(actions) => actions,
            action => vec![action],
        }
    }

    /// Itself, and then itself with each option for certain.
    pub(super) fn with_each_option(&self) -> Vec<Self> {
        [self.0.clone()].into_iter().chain(choices::each_forced(&self.0)).map(Self).collect()
    }
}

impl Chaos {
    pub(super) fn validate(&self) -> Result<(), Invalid> {
        let users = self.users.as_ref();
        let problem = match users.map_or(0, |users| users.count) {
            _ if self.count > MOST => format!("count: the limit is {MOST}"),
            _ if self.count > 0 && self.faults.is_empty() => "faults: it is empty".into(),
            count if count > MOST => format!("users.count: the limit is {MOST}"),
            _ if users.is_some_and(|users| users.actions.is_empty()) => "users.actions: it is empty".into(),
            _ => return Ok(()),
        };
        Err(Invalid::Chaos(problem))
    }
}

impl Scenario {
    /// Reads a map that has an action's key alone, if a step of this scenario could take that action.
    pub fn admits(&self, action: &Value) -> Result<Action, Invalid> {
        let mut keys = action.as_object().cloned().unwrap_or_default();
        if keys.len() != 1 || !keys.keys().all(|key| Action::keys().any(|known| known == key)) {
            let known = Action::keys().collect::<Vec<_>>().join(", ");
            return Err(Invalid::Action(format!("it must be one action, with no trigger; the actions are {known}")));
        }
        keys.insert("at".into(), json!("0s"));
        let step = self.setting.enter(|| Step::deserialize(Value::Object(keys))).map_err(|error| Invalid::Action(error.to_string()))?;
        self.validate_action(&step.action, &self.scope()).map(|()| step.action)
    }
}
