//! Makes a failing scenario as small as it can be while it fails in the same way.

mod edits;
mod groups;

use std::{cmp::Reverse, collections::BTreeSet, ops::Range, sync::Arc, time::Duration};

pub use groups::UserActionGroups;
use shakedown_core::{
    checks::{CONVERGES, HARNESS, SAME_END_STATE, Verdict, Violation},
    history::Harm,
    parse::Span,
    scenario::{Document, Expectation, Scenario},
};
use shakedown_ports::{Policy, Seed};

use super::{
    RunPool, Stopped,
    ingredients::Ingredients,
    trial::{Symptom, Trial},
};

/// A reproducer is tried under so many seeds beside its own.
const OTHER_SEEDS: usize = 8;
/// A program's runs are dear, so one that fails under each of the first so many is tried no further.
const FEWEST_OTHER_SEEDS: usize = 4;
/// While it is shrunk, only under so many.
const SEEDS_WHILE_SHRINKING: usize = 2;
const ROUNDS: usize = 3;
const HASTY_SETTLE: Duration = Duration::from_secs(240);

#[derive(Clone)]
pub struct Reproducer {
    pub scenario: Scenario,
    pub violation: Violation,
    /// The other seeds under which it fails too.
    pub other_seeds: Vec<Seed>,
    /// How many were tried: none, if it was not shrunk to the end.
    pub seeds_tried: usize,
    trial: Arc<Trial>,
    /// With the guards that cure it, it passes outright, and is not just inconclusive.
    passes_when_cured: bool,
}

/// What must stay true of a reproducer, so that it stays the same bug.
pub struct ShrinkTarget<'a> {
    pub symptom: &'a Symptom,
    /// Where candidates are run.
    pub pool: &'a RunPool,
    /// This policy does not cure it.
    pub despite: Option<Policy>,
    /// This one does.
    pub cured_by: Option<Policy>,
    pub groups: Option<UserActionGroups>,
}

impl Reproducer {
    pub(super) fn of(scenario: &Scenario, trial: &Arc<Trial>, symptom: &Symptom) -> Option<Self> {
        Some(Self {
            scenario: scenario.clone(),
            violation: trial.violation(symptom)?.clone(),
            other_seeds: Vec::new(),
            seeds_tried: 0,
            trial: trial.clone(),
            passes_when_cured: false,
        })
    }

    /// The file to save, which expects the violation.
    pub fn document(&self) -> Document {
        let Self { scenario, trial, violation: Violation { reason, .. }, .. } = self;
        // Only one that was not shrunk still has such steps.
        let (mut document, reason) =
            (edits::keeping(scenario, trial, |index| !groups::hides(*reason, scenario, trial, index)), *reason);
        let expect = Expectation::Violation { check: reason.check, reason: Some(reason), only: false };
        document.set_expectation(if reason.check == HARNESS { Expectation::Pass } else { expect });
        document
    }

    pub(super) fn ingredients(&self) -> Ingredients {
        Ingredients::of(&self.scenario, &self.trial)
    }

    pub(super) fn shows(&self, symptom: &Symptom) -> bool {
        self.trial.violation(symptom).is_some()
    }

    pub fn faults(&self) -> usize {
        self.scenario.steps.iter().filter(|step| step.action.fault().harm() != Harm::None).count()
    }

    /// How many of its user's actions had no effect.
    fn refused_actions(&self) -> usize {
        let steps = self.scenario.steps.iter().zip(&self.trial.steps);
        steps.filter(|(step, taken)| step.action.fault().harm() == Harm::None && !taken.took_hold).count()
    }

    /// Whether it fails under most seeds, as one that carries over to a real cluster must.
    pub fn is_sturdy(&self) -> bool {
        self.other_seeds.len() * 2 > self.seeds_tried
    }

    /// The share of the other seeds under which it fails, out of [`OTHER_SEEDS`].
    fn spread(&self) -> usize {
        (self.other_seeds.len() * OTHER_SEEDS).checked_div(self.seeds_tried).unwrap_or_default()
    }

    pub(super) fn is_better_than(&self, other: &Self) -> bool {
        let merit = |one: &Self| {
            let (spread, steps) = (one.spread(), one.scenario.steps.len());
            (one.seeds_tried > 0, one.passes_when_cured, spread.min(OTHER_SEEDS / 2 + 1), Reverse(steps), spread)
        };
        merit(self) > merit(other)
    }

    /// `seed` must be its own, or one of its other seeds.
    pub(super) fn move_to(&mut self, seed: Seed, symptom: &Symptom, pool: &RunPool) -> Result<(), Stopped> {
        let scenario = self.scenario.with_seed(seed);
        if let Some(mut moved) = Self::of(&scenario, &Arc::new(pool.run(&scenario)?), symptom) {
            moved.try_other_seeds(symptom, pool)?;
            *self = Self { passes_when_cured: true, ..moved };
        }
        Ok(())
    }

    pub(super) fn holds_elsewhere(&self, symptom: &Symptom, pool: &RunPool) -> Result<bool, Stopped> {
        Ok(!self.failing_seeds(0..SEEDS_WHILE_SHRINKING, symptom, pool)?.is_empty())
    }

    fn try_other_seeds(&mut self, symptom: &Symptom, pool: &RunPool) -> Result<(), Stopped> {
        let first = if self.scenario.program().is_some() { FEWEST_OTHER_SEEDS } else { OTHER_SEEDS };
        (self.other_seeds, self.seeds_tried) = (self.failing_seeds(0..first, symptom, pool)?, first);
        if self.other_seeds.len() < first {
            self.other_seeds.extend(self.failing_seeds(first..OTHER_SEEDS, symptom, pool)?);
            self.seeds_tried = OTHER_SEEDS;
        }
        Ok(())
    }

    /// The seeds are numbered from the one after its own.
    fn failing_seeds(&self, numbers: Range<usize>, symptom: &Symptom, pool: &RunPool) -> Result<Vec<Seed>, Stopped> {
        let seeds: Vec<_> = numbers.map(|number| Seed(self.scenario.seed.0.wrapping_add(number as u64 + 1))).collect();
        let fails = |seed: &Seed| Ok(pool.run(&self.scenario.with_seed(*seed))?.violation(symptom).map(|_| *seed));
        Ok(pool.each(&seeds, fails)?.into_iter().flatten().collect())
    }

    /// If it is stopped, it is left as small as it had become.
    pub(super) fn shrink(&mut self, target: &ShrinkTarget<'_>) -> Result<(), Stopped> {
        if target.cured_by.is_some() {
            let as_it_is = self.attempt(&self.scenario.document(), target, &[])?;
            self.passes_when_cured = as_it_is.is_some_and(|same| same.passes_when_cured);
        }
        // A run that does not converge lasts all of `settle`. So it is shrunk with less, and must then still
        // fail with all the time that it first had.
        if target.symptom.reason.check == CONVERGES && self.passes_when_cured {
            let (mut hasty, time) = (self.clone(), self.scenario.duration.0 + self.scenario.settle.0);
            hasty.reduce(target, true)?;
            let patient = hasty.with_settle(time.saturating_sub(hasty.scenario.duration.0));
            match hasty.attempt(&patient, target, &[])? {
                Some(patient) => *self = patient,
                None => self.reduce(target, false)?,
            }
        } else {
            self.reduce(target, false)?;
        }
        self.try_other_seeds(target.symptom, target.pool)?;
        for edit in edits::STURDIER {
            for document in if self.is_sturdy() { Vec::new() } else { edit(&self.scenario, &self.trial) } {
                let Some(mut rival) = self.attempt(&document, target, &[])? else { continue };
                rival.try_other_seeds(target.symptom, target.pool)?;
                if rival.spread() > self.spread() + 1 {
                    *self = rival;
                    break;
                }
            }
        }
        Ok(())
    }

    fn reduce(&mut self, target: &ShrinkTarget<'_>, mut in_haste: bool) -> Result<(), Stopped> {
        let mut tried = BTreeSet::from([self.scenario.document().to_yaml()]);
        for round in 0..ROUNDS {
            let (steps, is_program) = (self.scenario.steps.len(), self.scenario.program().is_some());
            let (edits, seeds) = match round {
                0 if is_program => (edits::FOR_PROGRAMS, 1),
                _ if is_program => (edits::FEWER, 1),
                0 => (edits::ALL, SEEDS_WHILE_SHRINKING),
                _ => (edits::CHIEF, SEEDS_WHILE_SHRINKING),
            };
            let seeds = self.failing_seeds(0..seeds, target.symptom, target.pool)?;
            for edit in edits {
                if in_haste && self.scenario.settle.0 > HASTY_SETTLE {
                    match self.attempt(&self.with_settle(HASTY_SETTLE), target, &[])? {
                        Some(hasty) => *self = hasty,
                        None => in_haste = false,
                    }
                }
                self.apply(*edit, target, &seeds, &mut tried)?;
            }
            if self.scenario.steps.len() == steps {
                break;
            }
        }
        Ok(())
    }

    fn with_settle(&self, settle: Duration) -> Document {
        let mut document = self.scenario.document();
        document.set("settle", Span(settle).to_string());
        document
    }

    /// Goes once through the edit's offers, and takes each that holds.
    fn apply(
        &mut self,
        edit: edits::Edit,
        target: &ShrinkTarget<'_>,
        seeds: &[Seed],
        tried: &mut BTreeSet<String>,
    ) -> Result<(), Stopped> {
        let mut refused = 0;
        loop {
            let offers: Vec<_> = edit(&self.scenario, &self.trial).into_iter().skip(refused).collect();
            let attempt = |document: &Document| match tried.contains(&document.to_yaml()) {
                true => Ok(None),
                false => self.attempt(document, target, seeds),
            };
            let taken = target.pool.first(&offers, attempt)?;
            let seen = taken.as_ref().map_or(offers.len(), |(position, _)| position + 1);
            tried.extend(offers[..seen].iter().map(Document::to_yaml));
            let Some((position, smaller)) = taken else { return Ok(()) };
            (*self, refused) = (smaller, refused + position);
        }
    }

    fn attempt(&self, document: &Document, target: &ShrinkTarget<'_>, seeds: &[Seed]) -> Result<Option<Self>, Stopped> {
        let Ok(mut scenario) = document.read() else { return Ok(None) };
        // So is a reproducer that expects this, and it saves the run that would end too soon.
        scenario.is_patient = target.symptom.reason.check == SAME_END_STATE;
        if target.groups.as_ref().is_some_and(|groups| !groups.allow(&scenario)) {
            return Ok(None);
        }
        let Some(mut next) = Self::of(&scenario, &Arc::new(target.pool.run(&scenario)?), target.symptom) else {
            return Ok(None);
        };
        if target.groups.is_some() && next.refused_actions() > self.refused_actions() {
            return Ok(None);
        }
        if let Some(policy) = &target.despite
            && target.pool.run(&scenario.under(policy.clone()))?.is_past(target.symptom)
        {
            return Ok(None);
        }
        for seed in seeds {
            if target.pool.run(&scenario.with_seed(*seed))?.violation(target.symptom).is_none() {
                return Ok(None);
            }
        }
        let Some(policy) = &target.cured_by else { return Ok(Some(next)) };
        let cured = target.pool.run(&scenario.under(policy.clone()))?;
        next.passes_when_cured = cured.verdict() == Verdict::Pass;
        Ok((cured.is_rid_of(target.symptom) && next.passes_when_cured >= self.passes_when_cured).then_some(next))
    }
}
