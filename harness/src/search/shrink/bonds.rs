//! What the shrinker must leave whole when it does not know what a user's actions mean.
//!
//! Half an errand, such as a bad change without its revert, fails under any operator. So does an assertion whose step
//! has been dropped. Either would show the same symptom for another cause.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::{history::Harm, scenario::Scenario};

pub struct Bonds {
    /// The scenario's own, which all stay.
    own: Vec<Value>,
    /// Each stays or goes as one.
    errands: Vec<Vec<Value>>,
}

/// The steps that are no faults, each with its position and its action.
pub fn users_actions(scenario: &Scenario) -> Vec<(usize, Value)> {
    let document = scenario.document();
    let steps = scenario.steps.iter().zip(document.steps()).enumerate();
    let users = steps.filter(|(_, (step, _))| step.action.fault().harm() == Harm::None);
    users.map(|(index, (step, keys))| (index, serde_json::json!({step.action.key: keys[step.action.key]}))).collect()
}

/// What is left of `all` without `some`, if it has them.
fn without(all: &[Value], some: &[Value]) -> Option<Vec<Value>> {
    some.iter().try_fold(all.to_vec(), |mut left, one| {
        left.remove(left.iter().position(|it| it == one)?);
        Some(left)
    })
}

impl Bonds {
    /// `None` where every action is one of the harness's own, whose goal the checks follow.
    pub fn of(scenario: &Scenario) -> Option<Self> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (index, action) in users_actions(scenario.is_bespoke().then_some(scenario)?) {
            groups.entry(scenario.steps[index].errand).or_default().push(action);
        }
        Some(Self { own: groups.remove(&None).unwrap_or_default(), errands: groups.into_values().collect() })
    }

    pub fn allow(&self, smaller: &Scenario) -> bool {
        let actions: Vec<_> = users_actions(smaller).into_iter().map(|(_, action)| action).collect();
        without(&actions, &self.own).is_some_and(|rest| are_whole(&rest, &self.errands))
    }
}

/// Whether the actions are some of the errands, in their order.
fn are_whole(actions: &[Value], errands: &[Vec<Value>]) -> bool {
    // Where the errands so far can have brought us.
    let mut reached = std::collections::BTreeSet::from([0]);
    for errand in errands {
        let further = reached.iter().filter(|at| actions[**at..].starts_with(errand)).map(|at| at + errand.len());
        reached.extend(further.collect::<Vec<_>>());
    }
    reached.contains(&actions.len())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn errands_stay_or_go_whole_and_in_order() {
        let errands = [vec![json!("bad"), json!("good")], vec![json!("grow")], vec![json!("bad"), json!("good")]];
        let allows = |actions: &[&str]| are_whole(&actions.iter().map(|it| json!(it)).collect::<Vec<_>>(), &errands);
        assert!(allows(&[]) && allows(&["grow"]) && allows(&["grow", "bad", "good"]));
        assert!(!allows(&["bad"]) && !allows(&["good", "bad"]) && !allows(&["bad", "grow", "good"]));
    }
}
