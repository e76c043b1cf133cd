//! One run of a search, and the further runs that tell which guards prevent its failures.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use parking_lot::Mutex;
use shakedown_core::{checks::NO_DATA_LOSS, scenario::Scenario};
use shakedown_ports::GuardName;

use super::{
    Origin, RunPool, Stopped,
    cure::Guards,
    trial::{BAD_INPUT, Symptom, Trial},
};

/// For each symptom, the cure of each finding that has it, in their order.
pub type Cures = BTreeMap<Symptom, Vec<Option<Guards>>>;

/// Every guard that is in one of them.
pub(super) fn together(cures: &[Option<Guards>]) -> Guards {
    cures.iter().flatten().flatten().copied().collect()
}

/// A run, and what became of it with more guards on.
pub struct CaseRun {
    pub scenario: Scenario,
    pub origin: Origin,
    pub trial: Arc<Trial>,
    /// The guards of its controllers that are off.
    pub off: Vec<GuardName>,
    pub guarded: Mutex<BTreeMap<Guards, Arc<Trial>>>,
}

impl CaseRun {
    pub fn run(scenario: Scenario, origin: Origin, pool: &RunPool) -> Result<Self, Stopped> {
        let trial = Arc::new(pool.run(&scenario)?);
        let at_hand = scenario.context.registry.guards().filter(|guard| trial.marks.at_hand.contains(guard));
        let off = at_hand.filter(|guard| !scenario.policy.has(*guard));
        Ok(Self { off: off.collect(), scenario, origin, trial, guarded: Mutex::default() })
    }

    /// With no guard to tell by, a system's later violations are taken to follow from its first. Lost data is
    /// always told.
    pub(super) fn symptoms(&self) -> Vec<Symptom> {
        let (mut symptoms, mut seen) = (self.trial.symptoms(), BTreeSet::new());
        symptoms.retain(|symptom| {
            seen.insert((symptom.system.clone(), symptom.assertion.clone()))
                || !self.off.is_empty()
                || symptom.reason.check == NO_DATA_LOSS
        });
        symptoms
    }

    pub(super) fn is_cured_by(&self, guards: &Guards, symptom: &Symptom, pool: &RunPool) -> Result<bool, Stopped> {
        let guards: Guards = self.off.iter().copied().filter(|guard| guards.contains(guard)).collect();
        if guards.is_empty() {
            return Ok(false);
        }
        if let Some(trial) = self.guarded.lock().get(&guards) {
            return Ok(trial.is_past(symptom));
        }
        let trial = Arc::new(pool.run(&self.scenario.under(self.scenario.policy_with(&guards)))?);
        self.guarded.lock().insert(guards, trial.clone());
        Ok(trial.is_past(symptom))
    }

    /// Makes, on any thread, the runs that filing it will probably need.
    pub fn prepare(&self, cures: &Cures, pool: &RunPool) {
        for symptom in self.symptoms().iter().filter(|one| !one.is_a_hang() && !self.goes_by_ingredients(one)) {
            _ = cures.get(symptom).map(|cures| self.which_fits(cures, symptom, pool));
        }
    }

    /// The place of the cure that accounts for the symptom. `None` among them is for a finding that no guard prevents.
    pub(super) fn which_fits(
        &self,
        cures: &[Option<Guards>],
        symptom: &Symptom,
        pool: &RunPool,
    ) -> Result<Option<usize>, Stopped> {
        let is_cured_by = |guards: &Guards| self.is_cured_by(guards, symptom, pool);
        for (place, cure) in cures.iter().enumerate() {
            let fits = match cure {
                Some(cure) => is_cured_by(cure)?,
                None => !is_cured_by(&self.every_guard())?,
            };
            if fits {
                return Ok(Some(place));
            }
        }
        // It may have several known bugs at once.
        let is_a_mixture = is_cured_by(&together(cures))?;
        Ok(cures.iter().position(|cure| is_a_mixture && cure.is_some()))
    }

    /// Whether running it again is quick, and tells anything.
    pub(super) fn can_be_studied(&self, symptom: &Symptom) -> bool {
        self.scenario.is_deterministic() && !symptom.is_a_hang() && symptom.reason != BAD_INPUT
    }

    pub(super) fn goes_by_ingredients(&self, symptom: &Symptom) -> bool {
        symptom.is_of_the_end() && self.scenario.external_operator().is_some() && !self.scenario.has_controllers()
    }

    pub(super) fn every_guard(&self) -> Guards {
        self.off.iter().copied().collect()
    }
}
