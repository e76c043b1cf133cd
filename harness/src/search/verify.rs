//! Shows that each guard is needed: some scenario passes with every guard, and fails without just that one.

use std::path::PathBuf;

use shakedown_operator::{GuardName, Policy, PolicyName};

use super::{Lab, Stopped};
use crate::{
    checks::{Verdict, Violation},
    scenario::Scenario,
};

pub struct Proof {
    pub path: PathBuf,
    pub scenario: Scenario,
    pub violation: Violation,
}

/// `scenarios` have been dealt. `done` hears of each guard in turn.
pub fn verify(
    scenarios: &[(PathBuf, Scenario)],
    lab: &Lab,
    mut done: impl FnMut(GuardName, Option<Proof>),
) -> Result<(), Stopped> {
    let hardened = lab.each(scenarios, |(_, scenario)| lab.run(&scenario.under(PolicyName::Hardened.into())))?;
    let passing: Vec<_> =
        scenarios.iter().zip(hardened).filter(|(_, trial)| trial.verdict() == Verdict::Pass).collect();
    for guard in GuardName::all() {
        let mut candidates: Vec<_> = passing.iter().filter(|(_, trial)| trial.marks.at_hand.contains(&guard)).collect();
        candidates.sort_by_key(|(_, trial)| (!trial.marks.acted.contains(&guard), trial.simulated));
        let policy = Policy { name: PolicyName::Hardened, without: [guard].into() };
        let proof = lab.first(&candidates, |((path, scenario), _)| {
            let scenario = scenario.under(policy.clone());
            let trial = lab.run(&scenario)?;
            let violation = trial.findings.violations.first().filter(|_| !trial.is_broken()).cloned();
            Ok(violation.map(|violation| Proof { path: path.clone(), scenario, violation }))
        })?;
        done(guard, proof.map(|(_, proof)| proof));
    }
    Ok(())
}
