//! What the shrinker must leave whole when it does not know what a user's actions mean.
//!
//! Half a user's action, such as a bad change without its revert, fails under any operator. So does an assertion
//! whose step has been dropped. Either would show the same symptom for another cause.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use shakedown_core::{checks::ASSERTIONS, history::Harm, scenario::Scenario, state::Reason};

use crate::search::trial::Trial;

pub struct UserActionGroups {
    /// The scenario's own, which all stay.
    own: Vec<Value>,
    /// Each with the number of its entry, which stays or goes as one.
    user_actions: Vec<(u32, Value)>,
}

/// The steps that are no faults, each with its position and its action.
pub fn users_actions(scenario: &Scenario) -> Vec<(usize, Value)> {
    let document = scenario.document();
    let steps = scenario.steps.iter().zip(document.steps()).enumerate();
    let users = steps.filter(|(_, (step, _))| step.action.fault().harm() == Harm::None);
    users.map(|(index, (step, keys))| (index, json!({step.action.key: keys[step.action.key]}))).collect()
}

/// Whether a reproducer must do without the step: a drawn action that had no effect. In a file it would be one of the
/// scenario's own, and put an unmet assertion in doubt.
pub fn hides(reason: Reason, scenario: &Scenario, trial: &Trial, index: usize) -> bool {
    let (step, had_no_effect) = (&scenario.steps[index], trial.steps.get(index).is_some_and(|step| step.at.is_none()));
    reason.check == ASSERTIONS && step.drawn && step.action.fault().harm() == Harm::None && had_no_effect
}

/// What is left of `all` without `some`, if it has them.
fn without(all: &[Value], some: &[Value]) -> Option<Vec<Value>> {
    some.iter().try_fold(all.to_vec(), |mut left, one| {
        left.remove(left.iter().position(|action| action == one)?);
        Some(left)
    })
}

impl UserActionGroups {
    /// `None` where every action is one of the harness's own, whose goal the checks follow.
    pub fn of(scenario: &Scenario, trial: &Trial, reason: Reason) -> Option<Self> {
        let (mut own, mut user_actions) = (Vec::new(), Vec::new());
        for (index, action) in users_actions(scenario.has_unmanaged_objects().then_some(scenario)?) {
            match scenario.steps[index].user_action {
                _ if hides(reason, scenario, trial, index) => {}
                Some(entry) => user_actions.push((entry, action)),
                None => own.push(action),
            }
        }
        Some(Self { own, user_actions })
    }

    pub fn allow(&self, smaller: &Scenario) -> bool {
        let actions: Vec<_> = users_actions(smaller).into_iter().map(|(_, action)| action).collect();
        without(&actions, &self.own).is_some_and(|rest| are_whole(&rest, &self.user_actions))
    }
}

/// Whether the actions are all those of some entries, in the order in which they were drawn.
fn are_whole(actions: &[Value], drawn: &[(u32, Value)]) -> bool {
    // How many of the actions have been matched, and which of the entries that are under way are kept.
    let mut ways = BTreeSet::from([(0, BTreeMap::<u32, bool>::new())]);
    for (index, (entry, action)) in drawn.iter().enumerate() {
        let is_last = drawn[index + 1..].iter().all(|(other, _)| other != entry);
        let choices = ways.iter().flat_map(|way| [(way, true), (way, false)]);
        let further = choices.filter_map(|((matched, open), keeps)| {
            let mut open = open.clone();
            let before = if is_last { open.remove(entry) } else { open.insert(*entry, keeps) };
            let fits = before.is_none_or(|before| before == keeps) && (!keeps || actions.get(*matched) == Some(action));
            fits.then(|| (matched + usize::from(keeps), open))
        });
        ways = further.collect();
    }
    ways.iter().any(|(matched, _)| *matched == actions.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn user_actions_stay_or_go_whole_and_in_order() {
        let user_actions = [(1, "bad"), (1, "good"), (2, "grow"), (3, "bad"), (4, "scale"), (3, "good")];
        let user_actions = user_actions.map(|(entry, action)| (entry, json!(action)));
        let allows = |actions: &[&str]| {
            are_whole(&actions.iter().map(|action| json!(action)).collect::<Vec<_>>(), &user_actions)
        };
        assert!(allows(&[]) && allows(&["grow"]) && allows(&["grow", "bad", "good"]));
        assert!(allows(&["bad", "scale", "good"]) && !allows(&["bad", "scale"]));
        assert!(!allows(&["bad"]) && !allows(&["good", "bad"]) && !allows(&["bad", "grow", "good"]));
    }
}
