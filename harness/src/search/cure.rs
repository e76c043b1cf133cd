//! Finds the guards that prevent a failure. Failures that the same guards prevent are one bug.

use std::collections::BTreeSet;

use shakedown_operator::GuardName;
use shakedown_ports::Seed;

use super::{Lab, Stopped, trial::Symptom};
use crate::scenario::Scenario;

pub type Guards = BTreeSet<GuardName>;

/// Some of `off`, none of which can be spared, that rid the scenario of the symptom. A guard can shift
/// a race by luck, so they must do so under all of `seeds`.
pub fn find(
    scenario: &Scenario,
    symptom: &Symptom,
    off: &[GuardName],
    seeds: &[Seed],
    lab: &Lab,
) -> Result<Option<Guards>, Stopped> {
    let cures = |guards: &Guards| {
        let guarded = scenario.under(scenario.policy.with(guards));
        for seed in seeds {
            if !lab.run(&guarded.with_seed(*seed))?.is_rid_of(symptom) {
                return Ok(false);
            }
        }
        Ok(true)
    };
    let mut needed: Guards = off.iter().copied().collect();
    if needed.is_empty() || !cures(&needed)? {
        return Ok(None);
    }
    if let Some((position, ())) = lab.first(off, |guard| Ok(cures(&[*guard].into())?.then_some(())))? {
        return Ok(Some([off[position]].into()));
    }
    for guard in off.iter().rev() {
        needed.remove(guard);
        if !cures(&needed)? {
            needed.insert(*guard);
        }
    }
    Ok(Some(needed))
}
