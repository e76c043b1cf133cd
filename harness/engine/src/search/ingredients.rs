//! What a failure of a user's operator needs. Such an operator has no guards to tell its bugs apart by.

use std::collections::BTreeSet;

use serde_json::Value;
use shakedown_core::{
    history::Harm,
    kubernetes::{ObjectKind, Verb},
    scenario::{Scenario, Trigger},
};

use super::trial::Trial;

#[derive(Clone, Debug, Default)]
pub struct Ingredients {
    /// The fields that users patch, and their other actions.
    edits: BTreeSet<String>,
    faults: BTreeSet<FaultClass>,
    /// The verbs of the calls at which the operator is interrupted.
    verbs: BTreeSet<Verb>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum FaultClass {
    /// The operator is stopped or refused, perhaps at a call about this kind. It ends a reconcile either way.
    Interruption(Option<ObjectKind>),
    /// Of this kind, as the step names it.
    StaleCache(Option<String>),
    Cluster,
}

impl FaultClass {
    /// One bug is often met by several faults that strike the same side, and seldom by faults of both.
    fn strikes_operator(&self) -> bool {
        *self != Self::Cluster
    }

    fn names_a_kind(&self) -> bool {
        matches!(self, Self::Interruption(Some(_)) | Self::StaleCache(Some(_)))
    }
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
            let calls = if let Trigger::Call(call) = &step.trigger { Some(&call.calls) } else { None };
            let keys = &keys[key];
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
                "lagWatch" => _ = all.faults.insert(FaultClass::StaleCache(keys["kind"].as_str().map(Into::into))),
                _ if fault.needs_operator() => {
                    all.faults.insert(FaultClass::Interruption(calls.and_then(|calls| calls.kind)));
                    all.verbs.extend(calls.and_then(|calls| calls.verb));
                }
                _ => _ = all.faults.insert(FaultClass::Cluster),
            }
        }
        all
    }

    /// Whether `other` has every edit that this needs, and a fault on each side on which this needs one.
    pub fn are_among(&self, other: &Self) -> bool {
        let sides = |Self { faults, .. }: &Self| faults.iter().map(FaultClass::strikes_operator).collect();
        self.edits.is_subset(&other.edits) && BTreeSet::is_subset(&sides(self), &sides(other))
    }

    /// Whether two failures with one symptom are one bug. Several edits can lead to the same weak spot.
    pub fn are_akin_to(&self, other: &Self) -> bool {
        let share_a_spot = self.faults == other.faults
            && self.verbs == other.verbs
            && self.faults.iter().any(FaultClass::names_a_kind);
        share_a_spot || self.are_among(other) || other.are_among(self)
    }

    pub fn are_those_of(&self, other: &Self) -> bool {
        self.edits == other.edits && self.faults == other.faults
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

#[cfg(test)]
mod tests {
    use super::{FaultClass::*, *};

    fn needs(edits: &[&str], faults: &[FaultClass]) -> Ingredients {
        let (edits, faults) = (edits.iter().map(ToString::to_string).collect(), faults.iter().cloned().collect());
        Ingredients { edits, faults, verbs: BTreeSet::new() }
    }

    #[test]
    fn a_failure_accounts_for_another_only_with_its_edits_and_faults_of_its_side() {
        let crash = needs(&["/size"], &[Interruption(None)]);
        assert!(crash.are_among(&needs(&["/size", "/image"], &[StaleCache(None), Cluster])));
        assert!(needs(&["/size"], &[]).are_among(&crash));
        for other in [needs(&["/size"], &[]), needs(&["/size"], &[Cluster]), needs(&["/image"], &[Interruption(None)])]
        {
            assert!(!crash.are_among(&other), "{other:?}");
        }
    }

    #[test]
    fn failures_after_different_edits_are_one_only_if_they_need_a_fault_at_the_same_kind() {
        let lag = |edit, kind: &str| needs(&[edit], &[StaleCache(Some(kind.into()))]);
        assert!(lag("/size", "Pod").are_akin_to(&lag("delete", "Pod")));
        assert!(!lag("/size", "Pod").are_akin_to(&lag("delete", "Service")));
        let at = |edit, verb| Ingredients { verbs: [verb].into(), ..lag(edit, "Pod") };
        assert!(at("/size", Verb::Patch).are_akin_to(&at("/image", Verb::Patch)));
        assert!(!at("/size", Verb::Delete).are_akin_to(&at("/image", Verb::Patch)));
        assert!(!needs(&["/size"], &[Cluster]).are_akin_to(&needs(&["delete"], &[Cluster])));
    }
}
