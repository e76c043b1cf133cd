//! What a failure of a user's operator needs. Such an operator has no guards to tell its bugs apart by.

use std::collections::BTreeSet;

use serde_json::Value;
use shakedown_core::{
    history::Harm,
    kubernetes::ObjectKind,
    scenario::{Scenario, Trigger},
};

use super::trial::Trial;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ingredients {
    /// The fields that users patch, and their other actions.
    edits: BTreeSet<String>,
    faults: BTreeSet<FaultClass>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum FaultClass {
    /// The operator is stopped or refused, perhaps at a call about this kind. It ends a reconcile either way.
    Interruption(Option<ObjectKind>),
    StaleCache,
    Cluster,
}

fn paths(value: &Value, prefix: &str) -> Vec<String> {
    match value {
        Value::Object(keys) => keys.iter().flat_map(|(key, inner)| paths(inner, &format!("{prefix}/{key}"))).collect(),
        _ => vec![prefix.into()],
    }
}

impl Ingredients {
    /// The steps that had some effect.
    pub fn of(scenario: &Scenario, trial: &Trial) -> Self {
        let (mut all, document) = (Self::default(), scenario.document());
        let steps = scenario.steps.iter().zip(document.steps()).zip(&trial.steps);
        for ((step, keys), _) in steps.filter(|(_, taken)| taken.at.is_some()) {
            let (fault, key) = (step.action.fault(), step.action.key);
            let (keys, call) =
                (&keys[key], if let Trigger::Call(call) = &step.trigger { call.calls.kind } else { None });
            match key {
                "patch" => {
                    let merged = ["merge", "strategic"]
                        .into_iter()
                        .filter_map(|form| keys.get(form))
                        .flat_map(|keys| paths(keys, ""));
                    let named = keys["json"].as_array().into_iter().flatten().filter_map(|one| one["path"].as_str());
                    all.edits.extend(merged.chain(named.map(Into::into)));
                }
                _ if fault.harm() == Harm::None => _ = all.edits.insert(key.into()),
                "lagWatch" => _ = all.faults.insert(FaultClass::StaleCache),
                _ if fault.needs_operator() => _ = all.faults.insert(FaultClass::Interruption(call)),
                _ => _ = all.faults.insert(FaultClass::Cluster),
            }
        }
        all
    }

    /// Whether `other` has every edit that this needs, and some fault if this needs one.
    pub fn are_among(&self, other: &Self) -> bool {
        self.edits.is_subset(&other.edits) && (self.faults.is_empty() || !other.faults.is_empty())
    }

    /// Whether these are only edits, and `other` has them all.
    pub fn suffice_for(&self, other: &Self) -> bool {
        self.faults.is_empty() && !self.edits.is_empty() && self.are_among(other)
    }

    /// Whether they are so particular that two failures which need just these are one.
    pub fn are_telling(&self) -> bool {
        let has_call = self.faults.iter().any(|fault| matches!(fault, FaultClass::Interruption(Some(_))));
        has_call || !(self.edits.is_empty() || self.faults.is_empty())
    }
}
